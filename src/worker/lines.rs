//! Keeps the lines of records moving when no delivery does.
//!
//! Whoever finishes an event wakes the next. A crash or a store error can lose that, so each line
//! that has parked events is also visited now and then, at a cost that does not grow with its length.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::sleep;

use super::repair::repair_entry;
use super::schedule::Throttle;
use crate::db::{Indexes, PAGE, SourceStats, Tickets, Versioned};
use crate::delivery::SourceContext;
use crate::model::Millis;
use crate::rules::Safeguard::ParkedEventsAreRevisited;
use crate::rules::record::LineId;
use crate::rules::{Event, lifecycle};
use crate::store::{IndexEntry, StoreError};

/// The arrivals within this time share one check of their line.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
const MAX_CHECKS_AT_ONCE: usize = 16;
const VISIT_INTERVAL: Duration = Duration::from_secs(5);
/// However many records are blocked, the visits take little from the store.
const PAUSE_PER_VISIT: Duration = Duration::from_millis(20);
/// Parked entries that are fetched at once. Those of a long line are skipped, not read.
const PARKED_PAGE: usize = 32;
/// How often a page of tickets is searched for those that a crash left in a line that nobody uses.
const AUDIT_INTERVAL: Duration = Duration::from_secs(30);

pub async fn run(context: &SourceContext, counts: watch::Receiver<SourceStats>) {
    tokio::join!(
        check_after_arrivals(context),
        keep_visiting(context, counts.clone()),
        audit(context, counts),
    );
}

async fn check_after_arrivals(context: &SourceContext) {
    loop {
        let lines = context.lines.notes.unchecked().await;
        // `db` has counted any error, and the next visit tries again.
        let check = |line| async move { drop(context.waker.wake(line).await) };
        stream::iter(lines)
            .for_each_concurrent(MAX_CHECKS_AT_ONCE, check)
            .await;
        sleep(CHECK_INTERVAL).await;
    }
}

async fn keep_visiting(context: &SourceContext, mut counts: watch::Receiver<SourceStats>) {
    while counts.changed().await.is_ok() {
        let indexes = Indexes::of(&context.events);
        if !counts.borrow_and_update().has_parked || !ParkedEventsAreRevisited.holds() {
            indexes.set_parked_since(None);
        } else if let Ok(oldest) = visit_all(context).await {
            indexes.set_parked_since(oldest);
            sleep(VISIT_INTERVAL).await;
        }
    }
}

/// Visits each line that has parked events. Returns when the oldest of their first events came.
async fn visit_all(context: &SourceContext) -> Result<Option<Millis>, StoreError> {
    let indexes = Indexes::of(&context.events);
    let (mut last, mut oldest) = (Millis(0), None);
    loop {
        let entries = indexes.range_parked(last, PARKED_PAGE).await?;
        let is_last_page = entries.len() < PARKED_PAGE;
        last = entries.last().map_or(last, |entry| entry.score);
        let lines = entries.chunk_by(|a, b| a.score == b.score);
        // Any of a line's events names it. Chance chooses, so that a bad one hides no line for good.
        let chosen = Vec::from_iter(lines.filter_map(fastrand::choice));
        let keys = chosen.iter().map(|entry| entry.key.clone()).collect();
        let rows = context.events.read_each::<Event>(keys).await?;
        for (entry, row) in chosen.into_iter().zip(rows) {
            // One line's error must not hide those behind it.
            let Ok(row) = row else { continue };
            let since = visit(context, entry, row).await.unwrap_or(None);
            oldest = oldest.into_iter().chain(since).min();
            sleep(PAUSE_PER_VISIT).await;
        }
        if is_last_page {
            return Ok(oldest);
        }
    }
}

async fn visit(
    context: &SourceContext,
    entry: &IndexEntry,
    row: Versioned<Event>,
) -> Result<Option<Millis>, StoreError> {
    let Some(event) = row.state().filter(|event| lifecycle::is_parked(event)) else {
        return repair_entry(context, entry, row).await.map(|_| None);
    };
    let first_since = match event.records.first() {
        Some(record) => context.waker.wake(LineId::of(record)).await?,
        None => None,
    };
    if first_since.is_none() {
        // The line is empty, so this event never got its ticket.
        let since = lifecycle::in_line_since(event);
        context.waker.wake_event(row, since).await?;
    }
    Ok(first_since)
}

async fn audit(context: &SourceContext, mut counts: watch::Receiver<SourceStats>) {
    let throttle = Throttle::default();
    throttle.mark_done();
    let mut last = None;
    while counts.changed().await.is_ok() {
        if !counts.borrow_and_update().has_tickets || !throttle.is_due(AUDIT_INTERVAL) {
            continue;
        }
        // `db` has counted any error, and the next round tries again.
        let page = Tickets::of(&context.events).after(last.as_ref(), PAGE);
        let page = page.await.unwrap_or_default();
        last = page.get(PAGE - 1).cloned();
        let valid = context.lines.keep_valid(page).await;
        // After a page with spent tickets, the next follows at the next count.
        if last.is_none() || !valid.is_ok_and(|valid| valid.len() < PAGE) {
            throttle.mark_done();
        }
    }
}
