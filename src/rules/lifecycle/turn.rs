//! An event's wait for its turn in a record's line.

use super::queue::{MAX_BUSY_STREAK, place_in_queue};
use crate::model::{Key, Millis};
use crate::rules::record::{LineId, PARKED_BEFORE};
use crate::rules::{AttemptResult, Entry, Event, NotSentReason, Note, Policy, State, Transition};

/// Whether it is queued, and is left alone until its line reaches it.
pub fn is_parked(event: &Event) -> bool {
    matches!(event.state, State::Queued { due } if due < PARKED_BEFORE)
}

/// The due time that parks an event, if it has a record.
pub(super) fn parked_due(event: &Event) -> Option<Millis> {
    Some(LineId::of(event.records.first()?).parked_due())
}

/// The time on an event's tickets. At first that is when the store took the event, since only the
/// store can order what reached different replicas. `in_line` keeps it across later writes.
pub fn in_line_since(event: &Event) -> Millis {
    let is_first_write = event.last_entry().is_none()
        && match event.state {
            State::Queued { .. } => true,
            _ => !event.acknowledged,
        };
    match is_first_write {
        true => event.written,
        false => event.first_seen,
    }
}

/// Returns the event with the place that its tickets give it, ready to be written again.
pub fn in_line(event: &Event, since: Millis, records: Vec<Key>) -> Event {
    Event {
        first_seen: since,
        records,
        ..event.clone()
    }
}

/// Parks an event that is about to be written.
pub fn park(mut event: Event, behind: Key, now: Millis) -> Event {
    if let Some(due) = parked_due(&event) {
        event.state = State::Queued { due };
        event.history.add(now, wait_behind(Some(behind)));
    }
    event
}

/// Makes a parked event due, whose ticket is from `since`.
pub fn wake(stored: Option<&Event>, since: Millis, now: Millis) -> Transition<Event, ()> {
    let woken = stored.filter(|event| is_parked(event)).map(|stored| {
        let mut event = in_line(stored, since, stored.records.clone());
        if event.last_entry().is_none() {
            event.history.add(now, wait_behind(None));
        }
        let due = place_in_queue(&event, now);
        event.state = State::Queued { due };
        event
    });
    Transition::write_if(woken)
}

fn wait_behind(behind: Option<Key>) -> Note {
    Note::Attempt(AttemptResult::NotSent(NotSentReason::RecordBusy { behind }))
}

/// Whether the other events of its record should go on waiting for this one, because the failure
/// was not its fault.
pub fn keeps_its_place(event: &Event, result: &AttemptResult, policy: &Policy) -> bool {
    let is_persistent = |entry: &Entry| {
        entry.times >= MAX_BUSY_STREAK && entry.note == Note::Attempt(result.clone())
    };
    result.is_free()
        && policy.allows_retry_after(result)
        && !(matches!(result, AttemptResult::Refused { .. })
            && event.last_entry().is_some_and(is_persistent))
}

/// Whether an event's ticket in this line still counts. One whose ending is unknown keeps its place,
/// since its replica may have died before it took the lock.
pub fn has_place_in(line: LineId, event: &Event, now: Millis) -> bool {
    let is_its_own_fault = |entry: &Entry| match &entry.note {
        Note::Attempt(AttemptResult::Refused { .. }) if entry.times > MAX_BUSY_STREAK => true,
        Note::Attempt(result) => !result.is_free(),
        _ => false,
    };
    let is_coming = match event.state {
        State::InProgress { .. } => true,
        State::Queued { due } => due <= now || !event.last_entry().is_some_and(is_its_own_fault),
        State::NeedsReview => !event.was_stopped_by_rule(),
        _ => false,
    };
    is_coming && event.records.iter().any(|it| LineId::of(it) == line)
}
