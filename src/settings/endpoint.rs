//! A URL that oncegate posts to.

use std::str::FromStr;

use http::Uri;

use super::{Address, UpstreamSettings};

/// A server, and a path on it. It has no `Debug`, since a chat hook's path is its secret.
#[derive(Clone)]
pub struct Endpoint {
    pub server: UpstreamSettings,
    pub target: Uri,
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a URL that starts with http:// or https://";
        let url: Uri = text.trim().parse().map_err(|_| EXPECTED)?;
        let (scheme, authority) = url.scheme().zip(url.authority()).ok_or(EXPECTED)?;
        if authority.as_str().contains('@') {
            return Err("remove the user and password, which oncegate does not send");
        }
        let server = format!("{scheme}://{authority}");
        let address: Address = server.parse().map_err(|_| EXPECTED)?;
        Ok(Self {
            server: UpstreamSettings::trusting_the_system(address)
                .map_err(|_| "TLS cannot be set up on this machine")?,
            target: url
                .path_and_query()
                .cloned()
                .map_or_else(Uri::default, Uri::from),
        })
    }
}
