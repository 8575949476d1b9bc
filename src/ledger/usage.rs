//! What a replica tracks of a source between stock-takes: room left, and arrivals in the queue.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Notify;

use super::{Book, Shelf, Stock};
use crate::model::Millis;
use crate::rules::life::ARRIVALS_RUN_AHEAD;
use crate::store::Listing;

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub open_events: u64,
    pub stored_bytes: u64,
}

/// The last stock-take, plus what this replica has stored since.
#[derive(Default)]
pub(super) struct Usage {
    events: AtomicU64,
    bytes: AtomicU64,
    last_arrival: AtomicU64,
    queued: Notify,
}

impl Usage {
    pub fn reset(&self, stock: &Stock) {
        self.events.store(stock.waiting(), Relaxed);
        self.bytes.store(stock.bytes(), Relaxed);
    }

    pub fn note(&self, listing: Listing, is_new: bool) {
        if is_new {
            let is_waiting =
                ![Shelf::Skipped.list(), Shelf::InProgress.list()].contains(&listing.list);
            self.events.fetch_add(is_waiting.into(), Relaxed);
            self.bytes.fetch_add(listing.weight.into(), Relaxed);
        }
        if listing.list == Shelf::Queued.list() {
            self.queued.notify_one();
        }
    }
}

impl Book {
    /// The time, made later than any given before so that the queue keeps the order of arrival.
    pub fn next_arrival(&self) -> Millis {
        let now = self.now();
        let next = |last: u64| (last + 1).clamp(now.0, (now + ARRIVALS_RUN_AHEAD).0);
        let last = self
            .usage
            .last_arrival
            .fetch_update(Relaxed, Relaxed, |last| Some(next(last)));
        Millis(last.map_or(now.0, next))
    }

    /// Completes when this replica has queued an event since the last call.
    pub async fn newly_queued(&self) {
        self.usage.queued.notified().await;
    }

    pub(super) fn has_room_for(&self, size: u32) -> bool {
        self.usage.events.load(Relaxed) < self.capacity.open_events
            && self.usage.bytes.load(Relaxed) + u64::from(size) <= self.capacity.stored_bytes
    }
}
