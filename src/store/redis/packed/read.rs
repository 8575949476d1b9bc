//! Reads packed rows outside a batch: for a scan, and while a hash slot moves.

use futures_util::future::try_join_all;

use super::directory::{self, Size};
use super::entry::Entry;
use super::field;
use crate::model::{Key, Millis};
use crate::store::redis::connection::unreadable;
use crate::store::redis::keys::{Namespace, Partition};
use crate::store::redis::route::Servers;
use crate::store::redis::script::BUCKETS;
use crate::store::{Row, RowKey, Snapshot, StoreError, Table};

/// These hold about a thousand rows.
const BUCKETS_PER_STEP: usize = 16;

/// Where a scan of packed rows goes on.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub partition: u32,
    /// As in `Size::bucket_at`.
    pub position: u32,
}

/// What one step of a scan found. A row is `None` if it cannot be decoded.
pub struct Step {
    pub rows: Vec<(Key, Option<Row>)>,
    pub next: Option<Cursor>,
}

/// Takes one step over a source's packed rows. If the cursor's partition has none, the step only
/// says where to go on, so that a cursor means the same place whenever it is used.
pub async fn scan(
    servers: &Servers,
    namespace: &Namespace,
    source: &str,
    table: Table,
    from: Cursor,
) -> Result<Step, StoreError> {
    let left = namespace.partitions(source).skip(from.partition as usize);
    let left: Vec<_> = left.collect();
    let sizes = sizes(servers, &left, table).await?;
    let in_use = left.into_iter().zip(sizes).filter(|(_, size)| size.0 > 0);
    let mut in_use = Vec::from_iter(in_use).into_iter().peekable();
    let here = in_use.next_if(|(partition, _)| partition.number() == from.partition);
    let later = in_use.next().map(|(partition, _)| Cursor {
        partition: partition.number(),
        position: 0,
    });
    let Some((partition, size)) = here else {
        return Ok(Step {
            rows: Vec::new(),
            next: later,
        });
    };
    let start = from.position;
    let positions = std::iter::successors(Some(start), |&at| size.bucket_at(at).1);
    let numbers = positions.map(|at| size.bucket_at(at).0);
    let numbers: Vec<_> = numbers.take(BUCKETS_PER_STEP).collect();
    let mut keys = vec![partition.directory(table)];
    keys.extend(numbers.iter().map(|&it| partition.bucket(table, it)));
    let read = Contents::read(servers, &keys, 1).await?;

    // After a resize since the size was read, the step ends at the first bucket that it lacks.
    let size = read.sizes.first().copied().unwrap_or_default();
    let mut buckets: Vec<_> = numbers.into_iter().zip(read.buckets).collect();
    let (mut rows, mut position) = (Vec::new(), Some(start));
    while let Some((number, next)) = position.map(|at| size.bucket_at(at))
        && let Some(found) = buckets.iter().position(|(it, _)| *it == number)
    {
        let mut bucket = buckets.swap_remove(found).1;
        if position == Some(start) {
            // After a merge, the first bucket also has rows from before the cursor.
            bucket.retain(|(field, _)| directory::hash(field).reverse_bits() >= start);
        }
        rows.extend(bucket.iter().filter_map(|it| live_row(it, read.now)));
        position = next;
    }
    let next = position
        .map(|position| Cursor { position, ..from })
        .or(later);
    Ok(Step { rows, next })
}

/// Looks for a row that has no key of its own, with scripts of one key each. Returns `None` if that
/// leaves doubt, since a row that is not found may have moved between two scripts.
pub async fn alone(
    servers: &Servers,
    partition: Partition<'_>,
    row_key: &RowKey,
) -> Result<Option<Snapshot>, StoreError> {
    let directory = Contents::read(servers, &[partition.directory(row_key.table)], 1).await?;
    let size = directory.sizes.first().filter(|size| size.0 > 0);
    let Some((size, field)) = size.zip(field::encode(&row_key.key)) else {
        let now = directory.now;
        return Ok(Some(Snapshot { row: None, now }));
    };
    let number = size.bucket_of(directory::hash(&field));
    let bucket = [partition.bucket(row_key.table, number)];
    let Contents { now, buckets, .. } = Contents::read(servers, &bucket, 0).await?;
    let found = buckets.iter().flatten().find(|(it, _)| *it == field);
    let row = found.and_then(|found| live_row(found, now)?.1);
    Ok(row.is_some().then_some(Snapshot { row, now }))
}

async fn sizes(
    servers: &Servers,
    partitions: &[Partition<'_>],
    table: Table,
) -> Result<Vec<Size>, StoreError> {
    let per_script = servers.partitions_per_script(partitions).await?;
    let names: Vec<_> = partitions.iter().map(|it| it.directory(table)).collect();
    let scripts = names
        .chunks(per_script)
        .map(|names| Contents::read(servers, names, names.len()));
    let found = try_join_all(scripts).await?;
    Ok(found.into_iter().flat_map(|read| read.sizes).collect())
}

/// A field and its entry.
type Pair = (Vec<u8>, Vec<u8>);

fn live_row((field, entry): &Pair, now: Millis) -> Option<(Key, Option<Row>)> {
    let key = field::decode(field)?;
    match Entry::decode(entry) {
        Some(entry) => entry.is_live(now).then_some((key, Some(entry.row))),
        None => Some((key, None)),
    }
}

/// The reply of `buckets.lua`.
struct Contents {
    now: Millis,
    sizes: Vec<Size>,
    buckets: Vec<Vec<Pair>>,
}

impl Contents {
    async fn read(
        servers: &Servers,
        keys: &[Vec<u8>],
        directories: usize,
    ) -> Result<Self, StoreError> {
        let count = directories.to_string();
        let (now, directories, buckets): (u64, Vec<Option<Vec<u8>>>, _) =
            servers.run(&BUCKETS, keys, &[count.as_bytes()]).await?;
        let size = |stored: Option<Vec<u8>>| stored.map_or(Some(Size(0)), |it| Size::of(&it));
        let sizes: Option<_> = directories.into_iter().map(size).collect();
        Ok(Self {
            now: Millis(now),
            sizes: sizes.ok_or_else(unreadable)?,
            buckets,
        })
    }
}
