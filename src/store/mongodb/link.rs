//! Keeps a session that is known to work, and knows when there is none.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio::time::sleep;

use super::error::without_effect;
use super::session::Session;
use super::settings::Settings;
use super::{chunks, indexes, rows};
use crate::model::{Backoff, Key, Millis};
use crate::store::{Blob, IndexId, Range, Revision, RowKey, StoreError, Table, Write};

const RECONNECT: Backoff = Backoff::from_millis(100, 1000);
const COLLECT_INTERVAL: Duration = Duration::from_secs(600);

pub struct Link {
    pub settings: ArcSwap<Settings>,
    /// `None` until the first attempt to connect has ended.
    state: watch::Sender<Option<Result<Arc<Session>, StoreError>>>,
}

impl Link {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings: ArcSwap::from_pointee(settings),
            state: watch::Sender::default(),
        }
    }

    /// Returns the current session, or why there is none. It waits only for the first attempt to
    /// connect.
    pub async fn session(&self) -> Result<Arc<Session>, StoreError> {
        let mut changes = self.state.subscribe();
        loop {
            let known = changes.borrow_and_update().clone();
            match known {
                Some(known) => return known,
                None => drop(changes.changed().await),
            }
        }
    }

    /// Connects, and does so again after each outage. Logs once for each change of state.
    pub async fn maintain(self: Arc<Self>) {
        let mut failures = 0_u32;
        loop {
            let error = match connect(&self.settings.load_full()).await {
                Ok(session) => {
                    tracing::info!("connected to MongoDB");
                    failures = 0;
                    let session = Arc::new(session);
                    self.state.send_replace(Some(Ok(session.clone())));
                    tokio::select! {
                        error = session.outage.wait() => error.clone(),
                        never = keep_collecting(&session) => match never {},
                    }
                }
                Err(error) => without_effect(error),
            };
            if failures == 0 {
                tracing::warn!(%error, "no connection to MongoDB; still trying");
            }
            self.state.send_replace(Some(Err(error)));
            failures = failures.saturating_add(1);
            sleep(RECONNECT.delay(failures)).await;
        }
    }
}

async fn connect(settings: &Settings) -> Result<Session, StoreError> {
    let session = Session::new(settings).await?;
    rows::create_indexes(&session).await?;
    chunks::create_indexes(&session).await?;
    probe(&session).await?;
    Ok(session)
}

/// A row that belongs to no source. Its key is new each time, so that writing it is a real change.
fn probe_row() -> RowKey {
    RowKey {
        source: "".into(),
        table: Table(b'p'),
        key: Key::generate(),
    }
}

/// Makes the calls that an event needs. A store that is merely full passes.
pub async fn probe(session: &Session) -> Result<(), StoreError> {
    let row_key = probe_row();
    let write = Write {
        expected: None,
        revision: Revision([0; 8]),
        value: Default::default(),
        ttl: Some(Duration::ZERO),
        blob: Blob::None,
        remove_entry: None,
        add_entry: None,
        allow_when_full: false,
        is_final: false,
    };
    match rows::swap(session, &row_key, &write, None).await {
        Ok(_) | Err(StoreError::Full(_)) => {}
        Err(error) => return Err(error),
    }
    let range = Range {
        source: &row_key.source,
        index: IndexId(b'p'),
        after: None,
        until: Millis(0),
        limit: 1,
        group: None,
    };
    indexes::range(session, range).await.map(drop)
}

async fn keep_collecting(session: &Session) -> std::convert::Infallible {
    let collect = async || {
        let now = rows::read(session, &probe_row()).await?.now;
        while chunks::collect(session, now).await? {}
        Ok::<_, StoreError>(())
    };
    loop {
        if let Err(error) = collect().await {
            tracing::warn!(%error, "cannot delete the leftovers of large requests");
        }
        sleep(COLLECT_INTERVAL).await;
    }
}
