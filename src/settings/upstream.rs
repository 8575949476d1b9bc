//! The `upstream` settings.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;

use super::{Address, trust};
use crate::message::ForwardedFor;

#[derive(Clone, Debug)]
pub struct UpstreamSettings {
    pub address: Address,
    /// The TLS client settings, for an `https` address.
    pub tls: Option<Arc<rustls::ClientConfig>>,
    pub forwarded_for: ForwardedFor,
    pub timeout: Duration,
    /// How long a connection is kept for reuse. Zero by default: a request that crosses the app's
    /// close cannot be told from one that the app died on.
    pub idle_timeout: Duration,
    /// How many webhooks may be at the app at once. `None` adapts to the app.
    pub concurrency: Option<u32>,
    /// Replaces the sender's `Host`.
    pub host: Option<HeaderValue>,
}

impl UpstreamSettings {
    pub const TIMEOUT: Duration = Duration::from_secs(60);

    pub fn new(address: Address) -> Self {
        Self {
            address,
            tls: None,
            forwarded_for: ForwardedFor::Preserve,
            timeout: Self::TIMEOUT,
            idle_timeout: Duration::ZERO,
            concurrency: None,
            host: None,
        }
    }

    /// As `new`, and an `https` address must be certified by one of the system's authorities.
    pub fn trusting_the_system(address: Address) -> Result<Self, rustls::Error> {
        let tls = || trust::signed_by(trust::system_roots());
        Ok(Self {
            tls: address.is_https().then(tls).transpose()?,
            ..Self::new(address)
        })
    }
}
