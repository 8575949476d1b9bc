//! The way to the app. Every request ends in one of three ways, and the type says which.

mod address;
mod body;
mod client;
mod connection;
mod forwarded;
mod headers;
mod pool;
pub mod trust;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

pub use address::Address;
pub use body::Body;
pub use client::{Broken, Client};
pub use forwarded::{ForwardedFor, Peer};
pub use headers::{items_of, strip_hop_by_hop};

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

#[derive(Clone, Debug)]
pub struct Settings {
    pub address: Address,
    /// Whom to trust, for an `https` address.
    pub tls: Option<Arc<rustls::ClientConfig>>,
    pub forwarded_for: ForwardedFor,
    pub timeout: Duration,
    pub idle_timeout: Duration,
}

impl Settings {
    pub const TIMEOUT: Duration = Duration::from_secs(60);
    /// Below every common app server's keep-alive.
    pub const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

    pub fn new(address: Address) -> Self {
        Self {
            address,
            tls: None,
            forwarded_for: ForwardedFor::Preserve,
            timeout: Self::TIMEOUT,
            idle_timeout: Self::IDLE_TIMEOUT,
        }
    }
}

pub trait App: Send + Sync {
    fn send(&self, request: Request, deadline: Deadline) -> BoxFuture<'_, Sent>;

    /// Whether it takes connections, or else why not.
    fn probe(&self) -> BoxFuture<'_, Result<(), String>>;
}

#[allow(
    clippy::enum_variant_names,
    reason = "\"not sent\" is the documented term"
)]
pub enum Sent {
    Answered(Response),
    /// Provably, no byte left.
    NotSent(String),
    /// The first byte left, and no answer came.
    Unknown(Silence),
}

#[derive(Clone, Copy, Debug)]
pub enum Silence {
    TimedOut,
    ConnectionBroke,
    NotHttp,
}

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    /// No byte is written after this.
    pub start_by: Instant,
    pub finish_by: Instant,
}

impl Deadline {
    pub fn within(timeout: Duration) -> Self {
        let end = Instant::now() + timeout;
        Self {
            start_by: end,
            finish_by: end,
        }
    }
}
