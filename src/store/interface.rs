//! The trait that every store implements. `contract.rs` tests what it promises.

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::error::StoreError;
use super::settings::StoreSettings;
use super::types::{
    Health, Hints, IndexEntry, IndexId, IndexRef, Range, Revision, Row, RowKey, RowScan, Scan,
    Snapshot, SourceId, Stats, Swap, Table, Write,
};
use crate::model::Millis;

/// The future that a store call returns. It ends within the store's own timeout, and at once during
/// an outage that the store already knows of.
pub type Call<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// A key-value store with compare-and-swap, blobs and sorted indexes.
pub trait Store: Send + Sync {
    /// Returns the row under a key, if there is one, and the store's time.
    fn read<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Snapshot>;

    /// Returns one snapshot for each key, in the order of the keys. The rows need not be read at
    /// the same instant, and one failure fails the whole call.
    fn read_many<'a>(&'a self, row_keys: &'a [RowKey]) -> Call<'a, Vec<Snapshot>>;

    /// Applies the whole write if the row still has the expected revision, or else none of it.
    fn swap<'a>(&'a self, row_key: &'a RowKey, write: Write) -> Call<'a, Swap>;

    /// Returns the row's blob, or `None` if the row or its blob is absent.
    fn read_blob<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Bytes>>;

    /// Returns the row once it is as durable as a confirmed write. A store whose reads are always
    /// that durable returns `None` at once.
    fn read_durable<'a>(&'a self, row_key: &'a RowKey) -> Call<'a, Option<Row>>;

    /// Removes a stale index entry if its row still has the expected revision. Returns true to the
    /// one caller that removed it.
    fn remove_entry<'a>(
        &'a self,
        row_key: &'a RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Call<'a, bool>;

    /// Returns a page of an index, ordered by score and then by key.
    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>>;

    /// As `range`, for a worker that will claim what is due. A store may leave out what it has just
    /// given to another replica, so that replicas do not race for the same entries.
    fn reserve<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<IndexEntry>> {
        self.range(range)
    }

    /// Counts each of `indexes`, at a cost that does not grow with their length.
    fn stats<'a>(&'a self, source: &'a SourceId, indexes: &'a [IndexId]) -> Call<'a, Stats>;

    /// Takes one bounded step over the keys of a table, in no order. A step may find none, and a
    /// key may come twice. The cursor is printable ASCII, and a made-up one is harmless.
    fn scan<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, Scan>;

    /// As `scan` and with the same cursors, but it brings the rows too.
    fn scan_rows<'a>(
        &'a self,
        source: &'a SourceId,
        table: Table,
        cursor: Option<&'a str>,
    ) -> Call<'a, RowScan> {
        Box::pin(async move {
            let Scan { keys, cursor } = self.scan(source, table, cursor).await?;
            let row_key = |key| RowKey {
                source: source.clone(),
                table,
                key,
            };
            let row_keys: Vec<_> = keys.iter().cloned().map(row_key).collect();
            let found = self.read_many(&row_keys).await?;
            let rows = found.into_iter().map(|snapshot| snapshot.row);
            let rows = keys.into_iter().zip(rows).collect();
            Ok(RowScan { rows, cursor })
        })
    }

    /// Records that these sources are in use, and returns every source that was ever recorded.
    fn register_sources<'a>(&'a self, in_use: &'a [SourceId]) -> Call<'a, Vec<SourceId>>;

    /// Notes the store's time for each of `changed`, and returns the sources for which any replica
    /// has noted a time from `since` on. An idle replica asks only this, so it must be cheap. Hints
    /// need not be durable, and a store that serves one replica keeps none.
    fn exchange_hints<'a>(&'a self, changed: &'a [SourceId], since: Millis) -> Call<'a, Hints>;

    /// Succeeds if every part of the store can take writes. A store that is merely full is healthy.
    fn health(&self) -> Call<'_, Health>;

    /// Removes deleted data from the store's files. A server's files are not ours to touch.
    fn scrub(&self) -> Call<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Takes up what a reload may change, such as credentials. Settings for another store are ignored.
    fn reconfigure(&self, _settings: &StoreSettings) {}
}
