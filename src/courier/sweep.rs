//! Makes a crash visible without a retry from the sender, and clears up after expiry.

use std::sync::Arc;

use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::{PAGE, TICK};
use crate::attempt::Lane;
use crate::ledger::{Shelf, Stock};
use crate::rules::{Event, life};
use crate::store::{Listed, StoreError};
use crate::telemetry::{OpenState, Operation};

/// Leaves the store to the senders when a great many events expire at once.
const MOST_PAGES_A_TICK: usize = 16;
/// Events that wait for an operator leave their shelf unaided only if the store evicts them.
const TICKS_BETWEEN_CHECKS_FOR_EVICTION: u32 = 30;

pub async fn run(lane: Arc<Lane>) {
    for tick in (0..TICKS_BETWEEN_CHECKS_FOR_EVICTION).cycle() {
        // The ledger has counted any error, and the next tick tries again.
        if let Ok(stock) = lane.book.take_stock().await {
            publish(&lane, &stock);
            for shelf in [Shelf::InProgress, Shelf::Refused, Shelf::Skipped] {
                let _ = sweep(&lane, &stock, shelf, MOST_PAGES_A_TICK).await;
            }
            for shelf in [Shelf::NeedsReview, Shelf::Abandoned]
                .into_iter()
                .filter(|_| tick == 0)
            {
                let _ = sweep(&lane, &stock, shelf, 1).await;
            }
        }
        sleep(TICK).await;
    }
}

fn publish(lane: &Lane, stock: &Stock) {
    let states: [(OpenState, &[Shelf]); _] = [
        (OpenState::InProgress, &[Shelf::InProgress]),
        (OpenState::Queued, &[Shelf::Queued]),
        (OpenState::NeedsReview, &[Shelf::NeedsReview]),
        (OpenState::Failed, &[Shelf::Abandoned, Shelf::Refused]),
    ];
    for (state, shelves) in states {
        let count = shelves.iter().map(|shelf| stock.on(*shelf).count).sum();
        let ages = shelves
            .iter()
            .map(|shelf| lane.book.oldest(stock, *shelf, lane.source.policy.lease));
        lane.metrics
            .set_open(state, count, ages.max().unwrap_or_default());
    }
}

async fn sweep(
    lane: &Arc<Lane>,
    stock: &Stock,
    shelf: Shelf,
    pages: usize,
) -> Result<(), StoreError> {
    let mut last: Option<Listed> = None;
    for _ in (0..pages).take_while(|_| stock.is_due(shelf)) {
        let after = last.as_ref().map(|entry| (entry.score, &entry.key));
        let mut entries = lane
            .book
            .shelved(shelf, after, Some(stock.now), PAGE)
            .await?;
        try_join_all(entries.iter().map(|entry| inspect(lane, shelf, entry))).await?;
        if entries.len() < PAGE {
            break;
        }
        last = entries.pop();
    }
    Ok(())
}

async fn inspect(lane: &Arc<Lane>, shelf: Shelf, entry: &Listed) -> Result<(), StoreError> {
    let (source, key) = (lane.source.name.as_str(), entry.key.as_str());
    let mut page = lane.book.page::<Event>(entry.key.clone());
    let decide = |stored: Option<&Event>, _, now| life::sweep(stored, &lane.source.policy, now);
    let mut records = Vec::new();
    let swept = async {
        if shelf == Shelf::InProgress {
            lane.book.refresh(&mut page).await?;
            records = page
                .state()
                .map(|event| event.records.clone())
                .unwrap_or_default();
            lane.settle_by_lookup(&mut page).await?;
        }
        lane.book
            .update(Operation::Sweep, &mut page, None, decide)
            .await
    };
    let swept = swept.await;
    if swept.is_ok() {
        lane.tell_records(&records, &entry.key).await;
    }
    match swept {
        Ok(true) => {
            lane.metrics.expired_leases.inc();
            let on_unknown = lane.source.policy.on_unknown;
            tracing::warn!(source, key, %on_unknown, "a lease expired: the app may or may not have acted");
        }
        Ok(false) => {
            let has_expired = lane.book.tidy(shelf, entry, &page).await? && page.state().is_none();
            if has_expired && shelf == Shelf::Refused {
                lane.metrics.expired_dead_letters.inc();
                tracing::warn!(source, key, "a dead letter expired undelivered");
            } else if has_expired && shelf != Shelf::Skipped {
                tracing::error!(
                    source,
                    key,
                    "an open event vanished; check that the store does not evict keys"
                );
            }
        }
        // One bad value must not hide the entries behind it.
        Err(StoreError::Unreadable(_)) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
