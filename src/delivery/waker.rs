//! Getting a line moving: finds the parked event that may go next, and wakes it or hands it on.

use std::collections::VecDeque;

use super::line_notes::RunGuard;
use super::lines::{InLine, LINE_PAGE, Lines};
use crate::db::{EventStore, Tickets, Versioned};
use crate::model::{Key, Millis};
use crate::rules::record::{LineId, Record};
use crate::rules::{Event, State, lifecycle};
use crate::store::StoreError;
use crate::telemetry::Operation;

/// A longer chain of events that each wait for the next is taken for a circle.
const MAX_CHAIN: usize = 64;
/// How many events one call looks at, before it leaves the rest for later.
const MAX_STEPS: usize = 4 * MAX_CHAIN;

#[derive(Clone)]
pub struct Waker {
    events: EventStore,
    lines: Lines,
}

/// One task's way through a line. It takes parked events as they are, which saves waking each.
pub struct Run {
    guard: RunGuard,
    /// The events that were next when it last read the line.
    following: VecDeque<InLine>,
}

/// Where the first event of a line stands.
enum Standing {
    Ready,
    /// It is under way or held, or a record is locked, and whoever ends that will wake the line.
    Attended,
    /// This event is ahead of it in another line.
    Behind(Box<InLine>),
}

impl Waker {
    pub(super) fn new(events: &EventStore, lines: &Lines) -> Self {
        Self {
            events: events.clone(),
            lines: lines.clone(),
        }
    }

    /// Wakes the line's first event if it may go. Returns since when the first that is not held has
    /// been in the line, or `None` if the line is empty.
    pub async fn wake(&self, line: LineId) -> Result<Option<Millis>, StoreError> {
        let mut front = self.lines.front(line, 2).await?.into_iter();
        let Some(first) = front.next() else {
            return Ok(None);
        };
        let is_held = first
            .row
            .state()
            .is_some_and(|it| it.state == State::NeedsReview);
        let behind_held = front.next().filter(|_| is_held);
        let since = behind_held.as_ref().unwrap_or(&first).ticket.since;
        if !self.lines.notes.has_run(line)
            && let Some(ready) = self.find_ready(first).await?
        {
            self.wake_event(ready.row, ready.ticket.since).await?;
        }
        Ok(Some(since))
    }

    /// Makes an event due, if it is parked.
    pub async fn wake_event(
        &self,
        mut row: Versioned<Event>,
        since: Millis,
    ) -> Result<(), StoreError> {
        let decide = |stored: Option<&Event>, _, now| lifecycle::wake(stored, since, now);
        let events = &self.events;
        events
            .update(Operation::Claim, &mut row, None, decide)
            .await
    }

    /// `None` if the line has a run already, or there are too many.
    pub fn start_run(&self, line: LineId) -> Option<Run> {
        Some(Run {
            guard: self.lines.notes.start_run(line)?,
            following: VecDeque::new(),
        })
    }

    /// Returns the run's next event. `is_clear` says that the last one left the line and the lock.
    pub async fn next_in_run(
        &self,
        run: &mut Run,
        is_clear: bool,
    ) -> Result<Option<Versioned<Event>>, StoreError> {
        let line = run.guard.line;
        let suits_a_run = |it: &InLine| {
            let is_only_here = |event: &Event| event.records.len() == 1 && it.ticket.line == line;
            (it.row.state()).is_some_and(|event| lifecycle::is_parked(event) && is_only_here(event))
        };
        let mut next = run.following.pop_front();
        next = next.filter(|it| is_clear && suits_a_run(it) && !run.guard.is_overtaken(&it.ticket));
        if next.is_none() {
            run.guard.note_reading();
            run.following = self.lines.front(line, LINE_PAGE).await?.into();
            if let Some(first) = run.following.pop_front() {
                next = self.find_ready(first).await?;
            }
        }
        if let Some(other) = next.take_if(|it| !suits_a_run(it)) {
            self.wake_event(other.row, other.ticket.since).await?;
        }
        let after_next = run.following.front().map(|it| it.ticket.event.clone());
        run.guard.set_next(after_next);
        Ok(next.map(|it| it.row))
    }

    /// Returns the parked event that can go: this one, or one that it waits for in another line.
    async fn find_ready(&self, mut first: InLine) -> Result<Option<InLine>, StoreError> {
        let line = first.ticket.line;
        let mut chain: Vec<InLine> = Vec::new();
        for _ in 0..MAX_STEPS {
            let ahead = match self.standing(&first).await? {
                Standing::Ready => return Ok(Some(first)),
                Standing::Attended => return Ok(None),
                Standing::Behind(ahead) => *ahead,
            };
            chain.push(std::mem::replace(&mut first, ahead));
            let start = chain.iter().position(|it| it.ticket == first.ticket);
            if let Some(start) = start.or((chain.len() == MAX_CHAIN).then_some(0)) {
                self.break_circle(&chain.split_off(start)).await?;
                chain.clear();
                match self.lines.front(line, 1).await?.into_iter().next() {
                    Some(again) => first = again,
                    None => return Ok(None),
                }
            }
        }
        self.lines.notes.check_soon(line);
        Ok(None)
    }

    /// Events that two rules order differently can wait for each other. One of them then gives up
    /// its place under the rule that comes second.
    async fn break_circle(&self, circle: &[InLine]) -> Result<(), StoreError> {
        let is_under_later_rule = |it: &&InLine| {
            let first_record = it.row.state().and_then(|event| event.records.first());
            first_record.map(LineId::of) != Some(it.ticket.line)
        };
        match circle.iter().find(is_under_later_rule).or(circle.last()) {
            Some(yielding) => Tickets::of(&self.events).remove(&yielding.ticket).await,
            None => Ok(()),
        }
    }

    async fn standing(&self, first: &InLine) -> Result<Standing, StoreError> {
        let InLine { ticket, row } = first;
        let Some(event) = row.state().filter(|event| lifecycle::is_parked(event)) else {
            let is_being_queued = |event: &Event| {
                matches!(event.state, State::InProgress { .. }) && !event.acknowledged
            };
            if row.state().is_some_and(is_being_queued) {
                // Its sender's attempt may be about to park it, and will not look at the line again.
                self.lines.notes.check_soon(ticket.line);
            }
            return Ok(Standing::Attended);
        };
        for record in event
            .records
            .iter()
            .filter(|it| self.lines.has_rule_for(it))
        {
            if self.waits_for_lock(record, &ticket.event).await? {
                return Ok(Standing::Attended);
            }
            let line = LineId::of(record);
            if line != ticket.line
                && let Some(other) = self.lines.front(line, 1).await?.into_iter().next()
                && ticket.may_follow(&other.ticket)
            {
                return Ok(Standing::Behind(Box::new(other)));
            }
        }
        Ok(Standing::Ready)
    }

    /// Whether the record is locked. If so, it now tells whoever releases it to wake the line.
    async fn waits_for_lock(&self, record: &Key, event: &Key) -> Result<bool, StoreError> {
        let mut row = self.events.read::<Record>(record.clone()).await?;
        let Some(pending) = row.state().and_then(Record::pending).cloned() else {
            return Ok(false);
        };
        let holder = self.events.read::<Event>(pending.clone()).await?;
        let mut record = row.state().cloned().unwrap_or_default();
        if !record.learn(&pending, holder.state()) {
            return Ok(false);
        }
        if !record.is_awaited() {
            record.set_next([event]);
            if !self.events.replace(&mut row, record).await? {
                self.lines.notes.check_soon(LineId::of(row.key()));
            }
        }
        Ok(true)
    }
}
