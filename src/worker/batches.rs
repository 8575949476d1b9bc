//! Upkeep of unfinished batches, whose elements are stored apart and expire by themselves.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::schedule::Schedule;
use crate::db::{Pages, SourceStats, StateIndex, Versioned};
use crate::delivery::SourceContext;
use crate::rules::{Event, lifecycle};
use crate::store::StoreError;
use crate::telemetry::Operation;

const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_INTERVAL: Duration = Duration::from_secs(60);

pub async fn run(
    context: &SourceContext,
    schedule: &Schedule,
    counts: watch::Receiver<SourceStats>,
) {
    if context.source.batch.is_none() {
        return;
    }
    let ttl = context.source.retention.ttl;
    let interval = ttl.map_or(MAX_INTERVAL, |ttl| {
        (ttl / 8).clamp(MIN_INTERVAL, MAX_INTERVAL)
    });
    loop {
        // `db` has counted any error, and the next round tries again.
        if let Some(ttl) = ttl
            && schedule.element_renewal.is_due(ttl / 4)
            && renew_open(context, ttl / 4).await.is_ok()
        {
            schedule.element_renewal.mark_done();
        }
        sleep(interval).await;
        for index in [StateIndex::Refused, StateIndex::Abandoned] {
            if counts.borrow().on(index).count > 0 {
                let _ = settle_superseded(context, index).await;
            }
        }
    }
}

/// Keeps the elements of acknowledged batches known for as long as those are open.
async fn renew_open(context: &SourceContext, min_age: Duration) -> Result<(), StoreError> {
    let is_old = |event: &Event| context.events.now().since(event.first_seen) >= min_age;
    for index in [
        StateIndex::NeedsReview,
        StateIndex::Queued,
        StateIndex::InProgress,
    ] {
        let mut pages = Pages::of(index);
        while !pages.is_at_end() {
            for entry in pages.next(&context.events, None).await? {
                let renewal = async {
                    let row = context.events.read::<Event>(entry.key).await?;
                    if row
                        .state()
                        .is_some_and(|event| event.request.is_some() && is_old(event))
                    {
                        let fields = context
                            .stored_requests
                            .read_fields(&context.events, &row)
                            .await?;
                        context.batches.renew(row.key(), &fields).await?;
                    }
                    Ok(())
                };
                skip_unreadable(renewal.await)?;
            }
        }
    }
    Ok(())
}

/// Completes the dead letters whose elements have all arrived in other batches, which would
/// otherwise raise a false alarm. Those that expire first come first, and a page with no such
/// letter ends the round.
async fn settle_superseded(context: &SourceContext, index: StateIndex) -> Result<(), StoreError> {
    let mut pages = Pages::of(index);
    loop {
        let entries = pages.next(&context.events, None).await?;
        let mut has_settled = false;
        for entry in &entries {
            let row = context.events.assume_absent(entry.key.clone());
            has_settled |= skip_unreadable(settle_if_superseded(context, row).await)?;
        }
        if !has_settled {
            return Ok(());
        }
    }
}

async fn settle_if_superseded(
    context: &SourceContext,
    mut row: Versioned<Event>,
) -> Result<bool, StoreError> {
    context.events.refresh(&mut row).await?;
    let fields = context
        .stored_requests
        .read_fields(&context.events, &row)
        .await?;
    if !context.batches.is_superseded(row.key(), &fields).await? {
        return Ok(false);
    }
    let decide =
        |stored: Option<&Event>, _, now| lifecycle::supersede(stored, &context.source.policy, now);
    context
        .events
        .update(Operation::Sweep, &mut row, None, decide)
        .await
}

/// Ignores an unreadable value, which must not hold up the batches behind it.
fn skip_unreadable<T: Default>(result: Result<T, StoreError>) -> Result<T, StoreError> {
    match result {
        Err(StoreError::Unreadable(_) | StoreError::KeyMissing(_)) => Ok(T::default()),
        result => result,
    }
}
