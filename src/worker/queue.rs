//! Works through a source's queue, oldest first, at the source's pace.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::deliver::Deliverer;
use super::follow::deliver_and_follow;
use super::schedule::{Schedule, TICK};
use crate::db::{Indexes, PAGE};
use crate::delivery::SourceContext;
use crate::store::{IndexEntry, StoreError};

/// How soon a trial looks again at an event that a task has yet to let go of.
const PICKED_PAUSE: Duration = Duration::from_millis(50);

struct QueueWorker {
    context: Arc<SourceContext>,
    schedule: Arc<Schedule>,
    stop: CancellationToken,
}

/// When this is dropped, the events that have not left for the app stay in the queue.
pub async fn run(context: Arc<SourceContext>, schedule: Arc<Schedule>) {
    let stop = CancellationToken::new();
    let _stop_on_drop = stop.clone().drop_guard();
    let worker = QueueWorker {
        context,
        schedule,
        stop,
    };
    let events = &worker.context.events;
    loop {
        if let Some(until) = worker.schedule.pause.until() {
            sleep_until(until).await;
        }
        match worker.round().await {
            Ok(Some(rest)) => drop(tokio::time::timeout(rest, events.queue_woken()).await),
            Ok(None) => events.queue_woken().await,
            Err(_) => sleep(TICK / 4).await,
        }
    }
}

impl QueueWorker {
    /// Starts a delivery for what is due, and returns how long there is nothing more to do.
    /// `None` means for more than a tick, and `counts` wakes the queue in time.
    async fn round(&self) -> Result<Option<Duration>, StoreError> {
        let context = self.context.clone();
        let mut last: Option<IndexEntry> = None;
        loop {
            let after = last.as_ref().map(|entry| (entry.score, &entry.key));
            let is_paused = self.schedule.pause.until().is_some();
            let limit = if is_paused { 1 } else { PAGE };
            let indexes = Indexes::of(&context.events);
            let until = context.events.now() + TICK;
            // A trial may deliver nothing, so it must not keep its entry from the other replicas.
            let entries = if is_paused {
                indexes.range_queued(after, Some(until), limit).await?
            } else {
                indexes.reserve_queued(after, until, limit).await?
            };
            let is_the_end = entries.len() < limit;
            for entry in entries {
                let early_by = entry.score.since(context.events.now());
                if !early_by.is_zero() {
                    return Ok(Some(early_by));
                }
                let is_picked = self.schedule.picked.lock().contains(&entry.key);
                if is_picked && is_paused {
                    return Ok(Some(PICKED_PAUSE));
                }
                if !is_picked && !self.start(entry.clone()).await {
                    return Ok(Some(Duration::ZERO));
                }
                last = Some(entry);
            }
            if is_the_end {
                return Ok(None);
            }
        }
    }

    /// Starts one delivery. False if the app is away, in which case the next round starts from the oldest again.
    async fn start(&self, entry: IndexEntry) -> bool {
        let context = &self.context;
        let pause = &self.schedule.pause;
        let is_trial = pause.until().is_some_and(|until| until <= Instant::now());
        // A replica whose own app is down claims nothing, and so leaves the work to the others.
        if is_trial && !context.forwarder.is_app_up().await {
            pause.extend(None);
            return false;
        }
        let deliverer = Deliverer {
            context: context.clone(),
            schedule: self.schedule.clone(),
            stop: self.stop.clone(),
            is_trial,
        };
        let Some(room) = deliverer.make_room(&entry.key, entry.bytes).await else {
            return false;
        };
        let delivery = deliver_and_follow(deliverer, entry, room);
        let delivery = context.tasks.attempts.spawn(delivery);
        if is_trial {
            // A slow answer is no refusal, and must not hold up the rest for long.
            let _ = tokio::time::timeout(TICK, delivery).await;
        }
        pause.until().is_none_or(|until| until <= Instant::now())
    }
}
