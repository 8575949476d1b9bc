//! The arguments and results of store calls.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::model::{Key, Millis};

/// A source's `id`, made of letters, digits, `_`, `-` and `.`. Each source has its own tables and
/// indexes.
pub type SourceId = Arc<str>;

/// The address of one row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub source: SourceId,
    pub table: Table,
    pub key: Key,
}

impl RowKey {
    /// The text by which a sharded store chooses the row's shard.
    pub fn group(&self) -> &str {
        let key = self.key.as_str();
        match self.table {
            Table::GROUPED => key.split(' ').next().unwrap_or(key),
            _ => key,
        }
    }
}

/// A key space within a source, named by one lower-case ASCII letter. Each index lists the rows
/// of one table, so an index entry does not name its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub u8);

impl Table {
    /// Here the rows whose keys start with the same word are one group. Any other row is its own.
    pub const GROUPED: Self = Self(b'l');
}

/// A sorted index within a source, named by one lower-case ASCII letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IndexId(pub u8);

/// The version of a row that compare-and-swap compares. It is random and new with every write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(pub [u8; 8]);

/// A stored value with its revision and the time of its last write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub revision: Revision,
    /// The time of the write, on the store's clock.
    pub written_at: Millis,
    pub value: Bytes,
}

/// What a read found, and the store's time at that read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub row: Option<Row>,
    pub now: Millis,
}

/// One atomic, conditional change to a row, its blob and its index entry.
#[derive(Clone, Debug)]
pub struct Write {
    /// The revision that the row must have. `None` means that the row must be absent.
    pub expected: Option<Revision>,
    pub revision: Revision,
    pub value: Bytes,
    /// How long the row and its blob live from now; `None` is forever. Index entries never expire.
    pub ttl: Option<Duration>,
    pub blob: Blob,
    /// The index entry to remove. It goes before `add_entry` is added.
    pub remove_entry: Option<IndexRef>,
    /// The index entry to add, with its score.
    pub add_entry: Option<(IndexRef, Millis)>,
    /// Set for a write that finishes work already begun, which a full store should still take.
    pub allow_when_full: bool,
    /// Set if the row is unlikely to be written again. A store may then keep it in less room, under
    /// a revision of its own choosing, and for up to a hundredth longer than `ttl`.
    pub is_final: bool,
}

/// What a write does to the row's blob, which holds a large value that reads do not return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blob {
    /// The row has none, before or after.
    None,
    Keep,
    Put(Bytes),
    Drop,
}

/// Identifies an index entry, together with the key of its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexRef {
    pub index: IndexId,
    /// What the entry adds to its index's `IndexStats::bytes`.
    pub bytes: u32,
}

/// The result of a compare-and-swap. A conflict brings back the row as it now is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Swap {
    Written { written_at: Millis },
    Conflict(Snapshot),
}

/// A query for up to `limit` index entries that come after `after` and score at most `until`.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    pub source: &'a SourceId,
    pub index: IndexId,
    pub after: Option<(Millis, &'a Key)>,
    pub until: Millis,
    pub limit: usize,
    /// Set if all such entries are of one group, so that only its shard has to be asked.
    pub group: Option<&'a str>,
}

/// One result of a range query. Entries sort as they do in their index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    pub score: Millis,
    pub key: Key,
    pub bytes: u32,
}

/// The counts of the indexes that were asked for, in that order, and the store's time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stats {
    pub indexes: Vec<IndexStats>,
    pub now: Millis,
}

/// The number of entries in an index, the sum of their bytes, and their lowest score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexStats {
    pub count: u64,
    pub bytes: u64,
    pub min_score: Option<Millis>,
}

/// The keys that one step of a scan found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    pub keys: Vec<Key>,
    /// Where the next step starts, or `None` at the end.
    pub cursor: Option<String>,
}

/// The rows that one step of a scan found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowScan {
    /// A key comes without its row if only a read can tell what it holds.
    pub rows: Vec<(Key, Option<Row>)>,
    pub cursor: Option<String>,
}

impl From<RowScan> for Scan {
    fn from(RowScan { rows, cursor }: RowScan) -> Self {
        let keys = rows.into_iter().map(|(key, _)| key).collect();
        Self { keys, cursor }
    }
}

/// The sources whose indexes replicas say they have changed, in no order, and the store's time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    pub sources: Vec<SourceId>,
    pub now: Millis,
}

/// What a working store reports about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// The policy under which the store throws keys away when it is full, if it does.
    pub eviction_policy: Option<String>,
    /// Its other settings that can do harm, each with the remedy.
    pub risks: Vec<&'static str>,
}
