//! Drops the requests of finished events once their `request_ttl` has passed.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::schedule::TICK;
use crate::db::{FOREVER, Pages, SourceStats, StateIndex};
use crate::delivery::SourceContext;
use crate::model::Millis;
use crate::rules::{Event, lifecycle};
use crate::store::{IndexEntry, StoreError};
use crate::telemetry::Operation;

/// A request goes at most this long after its time.
const MAX_PAUSE: Duration = Duration::from_secs(60);

pub async fn run(context: &SourceContext, counts: watch::Receiver<SourceStats>) {
    let retention = context.source.retention;
    let Some(request_ttl) = retention.request_ttl else {
        return;
    };
    let expiring_dead_letters = retention.ttl.map(|_| StateIndex::Refused);
    let indexes = [StateIndex::Kept, StateIndex::Skipped].into_iter();
    let mut cursors = Vec::from_iter(indexes.chain(expiring_dead_letters).map(Pages::of));
    loop {
        sleep((request_ttl / 10).clamp(TICK, MAX_PAUSE)).await;
        let stats = counts.borrow().clone();
        // These indexes are by expiry, which comes `ttl` after an event's last change.
        let until = (stats.now + retention.ttl.unwrap_or(FOREVER)).before(request_ttl);
        for clean_up_to in &mut cursors {
            let entries = stats.on(clean_up_to.index);
            if entries.bytes > 0 && entries.min_score <= Some(until) {
                // `db` has counted any error, and the next round tries again.
                let _ = sweep(context, clean_up_to, until).await;
            }
        }
    }
}

/// Visits the entries after `clean_up_to`, and moves that on until an event keeps its request.
async fn sweep(
    context: &SourceContext,
    clean_up_to: &mut Pages,
    until: Millis,
) -> Result<(), StoreError> {
    let mut pages = clean_up_to.clone();
    let mut is_clean = true;
    loop {
        let entries = pages.next(&context.events, Some(until)).await?;
        let with_request = entries.iter().filter(|entry| entry.bytes > 0);
        let visits = with_request.map(|entry| visit(context, entry)).collect();
        is_clean &= !context.events.in_bulk(visits).await?.contains(&true);
        if is_clean {
            clean_up_to.clone_from(&pages);
        }
        if pages.is_at_end() {
            return Ok(());
        }
    }
}

/// True if the event still has its request.
async fn visit(context: &SourceContext, entry: &IndexEntry) -> Result<bool, StoreError> {
    let (events, retention) = (&context.events, context.source.retention);
    let mut row = events.assume_absent(entry.key.clone());
    let decide = |stored: Option<&Event>, _, now| lifecycle::expire_request(stored, retention, now);
    match events
        .update(Operation::Sweep, &mut row, None, decide)
        .await
    {
        // One bad value must not hide the events behind it.
        Err(StoreError::Unreadable(_)) => Ok(true),
        result => result,
    }
}
