//! Ends the leases of crashed replicas, and clears up after expired events.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::watch;

use super::schedule::Throttle;
use crate::db::{Indexes, Pages, SourceStats, StateIndex, Versioned};
use crate::delivery::SourceContext;
use crate::rules::lifecycle::{self, AttemptReport};
use crate::rules::{AttemptResult, Event};
use crate::store::{IndexEntry, StoreError};
use crate::telemetry::Operation;

/// Leaves the store to the senders when a great many events expire at once.
const MAX_PAGES_A_TICK: usize = 16;
/// How often a page of the events that wait for an operator is read, to find any that expired or
/// were evicted. Their index is by age, so it cannot tell. More pages follow while any are found.
const AUDIT_INTERVAL: Duration = Duration::from_secs(30);

pub async fn run(context: &SourceContext, mut counts: watch::Receiver<SourceStats>) {
    let audit = Throttle::default();
    let audit_interval = AUDIT_INTERVAL.min(context.source.retention.ttl.unwrap_or(AUDIT_INTERVAL));
    let mut audited = [StateIndex::NeedsReview, StateIndex::Abandoned].map(Pages::of);
    while counts.changed().await.is_ok() {
        let stats = counts.borrow_and_update().clone();
        for index in [
            StateIndex::InProgress,
            StateIndex::Refused,
            StateIndex::Skipped,
            StateIndex::Kept,
        ] {
            sweep(context, &mut Pages::of(index), &stats, |_| true).await;
        }
        if audit.is_due(audit_interval) {
            let mut has_more = false;
            for pages in &mut audited {
                has_more |= sweep(context, pages, &stats, |removed| removed > 0).await;
            }
            if !has_more {
                audit.mark_done();
            }
        }
    }
}

/// Inspects pages of due entries while `goes_on` says so of the number that a page removed, and
/// returns to the start after the last. True if it stopped only because this tick's pages are used up.
async fn sweep(
    context: &SourceContext,
    pages: &mut Pages,
    stats: &SourceStats,
    goes_on: fn(usize) -> bool,
) -> bool {
    if !stats.is_due(pages.index) {
        return false;
    }
    for _ in 0..MAX_PAGES_A_TICK {
        let removed = inspect_page(context, pages, stats).await;
        if pages.is_at_end() {
            *pages = Pages::of(pages.index);
            return false;
        }
        if !removed.is_ok_and(goes_on) {
            return false;
        }
    }
    true
}

async fn inspect_page(
    context: &SourceContext,
    pages: &mut Pages,
    stats: &SourceStats,
) -> Result<usize, StoreError> {
    let entries = pages.next(&context.events, Some(stats.now)).await?;
    let inspections = entries.iter().map(|it| inspect(context, pages.index, it));
    let removed = try_join_all(inspections).await?;
    Ok(removed.into_iter().filter(|is_removed| *is_removed).count())
}

/// Ends an entry's lease if that has expired, or removes the entry if it is stale. True if it did
/// the latter.
async fn inspect(
    context: &SourceContext,
    index: StateIndex,
    entry: &IndexEntry,
) -> Result<bool, StoreError> {
    let mut row = context.events.assume_absent::<Event>(entry.key.clone());
    match expire_lease(context, index, &mut row).await {
        // One bad value must not hide the entries behind it.
        Ok(true) | Err(StoreError::Unreadable(_)) => return Ok(false),
        Ok(false) => {}
        Err(error) => return Err(error),
    }
    let is_removed = Indexes::of(&context.events)
        .remove_stale(index, entry, &row)
        .await?;
    if is_removed && row.state().is_none() {
        report_gone(context, index, entry);
    }
    Ok(is_removed)
}

/// Applies `on_unknown` to an event whose lease has run out. True if it had.
async fn expire_lease(
    context: &SourceContext,
    index: StateIndex,
    row: &mut Versioned<Event>,
) -> Result<bool, StoreError> {
    let source = &context.source;
    let mut record_keys = Vec::new();
    if index == StateIndex::InProgress {
        context.events.refresh(row).await?;
        record_keys.extend(row.state().iter().flat_map(|event| event.records.clone()));
        settle_by_lookup(context, row).await?;
    }
    let decide = |stored: Option<&Event>, _, now| lifecycle::sweep(stored, &source.policy, now);
    let has_expired = context
        .events
        .update(Operation::Sweep, row, None, decide)
        .await?;
    context.records.sync_with(row.key(), &record_keys).await;
    if has_expired {
        context.metrics.expired_leases.inc();
        tracing::warn!(
            source = source.name,
            key = row.key().as_str(),
            on_unknown = %source.policy.on_unknown,
            "a lease expired: the app may or may not have acted"
        );
    }
    Ok(has_expired)
}

/// Settles an attempt whose owner has vanished, if the app says that it took effect.
async fn settle_by_lookup(
    context: &SourceContext,
    row: &mut Versioned<Event>,
) -> Result<(), StoreError> {
    let now = context.events.now();
    let abandoned = row.state().filter(|event| event.lease_has_expired(now));
    let Some((owner, target)) = abandoned.and_then(|event| event.owner.zip(event.lookup.as_ref()))
    else {
        return Ok(());
    };
    let lookup = context.lookup.ask(Some(target)).await;
    let report = AttemptReport {
        lookup_answer: Some(lookup.answer),
        ..AttemptReport::new(owner, AttemptResult::Confirmed)
    };
    if lookup.is_done
        && context
            .settler
            .report(&mut row.clone(), &report, None)
            .await?
    {
        context.metrics.expired_leases.inc();
        tracing::info!(
            source = context.source.name,
            key = row.key().as_str(),
            "a lease expired, and the lookup showed that the app had acted"
        );
        context.events.refresh(row).await?;
    }
    Ok(())
}

/// Reports an event that has left the store: a dead letter by expiry, anything else by eviction.
fn report_gone(context: &SourceContext, index: StateIndex, entry: &IndexEntry) {
    let source = context.source.name.as_str();
    let key = entry.key.as_str();
    let ttl = context.source.retention.ttl;
    let was_held_for_want_of_room = index == StateIndex::NeedsReview
        && entry.bytes == 0
        && ttl.is_some_and(|ttl| entry.score + ttl <= context.events.now());
    if index == StateIndex::Refused || was_held_for_want_of_room {
        context.metrics.expired_dead_letters.inc();
        tracing::warn!(source, key, "a dead letter expired undelivered");
    } else if !matches!(index, StateIndex::Skipped | StateIndex::Kept) {
        tracing::error!(
            source,
            key,
            "an open event vanished; check that the store does not evict keys"
        );
    }
}
