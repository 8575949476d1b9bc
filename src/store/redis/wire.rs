//! Encodes calls for `rows.lua` and reads its replies. All calls share one argument, because Redis
//! spends more on each argument than Lua does on unpacking a field.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use redis::Value;

use super::connection::{full, unreadable};
use super::key_list::KeyList;
use super::keys::{self, BYTE_COUNT_MARK, INDEX_MARK, Namespace, PACKED_MARK, Partition, TagEnd};
use super::packed::directory::{self, KnownSizes, Size};
use super::packed::entry::{Draft, Entry};
use super::packed::field;
use crate::model::Millis;
use crate::store::{Blob, IndexRef, Revision, Row, RowKey, Snapshot, StoreError, Write};

/// The operation of a call. These numbers, and those below, are repeated at the top of `rows.lua`.
mod opcode {
    pub const READ: u8 = 0;
    pub const REMOVE_ENTRY: u8 = 1;
    pub const SWAP: u8 = 2;
    pub const SWAP_WHEN_FULL: u8 = 3;
}

/// What a swap does to its row's blob.
mod blob_action {
    pub const NO_BLOB: u8 = 0;
    pub const KEEP: u8 = 1;
    pub const PUT: u8 = 2;
    pub const DROP: u8 = 3;
    pub const STAGED: u8 = 4;
}

/// The script's reply to a call, when that is not a row.
mod reply_code {
    pub const ABSENT: i64 = 0;
    pub const DONE: i64 = 1;
    pub const NO_ENTRY: i64 = 2;
    pub const UNREADABLE: i64 = 3;
    pub const FULL: i64 = 4;
    pub const STAGE_GONE: i64 = 5;
    pub const MISPLACED: i64 = 6;
    pub const DENIED: i64 = 7;
}

/// An absent index entry is three 16-bit zeros: no index, no counter and an empty member.
const ABSENT_ENTRY: [u8; 6] = [0; 6];
/// Redis refuses an expiry that overflows its clock.
const MAX_TTL_MS: u128 = 1 << 52;

/// An operation on one row, as the batcher carries it.
#[derive(Clone)]
pub enum Op {
    Read,
    /// A read that is followed by a wait for durability.
    ReadDurable,
    RemoveEntry(Option<Revision>, IndexRef),
    /// A swap, and perhaps the name of a staged blob that stands in for the write's own.
    Swap(Arc<Write>, Option<Vec<u8>>),
}

/// What became of an operation that ran.
pub enum OpResult {
    /// What a read found, or what stood in the way of a change.
    Found(Snapshot),
    Done(Millis),
    NoEntry,
}

impl Op {
    /// Whether finding this is the whole answer, with nothing to write or wait for.
    pub fn is_answered_by(&self, found: &Snapshot) -> bool {
        let revision = found.row.as_ref().map(|row| row.revision);
        match self {
            Self::Read => true,
            Self::ReadDurable => false,
            Self::RemoveEntry(expected, _) => *expected != revision,
            Self::Swap(write, _) => write.expected != revision,
        }
    }

    /// The bytes that pass through Lua, beyond the few that every call has.
    pub fn size(&self) -> usize {
        match self {
            Self::Swap(write, _) => match &write.blob {
                Blob::Put(blob) => write.value.len() + blob.len(),
                _ => write.value.len(),
            },
            _ => 0,
        }
    }
}

/// How the calls of one script find packed rows, and whether they make any.
#[derive(Clone, Copy)]
pub struct Packing<'a> {
    /// `None` if no directory is known, as in a store that has never been compact.
    pub known_sizes: Option<&'a KnownSizes>,
    pub is_on: bool,
}

/// The keys and arguments of a run of `rows.lua`.
pub struct Request<'a> {
    pub keys: KeyList<'a>,
    calls: Vec<u8>,
    directories: Vec<u8>,
    /// It is empty unless some call has a place.
    places: Vec<Vec<u8>>,
}

impl<'a> Request<'a> {
    /// Without `packing`, the calls see only the rows that have keys of their own.
    pub fn new(
        namespace: &'a Namespace,
        tag_end: TagEnd,
        packing: Option<Packing>,
        calls: impl Iterator<Item = (&'a RowKey, &'a Op)>,
    ) -> Self {
        let with_partition = |(at, op)| (namespace.partition_of(at).with(tag_end), at, op);
        let calls: Vec<_> = calls.map(with_partition).collect();
        let mut request = Self {
            keys: KeyList::for_calls(calls.len()),
            calls: Vec::with_capacity(calls.len() * 160),
            directories: Vec::with_capacity(calls.len() * 2),
            places: Vec::new(),
        };
        for (partition, row_key, _) in &calls {
            request.keys.add(|name| partition.write_row(name, row_key));
        }
        let rows = request.keys.count();
        for &(partition, row_key, _) in &calls {
            let ending = [PACKED_MARK, row_key.table.0];
            let position = packing.map(|_| request.keys.share(partition, ending));
            request.directories.put_u16(position.unwrap_or(0));
        }
        request.calls.put_u16(rows);
        request.calls.put_u16(request.keys.count() - rows);
        for (number, &(partition, row_key, op)) in calls.iter().enumerate() {
            request.call(partition, row_key, op);
            if let Some(packing) = packing {
                request.place(number, partition, row_key, op, packing);
            }
        }
        request
    }

    pub fn args(&self) -> Vec<&[u8]> {
        let args = [&self.calls, &self.directories].into_iter();
        args.chain(&self.places).map(Vec::as_slice).collect()
    }

    /// Says where the row would be packed, and for a final one also how.
    fn place(
        &mut self,
        number: usize,
        partition: Partition,
        row_key: &RowKey,
        op: &Op,
        packing: Packing,
    ) {
        let known = packing.known_sizes.map(|it| it.get(partition, row_key));
        let size = known.unwrap_or_default();
        let draft = match op {
            Op::Swap(write, None) if packing.is_on => Draft::of(write),
            _ => None,
        };
        if size == Size(0) && draft.is_none() {
            return;
        }
        let Some(field) = field::encode(&row_key.key) else {
            let directory = self.directories.iter_mut().skip(2 * number);
            return directory.take(2).for_each(|byte| *byte = 0);
        };
        let mut bucket = |bucket| {
            let write = |name: &mut _| partition.write_bucket(name, row_key.table, bucket);
            self.keys.add(write)
        };
        let hash = directory::hash(&field);
        let mut place = Vec::with_capacity(160);
        place.put_u32(size.0);
        place.put_u32(hash);
        place.put_u16(bucket(size.bucket_of(hash)));
        put_prefixed(&mut place, 1, &field);
        if let Some(draft) = draft {
            place.put_u8(draft.shape);
            place.put_u16(draft.ttl);
            put_prefixed(&mut place, 1, &draft.body);
            place.put_uint(draft.time, 6);
            for resized in size.resized_buckets() {
                place.put_u16(bucket(resized));
            }
        }
        self.places.resize(number, Vec::new());
        self.places.push(place);
    }

    fn call(&mut self, partition: Partition<'a>, row_key: &RowKey, op: &Op) {
        let (code, expected) = match op {
            Op::Read | Op::ReadDurable => (opcode::READ, None),
            Op::RemoveEntry(expected, _) => (opcode::REMOVE_ENTRY, *expected),
            Op::Swap(write, _) if write.allow_when_full => (opcode::SWAP_WHEN_FULL, write.expected),
            Op::Swap(write, _) => (opcode::SWAP, write.expected),
        };
        self.calls.put_u8(code);
        self.prefixed(1, expected.as_ref().map_or(&[], |revision| &revision.0));
        // The size of the rest comes first, so that a conflict skips it unread.
        self.calls.put_u32(0);
        let start = self.calls.len();
        match op {
            Op::Read | Op::ReadDurable => {}
            Op::RemoveEntry(_, index_ref) => self.entry(partition, row_key, Some(*index_ref)),
            Op::Swap(write, stage) => {
                self.write(partition, row_key, write);
                self.blob(partition, row_key, &write.blob, stage.as_deref());
            }
        }
        let size = (self.calls.len() - start) as u32;
        if let Some(field) = self.calls.get_mut(start - 4..start) {
            field.copy_from_slice(&size.to_be_bytes());
        }
    }

    fn write(&mut self, partition: Partition<'a>, row_key: &RowKey, write: &Write) {
        self.calls.put_slice(&write.revision.0);
        self.prefixed(4, &write.value);
        self.decimal(
            write
                .ttl
                .map(|ttl| ttl.as_millis().clamp(1, MAX_TTL_MS) as u64),
        );
        self.entry(partition, row_key, write.remove_entry);
        self.entry(
            partition,
            row_key,
            write.add_entry.map(|(index_ref, _)| index_ref),
        );
        self.decimal(write.add_entry.map(|(_, score)| score.0));
    }

    fn blob(&mut self, partition: Partition, row_key: &RowKey, blob: &Blob, stage: Option<&[u8]>) {
        let (action, bytes): (u8, &[u8]) = match (blob, stage) {
            (_, Some(_)) => (blob_action::STAGED, &[]),
            (Blob::None, _) => return self.calls.put_u8(blob_action::NO_BLOB),
            (Blob::Keep, _) => (blob_action::KEEP, &[]),
            (Blob::Put(bytes), _) => (blob_action::PUT, bytes),
            (Blob::Drop, _) => (blob_action::DROP, &[]),
        };
        self.calls.put_u8(action);
        let blob = self.keys.add(|name| partition.write_blob(name, row_key));
        let stage = stage.map(|stage| self.keys.add(|name| name.put_slice(stage)));
        self.calls.put_u16(blob);
        self.calls.put_u16(stage.unwrap_or(0));
        self.prefixed(4, bytes);
    }

    fn entry(&mut self, partition: Partition<'a>, row_key: &RowKey, index_ref: Option<IndexRef>) {
        let Some(IndexRef { index, bytes }) = index_ref else {
            return self.calls.put_slice(&ABSENT_ENTRY);
        };
        let mut share = |mark| self.keys.share(partition, [mark, index.0]);
        self.calls.put_u16(share(INDEX_MARK));
        let counter = (bytes > 0).then(|| share(BYTE_COUNT_MARK));
        self.calls.put_u16(counter.unwrap_or(0));
        let suffix = keys::member_suffix(bytes);
        let key = row_key.key.as_str().as_bytes();
        self.calls.put_u16((key.len() + suffix.len()) as u16);
        self.calls.put_slice(key);
        self.calls.put_slice(&suffix);
    }

    /// Writes a number as text, which Lua hands on to Redis without having to format a float.
    fn decimal(&mut self, number: Option<u64>) {
        let mut digits = itoa::Buffer::new();
        self.prefixed(1, number.map_or("", |n| digits.format(n)).as_bytes());
    }

    fn prefixed(&mut self, length_width: usize, bytes: &[u8]) {
        put_prefixed(&mut self.calls, length_width, bytes);
    }
}

/// Writes bytes after their length, which takes `length_width` bytes.
fn put_prefixed(out: &mut Vec<u8>, length_width: usize, bytes: &[u8]) {
    let length = (bytes.len() as u64).to_be_bytes();
    out.extend_from_slice(length.get(8 - length_width..).unwrap_or_default());
    out.extend_from_slice(bytes);
}

/// The reply of `rows.lua`.
pub struct Replies {
    /// One for each call.
    pub values: Vec<Value>,
    pub now: Millis,
    /// For each directory that the script read, the number of a call that uses it, and its size.
    pub sizes: Vec<(usize, u32)>,
}

impl Replies {
    pub fn parse(reply: Value, calls: usize) -> Result<Self, StoreError> {
        let Value::Array(mut values) = reply else {
            return Err(malformed_reply());
        };
        let has_sizes = values.len() > calls + 1;
        let sizes = values.pop_if(|_| has_sizes).map(redis::from_redis_value);
        match (values.pop(), sizes.transpose()) {
            (Some(Value::Int(now)), Ok(sizes)) if values.len() == calls => Ok(Self {
                values,
                now: Millis(now.unsigned_abs()),
                sizes: sizes.unwrap_or_default(),
            }),
            _ => Err(malformed_reply()),
        }
    }
}

/// Whether a call did not run because it named the wrong bucket, or none.
pub fn is_misplaced(reply: &Value) -> bool {
    matches!(reply, Value::Int(reply_code::MISPLACED))
}

pub fn answer(reply: Value, now: Millis) -> Result<OpResult, StoreError> {
    let found = |row| OpResult::Found(Snapshot { row, now });
    match reply {
        Value::BulkString(stored) => Ok(found(Some(
            parse_row(stored.into()).ok_or_else(unreadable)?,
        ))),
        Value::Array(list) => match list.as_slice() {
            [Value::BulkString(entry)] => Ok(found(Some(
                Entry::decode(entry).ok_or_else(unreadable)?.row,
            ))),
            _ => Err(malformed_reply()),
        },
        Value::Int(reply_code::ABSENT) => Ok(found(None)),
        Value::Int(reply_code::DONE) => Ok(OpResult::Done(now)),
        Value::Int(reply_code::NO_ENTRY) => Ok(OpResult::NoEntry),
        Value::Int(reply_code::UNREADABLE) => Err(unreadable()),
        Value::Int(reply_code::FULL) => Err(full()),
        Value::Int(reply_code::STAGE_GONE) => Err(StoreError::Unavailable(
            "Redis dropped a request before it was filed; set maxmemory-policy noeviction".into(),
        )),
        Value::Int(reply_code::DENIED) => Err(StoreError::Unavailable(
            "Redis refuses to read the events that store.compact has packed; \
             give this user the ACL in docs/redis.md"
                .into(),
        )),
        _ => Err(malformed_reply()),
    }
}

pub fn malformed_reply() -> StoreError {
    StoreError::Unconfirmed("Redis gave a reply of the wrong shape; check store.url".into())
}

pub fn parse_row(mut stored: Bytes) -> Option<Row> {
    Some(Row {
        revision: Revision(stored.try_get_u64().ok()?.to_be_bytes()),
        written_at: Millis(stored.try_get_uint(6).ok()?),
        value: stored,
    })
}
