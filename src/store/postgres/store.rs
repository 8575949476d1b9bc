//! Implements `Store` by batching the calls on rows, and sending the others on their own.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;
use tokio::task::JoinSet;

use super::batch::{Batcher, send_alone};
use super::error::malformed_reply;
use super::link::{Link, TIMEOUT};
use super::queries::Queries;
use super::session::Lane;
use super::settings::Settings;
use super::wire::{Answer, MAX_BATCHED_BLOB, Op, RowCall};
use super::{probe, purge};
use crate::model::Millis;
use crate::store::{
    Call, Health, Hints, IndexEntry, IndexId, IndexRef, Range, Revision, Row, RowKey, RowScan,
    Scan, Snapshot, SourceId, Stats, Store, StoreError, StoreSettings, Swap, Table, Write,
};

/// A handle to the store in PostgreSQL.
pub struct Postgres {
    pub(super) link: Arc<Link>,
    batcher: Batcher,
    queries: Queries,
    /// The tasks that connect, batch and purge. Dropping the set ends them.
    _tasks: JoinSet<()>,
}

impl Postgres {
    /// Connects in the background, so it starts while PostgreSQL is down.
    pub fn start(settings: Settings) -> Self {
        let link = Arc::new(Link::new(settings));
        let (batcher, serve) = Batcher::new(link.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(link.clone().maintain());
        tasks.spawn(serve);
        tasks.spawn(purge::run(link.clone()));
        Self {
            queries: Queries::new(link.clone()),
            link,
            batcher,
            _tasks: tasks,
        }
    }

    async fn call(&self, row_key: &RowKey, op: Op) -> Result<Answer, StoreError> {
        if op.size() > MAX_BATCHED_BLOB {
            return self.call_alone(row_key, op, 0).await;
        }
        let row_key = row_key.clone();
        self.batcher.call(RowCall { row_key, op }).await
    }

    /// This is boxed so that the futures of batched calls stay small.
    fn call_alone(&self, row_key: &RowKey, op: Op, max_blob: usize) -> Call<'_, Answer> {
        let row_key = row_key.clone();
        let call = RowCall { row_key, op };
        Box::pin(async move { send_alone(&self.link, Lane::Background, &call, max_blob).await })
    }
}

impl Store for Postgres {
    fn read<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Snapshot> {
        Box::pin(async { Ok(self.call(row_key, Op::Read).await?.into_snapshot()) })
    }

    fn read_many<'a>(&'a self, row_keys: &'a [RowKey]) -> Call<'a, Vec<Snapshot>> {
        let reads = row_keys.iter().map(|row_key| self.read(row_key));
        Box::pin(try_join_all(reads))
    }

    fn swap<'a>(&'a self, row_key: &'a RowKey, write: Write) -> Call<'a, Swap> {
        Box::pin(async {
            let answer = self.call(row_key, Op::Swap(write)).await?;
            let written_at = answer.now;
            Ok(if answer.is_done {
                Swap::Written { written_at }
            } else {
                Swap::Conflict(answer.into_snapshot())
            })
        })
    }

    /// A blob that is too large for a batch is read again alone, now that its size is known.
    fn read_blob<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Bytes>> {
        Box::pin(async {
            let mut answer = self.call(row_key, Op::ReadBlob).await?;
            if let (None, Some(size)) = (&answer.bytes, answer.blob_size) {
                answer = self.call_alone(row_key, Op::ReadBlob, size).await?;
            }
            match (answer.bytes, answer.blob_size) {
                (None, Some(_)) => Err(StoreError::Unavailable(
                    "a stored request was replaced while it was being read".into(),
                )),
                (blob, _) => Ok(blob),
            }
        })
    }

    /// PostgreSQL shows a write to others only once its commit has finished waiting.
    fn read_durable<'a>(&'a self, _: &'a RowKey) -> Call<'a, Option<Row>> {
        Box::pin(async { Ok(None) })
    }

    fn remove_entry<'a>(
        &'a self,
        row_key: &'a RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Call<'a, bool> {
        let op = Op::RemoveEntry(expected, index_ref);
        Box::pin(async { Ok(self.call(row_key, op).await?.is_done) })
    }

    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        Box::pin(self.queries.range(range))
    }

    fn reserve<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        Box::pin(self.queries.reserve(range))
    }

    fn stats<'a>(&'a self, source: &'a SourceId, indexes: &'a [IndexId]) -> Call<'a, Stats> {
        Box::pin(self.queries.stats(source, indexes))
    }

    fn scan<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, Scan> {
        Box::pin(async move { Ok(self.scan_rows(source, table, cursor).await?.into()) })
    }

    fn scan_rows<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, RowScan> {
        Box::pin(self.queries.scan(source, table, cursor))
    }

    fn register_sources<'a>(&'a self, in_use: &'a [SourceId]) -> Call<'a, Vec<SourceId>> {
        Box::pin(self.queries.register_sources(in_use))
    }

    fn exchange_hints<'a>(&'a self, changed: &'a [SourceId], since: Millis) -> Call<'a, Hints> {
        Box::pin(self.queries.exchange_hints(changed, since))
    }

    fn health(&self) -> Call<'_, Health> {
        Box::pin(async {
            let rows = self
                .link
                .run(Lane::Batches, TIMEOUT, probe::HEALTH, &[])
                .await?;
            probe::check_health(rows.first().ok_or_else(malformed_reply)?)
                .inspect_err(|error| self.link.redial(error))
        })
    }

    /// New credentials and certificates apply from the next connection.
    fn reconfigure(&self, settings: &StoreSettings) {
        if let StoreSettings::Postgres(new) = settings
            && self.link.settings.load().is_same_store(new)
        {
            self.link.settings.store(Arc::new(Settings::clone(new)));
        }
    }
}
