//! The promises, checked against the app's log and the store's real contents.

use super::app::Send;
use super::world::{EVENTS, World, body, event_of, key};
use crate::ledger::{Page, Shelf};
use crate::rules::{Doubt, Ending, Event, Note, State};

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
];

async fn stored(world: &World, event: usize) -> Page<Event> {
    world.truth.read(key(event)).await.unwrap()
}

fn violation(world: &World, page: &Page<Event>, what: &str) {
    let settings = &world.settings["sources"];
    world.findings.lock().violations.push(format!(
        "event {} {what}: {:?} under {settings}",
        page.key(),
        page.state()
    ));
}

/// Promise 2, as each request reaches the app.
pub async fn may_be_sent(world: &World, send: &Send) {
    let page = stored(world, event_of(&send.body)).await;
    if page.state().is_none_or(Event::is_settled) {
        violation(world, &page, "was sent without a claim");
    }
    let may_have_acted = |earlier: &Send| earlier.body == send.body && !earlier.was_refused;
    let is_repeat = world.findings.lock().sends.iter().any(may_have_acted);
    if is_repeat && !world.is_set("on_unknown", "retry") {
        violation(
            world,
            &page,
            "was sent again although the app may have acted",
        );
    }
}

/// Promise 5, once the faults are over.
pub async fn everything_has_settled(world: &World) {
    let mut shelved = 0;
    for event in 0..EVENTS {
        let page = stored(world, event).await;
        let Some(state) = page.state() else { continue };
        if matches!(state.state, State::InProgress { .. } | State::Queued { .. }) {
            violation(world, &page, "is stuck");
        }
        shelved += u64::from(matches!(state.state, State::Failed | State::NeedsReview));
        let expiry = Note::Attempt(Ending::Unknown(Doubt::LeaseExpired));
        if state
            .history
            .entries()
            .iter()
            .any(|entry| entry.note == expiry)
        {
            let is_late = state.owner.is_none() && world.is_set("on_unknown", "hold");
            world.findings.lock().reached.insert(
                if is_late {
                    "late settle"
                } else {
                    "expired lease"
                }
                .into(),
            );
        }
    }
    let stock = world.truth.take_stock().await.unwrap();
    if stock.waiting() + stock.on(Shelf::InProgress).count != shelved {
        world.findings.lock().violations.push(format!(
            "{shelved} events are open, but the shelves hold {stock:?}"
        ));
    }
}

/// Promise 1, after everything that can expire has.
pub async fn nothing_acknowledged_is_lost(world: &World) {
    let acknowledged = world.findings.lock().acknowledged.clone();
    for event in acknowledged {
        let has_acted = world
            .findings
            .lock()
            .sends
            .iter()
            .any(|send| send.has_acted && send.body == body(event));
        let page = stored(world, event).await;
        let is_kept = world
            .truth
            .request(&page)
            .await
            .is_ok_and(|(request, _)| request.body == body(event));
        if !has_acted && !is_kept {
            violation(world, &page, "was acknowledged and is lost");
        }
    }
}
