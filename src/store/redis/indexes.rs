//! Reads that span all of a source's partitions. One shard's failure fails them, since a part
//! would pass for the whole.

use futures_util::future::try_join_all;

use super::connection::unreadable;
use super::keys::{self, Namespace, PARTITIONS, Partition};
use super::route::Servers;
use super::script::{RANGE, STATS};
use super::wire::malformed_reply;
use crate::model::Millis;
use crate::store::{IndexEntry, IndexId, IndexStats, Range, Stats, StoreError};

/// Merges a page of an index from all partitions. Keys spread evenly, so each partition is asked
/// for twice its share of the limit rather than for all of it. Should one hold more than that,
/// another round follows, up to eight in all.
pub async fn range(
    servers: &Servers,
    namespace: &Namespace,
    range: Range<'_>,
) -> Result<Vec<IndexEntry>, StoreError> {
    if let Some(group) = range.group {
        let only = [namespace.partition_of_group(range.source, group)];
        return Ok(range_in_each(servers, &only, range).await?.concat());
    }
    let partitions = Vec::from_iter(namespace.partitions(range.source));
    let limit = range.limit.div_ceil(PARTITIONS as usize / 2);
    let mut found: Vec<IndexEntry> = Vec::new();
    while found.len() < range.limit {
        let after = found
            .last()
            .map(|last| (last.score, &last.key))
            .or(range.after);
        let share = Range {
            after,
            limit,
            ..range
        };
        let parts = range_in_each(servers, &partitions, share).await?;
        let cut_short = parts.iter().filter(|part| part.len() == limit);
        let known_until = cut_short.filter_map(|part| part.last()).min().cloned();
        let mut merged: Vec<_> = parts.into_iter().flatten().collect();
        merged.retain(|entry| known_until.as_ref().is_none_or(|last| entry <= last));
        merged.sort();
        found.append(&mut merged);
        if known_until.is_none() {
            break;
        }
    }
    found.truncate(range.limit);
    Ok(found)
}

async fn range_in_each(
    servers: &Servers,
    partitions: &[Partition<'_>],
    range: Range<'_>,
) -> Result<Vec<Vec<IndexEntry>>, StoreError> {
    let indexes = Vec::from_iter(partitions.iter().map(|it| it.index(range.index)));
    let text = |number: u64| number.to_string().into_bytes();
    let mut args = vec![text(range.limit as u64), text(range.until.0)];
    if let Some((score, key)) = range.after {
        args.extend([text(score.0), keys::past_members_of(key)]);
    }
    let args: Vec<_> = args.iter().map(Vec::as_slice).collect();
    let per_script = servers.partitions_per_script(partitions).await?;
    let scripts = indexes
        .chunks(per_script)
        .map(|indexes| servers.run(&RANGE, indexes, &args));
    let found: Vec<Vec<Members>> = try_join_all(scripts).await?;
    let to_entry = |(member, score): (Vec<u8>, f64)| {
        let (key, bytes) = keys::parse_member(&member).ok_or_else(unreadable)?;
        let score = Millis(score as u64);
        Ok(IndexEntry { score, key, bytes })
    };
    found
        .into_iter()
        .flatten()
        .map(|members| members.into_iter().map(to_entry).collect())
        .collect()
}

/// Sorted-set members with their scores.
type Members = Vec<(Vec<u8>, f64)>;

/// The reply of `stats.lua`: the time, then the position, count, bytes and lowest score of each
/// index that has entries.
type StatsReply = (u64, Vec<(usize, u64, u64, f64)>);

/// Adds up each index's counts over all partitions.
pub async fn stats(
    servers: &Servers,
    namespace: &Namespace,
    source: &str,
    indexes: &[IndexId],
) -> Result<Stats, StoreError> {
    let partitions: Vec<_> = namespace.partitions(source).collect();
    let names_in = |group: &[Partition]| {
        let pairs = |&index| {
            group
                .iter()
                .map(move |at| [at.index(index), at.byte_counter(index)])
        };
        indexes.iter().flat_map(pairs).flatten().collect::<Vec<_>>()
    };
    let per_script = servers.partitions_per_script(&partitions).await?;
    let groups: Vec<_> = partitions.chunks(per_script).map(names_in).collect();
    let scripts = groups.iter().map(|names| servers.run(&STATS, names, &[]));
    let replies: Vec<StatsReply> = try_join_all(scripts).await?;
    let now = Millis(replies.iter().map(|(now, _)| *now).max().unwrap_or(0));
    let mut totals = vec![IndexStats::default(); indexes.len()];
    for (position, count, bytes, min_score) in replies.into_iter().flat_map(|(_, parts)| parts) {
        let total = totals
            .get_mut(position / per_script)
            .ok_or_else(malformed_reply)?;
        let min_score = Millis(min_score as u64);
        total.count += count;
        total.bytes = total.bytes.saturating_add(bytes);
        total.min_score = Some(
            total
                .min_score
                .map_or(min_score, |known| known.min(min_score)),
        );
    }
    Ok(Stats {
        indexes: totals,
        now,
    })
}
