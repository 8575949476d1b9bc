//! How many late deliveries are under way, and how often one starts.
//!
//! With a store nearby, an event has its slot at the app before it is claimed, and keeps it until it
//! is settled. A distant store would leave those slots idle, so some events are then read and
//! claimed ahead. A crash holds every claimed event, so they are no more than the app can take in
//! the time that a claim takes.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::resources::{Limit, Limiter};

/// A store that can grant a claim faster than this is nearby.
const NEARBY: Duration = Duration::from_millis(3);
/// How many of the latest claims must all have been slow, so that a hiccup changes nothing.
const CLAIMS_JUDGED: usize = 8;
/// Reading and settling an event take several times as long as claiming it.
const LOADED_PER_CLAIM_AHEAD: u32 = 8;

pub struct Pace {
    /// Events from their reading to their settling.
    pub loaded: Arc<Limiter>,
    /// Events from their claim to the app's answer.
    pub claimed: Arc<Limiter>,
    /// Events at the app, which keeps to `delivery.concurrency`.
    pub slots: Arc<Limiter>,
    /// When the last delivery started. Whoever has the lock starts next.
    pub last_start: tokio::sync::Mutex<LastStart>,
    timings: Mutex<Timings>,
}

#[derive(Default)]
pub struct LastStart(Option<Instant>);

#[derive(Default)]
struct Timings {
    concurrency: u32,
    interval: Duration,
    claims: [Duration; CLAIMS_JUDGED],
    /// A moving average of how long an event keeps its slot.
    at_app: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        let limiter = || Limiter::new(Limit::Fixed(1));
        Self {
            loaded: limiter(),
            claimed: limiter(),
            slots: limiter(),
            last_start: tokio::sync::Mutex::default(),
            timings: Mutex::default(),
        }
    }
}

impl Pace {
    pub fn set_limits(&self, concurrency: u32, interval: Duration) {
        self.slots.set_limit(concurrency);
        self.adjust(|timings| (timings.concurrency, timings.interval) = (concurrency, interval));
    }

    pub fn claims_ahead(&self) -> bool {
        self.timings.lock().ahead() > 0
    }

    pub fn note_claim(&self, took: Duration) {
        self.adjust(|timings| {
            timings.claims.rotate_left(1);
            timings.claims[CLAIMS_JUDGED - 1] = took;
        });
    }

    pub fn note_time_at_app(&self, took: Duration) {
        self.adjust(|timings| timings.at_app = (timings.at_app * 7 + took) / 8);
    }

    /// Stops claiming ahead until the store has again proved slower than the app.
    pub fn note_stall(&self, waited: Duration) {
        self.adjust(|timings| {
            timings.claims = Default::default();
            timings.at_app = timings.at_app.max(waited);
        });
    }

    fn adjust(&self, change: impl FnOnce(&mut Timings)) {
        let timings = &mut *self.timings.lock();
        let before = (timings.concurrency, timings.ahead());
        change(timings);
        let (concurrency, ahead) = (timings.concurrency, timings.ahead());
        if before != (concurrency, ahead) {
            self.claimed.set_limit(concurrency.saturating_add(ahead));
            let loaded_ahead = ahead.saturating_mul(LOADED_PER_CLAIM_AHEAD);
            self.loaded
                .set_limit(concurrency.saturating_add(loaded_ahead));
        }
    }
}

impl Timings {
    /// How many events may be claimed beyond `concurrency`. With one slot there are none, so that
    /// the oldest always goes first.
    fn ahead(&self) -> u32 {
        let claim = self.claims.into_iter().min().unwrap_or_default();
        if claim < NEARBY || self.concurrency == 1 {
            return 0;
        }
        let per_slot = self
            .at_app
            .max(self.interval.saturating_mul(self.concurrency));
        (f64::from(self.concurrency) * claim.div_duration_f64(per_slot).min(1.0)) as u32
    }
}

impl LastStart {
    /// Waits until another delivery may start.
    pub async fn keep_to(&mut self, interval: Duration) {
        /// Timers tick in milliseconds; this much slack lets higher rates be reached.
        const SLACK: Duration = Duration::from_millis(2);
        if interval.is_zero() {
            return;
        }
        let start = self.0.map_or_else(Instant::now, |last| last + interval);
        if Instant::now() < start {
            sleep_until(start).await;
        }
        self.0 = Some(start.max(Instant::now() - SLACK));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ahead(concurrency: u32, interval: u64, claim: u64, at_app: u64) -> u32 {
        let timings = Timings {
            concurrency,
            interval: Duration::from_millis(interval),
            claims: [Duration::from_millis(claim); CLAIMS_JUDGED],
            at_app: Duration::from_millis(at_app),
        };
        timings.ahead()
    }

    #[test]
    fn events_are_claimed_ahead_only_as_far_as_the_store_is_the_slowest_part() {
        assert_eq!([0, 100, 500].map(|app| ahead(8, 0, 50, app)), [8, 4, 0]);
        assert_eq!(ahead(8, 0, 2, 0), 0, "a store nearby");
        assert_eq!(ahead(8, 100, 50, 0), 0, "a low rate");
        assert_eq!(ahead(1, 0, 50, 0), 0, "one at a time");
    }
}
