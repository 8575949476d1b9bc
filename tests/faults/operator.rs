//! The operator at the end of a round, who frees blocked records and then takes stock.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::checker::{CLOCK_ERROR, RECOVERY};
use crate::event::Event;
use crate::logs::{Delivery, Hold, Millis, State, Stored, now};
use crate::stored::{self, Open};
use crate::world::World;

/// What the store holds once nothing is under way, or `patience` has run out. Call it when every
/// sender has stopped. The last fault was `mended` at that time.
pub fn settle(
    world: &World,
    deliveries: &[Delivery],
    mended: Millis,
    patience: Duration,
) -> Stored {
    // Until then, a replica may have a result that ends a hold.
    sleep(Duration::from_millis(
        (mended + RECOVERY).saturating_sub(now()),
    ));
    let deadline = Instant::now() + patience;
    let replica = &world.replicas[0];
    let sent = BTreeSet::from_iter(deliveries.iter().flat_map(|it| it.request.events()));
    let mut undone = Vec::from_iter(sent);
    let mut stored = Stored::default();
    loop {
        let is_late = Instant::now() > deadline;
        stored.unfinished = unfinished(world, if is_late { usize::MAX } else { 1 });
        let freed = free_records(world);
        let is_quiet = stored.unfinished == 0 && freed.is_empty();
        stored.holds.extend(freed);
        if is_quiet || is_late {
            // A listing can miss an event that moves, so each event's own state decides.
            for (event, state) in undone.iter().zip(stored::states(replica, &undone)) {
                stored.states.remove(event);
                stored.states.extend(state.map(|state| (*event, state)));
            }
            undone.retain(|event| stored.states.get(event) != Some(&State::Done));
            if is_late || !stored.states.values().any(|it| *it == State::Unfinished) {
                break;
            }
        }
        sleep(Duration::from_millis(500));
    }
    let dead_letters = stored::list(replica, "failed").filter(|it| it["acknowledged"] == true);
    for summary in stored::list(replica, "needs_review").chain(dead_letters) {
        let open = Open::read(replica, &summary);
        stored.kept.extend(open.kept());
        stored.holds.extend(open.hold());
    }
    stored
}

/// Counts up to `most`.
fn unfinished(world: &World, most: usize) -> usize {
    // Spools first: what has left one is in the store by then.
    let spools = world.replicas.iter().map(|it| (it, "spooled"));
    let store = ["queued", "in_progress"].map(|state| (&world.replicas[0], state));
    let lists = spools.chain(store);
    let requests = lists.flat_map(|(replica, state)| stored::list(replica, state));
    requests.take(most).count()
}

/// Settles each unknown ending that blocks a record, by looking in the app. Returns those holds.
fn free_records(world: &World) -> Vec<Hold> {
    let replica = &world.replicas[0];
    let free = |summary: Value| {
        let event = Event::with_key(summary["key"].as_str()?)?;
        if !event.source.has_records() || !summary["rule"].is_null() {
            return None;
        }
        let open = Open::read(replica, &summary);
        let hold = open.hold()?;
        // The checker must be able to tell a replay from the attempt that was held.
        sleep(Duration::from_millis(
            (hold.at + 2 * CLOCK_ERROR).saturating_sub(now()),
        ));
        let mut order = match (world.app.has_accepted(event), open.kept().is_empty()) {
            (true, _) => json!({ "action": "resolve", "as": "done" }),
            (false, true) => json!({ "action": "resolve", "as": "failed" }),
            (false, false) => json!({ "action": "replay" }),
        };
        order["source"] = event.source.name().into();
        order["reason"] = "looked in the app".into();
        order["events"] = json!([{ "key": event.key(), "expected_version": open.0["version"] }]);
        let answer = replica.ask("POST", "/v1/actions", &order.to_string());
        (answer["results"][0]["ok"] == true).then_some(hold)
    };
    stored::list(replica, "needs_review")
        .filter_map(free)
        .collect()
}
