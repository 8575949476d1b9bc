//! One socket to one server, and what its failures say about whether a command ran.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::{TcpSettings, socket2::TcpKeepalive};
use redis::{AsyncConnectionConfig, Client, Cmd, ConnectionInfo, FromRedisValue, RedisError};

use crate::store::StoreError;

pub const TIMEOUT: Duration = Duration::from_secs(2);
const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Connection(MultiplexedConnection);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("no answer in time")]
    Silent,
    #[error(transparent)]
    Redis(#[from] RedisError),
}

impl Connection {
    pub async fn open(server: &ConnectionInfo) -> Result<Self, Failure> {
        let tcp = TcpSettings::default()
            .set_nodelay(true)
            .set_keepalive(TcpKeepalive::new().with_time(KEEPALIVE));
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(None);
        let client = Client::open(server.clone().set_tcp_settings(tcp))?;
        let opening = client.get_multiplexed_async_connection_with_config(&config);
        Ok(Self(opening.await?))
    }

    pub async fn ask<T: FromRedisValue>(&self, cmd: &Cmd, within: Duration) -> Result<T, Failure> {
        let mut socket = self.0.clone();
        let reply = tokio::time::timeout(within, cmd.query_async(&mut socket)).await;
        Ok(reply.map_err(|_| Failure::Silent)??)
    }
}

impl Failure {
    /// The first word of the server's error, if the server answered with one.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Silent => None,
            Self::Redis(error) => error.code(),
        }
    }

    /// Whether only a new connection can help. A demoted primary keeps its sockets open.
    pub fn ends_connection(&self) -> bool {
        match self {
            Self::Silent => true,
            Self::Redis(error) => {
                error.is_io_error()
                    || error.is_unrecoverable_error()
                    || matches!(error.code(), Some("READONLY" | "MASTERDOWN" | "NOAUTH"))
            }
        }
    }

    /// An error raised inside a script names the script, and leaves its earlier writes standing.
    fn came_midway(&self) -> bool {
        self.to_string().contains("user_script")
    }

    /// The error for a command that was handed to the socket.
    pub fn after_sending(&self) -> StoreError {
        match self.code() {
            Some("WRONGTYPE") => unreadable(),
            Some(
                "OOM" | "READONLY" | "MASTERDOWN" | "LOADING" | "BUSY" | "MISCONF" | "NOREPLICAS"
                | "NOAUTH" | "NOPERM" | "MOVED" | "CROSSSLOT" | "CLUSTERDOWN",
            ) if !self.came_midway() => self.without_effect(),
            _ => StoreError::Unconfirmed(format!(
                "Redis did not confirm a call ({self}); check the server and the network"
            )),
        }
    }

    /// The error for a call that is known to have changed nothing.
    pub fn without_effect(&self) -> StoreError {
        let denied = matches!(self, Self::Redis(error)
            if error.kind() == redis::ErrorKind::AuthenticationFailed);
        let remedy = match self.code() {
            Some("OOM") => return full(),
            Some("WRONGTYPE") => return unreadable(),
            Some("READONLY" | "MASTERDOWN") => "it is a replica, so point store.url at the primary",
            Some("MOVED" | "CROSSSLOT" | "CLUSTERDOWN") => "point store.url at a single server",
            Some("NOPERM") => "let this user run scripts and use the namespace's keys",
            code if denied || code == Some("NOAUTH") => "check store.username and store.password",
            Some(_) => "see the server's log",
            None => "check store.url and that the server is running",
        };
        StoreError::Unavailable(format!("cannot use Redis ({self}); {remedy}"))
    }
}

pub fn full() -> StoreError {
    StoreError::Full("Redis is at its maxmemory; raise it, or shorten a ttl".into())
}

pub fn unreadable() -> StoreError {
    StoreError::Unreadable(
        "a Redis key holds something that oncegate did not write; \
         give oncegate a store.namespace of its own"
            .into(),
    )
}
