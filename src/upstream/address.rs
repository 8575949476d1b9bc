use std::fmt;
use std::io;
use std::str::FromStr;

use http::uri::Authority;
use http::{HeaderValue, Uri};
use tokio::net::TcpStream;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Authority);

impl Address {
    pub(super) async fn connect(&self) -> io::Result<TcpStream> {
        let host = self.0.host().trim_matches(['[', ']']);
        let stream = TcpStream::connect((host, self.0.port_u16().unwrap_or(80))).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// For the rare request that names no host.
    pub fn host(&self) -> HeaderValue {
        HeaderValue::from_str(self.0.as_str()).unwrap_or(HeaderValue::from_static("localhost"))
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a URL such as http://127.0.0.1:3000";
        let url: Uri = text.parse().map_err(|_| EXPECTED)?;
        let authority = url
            .authority()
            .filter(|_| url.scheme_str() == Some("http"))
            .ok_or(EXPECTED)?;
        if authority.as_str().contains('@') {
            return Err("remove the user and password: requests reach the app as they were sent");
        }
        if url.path() != "/" || url.query().is_some() {
            return Err("remove the path: each request keeps the path that it was sent to");
        }
        Ok(Self(authority.clone()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}", self.0)
    }
}
