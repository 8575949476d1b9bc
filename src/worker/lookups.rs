//! Asks the app again about the events that are held for an unknown outcome.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;
use tokio::time::sleep;

use super::schedule::TICK;
use crate::db::{Pages, SourceStats, StateIndex, Versioned};
use crate::delivery::SourceContext;
use crate::model::Millis;
use crate::rules::Event;
use crate::rules::lifecycle::{begin_lookup, end_lookup, next_lookup};
use crate::store::StoreError;
use crate::telemetry::Operation;

const MAX_QUESTIONS_AT_ONCE: usize = 4;
/// A newly held event is found within this time.
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// The index is not by due time, so a round reads all of it. This keeps that to 100 rows a second.
const PAUSE_PER_EVENT: Duration = Duration::from_millis(10);

pub async fn run(context: &SourceContext, mut counts: watch::Receiver<SourceStats>) {
    if context.source.lookup.is_none() {
        return;
    }
    while counts.changed().await.is_ok() {
        let held = counts.borrow_and_update().on(StateIndex::NeedsReview).count;
        if held == 0 {
            continue;
        }
        // `db` has counted any error, and the next round tries again.
        let next_due = round(context).await.unwrap_or(None);
        let until_due = next_due.map_or(MAX_PAUSE, |due| due.since(context.events.now()));
        let least = PAUSE_PER_EVENT.saturating_mul(held.try_into().unwrap_or(u32::MAX));
        sleep(until_due.min(MAX_PAUSE).max(least).max(TICK)).await;
    }
}

/// Asks about each held event that is due. Returns when the next one is.
async fn round(context: &SourceContext) -> Result<Option<Millis>, StoreError> {
    let mut pages = Pages::of(StateIndex::NeedsReview);
    let mut next_due = None;
    while !pages.is_at_end() {
        let entries = pages.next(&context.events, None).await?;
        let keys = entries.into_iter().map(|entry| entry.key).collect();
        // One bad value must not hide the events behind it.
        let rows = context.events.read_each(keys).await?.into_iter().flatten();
        let dues: Vec<_> = stream::iter(Vec::from_iter(rows.map(|row| visit(context, row))))
            .buffer_unordered(MAX_QUESTIONS_AT_ONCE)
            .try_collect()
            .await?;
        next_due = dues.into_iter().chain([next_due]).flatten().min();
    }
    Ok(next_due)
}

/// Asks about one event if that is due. Returns when it is due next.
async fn visit(
    context: &SourceContext,
    mut row: Versioned<Event>,
) -> Result<Option<Millis>, StoreError> {
    let retention = context.source.retention;
    let begin = |stored: Option<&Event>, _, now| begin_lookup(stored, retention, now);
    let begun = context
        .events
        .update(Operation::Sweep, &mut row, None, begin);
    if let Some(attempted_at) = begun.await? {
        ask(context, &mut row, attempted_at).await?;
    }
    Ok(row.state().and_then(|event| next_lookup(event, retention)))
}

async fn ask(
    context: &SourceContext,
    row: &mut Versioned<Event>,
    attempted_at: Millis,
) -> Result<(), StoreError> {
    let (source, events) = (&context.source, &context.events);
    let held = row.state().cloned().unwrap_or_default();
    // The request comes first, since `lookup` may have been set or changed since the attempt.
    let target = match context.stored_requests.read_fields(events, row).await {
        Ok(fields) => fields.lookup,
        Err(_) => held.lookup,
    };
    let result = context.lookup.ask(target.as_deref()).await;
    let end = |stored: Option<&Event>, _, now| {
        end_lookup(stored, attempted_at, &result, &source.policy, now)
    };
    if events.update(Operation::Sweep, row, None, end).await? {
        context.records.sync_with(row.key(), &held.records).await;
        tracing::info!(
            source = source.name,
            key = row.key().as_str(),
            "a held event is done: the lookup showed that the app had acted"
        );
    }
    Ok(())
}
