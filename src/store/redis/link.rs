//! Keeps a server connected, and knows when it is not.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use redis::{Cmd, ConnectionAddr, FromRedisValue, cmd};
use tokio::sync::watch;

use super::connection::{CallError, ClientError, TIMEOUT};
use super::script::{SCAN, Script};
use super::server::{Server, SharedSettings};
use super::session::Session;
use crate::model::Backoff;
use crate::store::StoreError;

const RECONNECT: Backoff = Backoff::from_millis(20, 500);

/// Where the server is, or why that is not known. `None` until somebody has been asked.
pub type PrimaryAddr = Option<Result<ConnectionAddr, StoreError>>;

/// A self-healing connection to one primary. Clones share its state.
#[derive(Clone, Default)]
pub struct Link(watch::Sender<LinkState>);

#[derive(Clone, Default)]
enum LinkState {
    #[default]
    Starting,
    Up(Arc<Session>),
    Down(StoreError),
}

impl LinkState {
    fn is(&self, session: &Arc<Session>) -> bool {
        matches!(self, Self::Up(up) if Arc::ptr_eq(up, session))
    }
}

impl Link {
    /// Returns the current session, or why there is none. It waits only for the first attempt to
    /// connect, and for the first to replace a connection that the server closed.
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
            LinkState::Starting => None,
            LinkState::Up(session) if session.is_closed() => None,
            LinkState::Up(session) => Some(Ok(session.clone())),
            LinkState::Down(error) => Some(Err(error.clone())),
        }
    }

    /// Runs a script that is safe to repeat, and repeats it once if its connection closes.
    pub async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        keys: &[Vec<u8>],
        args: &[&[u8]],
        asking: bool,
    ) -> Result<T, CallError> {
        let mut may_repeat = true;
        loop {
            let session = self.session().await?;
            match self.run_in(&session, script, keys, args, asking).await {
                Err(_) if may_repeat && session.is_closed() => may_repeat = false,
                reply => return reply,
            }
        }
    }

    pub async fn run_in<T: FromRedisValue>(
        &self,
        session: &Arc<Session>,
        script: &Script,
        keys: &[impl AsRef<[u8]>],
        args: &[&[u8]],
        asking: bool,
    ) -> Result<T, CallError> {
        let reply = script.run(&session.main.asking(asking), keys, args).await;
        reply.map_err(|error| {
            if error.code().is_some() && !error.is_for_another_member() {
                session.is_probed.store(false, Relaxed);
            }
            self.handle_error(session, &error)
        })
    }

    pub async fn query<T: FromRedisValue>(&self, cmd: &Cmd) -> Result<T, CallError> {
        let session = self.session().await?;
        let reply = session.main.query(cmd, TIMEOUT).await;
        reply.map_err(|error| self.handle_error(&session, &error))
    }

    /// Takes one SCAN step. Behind a proxy, it scans the server that has `key`.
    pub async fn scan(
        &self,
        session: &Session,
        key: Vec<u8>,
        cursor: u64,
        pattern: &str,
        count: usize,
    ) -> Result<(u64, Vec<Vec<u8>>), CallError> {
        let [cursor, count] = [cursor.to_string(), count.to_string()];
        let args = [&cursor, "MATCH", pattern, "COUNT", &count].map(str::as_bytes);
        match session.takes_keyless {
            true => self.query(cmd("SCAN").arg(&args[..])).await,
            false => self.run(&SCAN, &[key], &args, false).await,
        }
    }

    /// Waits for what was written since `session` was current, if the settings ask for that.
    pub async fn make_durable(
        &self,
        session: &Arc<Session>,
        marker: Vec<u8>,
    ) -> Result<(), StoreError> {
        let Some(waiter) = &session.waiter else {
            return Ok(());
        };
        // In a later session, the write may have gone to another server than the one that would
        // confirm it.
        if !self.0.borrow().is(session) {
            return Err(StoreError::Unconfirmed(
                "the connection to Redis changed before a write was confirmed".into(),
            ));
        }
        waiter.wait(marker).await.map_err(|error| {
            if error.ends_connection {
                self.end(session, StoreError::Unavailable(error.reason.clone()));
            }
            StoreError::Unconfirmed(error.reason)
        })
    }

    fn handle_error(&self, session: &Arc<Session>, error: &ClientError) -> CallError {
        if error.ends_connection() || session.is_outdated_by(error) {
            self.end(session, error.without_effect());
        }
        match error.redirect(&session.address) {
            Some(redirect) => CallError::Redirect(redirect),
            None => error.after_sending().into(),
        }
    }

    /// Ends `session` if it is still current, since a late failure of an old session must not end
    /// its successor. A closed one is left to `maintain`, which replaces it while calls wait.
    fn end(&self, session: &Arc<Session>, error: StoreError) {
        self.0.send_if_modified(|state| {
            let current = state.is(session) && !session.is_closed();
            if current {
                *state = LinkState::Down(error);
            }
            current
        });
    }

    /// Dials, and dials again whenever the session ends or the server moves. Logs once for each
    /// change of state.
    pub async fn maintain(
        self,
        mut primary_addr: watch::Receiver<PrimaryAddr>,
        settings: SharedSettings,
    ) {
        let mut failures = 0_u32;
        let mut logged = None;
        loop {
            let known = primary_addr
                .wait_for(Option::is_some)
                .await
                .map(|known| known.clone());
            let Ok(Some(target)) = known else { return };
            let address = target.as_ref().ok().map(ToString::to_string);
            let serve = async {
                let server = Server {
                    address: target?,
                    settings: settings.clone(),
                };
                let session = Arc::new(Session::open(server).await?);
                tracing::info!(address = %session.address, layout = ?session.layout, "connected to Redis");
                self.0.send_replace(LinkState::Up(session.clone()));
                (failures, logged) = (0, None);
                tokio::select! {
                    biased;
                    error = self.until_down() => Err(error),
                    () = session.closed() => Ok(()),
                }
            };
            let ending = tokio::select! {
                ending = serve => ending,
                Ok(()) = primary_addr.changed() => {
                    Err(StoreError::Unavailable("the sentinels name another master".into()))
                }
            };
            if let Err(error) = ending {
                self.0.send_replace(LinkState::Down(error.clone()));
                if logged.as_ref() != Some(&error) {
                    tracing::warn!(address, %error, "no connection to Redis; still trying");
                }
                logged = Some(error);
            } else {
                self.0.send_replace(LinkState::Starting);
                tracing::info!(address, "Redis closed the connection; opening another");
            }
            failures = failures.saturating_add(1);
            tokio::time::sleep(RECONNECT.delay(failures)).await;
        }
    }

    async fn until_down(&self) -> StoreError {
        let mut changes = self.0.subscribe();
        loop {
            match self.known() {
                Some(Err(error)) => return error,
                _ => drop(changes.changed().await),
            }
        }
    }
}
