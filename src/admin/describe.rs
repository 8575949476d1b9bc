//! Turns a stored event into its summary and history in the API.

use jiff::Timestamp;

use super::locate::LocatedEvent;
use super::wire::{Entry, EntryKind, State, Summary};
use crate::model::Millis;
use crate::rules::lifecycle::is_parked;
use crate::rules::{self, AttemptResult, Event, Lookups, Note, UnknownReason};

pub fn instant(time: Millis) -> Timestamp {
    i64::try_from(time.0)
        .ok()
        .and_then(|millis| Timestamp::from_millisecond(millis).ok())
        .unwrap_or(Timestamp::MAX)
}

pub fn summary(found: &LocatedEvent) -> Summary {
    let event = &found.event;
    Summary {
        source: found.context.source.name.clone(),
        key: found.row.key().to_string(),
        state: found.state,
        version: Some(rules::Version::of(event)),
        reason: reason(found.state, event, found.context.source.sender_retries()),
        rule: event.violation().map(|violation| violation.rule.clone()),
        attempts: event.attempts,
        acknowledged: event.acknowledged,
        has_request: event.request.is_some(),
        first_seen: instant(event.first_seen),
        changed_at: instant(event.written),
        completed_at: event.completed_at().map(instant),
        next_attempt_at: match event.state {
            _ if is_parked(event) => None,
            rules::State::Queued { due } if found.state == State::Queued => Some(instant(due)),
            _ => None,
        },
        expires_at: found.events.expiry(event).map(instant),
        labels: event.labels.iter().cloned().collect(),
        element: found.element.as_ref().map(ToString::to_string),
    }
}

/// Says in a sentence why an event is in its state.
fn reason(state: State, event: &Event, sender_retries: bool) -> String {
    let mut notes = event
        .history
        .entries()
        .iter()
        .rev()
        .map(|entry| &entry.note)
        .filter(|note| **note != Note::ForwardedUnclaimed);
    let cause = match (notes.next(), notes.next()) {
        (Some(last @ Note::AttemptsUsedUp), Some(before)) => Some(format!("{before}, and {last}")),
        (last, _) => last.map(Note::to_string),
    };
    let reason = match (state, cause) {
        (State::InProgress, _) => "it is on its way to the app".into(),
        (State::Spooled, _) => "it came while the store was down, and waits on disk".into(),
        (State::Queued, Some(cause)) if is_parked(event) => {
            format!("{cause}; it waits for its turn")
        }
        (State::Queued, None) if is_parked(event) => {
            "it is stored, and waits for its turn among the events of its record".into()
        }
        (State::Queued, Some(cause)) => format!("{cause}; it waits for its next attempt"),
        (State::Queued, None) => "it is stored, and waits for its first attempt".into(),
        (State::Failed, Some(cause)) if sender_retries && !event.acknowledged => {
            format!("{cause}; the sender may try again")
        }
        (_, Some(cause)) => cause,
        (State::Done, None) => AttemptResult::Accepted.to_string(),
        (_, None) => "nothing is on record".into(),
    };
    match event.sealed {
        Some(_) => {
            format!("{reason}; its labels and answers need a key that is not in encryption.keys")
        }
        None => reason,
    }
}

pub fn history(event: &Event) -> Vec<Entry> {
    let describe = |entry: &rules::Entry| {
        let mut pair = [Some(own_entry(entry)), entry.lookups.as_ref().map(lookups)];
        // A confirmation follows from its question, where any other question follows its attempt.
        if entry.note == Note::Attempt(AttemptResult::Confirmed) {
            pair.reverse();
        }
        pair
    };
    let entries = event.history.entries().iter();
    entries.flat_map(describe).flatten().collect()
}

fn note(at: Millis, times: u32, text: String) -> Entry {
    Entry {
        time: instant(at),
        times,
        kind: EntryKind::Note,
        text,
        status: None,
        by: None,
        reason: None,
    }
}

fn own_entry(entry: &rules::Entry) -> Entry {
    let text = match &entry.error_body {
        Some(body) => format!("{}; it said: {body}", entry.note),
        None => entry.note.to_string(),
    };
    let plain = note(entry.at, entry.times, text);
    match &entry.note {
        Note::Attempt(result) => Entry {
            kind: EntryKind::Attempt,
            status: status(result),
            ..plain
        },
        Note::Operator { by, reason, .. } => Entry {
            kind: EntryKind::Operator,
            by: Some(by.clone()),
            reason: Some(reason.clone()),
            ..plain
        },
        _ => plain,
    }
}

fn lookups(lookups: &Lookups) -> Entry {
    let text = format!(
        "the lookup asked whether the app had acted: {}",
        lookups.answer
    );
    note(lookups.at, lookups.times, text)
}

fn status(result: &AttemptResult) -> Option<u16> {
    match result {
        AttemptResult::Refused { status }
        | AttemptResult::Unknown(UnknownReason::AmbiguousStatus { status }) => Some(*status),
        _ => None,
    }
}
