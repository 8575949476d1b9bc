//! The SQL behind each store call. The caller supplies the transaction. The schema's names are
//! frozen, so they differ from the code's: a cell is a row, a scope a source, a kind a table, a
//! list an index, a weight a byte count, and `tallies` holds each index's counts.

use std::cell::Cell;
use std::time::{Duration, Instant};

use bytes::Bytes;
use data_encoding::HEXLOWER;
use rusqlite::{Connection, MAIN_DB, OptionalExtension, Params, Result};

use super::disk::Disk;
use super::pages::Pages;
use crate::model::{Key, Millis};
use crate::store::{
    Blob, IndexEntry, IndexId, IndexRef, IndexStats, Range, Revision, Row, RowKey, RowScan,
    Snapshot, SourceId, StoreError, Swap, Table, Write,
};

const SCAN_STEP: usize = 500;
/// A generous guess at the bytes that a write adds to rows and indexes.
const OVERHEAD: usize = 2048;

/// The database as one transaction sees it.
pub struct Tables<'a> {
    pub db: &'a Connection,
    pub now: Millis,
    pub disk: &'a Disk,
    /// The bytes left for new work in this transaction, once somebody has asked.
    pub room: Cell<Option<u64>>,
    /// Why the last trial write failed, if it did. Then not even work that has begun can be
    /// finished.
    pub write_error: Option<&'a StoreError>,
}

/// A row as SQLite holds it. It stays for a while after it has expired, and `live` is then `None`.
struct StoredRow {
    id: i64,
    live: Option<Row>,
}

impl Tables<'_> {
    pub fn read(&self, row_key: &RowKey) -> Result<Snapshot> {
        Ok(self.snapshot(self.find(row_key)?))
    }

    /// Swaps, or returns `None` if the write is new work that the disk has no room for. A conflict
    /// is reported even then.
    pub fn swap_if_room(&self, row_key: &RowKey, write: &Write) -> Result<Option<Swap>> {
        if self.take_room(write)? {
            return self.swap(row_key, write).map(Some);
        }
        let stored = self.find(row_key)?;
        let conflicts = revision(stored.as_ref()) != write.expected;
        Ok(conflicts.then(|| Swap::Conflict(self.snapshot(stored))))
    }

    fn take_room(&self, write: &Write) -> Result<bool> {
        let blob = match &write.blob {
            Blob::Put(bytes) => bytes.len(),
            _ if write.allow_when_full => return Ok(true),
            _ => 0,
        };
        let room = match self.room.get() {
            Some(room) => room,
            None => self.disk.room(&Pages::count(self.db)?),
        };
        let left = room.checked_sub((OVERHEAD + write.value.len() + blob) as u64);
        self.room.set(left.or(Some(room)));
        Ok(left.is_some())
    }

    pub fn swap(&self, row_key: &RowKey, write: &Write) -> Result<Swap> {
        let stored = self.find(row_key)?;
        if revision(stored.as_ref()) != write.expected {
            return Ok(Swap::Conflict(self.snapshot(stored)));
        }
        let id = self.write_row(row_key, stored, write)?;
        match &write.blob {
            Blob::None | Blob::Keep => {}
            Blob::Put(bytes) => self.write_blob(id, bytes)?,
            Blob::Drop => drop(self.run("DELETE FROM blobs WHERE cell = ?", [id])?),
        }
        if let Some(index_ref) = write.remove_entry {
            self.delete_entry(row_key, index_ref)?;
        }
        if let Some((IndexRef { index, bytes }, score)) = write.add_entry {
            self.run(
                "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET score = ?5",
                (
                    &*row_key.source,
                    index.0,
                    row_key.key.as_str(),
                    bytes,
                    sql(score),
                ),
            )?;
        }
        Ok(Swap::Written {
            written_at: self.now,
        })
    }

    fn write_row(&self, row_key: &RowKey, stored: Option<StoredRow>, write: &Write) -> Result<i64> {
        let revision = write.revision.0;
        let written_at = sql(self.now);
        let value = &*write.value;
        let expires = write.ttl.map(|ttl| sql(self.now + ttl));
        if let Some(StoredRow { id, live }) = stored {
            if live.is_some() {
                self.run(
                    "UPDATE cells SET revision = ?, stamp = ?, expires = ?, value = ? WHERE id = ?",
                    (revision, written_at, expires, value, id),
                )?;
                return Ok(id);
            }
            // The new row must not inherit an expired one's blob.
            self.run("DELETE FROM cells WHERE id = ?", [id])?;
        }
        let (source, table, key) = address(row_key);
        self.run(
            "INSERT INTO cells VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (source, table, key, revision, written_at, expires, value),
        )?;
        Ok(self.db.last_insert_rowid())
    }

    /// Writes a blob straight into its pages, since as a parameter it would be copied twice.
    fn write_blob(&self, id: i64, bytes: &[u8]) -> Result<()> {
        let row = (id, bytes.len() as i64);
        self.run("REPLACE INTO blobs VALUES (?, zeroblob(?))", row)?;
        let mut blob = self.db.blob_open(MAIN_DB, c"blobs", c"bytes", id, false)?;
        blob.write_at(bytes, 0)?;
        blob.close()
    }

    /// Reads a blob straight from its pages, since as a column it would be in memory twice.
    pub fn blob(&self, row_key: &RowKey) -> Result<Option<Bytes>> {
        let Some(StoredRow { id, live: Some(_) }) = self.find(row_key)? else {
            return Ok(None);
        };
        if self
            .one("SELECT 1 FROM blobs WHERE cell = ?", [id], |_| Ok(()))?
            .is_none()
        {
            return Ok(None);
        }
        let blob = self.db.blob_open(MAIN_DB, c"blobs", c"bytes", id, true)?;
        let mut bytes = vec![0; blob.len()];
        blob.read_at_exact(&mut bytes, 0)?;
        Ok(Some(bytes.into()))
    }

    pub fn remove_entry(
        &self,
        row_key: &RowKey,
        expected: Option<Revision>,
        index_ref: IndexRef,
    ) -> Result<bool> {
        Ok(revision(self.find(row_key)?.as_ref()) == expected
            && self.delete_entry(row_key, index_ref)?)
    }

    pub fn range(&self, range: Range) -> Result<Vec<IndexEntry>> {
        let (score, key) = range
            .after
            .map_or((-1, ""), |(at, key)| (sql(at), key.as_str()));
        let limit = i64::try_from(range.limit).unwrap_or(i64::MAX);
        let source = &**range.source;
        let until = sql(range.until);
        self.all(
            "SELECT score, key, weight FROM entries
             WHERE scope = ? AND list = ? AND (score, key) > (?, ?) AND score <= ?
             ORDER BY score, key, weight LIMIT ?",
            (source, range.index.0, score, key, until, limit),
            |row| {
                Ok(IndexEntry {
                    score: millis(row.get(0)?),
                    key: Key::verbatim(row.get_ref(1)?.as_str()?),
                    bytes: row.get(2)?,
                })
            },
        )
    }

    pub fn stats(&self, source: &str, index: IndexId) -> Result<IndexStats> {
        let stats = self.one(
            "SELECT count, weight, (SELECT min(score) FROM entries WHERE scope = ?1 AND list = ?2)
             FROM tallies WHERE scope = ?1 AND list = ?2",
            (source, index.0),
            |row| {
                Ok(IndexStats {
                    count: row.get::<_, i64>(0)?.unsigned_abs(),
                    bytes: row.get::<_, i64>(1)?.unsigned_abs(),
                    min_score: row.get::<_, Option<i64>>(2)?.map(millis),
                })
            },
        );
        Ok(stats?.unwrap_or_default())
    }

    /// Takes one step over a table's rows. The cursor is the next key, in hex.
    pub fn scan(&self, source: &str, table: Table, cursor: Option<&str>) -> Result<RowScan> {
        let from = cursor.and_then(|hex| HEXLOWER.decode(hex.as_bytes()).ok());
        let from = String::from_utf8(from.unwrap_or_default()).unwrap_or_default();
        let mut found = self.all(
            "SELECT key, revision, stamp, value, expires FROM cells
             WHERE scope = ? AND kind = ? AND key >= ? ORDER BY key LIMIT ?",
            (source, table.0, from, SCAN_STEP as i64 + 1),
            |row| Ok((Key::verbatim(row.get_ref(0)?.as_str()?), self.if_live(row)?)),
        )?;
        let next = found.get(SCAN_STEP);
        let cursor = next.map(|(key, _)| HEXLOWER.encode(key.as_str().as_bytes()));
        found.truncate(SCAN_STEP);
        found.retain(|(_, row)| row.is_some());
        Ok(RowScan {
            rows: found,
            cursor,
        })
    }

    pub fn register_sources(&self, in_use: &[SourceId]) -> Result<Vec<SourceId>> {
        for source in in_use {
            self.run("INSERT OR IGNORE INTO scopes VALUES (?)", [&**source])?;
        }
        self.all("SELECT scope FROM scopes ORDER BY scope", [], |row| {
            Ok(row.get_ref(0)?.as_str()?.into())
        })
    }

    pub fn next_expiry(&self) -> Result<Option<Millis>> {
        self.one(
            "SELECT expires FROM cells WHERE expires IS NOT NULL ORDER BY expires LIMIT 1",
            [],
            |row| row.get(0).map(millis),
        )
    }

    /// Deletes up to `limit` expired rows, and returns true if that was all of them. It has a time
    /// limit too, because their blobs may be large.
    pub fn purge(&self, limit: u16, within: Duration) -> Result<bool> {
        let started = Instant::now();
        let expired: Vec<i64> = self.all(
            "SELECT id FROM cells WHERE expires <= ? ORDER BY expires LIMIT ?",
            (sql(self.now), limit),
            |row| row.get(0),
        )?;
        for id in &expired {
            self.run("DELETE FROM cells WHERE id = ?", [id])?;
            if started.elapsed() > within {
                return Ok(false);
            }
        }
        Ok(expired.len() < limit.into())
    }

    fn find(&self, row_key: &RowKey) -> Result<Option<StoredRow>> {
        self.one(
            "SELECT id, revision, stamp, value, expires FROM cells
             WHERE scope = ? AND kind = ? AND key = ?",
            address(row_key),
            |row| {
                Ok(StoredRow {
                    id: row.get(0)?,
                    live: self.if_live(row)?,
                })
            },
        )
    }

    /// Reads the columns `revision, stamp, value, expires`, which follow the first.
    fn if_live(&self, row: &rusqlite::Row) -> Result<Option<Row>> {
        let found = Row {
            revision: Revision(row.get(1)?),
            written_at: millis(row.get(2)?),
            value: row.get::<_, Vec<u8>>(3)?.into(),
        };
        Ok(self.is_live(row.get(4)?).then_some(found))
    }

    fn delete_entry(&self, row_key: &RowKey, IndexRef { index, bytes }: IndexRef) -> Result<bool> {
        let removed = self.run(
            "DELETE FROM entries WHERE scope = ? AND list = ? AND key = ? AND weight = ?",
            (&*row_key.source, index.0, row_key.key.as_str(), bytes),
        );
        Ok(removed? > 0)
    }

    fn is_live(&self, expires: Option<i64>) -> bool {
        expires.is_none_or(|expires| millis(expires) > self.now)
    }

    fn snapshot(&self, stored: Option<StoredRow>) -> Snapshot {
        Snapshot {
            row: stored.and_then(|stored| stored.live),
            now: self.now,
        }
    }

    pub fn run(&self, statement: &str, params: impl Params) -> Result<usize> {
        self.db.prepare_cached(statement)?.execute(params)
    }

    fn one<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&rusqlite::Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db
            .prepare_cached(query)?
            .query_row(params, read)
            .optional()
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db
            .prepare_cached(query)?
            .query_map(params, read)?
            .collect()
    }
}

fn address(row_key: &RowKey) -> (&str, u8, &str) {
    (&row_key.source, row_key.table.0, row_key.key.as_str())
}

fn revision(stored: Option<&StoredRow>) -> Option<Revision> {
    Some(stored?.live.as_ref()?.revision)
}

/// SQLite's integers are signed, so its largest stands for the end of time.
fn sql(instant: Millis) -> i64 {
    i64::try_from(instant.0).unwrap_or(i64::MAX)
}

fn millis(stored: i64) -> Millis {
    match stored {
        i64::MAX => Millis(u64::MAX),
        _ => Millis(stored.unsigned_abs()),
    }
}
