//! An event's position in its source's queue.

use std::time::Duration;

use crate::model::Millis;
use crate::rules::{Event, Note, State, Transition};

/// The 503s or 429s in a row for which an event stays at the head of the queue. After that the
/// trouble may be its own, so the others go first.
pub const MAX_BUSY_STREAK: u32 = 5;

/// How far arrival times may run ahead of the clock. Arrivals within one millisecond get successive
/// times, which keeps their order in the queue.
pub const ARRIVALS_RUN_AHEAD: Duration = Duration::from_millis(250);

/// Returns a due time that has passed, and that sorts behind events which arrived earlier.
pub(super) fn place_in_queue(event: &Event, now: Millis) -> Millis {
    event.first_seen.before(ARRIVALS_RUN_AHEAD).min(now)
}

/// Returns the event made due at once, if it is backing off. A fresh delivery is often a person
/// pressing "Redeliver" after mending the app.
pub fn due_now(stored: &Event, now: Millis) -> Option<Event> {
    let is_backing_off = matches!(stored.state, State::Queued { due } if due > now)
        && stored
            .last_entry()
            .is_some_and(|entry| matches!(entry.note, Note::Attempt(_)) && !entry.note.is_a_wait());
    is_backing_off.then(|| Event {
        state: State::Queued {
            due: place_in_queue(stored, now),
        },
        ..stored.clone()
    })
}

/// Queues an event again whose queue entry outlived it, as after an eviction. True if it did.
pub fn restore_queued(
    stored: Option<&Event>,
    request_size: u32,
    now: Millis,
) -> Transition<Event, bool> {
    if stored.is_some() {
        return Transition::stay(false);
    }
    let event = Event {
        state: State::Queued { due: now },
        acknowledged: true,
        request: Some(request_size),
        first_seen: now,
        ..Event::default()
    };
    Transition::write(event, true)
}
