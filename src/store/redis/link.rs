//! Keeps a server connected, and knows when it is not.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use redis::{Cmd, ConnectionInfo, FromRedisValue};
use tokio::sync::watch;

use super::bulk::Bulk;
use super::connection::{Connection, Failure, TIMEOUT};
use super::script::{PROBE, Script};
use crate::store::StoreError;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Link(watch::Sender<State>);

#[derive(Clone, Default)]
enum State {
    #[default]
    Starting,
    Up(Arc<Session>),
    Down(StoreError),
}

/// The connections to a server that was found fit. They are given up together.
pub struct Session {
    main: Connection,
    pub bulk: Bulk,
}

impl Link {
    /// Waits only for the first attempt to connect.
    pub async fn session(&self) -> Result<Arc<Session>, StoreError> {
        if let Some(known) = self.known() {
            return known;
        }
        let mut changes = self.0.subscribe();
        loop {
            match self.known() {
                Some(known) => return known,
                None => drop(changes.changed().await),
            }
        }
    }

    pub fn known(&self) -> Option<Result<Arc<Session>, StoreError>> {
        match &*self.0.borrow() {
            State::Starting => None,
            State::Up(session) => Some(Ok(session.clone())),
            State::Down(error) => Some(Err(error.clone())),
        }
    }

    pub async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        keys: &[Vec<u8>],
        args: &[&[u8]],
    ) -> Result<T, StoreError> {
        let session = self.session().await?;
        let reply = script.run(&session.main, keys, args).await;
        reply.map_err(|failure| self.note(&session, &failure))
    }

    pub async fn ask<T: FromRedisValue>(&self, cmd: &Cmd) -> Result<T, StoreError> {
        let session = self.session().await?;
        let reply = session.main.ask(cmd, TIMEOUT).await;
        reply.map_err(|failure| self.note(&session, &failure))
    }

    /// A late failure of an old session must not end its successor.
    fn note(&self, session: &Arc<Session>, failure: &Failure) -> StoreError {
        if failure.ends_connection() {
            self.0.send_if_modified(|state| {
                let current = matches!(state, State::Up(up) if Arc::ptr_eq(up, session));
                if current {
                    *state = State::Down(failure.without_effect());
                }
                current
            });
        }
        failure.after_sending()
    }

    /// Dials, and dials again whenever the session ends. Logs once for each change of state.
    pub async fn maintain(self, server: Arc<ArcSwap<ConnectionInfo>>) {
        let address = server.load().addr().to_string();
        let mut pause = Duration::ZERO;
        loop {
            let error = match dial(&server.load_full()).await {
                Ok(session) => {
                    tracing::info!(address, "connected to Redis");
                    self.0.send_replace(State::Up(Arc::new(session)));
                    pause = Duration::ZERO;
                    self.lost().await
                }
                Err(error) => {
                    self.0.send_replace(State::Down(error.clone()));
                    error
                }
            };
            if pause.is_zero() {
                tracing::warn!(address, %error, "no connection to Redis; still trying");
            }
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
        }
    }

    async fn lost(&self) -> StoreError {
        let mut changes = self.0.subscribe();
        loop {
            match self.known() {
                Some(Err(error)) => return error,
                _ => drop(changes.changed().await),
            }
        }
    }
}

async fn dial(server: &ConnectionInfo) -> Result<Session, StoreError> {
    let main = (Connection::open(server).await).map_err(|failure| failure.without_effect())?;
    match PROBE.run(&main, &[], &[]).await {
        Ok(()) => Ok(Session {
            main,
            bulk: Bulk::new(server.clone()),
        }),
        // Before 7.0, `#!lua` is a syntax error. Unlike INFO, this needs no further permission.
        Err(failure) if failure.to_string().contains("compiling script") => {
            Err(StoreError::Unsuitable(
                "this Redis is older than 7.0; upgrade it to Redis 7.0 or later, or Valkey".into(),
            ))
        }
        Err(failure) => Err(failure.without_effect()),
    }
}
