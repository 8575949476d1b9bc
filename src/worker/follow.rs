//! Delivers an event from the queue, and then those that were parked behind it.

use super::deliver::{Deliverer, Ending, Room};
use super::repair::repair_entry;
use crate::delivery::Run;
use crate::rules::record::LineId;
use crate::rules::{Event, State};
use crate::store::IndexEntry;

/// A store error here leaves a line to the worker's next visit.
pub async fn deliver_and_follow(mut deliverer: Deliverer, entry: IndexEntry, room: Room) {
    let context = deliverer.context.clone();
    let row = match context.events.read::<Event>(entry.key.clone()).await {
        Ok(row) => row,
        Err(error) => return deliverer.fail(error),
    };
    let is_queued = |event: &&Event| matches!(event.state, State::Queued { .. });
    let Some(event) = row.state().filter(is_queued) else {
        return drop(repair_entry(&context, &entry, row).await);
    };
    let mut lines = Vec::from_iter(event.records.iter().map(LineId::of));
    let run = match lines.as_slice() {
        [only] => context.waker.start_run(*only),
        _ => None,
    };
    let ending = deliverer.deliver(row, room, &mut lines).await;
    deliverer.is_trial = false;
    if let Some(run) = run {
        let is_at_end = follow(&deliverer, run, ending, &mut lines).await;
        lines.drain(..usize::from(is_at_end));
    }
    for line in lines {
        match ending {
            Ending::Parked => context.lines.notes.check_soon(line),
            _ => drop(context.waker.wake(line).await),
        }
    }
}

/// Delivers a line's parked events one by one. True if it went on until none could go. Each waits
/// for room like any other event, so a long line keeps no other record waiting.
async fn follow(
    deliverer: &Deliverer,
    mut run: Run,
    mut ending: Ending,
    lines: &mut Vec<LineId>,
) -> bool {
    let waker = &deliverer.context.waker;
    while !matches!(ending, Ending::Parked | Ending::Interrupted) {
        let row = match waker.next_in_run(&mut run, ending == Ending::Cleared).await {
            Ok(Some(row)) => row,
            result => return result.is_ok(),
        };
        let bytes = row.state().and_then(|event| event.request).unwrap_or(0);
        let Some(room) = deliverer.make_room(row.key(), bytes).await else {
            break;
        };
        ending = deliverer.deliver(row, room, lines).await;
    }
    false
}
