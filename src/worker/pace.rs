//! How many late deliveries are under way, and how often one starts.
//!
//! An event has its slot at the app before it is claimed, since a crash holds every claimed event.
//! With a store nearby, the slot also covers reading and settling it. A distant store would leave
//! the app idle for that long, so events are then read ahead, and settled after their slot is free.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::{Instant, sleep_until};

use crate::resources::{Limit, Limiter};

/// A store that can grant a claim faster than this is nearby.
const NEARBY: Duration = Duration::from_millis(3);
/// How many of the latest claims must all have been slow, so that a hiccup changes nothing.
const CLAIMS_JUDGED: usize = 8;
/// Reading and settling an event take up to this many round trips.
const TRIPS_OUTSIDE_SLOT: u32 = 8;

pub struct Pace {
    /// Events from their reading to their settling.
    pub loaded: Arc<Limiter>,
    /// Events from their claim to the app's answer, which keeps to `delivery.concurrency`.
    pub slots: Arc<Limiter>,
    /// When the last delivery started. Whoever has the lock starts next.
    pub last_start: tokio::sync::Mutex<LastStart>,
    last_picked: Mutex<Option<Predecessor>>,
    timings: Mutex<Timings>,
}

#[derive(Default)]
pub struct LastStart(Option<Instant>);

/// Keeps the event that was picked next from starting, until it is dropped.
pub struct StartOrder {
    previous: Option<Predecessor>,
    own: Option<oneshot::Sender<Predecessor>>,
}

/// An event that was picked earlier. If it gives up, it names the one that it was waiting for.
struct Predecessor(oneshot::Receiver<Predecessor>);

#[derive(Default)]
struct Timings {
    concurrency: u32,
    interval: Duration,
    claims: [Duration; CLAIMS_JUDGED],
    /// A moving average of how long the app takes for an event.
    at_app: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            loaded: Limiter::new(Limit::Fixed(1)),
            slots: Limiter::new(Limit::Fixed(1)),
            last_start: tokio::sync::Mutex::default(),
            last_picked: Mutex::default(),
            timings: Mutex::default(),
        }
    }
}

impl Pace {
    pub fn set_limits(&self, concurrency: u32, interval: Duration) {
        self.slots.set_limit(concurrency);
        self.adjust(|timings| (timings.concurrency, timings.interval) = (concurrency, interval));
    }

    pub fn reads_ahead(&self) -> bool {
        self.timings.lock().ahead() > 0
    }

    /// Under a rate, events start in the order in which they were picked, however long each takes
    /// to read.
    pub fn start_order(&self) -> Option<StartOrder> {
        let has_rate = !self.timings.lock().interval.is_zero();
        has_rate.then(|| {
            let (own, next) = oneshot::channel();
            let previous = self.last_picked.lock().replace(Predecessor(next));
            let own = Some(own);
            StartOrder { previous, own }
        })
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

    fn adjust(&self, change: impl FnOnce(&mut Timings)) {
        let timings = &mut *self.timings.lock();
        let loaded = |timings: &Timings| timings.concurrency.saturating_add(timings.ahead());
        let before = loaded(timings);
        change(timings);
        if loaded(timings) != before {
            self.loaded.set_limit(loaded(timings));
        }
    }
}

impl Timings {
    /// How many events may be in memory beyond `concurrency`. With one slot there are none, so that
    /// the oldest always goes first.
    fn ahead(&self) -> u32 {
        let claim = self.claims.into_iter().min().unwrap_or_default();
        if claim < NEARBY || self.concurrency == 1 {
            return 0;
        }
        let by_rate = self.interval.saturating_mul(self.concurrency);
        let per_slot = by_rate.max(claim + self.at_app);
        let outside = (claim * TRIPS_OUTSIDE_SLOT).div_duration_f64(per_slot);
        (f64::from(self.concurrency) * outside) as u32
    }
}

impl StartOrder {
    /// Waits until every earlier event has started, or has given up.
    pub async fn wait(&mut self) {
        while let Some(Predecessor(ended)) = &mut self.previous {
            self.previous = ended.await.ok();
        }
    }
}

impl Drop for StartOrder {
    fn drop(&mut self) {
        let mut previous = self.previous.take();
        // Those that have ended are passed over, so that no chain of them builds up.
        while let Some(Predecessor(ended)) = &mut previous {
            match ended.try_recv() {
                Err(TryRecvError::Empty) => break,
                earlier => previous = earlier.ok(),
            }
        }
        if let Some((own, previous)) = self.own.take().zip(previous) {
            let _ = own.send(previous);
        }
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
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn an_event_that_gives_up_lets_none_pass_those_before_it() {
        let pace = Pace::default();
        pace.set_limits(8, Duration::from_secs(1));
        let [first, second, mut third] = [(); 3].map(|()| pace.start_order().unwrap());
        drop(second);
        assert!(third.wait().now_or_never().is_none());
        drop(first);
        assert!(third.wait().now_or_never().is_some());
    }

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
    fn events_are_read_ahead_as_far_as_the_store_is_the_slowest_part() {
        assert_eq!([0, 50, 5000].map(|app| ahead(8, 0, 50, app)), [64, 32, 0]);
        assert_eq!(ahead(8, 0, 2, 0), 0, "a store nearby");
        assert_eq!(ahead(8, 1000, 50, 0), 0, "a low rate");
        assert_eq!(ahead(1, 0, 50, 0), 0, "one at a time");
    }
}
