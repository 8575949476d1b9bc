//! This replica's estimate of the store's time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::Instant;

use crate::model::Millis;

/// What whole milliseconds can put between two readings of the same instant.
const ROUNDING: Duration = Duration::from_millis(3);

/// Follows the store's clock between its replies, so that replicas agree on the time whatever
/// their own clocks say.
pub struct Clock {
    started: Instant,
    /// What the store's clock showed at `started`.
    origin: AtomicU64,
}

impl Clock {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            origin: AtomicU64::new(Millis::now().0),
        }
    }

    pub fn now(&self) -> Millis {
        Millis(self.origin.load(Relaxed)) + self.started.elapsed()
    }

    /// Takes a time that the store gave at some moment since `asked_at`. An estimate that fits
    /// stays, so that a late reply does not set the clock back.
    pub fn set(&self, time: Millis, asked_at: Instant) {
        let latest = time + asked_at.elapsed() + ROUNDING;
        if !(time..=latest).contains(&self.now()) {
            let origin = time.before(self.started.elapsed());
            self.origin.store(origin.0, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_late_reply_does_not_set_it_back() {
        let clock = Clock::new();
        clock.set(Millis(5000), Instant::now());
        let asked_at = Instant::now();
        tokio::time::advance(Duration::from_secs(2)).await;
        for time in [4999, 5000, 5001] {
            clock.set(Millis(time), asked_at);
            assert_eq!(clock.now(), Millis(7000));
        }
        clock.set(Millis(6000), Instant::now());
        assert_eq!(clock.now(), Millis(6000));
    }
}
