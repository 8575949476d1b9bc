//! Index entries, which live in their row's document, and the queries over them.
//!
//! An entry is `{ index, bytes, at }`. `at` is `source/index/`, the score in 20 digits, and the key,
//! so that one MongoDB index holds every source's entries in their order.

use std::collections::HashMap;
use std::time::Duration;

use mongodb::bson::{Document, doc};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::unreadable;
use super::session::{Session, take_documents};
use crate::model::{Key, Millis};
use crate::store::{
    IndexEntry, IndexId, IndexRef, IndexStats, Range, RowKey, SourceId, Stats, StoreError,
};

/// The name of the MongoDB index.
pub const NAME: &str = "entries";
const SCORE_DIGITS: usize = 20;
/// A count stands for one second for each this many entries that it had to read.
const ENTRIES_PER_SECOND: u64 = 10_000;

fn prefix(source: &str, index: IndexId) -> String {
    format!("{source}/{}/", char::from(index.0))
}

/// Returns the first text after all that start with `prefix`, which ends in a slash.
pub fn end_of(prefix: &str) -> String {
    format!("{}0", prefix.strip_suffix('/').unwrap_or(prefix))
}

fn place(prefix: &str, score: u128, key: &str) -> String {
    format!("{prefix}{score:0SCORE_DIGITS$}{key}")
}

/// Returns the score and the key, if the place is in the index that `prefix` starts.
fn parse_place(prefix: &str, place: &str) -> Option<(Millis, Key)> {
    let (score, key) = place.strip_prefix(prefix)?.split_at_checked(SCORE_DIGITS)?;
    Some((Millis(score.parse().ok()?), Key::verbatim(key)))
}

/// The fields that tell one of a row's entries from the others.
pub fn identity(IndexRef { index, bytes }: IndexRef) -> Document {
    doc! { "index": char::from(index.0).to_string(), "bytes": i64::from(bytes) }
}

pub fn entry(row_key: &RowKey, index_ref: IndexRef, score: Millis) -> Document {
    let prefix = prefix(&row_key.source, index_ref.index);
    let mut entry = identity(index_ref);
    entry.insert("at", place(&prefix, score.0.into(), row_key.key.as_str()));
    entry
}

/// The expression for a document's entries, less these.
pub fn entries_without(unwanted: impl IntoIterator<Item = IndexRef>) -> Document {
    let unwanted: Vec<_> = unwanted.into_iter().map(identity).collect();
    let own = doc! { "index": "$$this.index", "bytes": "$$this.bytes" };
    doc! { "$filter": {
        "input": { "$ifNull": ["$entries", []] },
        "cond": { "$not": [{ "$in": [own, { "$literal": unwanted }] }] },
    } }
}

fn between(after: String, before: String) -> Document {
    doc! { "entries": { "$elemMatch": { "at": { "$gt": after, "$lt": before } } } }
}

pub async fn range(session: &Session, range: Range<'_>) -> Result<Vec<IndexEntry>, StoreError> {
    let prefix = prefix(range.source, range.index);
    let after = range
        .after
        .map(|(score, key)| place(&prefix, score.0.into(), key.as_str()));
    let before = place(&prefix, u128::from(range.until.0) + 1, "");
    // Walking the index gives its order. A `sort` on a field in an array would read every match.
    let find = doc! {
        "find": &session.rows,
        "filter": between(after.unwrap_or_else(|| prefix.clone()), before),
        "hint": NAME,
        "projection": { "_id": 0, "entries": 1 },
    };
    let mut page = Vec::new();
    for mut document in session.find(find, range.limit.max(1)).await? {
        for entry in take_documents(&mut document, "entries")? {
            let bytes = entry.get_i64("bytes").map_err(unreadable)?;
            let bytes = bytes.try_into().map_err(unreadable)?;
            let place = parse_place(&prefix, entry.get_str("at").map_err(unreadable)?);
            page.extend(place.map(|(score, key)| IndexEntry { score, key, bytes }));
        }
    }
    page.retain(|entry| {
        entry.score <= range.until && Some((entry.score, &entry.key)) > range.after
    });
    page.sort();
    page.truncate(range.limit);
    Ok(page)
}

/// A count reads every entry, so it gets longer than other commands.
const COUNT_TIMEOUT: Duration = Duration::from_secs(60);

/// Counts indexes. No counter can change together with a row, so this reads every entry. To keep
/// the cost for each second the same, a long index is counted less often.
#[derive(Default)]
pub struct Counter {
    /// The counts of long indexes, each with the time until which it stands.
    standing: Mutex<HashMap<(SourceId, IndexId), (IndexStats, Instant)>>,
}

impl Counter {
    pub async fn stats(
        &self,
        session: &Session,
        source: &SourceId,
        indexes: &[IndexId],
    ) -> Result<Stats, StoreError> {
        let mut known = HashMap::new();
        for &index in indexes {
            if let Some(stats) = self.standing(session, source, index).await? {
                known.insert(index, stats);
            }
        }
        let rest: Vec<_> = indexes
            .iter()
            .copied()
            .filter(|index| !known.contains_key(index))
            .collect();
        let (counted, now) = count(session, source, &rest).await?;
        for (index, stats) in counted {
            let stands_for = Duration::from_secs(stats.count / ENTRIES_PER_SECOND);
            if !stands_for.is_zero() {
                let standing = (stats, Instant::now() + stands_for);
                self.standing
                    .lock()
                    .insert((source.clone(), index), standing);
            }
            known.insert(index, stats);
        }
        let of = |index| known.get(index).copied().unwrap_or_default();
        Ok(Stats {
            indexes: indexes.iter().map(of).collect(),
            now,
        })
    }

    /// Returns a count that still stands. Its lowest score is fresh, since work waits on that.
    async fn standing(
        &self,
        session: &Session,
        source: &SourceId,
        index: IndexId,
    ) -> Result<Option<IndexStats>, StoreError> {
        let last = self.standing.lock().get(&(source.clone(), index)).copied();
        let Some((stats, _)) = last.filter(|(_, until)| Instant::now() < *until) else {
            return Ok(None);
        };
        let first = Range {
            source,
            index,
            after: None,
            until: Millis(u64::MAX),
            limit: 1,
            group: None,
        };
        Ok(range(session, first).await?.pop().map(|first| IndexStats {
            min_score: Some(first.score),
            ..stats
        }))
    }
}

/// Returns the counts of those indexes that have entries, and the time.
async fn count(
    session: &Session,
    source: &str,
    indexes: &[IndexId],
) -> Result<(Vec<(IndexId, IndexStats)>, Millis), StoreError> {
    let whole = |&index| between(prefix(source, index), end_of(&prefix(source, index)));
    let filter = match indexes {
        [] => doc! { "_id": null },
        _ => doc! { "$or": Vec::from_iter(indexes.iter().map(whole)) },
    };
    let stages = vec![
        doc! { "$unwind": "$entries" },
        doc! { "$group": {
            "_id": "$entries.index",
            "count": { "$sum": 1_i64 },
            "bytes": { "$sum": "$entries.bytes" },
            "first": { "$min": "$entries.at" },
        } },
    ];
    let (groups, now) = session
        .aggregate(&session.rows, filter, stages, COUNT_TIMEOUT)
        .await?;
    let mut counts = Vec::new();
    for group in groups {
        let first = group.get_str("first").map_err(unreadable)?;
        let number = |field| {
            group
                .get_i64(field)
                .map(i64::unsigned_abs)
                .map_err(unreadable)
        };
        for &index in indexes {
            if let Some((score, _)) = parse_place(&prefix(source, index), first) {
                let stats = IndexStats {
                    count: number("count")?,
                    bytes: number("bytes")?,
                    min_score: Some(score),
                };
                counts.push((index, stats));
            }
        }
    }
    Ok((counts, now))
}
