//! With a distant store, events are claimed ahead of their slots. Only a crash may hold those.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::inbox::{enqueue, inbox};
use crate::support::*;

const CONCURRENCY: usize = 4;

/// A queue that has been draining fast from a distant Redis, until the app stopped answering.
struct Stalled {
    rig: Rig,
    gate: Gate,
    ids: Vec<String>,
    relay: Relay,
}

fn stalled() -> Stalled {
    let rig = inbox(Store::Redis).stripe(&format!("delivery: {{ concurrency: {CONCURRENCY} }}"));
    let relay = Relay::to(rig.redis().port.address);
    let rig = rig.with(&format!("store: {{ url: 'redis://{}' }}", relay.port));
    rig.app.stop();
    let gate = rig.start();
    let ids = enqueue(&gate, 150);
    relay.delay_replies(Duration::from_millis(40));
    let answered = AtomicUsize::new(0);
    rig.app
        .hold_if(move |_| answered.fetch_add(1, SeqCst) >= 60);
    rig.app.restart();
    rig.app.wait_for(60 + CONCURRENCY);
    Stalled {
        rig,
        gate,
        ids,
        relay,
    }
}

/// Asks Redis itself, since the gauge lags.
fn claimed(rig: &Rig) -> usize {
    let indexes: Vec<String> = rig.redis().call(&["KEYS", "*#p"]);
    let count = |index: &String| rig.redis().call::<usize>(&["ZCARD", index]);
    indexes.iter().map(count).sum()
}

#[test]
fn events_claimed_ahead_go_back_to_the_queue_if_the_app_stalls() {
    let Stalled {
        rig,
        gate,
        ids,
        relay,
    } = stalled();
    eventually("events are claimed ahead", || claimed(&rig) > CONCURRENCY);
    eventually("they are given back", || claimed(&rig) == CONCURRENCY);
    assert_eq!(rig.app.count(), 60 + CONCURRENCY);
    relay.heal();
    rig.app.release();
    gate.wait_for_metric("oncegate_late_deliveries_total outcome=forwarded", 150);
    rig.app.assert_saw_once(&ids);
}

#[test]
fn a_shutdown_holds_no_event_that_was_claimed_ahead() {
    let Stalled {
        rig,
        gate,
        ids,
        relay,
    } = stalled();
    gate.process.signal("TERM");
    gate.wait_for_log("draining");
    rig.app.release();
    gate.wait_for_log("stopped");
    assert_eq!(claimed(&rig), 0);
    relay.heal();
    let _next = rig.start();
    rig.app.wait_for(ids.len());
    rig.app.assert_saw_once(&ids);
}
