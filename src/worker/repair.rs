//! Mends a queue entry that disagrees with its event.

use crate::db::{Indexes, StateIndex, Versioned};
use crate::delivery::SourceContext;
use crate::rules::{Event, lifecycle};
use crate::store::{IndexEntry, StoreError};
use crate::telemetry::Operation;

/// Deals with a queue entry whose event is not queued. An event leaves the queue together
/// with its entry, so one that is missing was evicted, and is queued again.
pub async fn repair_entry(
    context: &SourceContext,
    entry: &IndexEntry,
    mut row: Versioned<Event>,
) -> Result<bool, StoreError> {
    if row.state().is_some() {
        let indexes = Indexes::of(&context.events);
        return indexes.remove_stale(StateIndex::Queued, entry, &row).await;
    }
    let decide =
        |stored: Option<&Event>, _, now| lifecycle::restore_queued(stored, entry.bytes, now);
    let is_restored = context
        .events
        .update(Operation::Sweep, &mut row, None, decide)
        .await?;
    if is_restored {
        tracing::error!(
            source = context.source.name,
            key = entry.key.as_str(),
            "a queued event vanished and was queued again without its history; check that the store does not evict keys"
        );
    }
    Ok(is_restored)
}
