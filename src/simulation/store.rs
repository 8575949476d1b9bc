//! A store as one replica sees it, with delays, lost replies, late writes and stale reads.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;

use super::faults::{CrashFlag, Faults, sleep_up_to};
use crate::model::Millis;
use crate::rules::Safeguard;
use crate::store::memory::Memory;
use crate::store::*;

/// The longest pause, in milliseconds. It outlasts a lease.
pub const LONG_PAUSE: u64 = 15_000;

pub struct FaultyStore {
    pub store: Arc<Memory>,
    /// A copy of the store that is some seconds behind.
    pub lagging: Option<Arc<Memory>>,
    /// Whether a read may go to `lagging`. Batches and records decide on more than one row, and so
    /// rely on reads from the primary.
    pub serves_stale_rows: bool,
    pub faults: Arc<Faults>,
    pub crash_flag: Arc<CrashFlag>,
}

impl FaultyStore {
    fn with_faults<'a, T: Send + 'a>(&'a self, call: Call<'a, T>) -> Call<'a, T> {
        Box::pin(async move {
            self.delay().await;
            if self.faults.inject(3) {
                return Err(StoreError::Unavailable("down".into()));
            }
            let reply = call.await;
            self.delay().await;
            if self.faults.inject(3) {
                return Err(StoreError::Unconfirmed("the reply was lost".into()));
            }
            reply
        })
    }

    fn maybe_lagging(&self) -> &Memory {
        let lagging = self.lagging.as_ref().filter(|_| self.faults.inject(15));
        lagging.unwrap_or(&self.store)
    }

    /// Waits as a network would. A long pause stands for a process that was frozen.
    async fn delay(&self) {
        sleep_up_to(if self.faults.inject(2) {
            LONG_PAUSE
        } else {
            10
        })
        .await;
        self.crash_flag.hang_if_crashed().await;
    }
}

impl Store for FaultyStore {
    fn swap<'a>(&'a self, row_key: &'a RowKey, mut write: Write) -> Call<'a, Swap> {
        Box::pin(async move {
            self.crash_flag.hang_if_crashed().await;
            // As after a crash between an event's write and its record's or its ticket's.
            if matches!(row_key.table, Table(b'r' | b'l')) && self.faults.inject(20) {
                return Err(StoreError::Unavailable("down".into()));
            }
            if self.faults.inject(4) {
                let (store, row_key) = (self.store.clone(), row_key.clone());
                tokio::spawn(async move {
                    sleep_up_to(LONG_PAUSE).await;
                    store.swap(&row_key, write).await
                });
                return Err(StoreError::Unconfirmed("the write is late".into()));
            }
            let is_resent = self.faults.inject(3);
            let swap = async move {
                if !Safeguard::WritesAreConditional.holds() && write.expected.is_some() {
                    write.expected = self.store.read(row_key).await?.row.map(|row| row.revision);
                }
                if is_resent {
                    self.store.swap(row_key, write.clone()).await?;
                }
                self.store.swap(row_key, write).await
            };
            self.with_faults(Box::pin(swap)).await
        })
    }

    fn read<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Snapshot> {
        match self.serves_stale_rows {
            true => self.with_faults(self.maybe_lagging().read(row_key)),
            false => self.with_faults(self.store.read(row_key)),
        }
    }

    /// Each row is read at its own instant, as in a Redis Cluster.
    fn read_many<'a>(&'a self, row_keys: &'a [RowKey]) -> Call<'a, Vec<Snapshot>> {
        Box::pin(try_join_all(row_keys.iter().map(|key| self.read(key))))
    }

    fn read_blob<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Bytes>> {
        if self.faults.inject(5) {
            return self.with_faults(Box::pin(async { Ok(Some("a later format".into())) }));
        }
        self.with_faults(self.maybe_lagging().read_blob(row_key))
    }

    fn read_durable<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Row>> {
        self.with_faults(self.store.read_durable(row_key))
    }

    fn remove_entry<'a>(
        &'a self,
        row_key: &'a RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Call<'a, bool> {
        self.with_faults(self.store.remove_entry(row_key, expected, index_ref))
    }

    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        self.with_faults(self.store.range(range))
    }

    fn stats<'a>(&'a self, source: &'a SourceId, indexes: &'a [IndexId]) -> Call<'a, Stats> {
        // Sets the replica's clock, so it is never late: real stores bound every reply.
        Box::pin(async move {
            self.crash_flag.hang_if_crashed().await;
            self.store.stats(source, indexes).await
        })
    }

    fn scan<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, Scan> {
        self.with_faults(self.store.scan(source, table, cursor))
    }

    fn register_sources<'a>(&'a self, in_use: &'a [SourceId]) -> Call<'a, Vec<SourceId>> {
        self.with_faults(self.store.register_sources(in_use))
    }

    fn exchange_hints<'a>(&'a self, changed: &'a [SourceId], since: Millis) -> Call<'a, Hints> {
        self.with_faults(self.store.exchange_hints(changed, since))
    }

    fn health(&self) -> Call<'_, Health> {
        self.with_faults(self.store.health())
    }
}
