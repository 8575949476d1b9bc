//! Implements `Store` by queueing each call for the writer thread.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Semaphore, oneshot};

use super::disk::Disk;
use super::file;
use super::tables::Tables;
use super::writer::{self, BusySince, Job, JobReceiver, Scrub, Writer};
use crate::model::Millis;
use crate::store::{
    Call, Health, Hints, IndexEntry, IndexId, IndexRef, Range, Revision, Row, RowKey, RowScan,
    Scan, Snapshot, SourceId, Stats, Store, StoreError, Swap, Table, Write,
};

const QUEUE_CAPACITY: usize = 8192;
/// Long enough for a slow disk to sync several of the largest blobs.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A handle to the embedded store. Its fields drop in order: the queue closes, the thread finishes,
/// and only then the file lock goes.
pub struct Sqlite {
    queue: SyncSender<Box<dyn Job>>,
    /// One permit for each call that the queue can hold. A call waits for one, since our own
    /// backlog is no outage.
    queue_permits: Semaphore,
    busy_since: BusySince,
    _thread: JoinOnDrop,
    _lock: File,
}

impl Sqlite {
    /// Opens the store, and makes the file and its folder if they are missing.
    pub fn open(file: &Path) -> Result<Self, StoreError> {
        let (db, lock) = file::open(file)?;
        let (queue, jobs) = mpsc::sync_channel(QUEUE_CAPACITY);
        let busy_since = BusySince::default();
        let writer = Writer::new(db, Disk::of(file), busy_since.clone());
        let thread = thread::Builder::new()
            .name("sqlite".into())
            .spawn(move || writer.serve(&jobs))
            .map_err(|error| StoreError::Unavailable(format!("cannot start a thread: {error}")))?;
        Ok(Self {
            queue,
            queue_permits: Semaphore::new(QUEUE_CAPACITY),
            _thread: JoinOnDrop(Some(thread), busy_since.clone()),
            busy_since,
            _lock: lock,
        })
    }

    pub(super) fn call<T: Send + 'static>(
        &self,
        work: impl Fn(&Tables) -> rusqlite::Result<T> + Send + 'static,
    ) -> Call<'_, T> {
        let (job, answer) = writer::job(work);
        self.submit(job, answer)
    }

    fn submit<T: Send + 'static>(&self, job: Box<dyn Job>, answer: JobReceiver<T>) -> Call<'_, T> {
        const SLOW: &str = "the embedded store is not keeping up; check the disk under data_dir";
        Box::pin(async move {
            let permit = tokio::time::timeout(TIMEOUT, self.queue_permits.acquire()).await;
            if permit.is_err() || is_stalled(&self.busy_since) || self.queue.try_send(job).is_err()
            {
                return Err(StoreError::Unavailable(SLOW.into()));
            }
            match tokio::time::timeout(TIMEOUT, answer).await {
                Ok(Ok(result)) => result,
                _ => Err(StoreError::Unconfirmed(SLOW.into())),
            }
        })
    }
}

fn is_stalled(busy_since: &BusySince) -> bool {
    busy_since
        .lock()
        .is_some_and(|since| since.elapsed() > TIMEOUT)
}

struct JoinOnDrop(Option<JoinHandle<()>>, BusySince);

impl Drop for JoinOnDrop {
    /// A disk that hangs must not keep the process from exiting.
    fn drop(&mut self) {
        if let Some(thread) = self.0.take().filter(|_| !is_stalled(&self.1)) {
            let _ = thread.join();
        }
    }
}

impl Store for Sqlite {
    fn read<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Snapshot> {
        let row_key = row_key.clone();
        self.call(move |tables| tables.read(&row_key))
    }

    fn read_many<'a>(&'a self, row_keys: &'a [RowKey]) -> Call<'a, Vec<Snapshot>> {
        let row_keys = row_keys.to_vec();
        self.call(move |tables| {
            row_keys
                .iter()
                .map(|row_key| tables.read(row_key))
                .collect()
        })
    }

    fn swap<'a>(&'a self, row_key: &'a RowKey, write: Write) -> Call<'a, Swap> {
        let row_key = row_key.clone();
        let swap = self.call(move |tables| tables.swap_if_room(&row_key, &write));
        Box::pin(async { swap.await?.ok_or_else(writer::full) })
    }

    fn read_blob<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Bytes>> {
        let row_key = row_key.clone();
        self.call(move |tables| tables.blob(&row_key))
    }

    /// No read is answered before what it saw has been synced.
    fn read_durable<'a>(&'a self, _: &'a RowKey) -> Call<'a, Option<Row>> {
        Box::pin(async { Ok(None) })
    }

    fn remove_entry<'a>(
        &'a self,
        row_key: &'a RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Call<'a, bool> {
        let row_key = row_key.clone();
        self.call(move |tables| tables.remove_entry(&row_key, expected, index_ref))
    }

    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        let Range {
            index,
            until,
            limit,
            ..
        } = range;
        let source = range.source.clone();
        let after = range.after.map(|(score, key)| (score, key.clone()));
        self.call(move |tables| {
            tables.range(Range {
                source: &source,
                index,
                after: after.as_ref().map(|(score, key)| (*score, key)),
                until,
                limit,
                group: None,
            })
        })
    }

    fn stats<'a>(&'a self, source: &'a SourceId, indexes: &'a [IndexId]) -> Call<'a, Stats> {
        let source = source.clone();
        let indexes = indexes.to_vec();
        self.call(move |tables| {
            let stats = indexes.iter().map(|&index| tables.stats(&source, index));
            Ok(Stats {
                indexes: stats.collect::<Result<_, _>>()?,
                now: tables.now,
            })
        })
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
        let source = source.clone();
        let cursor = cursor.map(str::to_owned);
        self.call(move |tables| tables.scan(&source, table, cursor.as_deref()))
    }

    fn register_sources<'a>(&'a self, in_use: &'a [SourceId]) -> Call<'a, Vec<SourceId>> {
        let in_use = in_use.to_vec();
        self.call(move |tables| tables.register_sources(&in_use))
    }

    fn exchange_hints<'a>(&'a self, _: &'a [SourceId], _: Millis) -> Call<'a, Hints> {
        Box::pin(async { Ok(Hints::default()) })
    }

    fn scrub(&self) -> Call<'_, ()> {
        let (reply, answer) = oneshot::channel();
        self.submit(Box::new(Scrub(reply)), answer)
    }

    fn health(&self) -> Call<'_, Health> {
        let write_error =
            self.call(|tables| tables.next_expiry().map(|_| tables.write_error.cloned()));
        Box::pin(async { write_error.await?.map_or(Ok(Health::default()), Err) })
    }
}
