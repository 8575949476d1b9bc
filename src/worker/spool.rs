//! Empties the spool into the store.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use super::schedule::{Schedule, TICK};
use super::unreadable;
use crate::db::{EventStore, Indexes, StateIndex};
use crate::delivery::SourceContext;
use crate::pipeline::enqueue_spooled;
use crate::store::{IndexEntry, StoreError};
use crate::telemetry::OpenState;

/// Requests in memory at once, and the bytes beyond which no more join them.
const MAX_AT_ONCE: usize = 64;
const MAX_BYTES: u64 = 4 << 20;

pub async fn run(context: &SourceContext, schedule: &Schedule) {
    let Some(spool) = &context.spool else { return };
    // Noted at once, since the store may be down for as long as this replica runs.
    let _ = spool.note_in_use().await;
    loop {
        // `db` has counted any error, and the next tick tries again.
        let drained = drain(context, schedule, spool).await;
        // A full store gets its room back only through the queue.
        if !matches!(
            drained,
            Err(StoreError::Unavailable(_) | StoreError::Unconfirmed(_))
        ) {
            schedule.waits_for_spool.send_replace(false);
        }
        sleep(TICK).await;
    }
}

async fn drain(
    context: &SourceContext,
    schedule: &Schedule,
    spool: &EventStore,
) -> Result<(), StoreError> {
    let mut last: Option<IndexEntry> = None;
    let mut left = count(context, spool).await?;
    let has_records = !context.source.records.is_empty();
    schedule
        .waits_for_spool
        .send_replace(has_records && left > 0);
    while left > 0 {
        let after = last.as_ref().map(|entry| (entry.score, &entry.key));
        let mut entries = Indexes::of(spool)
            .range(StateIndex::Queued, after, None, MAX_AT_ONCE)
            .await?;
        let mut bytes = 0;
        entries.retain(|entry| {
            let has_room = bytes < MAX_BYTES;
            bytes += u64::from(entry.bytes);
            has_room
        });
        let moves = entries
            .iter()
            .map(|entry| enqueue_spooled(context, spool, entry.key.clone()));
        // Another replica would deliver an event that overtook an earlier one of its record.
        let at_once = if has_records { 1 } else { MAX_AT_ONCE };
        let mut results = stream::iter(Vec::from_iter(moves)).buffered(at_once);
        while let Some(result) = results.next().await {
            match result {
                Ok(()) => {}
                // One bad value must not hold up the events behind it.
                Err(StoreError::Unreadable(error) | StoreError::KeyMissing(error)) => {
                    unreadable::report(context, schedule, &error)
                }
                Err(error) => return Err(error),
            }
        }
        drop(results);
        last = entries.pop();
        if last.is_none() {
            break;
        }
        let before = std::mem::replace(&mut left, count(context, spool).await?);
        // A source at its limits takes none of them; do not read the whole spool at full speed.
        if left >= before {
            schedule.waits_for_spool.send_replace(false);
            sleep(TICK).await;
        }
    }
    Ok(())
}

async fn count(context: &SourceContext, spool: &EventStore) -> Result<u64, StoreError> {
    let stats = Indexes::of(spool).stats().await?;
    let count = stats.on(StateIndex::Queued).count;
    let oldest = Indexes::of(spool).oldest(&stats, StateIndex::Queued, Duration::ZERO);
    context.metrics.set_open(OpenState::Spooled, count, oldest);
    Ok(count)
}
