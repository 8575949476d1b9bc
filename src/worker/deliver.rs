//! One late delivery: reads a queued event, waits for its turn and a slot, claims it, hands it to the
//! pipeline, and pauses if the app is away.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::pace::StartOrder;
use super::schedule::Schedule;
use super::unreadable;
use crate::db::Versioned;
use crate::delivery::{Attempt, Claim, SourceContext, Turn, tickets_of};
use crate::model::Key;
use crate::pipeline::{Loaded, deliver_queued, load_queued};
use crate::resources::{MemoryPermit, Permit};
use crate::rules::lifecycle::{self, MAX_BUSY_STREAK};
use crate::rules::record::LineId;
use crate::rules::{AttemptResult, Event, UnknownReason};
use crate::store::StoreError;

/// An event that waited longer than this for its start looks at its lines again.
const TURN_IS_FRESH_FOR: Duration = Duration::from_millis(5);

pub struct Deliverer {
    pub context: Arc<SourceContext>,
    pub schedule: Arc<Schedule>,
    /// Cancelled by a reload or a shutdown.
    pub stop: CancellationToken,
    /// Whether this delivery tries the app after a pause.
    pub is_trial: bool,
}

/// The right to have one event in memory.
pub struct Room {
    _loaded: Permit,
    _memory: MemoryPermit,
    picked: Option<Picked>,
    order: Option<StartOrder>,
}

/// Keeps the queue's worker from picking an event again, until it is dropped.
struct Picked(Arc<Schedule>, Key);

impl Drop for Picked {
    fn drop(&mut self) {
        self.0.picked.lock().remove(&self.1);
    }
}

/// What a delivery leaves its lines with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The event has left its lines, and its records are free.
    Cleared,
    /// Its turn had not come.
    Parked,
    /// Only the store can tell.
    Unclear,
    /// This replica is to deliver nothing more for now.
    Interrupted,
}

impl Deliverer {
    /// Waits for room for one more event. `None` if it is not to be delivered after all.
    pub async fn make_room(&self, key: &Key, bytes: u32) -> Option<Room> {
        let room = async {
            // The spool needs the same memory, so none may be held while waiting for it.
            let mut waits_for_spool = self.schedule.waits_for_spool.subscribe();
            let _ = waits_for_spool.wait_for(|waits| !waits).await;
            let loaded = self.schedule.pace.loaded.acquire().await;
            let memory = self.context.stored_requests.reserve(bytes).await;
            (loaded, memory)
        };
        let (_loaded, _memory) = self.unless_interrupted(room).await?;
        let is_new = self.schedule.picked.lock().insert(key.clone());
        Some(Room {
            _loaded,
            _memory,
            picked: is_new.then(|| Picked(self.schedule.clone(), key.clone())),
            order: self.schedule.pace.start_order(),
        })
    }

    /// Delivers a queued event if its turn has come. Adds to `lines` any that it newly belongs to.
    pub async fn deliver(
        &self,
        row: Versioned<Event>,
        room: Room,
        lines: &mut Vec<LineId>,
    ) -> Ending {
        let delivery = Box::pin(self.try_deliver(row, room, lines));
        delivery.await.unwrap_or_else(|error| {
            self.fail(error);
            Ending::Interrupted
        })
    }

    async fn try_deliver(
        &self,
        row: Versioned<Event>,
        mut room: Room,
        lines: &mut Vec<LineId>,
    ) -> Result<Ending, StoreError> {
        let (context, pace) = (&*self.context, &self.schedule.pace);
        let Some(mut event) = row.state().cloned() else {
            return Ok(Ending::Unclear);
        };
        let mut loaded = load_queued(context, &row).await?;
        // A due event may be far back in its line, and must not then use up the rate.
        let mut turn = None;
        if !lifecycle::is_parked(&event) {
            let Some(found) = self.take_turn(&row, &mut loaded).await? else {
                return Ok(Ending::Parked);
            };
            turn = Some(found);
        }
        let waiting_since = Instant::now();
        let start = self.unless_interrupted(self.start(room.order.take())).await;
        let Some((slot, permit)) = start else {
            return Ok(Ending::Interrupted);
        };
        if turn.is_none() || waiting_since.elapsed() > TURN_IS_FRESH_FOR {
            turn = self.take_turn(&row, &mut loaded).await?;
        }
        let Some(Turn { tickets, .. }) = turn else {
            // Something has come ahead of an event that a run had found to be next.
            return Ok(match lifecycle::is_parked(&event) {
                true => Ending::Unclear,
                false => Ending::Parked,
            });
        };
        let records = loaded.records().map(|(fields, _)| fields.record_keys());
        let records = records.unwrap_or_else(|| event.records.clone());
        if !records.is_empty() || !event.records.is_empty() {
            let mut new_lines = Vec::from_iter(records.iter().map(LineId::of));
            new_lines.retain(|line| !lines.contains(line));
            lines.extend(new_lines);
            let since = tickets.first().map(|ticket| ticket.since);
            let since = since.unwrap_or(lifecycle::in_line_since(&event));
            event = lifecycle::in_line(&event, since, records);
        }

        let asked_at = Instant::now();
        let claim = context.claims.claim_queued(&row, &event, permit).await;
        room.picked = None;
        let Some(claim) = claim.map_err(|failed| context.settler.withdraw(*failed))? else {
            return Ok(Ending::Unclear);
        };
        pace.note_claim(asked_at.elapsed());
        let (settled, is_cleared) = self.send(claim, loaded, slot).await;
        drop(room);
        let Some(settled) = settled else {
            return Ok(Ending::Unclear);
        };
        context.lines.leave(&tickets, &settled).await;
        Ok(match is_cleared {
            true => Ending::Cleared,
            false => Ending::Unclear,
        })
    }

    /// Finds whether the event's turn has come. If not, it is left parked.
    async fn take_turn(
        &self,
        row: &Versioned<Event>,
        loaded: &mut Loaded,
    ) -> Result<Option<Turn>, StoreError> {
        let lines = &self.context.lines;
        let (Some(event), Some((fields, records))) = (row.state(), loaded.records()) else {
            return Ok(Some(Turn::default()));
        };
        lines.adopt_waiters(records.iter_mut().collect()).await?;
        let since = lifecycle::in_line_since(event);
        let turn = lines.turn(&tickets_of(row.key(), fields, since)).await?;
        let Some(behind) = turn.behind else {
            return Ok(Some(turn));
        };
        if !lifecycle::is_parked(event) || event.records != fields.record_keys() {
            lines.park(row.clone(), fields, since, behind).await?;
        }
        Ok(None)
    }

    /// Waits for the rate, a slot under `delivery.concurrency` and a place under the app's own limit.
    async fn start(&self, mut order: Option<StartOrder>) -> (Permit, Permit) {
        let (context, pace) = (&self.context, &self.schedule.pace);
        if let Some(order) = &mut order {
            order.wait().await;
        }
        let mut last_start = pace.last_start.lock().await;
        let slot = pace.slots.acquire().await;
        last_start
            .keep_to(context.source.delivery_limits.interval)
            .await;
        (slot, context.forwarder.limiter().acquire().await)
    }

    /// Returns the event as it was settled, and whether it is finished with its records. After a
    /// failure, the slot is kept until any pause has begun, so that no other event slips through.
    async fn send(&self, claim: Claim, loaded: Loaded, slot: Permit) -> (Option<Event>, bool) {
        let (context, schedule) = (&*self.context, &*self.schedule);
        let started = Instant::now();
        let mut slot = Some(slot);
        let mut time_at_app = None;
        let on_accepted = || {
            time_at_app = Some(started.elapsed());
            slot.take_if(|_| schedule.pace.reads_ahead());
        };
        let (attempt, read_error) = deliver_queued(context, claim, loaded, on_accepted).await;
        let time_at_app = time_at_app.unwrap_or_else(|| started.elapsed());
        schedule.pace.note_time_at_app(time_at_app);
        if let Some(error) = read_error {
            unreadable::report(context, schedule, &error.to_string());
        }
        if calls_for_a_pause(&attempt) {
            let retry_after = attempt.exchange.retry_hints(false).retry_after;
            self.pause(attempt.exchange.reason(), retry_after);
        } else if schedule.pause.end() {
            tracing::info!(source = context.source.name, "late delivery goes on");
        }
        // An app that is still writing its answer is still at work, and counts against `concurrency`.
        if let Some(response) = attempt.exchange.response {
            response.into_body().discard().await;
        }
        let result = attempt.exchange.result;
        let is_cleared = result.is_success() || matches!(result, AttemptResult::RuleViolated(_));
        (attempt.settled, is_cleared)
    }

    /// `None` if the worker stops meanwhile, or by the end is paused or waits for the spool.
    async fn unless_interrupted<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        let result = self.stop.run_until_cancelled(wait).await;
        let pause = self.schedule.pause.until();
        let is_paused = pause.is_some_and(|until| !self.is_trial || until > Instant::now());
        result.filter(|_| !is_paused && !*self.schedule.waits_for_spool.borrow())
    }

    /// Reports a store error that kept an event from its attempt.
    pub fn fail(&self, error: StoreError) {
        match error {
            StoreError::Unreadable(error) => {
                unreadable::report(&self.context, &self.schedule, &error);
            }
            error => self.pause(Some(error.to_string()), None),
        }
    }

    fn pause(&self, reason: Option<String>, retry_after: Option<Duration>) {
        if self.schedule.pause.extend(retry_after) {
            let source = &self.context.source.name;
            tracing::warn!(source, reason, "late delivery is paused");
        }
    }
}

/// Whether the trouble is with the app or the store, so that the next event would meet it too.
fn calls_for_a_pause(attempt: &Attempt) -> bool {
    let entry = attempt.settled.as_ref().and_then(Event::last_entry);
    match &attempt.exchange.result {
        AttemptResult::NotSent(reason) => !reason.is_a_wait() && !reason.is_a_failed_read(),
        AttemptResult::Refused { status: 429 | 503 } => {
            entry.is_none_or(|entry| entry.times <= MAX_BUSY_STREAK)
        }
        // If the app is gone behind an open port, the whole queue would end like this.
        AttemptResult::Unknown(UnknownReason::ConnectionBroke) => true,
        _ => false,
    }
}
