//! Implements `Store` by routing each call to the server that holds its keys.

use std::sync::Arc;

use arc_swap::ArcSwap;
use bytes::Bytes;
use futures_util::future::{TryFutureExt, try_join_all};
use redis::cmd;
use tokio::task::JoinSet;

use super::connection::{CallError, Redirect};
use super::indexes;
use super::keys::Namespace;
use super::packed;
use super::route::Servers;
use super::scan::{Detail, Scanner};
use super::script::{HINTS, ROWS, SOURCES};
use super::server::SharedSettings;
use super::settings::Settings;
use super::wire::{self, Op, OpResult, Replies, Request, malformed_reply};
use crate::model::Millis;
use crate::store::{
    Blob, Call, Health, Hints, IndexEntry, IndexId, IndexRef, Range, Revision, Row, RowKey,
    RowScan, Scan, Snapshot, SourceId, Stats, Store, StoreError, StoreSettings, Swap, Table, Write,
};

/// A larger blob is staged outside the script, because Lua copies and hashes every byte that it is
/// given, and Redis serves nobody meanwhile.
const MAX_INLINE_BLOB: usize = 64 * 1024;

/// A handle to the shared store.
pub struct Redis {
    namespace: Namespace,
    pub(super) settings: SharedSettings,
    servers: Servers,
    /// The tasks that follow the topology. Dropping the set ends them.
    _tasks: JoinSet<()>,
}

impl Redis {
    /// Connects in the background, so it starts while Redis is down.
    pub fn start(settings: Settings) -> Self {
        let namespace = settings.namespace.clone();
        let settings = Arc::new(ArcSwap::from_pointee(settings));
        let mut tasks = JoinSet::new();
        Self {
            namespace,
            servers: Servers::start(&settings, &mut tasks),
            settings,
            _tasks: tasks,
        }
    }

    async fn call(&self, row_key: &RowKey, op: Op) -> Result<OpResult, StoreError> {
        match &self.servers {
            Servers::One(node) => Ok(node.call(row_key, op).await?),
            // This is boxed so that a single server's futures stay small.
            Servers::Cluster(_) => Box::pin(self.call_in_cluster(row_key, op)).await,
        }
    }

    /// While a hash slot moves, reads and duplicates are answered and writes wait.
    async fn call_in_cluster(&self, row_key: &RowKey, op: Op) -> Result<OpResult, StoreError> {
        let name = self.namespace.partition_of(row_key).row(row_key);
        let mut route = self.servers.route(&name).await?;
        loop {
            let error = match route.node.call(row_key, op.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(CallError::Redirect(Redirect::Ask(_) | Redirect::TryAgain)) => {
                    match self.read_alone(row_key).await? {
                        Some(found) if op.is_answered_by(&found) => {
                            return Ok(OpResult::Found(found));
                        }
                        _ => CallError::Redirect(Redirect::TryAgain),
                    }
                }
                Err(error) => error,
            };
            route.follow(error).await?;
        }
    }

    /// Reads a row with scripts of one key each. An ASK then proves that the old owner lacks the key.
    /// So if the new one lacks it too, it is absent. Returns `None` if the row may be packed unseen.
    async fn read_alone(&self, row_key: &RowKey) -> Result<Option<Snapshot>, StoreError> {
        let partition = self.namespace.partition_of(row_key);
        let tag_end = self.servers.layout(partition).await?.tag_end();
        let call = [(row_key, &Op::Read)].into_iter();
        let read = Request::new(&self.namespace, tag_end, None, call);
        let keys = [partition.with(tag_end).row(row_key)];
        let reply = self.servers.run(&ROWS, &keys, &read.args()).await?;
        let mut replies = Replies::parse(reply, 1)?;
        let value = replies.values.pop().ok_or_else(malformed_reply)?;
        match wire::answer(value, replies.now)? {
            OpResult::Found(found) if found.row.is_some() => Ok(Some(found)),
            _ => packed::read::alone(&self.servers, partition, row_key).await,
        }
    }

    fn scanner<'a>(&'a self, source: &'a str, table: Table, detail: Detail) -> Scanner<'a> {
        Scanner {
            servers: &self.servers,
            namespace: &self.namespace,
            source,
            table,
            detail,
        }
    }

    async fn swap_now(
        &self,
        row_key: &RowKey,
        write: Arc<Write>,
        stage: Option<Vec<u8>>,
    ) -> Result<Swap, StoreError> {
        match self.call(row_key, Op::Swap(write, stage)).await? {
            OpResult::Done(written_at) => Ok(Swap::Written { written_at }),
            OpResult::Found(snapshot) => Ok(Swap::Conflict(snapshot)),
            OpResult::NoEntry => Err(malformed_reply()),
        }
    }

    /// Uploads a large blob under a temporary name, then swaps. It reads first, so that a duplicate
    /// uploads nothing.
    async fn swap_staged(
        &self,
        row_key: &RowKey,
        write: Write,
        blob: Bytes,
    ) -> Result<Swap, StoreError> {
        let snapshot = self.read(row_key).await?;
        if snapshot.row.as_ref().map(|row| row.revision) != write.expected {
            return Ok(Swap::Conflict(snapshot));
        }
        let stage = self.namespace.partition_of(row_key).fresh_stage();
        self.servers.stage(&stage, &blob).await?;
        let swap = self
            .swap_now(row_key, write.into(), Some(stage.clone()))
            .await;
        if !matches!(swap, Ok(Swap::Written { .. }))
            && let Ok(route) = self.servers.route(&stage).await
        {
            // This only frees the memory sooner, since a staged blob expires anyway.
            let _ = route.node.link.query::<()>(cmd("UNLINK").arg(&stage)).await;
            // The blob may have gone to a primary that has been deposed and does not know it.
            if let (Err(_), Some(Ok(session))) = (&swap, route.node.link.known()) {
                session.blobs.reconnect();
            }
        }
        swap
    }
}

impl Store for Redis {
    fn read<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Snapshot> {
        Box::pin(async move {
            match self.call(row_key, Op::Read).await? {
                OpResult::Found(snapshot) => Ok(snapshot),
                OpResult::Done(_) | OpResult::NoEntry => Err(malformed_reply()),
            }
        })
    }

    /// The batcher packs these reads into as few scripts as the keys' hash slots allow.
    fn read_many<'a>(&'a self, row_keys: &'a [RowKey]) -> Call<'a, Vec<Snapshot>> {
        Box::pin(try_join_all(
            row_keys.iter().map(|row_key| self.read(row_key)),
        ))
    }

    fn swap<'a>(&'a self, row_key: &'a RowKey, mut write: Write) -> Call<'a, Swap> {
        match &mut write.blob {
            Blob::Put(blob) if blob.len() > MAX_INLINE_BLOB => {
                let blob = std::mem::take(blob);
                Box::pin(self.swap_staged(row_key, write, blob))
            }
            _ => Box::pin(self.swap_now(row_key, write.into(), None)),
        }
    }

    fn read_blob<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Bytes>> {
        Box::pin(async move {
            let partition = self.namespace.partition_of(row_key);
            let tag_end = self.servers.layout(partition).await?.tag_end();
            let name = partition.with(tag_end).blob(row_key);
            self.servers.blob(&name).await
        })
    }

    fn read_durable<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Row>> {
        Box::pin(async move {
            if self.settings.load().durability.is_none() {
                return Ok(None);
            }
            match self.call(row_key, Op::ReadDurable).await? {
                OpResult::Found(Snapshot { row: Some(row), .. }) => Ok(Some(row)),
                _ => Err(StoreError::lost_write()),
            }
        })
    }

    fn remove_entry<'a>(
        &'a self,
        row_key: &'a RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Call<'a, bool> {
        Box::pin(async move {
            let answer = self
                .call(row_key, Op::RemoveEntry(expected, index_ref))
                .await?;
            Ok(matches!(answer, OpResult::Done(_)))
        })
    }

    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        Box::pin(indexes::range(&self.servers, &self.namespace, range))
    }

    fn stats<'a>(&'a self, source: &'a SourceId, indexes: &'a [IndexId]) -> Call<'a, Stats> {
        Box::pin(indexes::stats(
            &self.servers,
            &self.namespace,
            source,
            indexes,
        ))
    }

    fn scan<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, Scan> {
        let step = self.scanner(source, table, Detail::Key).step(cursor);
        Box::pin(step.map_ok(Scan::from))
    }

    fn scan_rows<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, RowScan> {
        Box::pin(self.scanner(source, table, Detail::Row).step(cursor))
    }

    fn register_sources<'a>(&'a self, in_use: &'a [SourceId]) -> Call<'a, Vec<SourceId>> {
        Box::pin(async move {
            let set = [self.namespace.sources()];
            let in_use: Vec<_> = in_use.iter().map(|source| source.as_bytes()).collect();
            let mut all: Vec<String> = self.servers.run(&SOURCES, &set, &in_use).await?;
            all.sort_unstable();
            Ok(all.into_iter().map(SourceId::from).collect())
        })
    }

    fn exchange_hints<'a>(&'a self, changed: &'a [SourceId], since: Millis) -> Call<'a, Hints> {
        Box::pin(async move {
            let since = since.0.to_string();
            let mut args = vec![since.as_bytes()];
            args.extend(changed.iter().map(|source| source.as_bytes()));
            let set = [self.namespace.hints()];
            let (now, sources): (u64, Vec<String>) = self.servers.run(&HINTS, &set, &args).await?;
            Ok(Hints {
                sources: sources.into_iter().map(SourceId::from).collect(),
                now: Millis(now),
            })
        })
    }

    fn health(&self) -> Call<'_, Health> {
        Box::pin(self.servers.health(&self.namespace))
    }

    /// New credentials and certificates apply from the next connection, and `compact` at once.
    fn reconfigure(&self, settings: &StoreSettings) {
        if let StoreSettings::Redis(new) = settings
            && self.settings.load().is_same_store(new)
        {
            self.settings.store(Arc::new(Settings::clone(new)));
        }
    }
}
