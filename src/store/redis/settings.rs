use std::fmt;
use std::str::FromStr;

use redis::{ConnectionAddr, ConnectionInfo};
use secrecy::{ExposeSecret, SecretString};

use super::keys::Namespace;

#[derive(Clone, Debug)]
pub struct Settings {
    pub url: Url,
    pub namespace: Namespace,
    /// These two take the place of any in the URL.
    pub username: Option<String>,
    pub password: Option<SecretString>,
}

impl Settings {
    /// Whether the two differ only in what `Redis::reconfigure` can change.
    pub fn is_same_store(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }

    pub(super) fn server(&self) -> ConnectionInfo {
        let mut login = self.url.0.redis_settings().clone();
        if let Some(username) = &self.username {
            login = login.set_username(username);
        }
        if let Some(password) = &self.password {
            login = login.set_password(password.expose_secret());
        }
        self.url.0.clone().set_redis_settings(login)
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, namespace {}", self.url, self.namespace.0)
    }
}

/// Shown without its username and password.
#[derive(Clone, Debug)]
pub struct Url(ConnectionInfo);

impl Url {
    pub fn has_password(&self) -> bool {
        self.0.redis_settings().password().is_some()
    }

    pub fn has_username(&self) -> bool {
        self.0.redis_settings().username().is_some()
    }
}

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let server: ConnectionInfo = text.parse().map_err(|_| {
            "expected a URL such as redis://127.0.0.1:6379; \
             a password with special characters goes under `password`"
        })?;
        match server.addr() {
            ConnectionAddr::TcpTls { .. } => Err("TLS is not supported; use redis://"),
            _ => Ok(Self(server)),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.addr(), self.0.redis_settings().db()) {
            (ConnectionAddr::Unix(path), 0) => write!(f, "unix:{}", path.display()),
            (ConnectionAddr::Unix(path), db) => write!(f, "unix:{}?db={db}", path.display()),
            (address, 0) => write!(f, "redis://{address}"),
            (address, db) => write!(f, "redis://{address}/{db}"),
        }
    }
}

impl FromStr for Namespace {
    type Err = &'static str;

    /// Braces would change the hash tag, and `*`, `?` and `[` the meaning of a scan's pattern.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
        if (1..=64).contains(&text.len()) && text.chars().all(allowed) {
            Ok(Self(text.to_owned()))
        } else {
            Err("use 1 to 64 letters, digits and the marks _ - . :")
        }
    }
}
