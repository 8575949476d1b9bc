//! The validated `store` section for Redis.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use redis::{ConnectionAddr, ConnectionInfo};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use secrecy::{ExposeSecret, SecretString};

use super::keys::Namespace;

/// Where Redis is, how to log in, and how durable a write must be.
#[derive(Clone, Debug)]
pub struct Settings {
    pub topology: Topology,
    pub namespace: Namespace,
    pub login: Login,
    /// Present if the URLs ask for TLS. It serves for sentinels and data servers alike.
    pub tls: Option<Tls>,
    pub durability: Option<Durability>,
    /// Whether to pack final rows. Packed rows are read either way.
    pub compact: bool,
}

/// How the servers are arranged.
#[derive(Clone, Debug)]
pub enum Topology {
    Single(Url),
    /// The seeds, which are any of the members. They name the rest.
    Cluster(Vec<Url>),
    Sentinel(Sentinels),
}

/// The sentinels to ask, and the name under which they monitor the master.
#[derive(Clone, Debug)]
pub struct Sentinels {
    pub master: String,
    pub nodes: Vec<Url>,
    pub login: Login,
}

/// Credentials from the configuration. Each part takes the place of any in a URL.
#[derive(Clone, Debug, Default)]
pub struct Login {
    pub username: Option<String>,
    pub password: Option<SecretString>,
}

/// Whom to trust, and how to prove who we are.
#[derive(Clone, Debug)]
pub struct Tls {
    pub client: Arc<ClientConfig>,
    /// The name to expect in every server's certificate, in place of its host.
    pub name: Option<ServerName<'static>>,
}

/// What must have happened to a write before it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Durability {
    pub replicas: u32,
    /// Whether the write must be synced to disk, on the primary and on those replicas.
    pub fsync: bool,
    pub timeout: Duration,
}

impl Settings {
    /// Whether the two differ only in what `Redis::reconfigure` can change.
    pub fn is_same_store(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Topology {
    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Cluster(_))
    }

    pub fn urls(&self) -> &[Url] {
        match self {
            Self::Single(url) => std::slice::from_ref(url),
            Self::Cluster(nodes) | Self::Sentinel(Sentinels { nodes, .. }) => nodes,
        }
    }
}

impl Login {
    pub(super) fn apply_to(&self, server: ConnectionInfo) -> ConnectionInfo {
        let mut login = server.redis_settings().clone();
        if let Some(username) = &self.username {
            login = login.set_username(username);
        }
        if let Some(password) = &self.password {
            login = login.set_password(password.expose_secret());
        }
        server.set_redis_settings(login)
    }
}

/// Shows everything that a reload cannot change.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.topology {
            Topology::Single(_) => {}
            Topology::Cluster(_) => write!(f, "the cluster at ")?,
            Topology::Sentinel(sentinels) => {
                write!(f, "master {:?} of the sentinels at ", sentinels.master)?;
            }
        }
        for url in self.topology.urls() {
            write!(f, "{url}, ")?;
        }
        write!(f, "namespace {}", self.namespace.0)?;
        self.durability.map_or(Ok(()), |goal| {
            let Durability {
                replicas, fsync, ..
            } = goal;
            let timeout = humantime::format_duration(goal.timeout);
            write!(
                f,
                ", durability {{ replicas: {replicas}, fsync: {fsync}, timeout: {timeout} }}"
            )
        })
    }
}

/// A server's URL. It is displayed without its username and password.
#[derive(Clone, Debug)]
pub struct Url(pub(super) ConnectionInfo);

impl Url {
    pub fn is_tls(&self) -> bool {
        matches!(self.0.addr(), ConnectionAddr::TcpTls { .. })
    }

    /// The host of a TLS server, as its certificate would name it.
    pub fn tls_name(&self) -> Option<ServerName<'static>> {
        match self.0.addr() {
            ConnectionAddr::TcpTls { host, .. } => host.clone().try_into().ok(),
            _ => None,
        }
    }

    pub fn has_database(&self) -> bool {
        self.0.redis_settings().db() != 0
    }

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
            ConnectionAddr::TcpTls { insecure: true, .. } => {
                Err("certificates are always checked; drop #insecure and set `ca`")
            }
            _ => Ok(Self(server)),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_tls() { "rediss" } else { "redis" };
        match (self.0.addr(), self.0.redis_settings().db()) {
            (ConnectionAddr::Unix(path), 0) => write!(f, "unix:{}", path.display()),
            (ConnectionAddr::Unix(path), db) => write!(f, "unix:{}?db={db}", path.display()),
            (address, 0) => write!(f, "{scheme}://{address}"),
            (address, db) => write!(f, "{scheme}://{address}/{db}"),
        }
    }
}
