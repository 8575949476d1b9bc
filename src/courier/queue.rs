//! Works through a source's queue, oldest first, at the source's pace.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use super::deliver::deliver;
use super::pause::Pause;
use super::{PAGE, TICK};
use crate::attempt::Lane;
use crate::ledger::Shelf;
use crate::store::{Listed, StoreError};

struct Courier {
    lane: Arc<Lane>,
    pause: Arc<Pause>,
    slots: Arc<Semaphore>,
    next_start: Instant,
}

pub async fn run(lane: Arc<Lane>, slots: Arc<Semaphore>) {
    let mut courier = Courier {
        lane,
        pause: Arc::default(),
        slots,
        next_start: Instant::now(),
    };
    loop {
        if let Some(until) = courier.pause.until() {
            sleep_until(until).await;
        }
        match courier.round().await {
            Ok(rest) => drop(tokio::time::timeout(rest, courier.lane.book.newly_queued()).await),
            Err(_) => sleep(TICK / 4).await,
        }
    }
}

impl Courier {
    /// Starts a delivery for what is due, and returns how long there is nothing more to do.
    async fn round(&mut self) -> Result<std::time::Duration, StoreError> {
        let lane = self.lane.clone();
        let mut last: Option<Listed> = None;
        loop {
            let after = last.as_ref().map(|entry| (entry.score, &entry.key));
            let limit = if self.pause.until().is_some() {
                1
            } else {
                PAGE
            };
            let entries = lane
                .book
                .shelved(Shelf::Queued, after, Some(lane.book.now() + TICK), limit)
                .await?;
            let is_the_end = entries.len() < limit;
            for entry in entries {
                let early_by = entry.score.since(lane.book.now());
                if !early_by.is_zero() {
                    return Ok(early_by);
                }
                if !self.start(entry.clone()).await {
                    return Ok(Default::default());
                }
                last = Some(entry);
            }
            if is_the_end {
                return Ok(TICK);
            }
        }
    }

    /// False if the app is away, in which case the next round starts from the oldest again.
    async fn start(&mut self, entry: Listed) -> bool {
        let is_trial = self
            .pause
            .until()
            .is_some_and(|until| until <= Instant::now());
        // A replica whose own app is down claims nothing, and so leaves the work to the others.
        if is_trial && self.lane.app.probe().await.is_err() {
            self.pause.extend();
            return false;
        }
        let Ok(slot) = self.slots.clone().acquire_owned().await else {
            return false;
        };
        let interval = self.lane.source.pace.interval;
        if !interval.is_zero() {
            if Instant::now() < self.next_start {
                sleep_until(self.next_start).await;
            }
            // Timers tick in milliseconds; this much slack lets higher rates be reached.
            let slack = std::time::Duration::from_millis(2);
            self.next_start = self.next_start.max(Instant::now() - slack) + interval;
        }
        if !is_trial && self.pause.until().is_some() {
            return false;
        }
        let (lane, pause) = (self.lane.clone(), self.pause.clone());
        let delivery = self.lane.tasks.attempts.spawn(async move {
            deliver(&lane, &entry, &pause).await;
            drop(slot);
        });
        if is_trial {
            // A slow answer is no refusal, and must not hold up the rest for long.
            let _ = tokio::time::timeout(TICK, delivery).await;
        }
        self.pause
            .until()
            .is_none_or(|until| until <= Instant::now())
    }
}
