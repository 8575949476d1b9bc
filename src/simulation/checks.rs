//! The promises, checked against the app's log and the store's real contents.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::app::Arrival;
use super::world::{World, event_store_on, events_in, key};
use crate::db::{Indexes, Requests, StateIndex, Versioned};
use crate::rules::batch::Element;
use crate::rules::{AttemptResult, Event, NotSentReason, Note, State, UnknownReason};
use crate::store::{Store, Table};

/// A run that never gets to these proves little.
pub const PATHS_TO_REACH: &[&str] = &[
    "forwarded",
    "duplicate",
    "in_flight",
    "app_error",
    "app_unreachable",
    "unknown",
    "held",
    "queued",
    "store_unavailable",
    "overloaded",
    "expired lease",
    "late settle",
    "redundant batch",
    "spooled",
    "replayed it",
    "resolved it as done",
    "resolved it as skipped",
    "resolved it as failed",
    "forgot it",
    "stale",
    "backlog",
    "done, and still pending",
    "delivered after a failed read",
    "kept without its request",
];

/// An event, or the batch that has it.
pub async fn stored(world: &World, event: usize) -> Versioned<Event> {
    let element = world
        .truth
        .read::<Element>(key(event))
        .await
        .unwrap()
        .into_state();
    world
        .truth
        .read(element.map_or(key(event), |element| element.batch))
        .await
        .unwrap()
}

pub fn violation(world: &World, event: impl std::fmt::Display, what: &str, row: &Versioned<Event>) {
    let (state, settings) = (row.state(), &world.settings["sources"]);
    world
        .findings
        .lock()
        .violations
        .push(format!("event {event} {what}: {state:?} under {settings}"));
}

/// Promise 2, as each event reaches the app.
pub async fn may_be_sent(world: &World, arrival: &Arrival) {
    let row = stored(world, arrival.event).await;
    if row.state().is_none_or(Event::is_settled) {
        violation(world, arrival.event, "was sent without a claim", &row);
    }
    if world.findings.lock().at_the_app.contains(&arrival.event) {
        violation(world, arrival.event, "is at the app twice at once", &row);
    }
    if world.has("records") {
        super::records::check_order(world, arrival.event).await;
    }
    let may_have_acted =
        |earlier: &&Arrival| earlier.event == arrival.event && !earlier.was_refused;
    let earlier = world
        .findings
        .lock()
        .arrivals
        .iter()
        .filter(may_have_acted)
        .count();
    let history = row.state().map_or(&[][..], |event| event.history.entries());
    let chosen = history
        .iter()
        .filter(|entry| matches!(entry.note, Note::Operator { .. }))
        .count();
    if earlier > chosen && !world.is_set("on_unknown", "retry") {
        violation(
            world,
            arrival.event,
            "was sent again although the app may have acted",
            &row,
        );
    }
}

async fn every_event(world: &World) -> Vec<Versioned<Event>> {
    let (mut rows, mut cursor) = (Vec::new(), None);
    loop {
        let step = world
            .store
            .scan(&"s".into(), Table(b'e'), cursor.as_deref())
            .await
            .unwrap();
        for key in step.keys {
            rows.push(world.truth.read(key).await.unwrap());
        }
        cursor = step.cursor;
        if cursor.is_none() {
            return rows;
        }
    }
}

async fn waits_for_an_operator(world: &World, event: &Event) -> bool {
    let Some(Note::Attempt(AttemptResult::NotSent(NotSentReason::SharesElements { with }))) =
        event.last_entry().map(|entry| &entry.note)
    else {
        return false;
    };
    let other = world.truth.read::<Event>(with.clone()).await.unwrap();
    other
        .state()
        .is_some_and(|other| other.state == State::NeedsReview)
}

/// Promise 5, once the faults are over.
pub async fn everything_has_settled(world: &World) {
    let mut open = 0;
    for row in every_event(world).await {
        let event = row.state().unwrap();
        let is_evicted = |number| world.findings.lock().evicted.contains(&number);
        if event.has_unreadable_request() && row.key().as_str().parse().is_ok_and(is_evicted) {
            world
                .findings
                .lock()
                .reached
                .insert("kept without its request".into());
        } else if matches!(event.state, State::InProgress { .. } | State::Queued { .. })
            && !waits_for_an_operator(world, event).await
        {
            violation(world, row.key(), "is stuck", &row);
        }
        open += u64::from(!event.is_settled() && event.state != State::Forgotten);
        if event.state == State::Skipped && event.was_stopped_by_rule() && event.request.is_some() {
            world
                .findings
                .lock()
                .set_aside
                .insert(row.key().as_str().parse().unwrap());
        }
        let paths = event
            .history
            .entries()
            .iter()
            .filter_map(|entry| match entry.note {
                Note::Attempt(AttemptResult::Unknown(UnknownReason::LeaseExpired))
                    if event.owner.is_some() =>
                {
                    Some("expired lease")
                }
                Note::Attempt(AttemptResult::Unknown(UnknownReason::LeaseExpired))
                    if world.is_set("on_unknown", "hold") =>
                {
                    Some("late settle")
                }
                Note::Attempt(AttemptResult::NotSent(NotSentReason::RequestUnreadable))
                    if event.state == State::Done =>
                {
                    Some("delivered after a failed read")
                }
                Note::Attempt(AttemptResult::Redundant) => Some("redundant batch"),
                _ => None,
            });
        world
            .findings
            .lock()
            .reached
            .extend(paths.map(String::from));
    }
    for spool in world.disks.iter().map(event_store_on) {
        let has_room = world.settings["sources"]["s"]["limits"]["open_events"] != "3";
        if has_room && Indexes::of(&spool).stats().await.unwrap().waiting() > 0 {
            world
                .findings
                .lock()
                .violations
                .push("a spool was not emptied".into());
        }
    }
    let stats = Indexes::of(&world.truth).stats().await.unwrap();
    if stats.has_tickets && open == 0 {
        let left = "tickets are left although no event is open".into();
        world.findings.lock().violations.push(left);
    }
    if stats.waiting() + stats.on(StateIndex::InProgress).count != open {
        world.findings.lock().violations.push(format!(
            "{open} events are open, but the shelves hold {stats:?}"
        ));
    }
}

/// Promise 1, after everything that can expire has.
pub async fn nothing_acknowledged_is_lost(world: &World) {
    let mut safe: BTreeSet<_> = world
        .findings
        .lock()
        .arrivals
        .iter()
        .filter(|arrival| arrival.has_acted)
        .map(|arrival| arrival.event)
        .collect();
    safe.extend(&world.findings.lock().set_aside);
    for events in world.disks.iter().chain([&world.store]).map(event_store_on) {
        for index in StateIndex::VARIANTS {
            for entry in Indexes::of(&events)
                .range(*index, None, None, 10_000)
                .await
                .unwrap()
            {
                let number = entry.key.as_str().parse().ok();
                match Requests::of(&events)
                    .read(&events.assume_absent(entry.key))
                    .await
                {
                    Ok((request, _)) => safe.extend(events_in(&request.body)),
                    Err(_) => {
                        safe.extend(number.filter(|n| world.findings.lock().evicted.contains(n)))
                    }
                }
            }
        }
    }
    let acknowledged = world.findings.lock().acknowledged.clone();
    for event in acknowledged.difference(&safe) {
        violation(
            world,
            event,
            "was acknowledged and is lost",
            &stored(world, *event).await,
        );
    }
}
