//! `events erase`.

use serde_json::json;

use crate::encryption::{PERSONAL, personal, store_events, storing};
use crate::spool::spooling;
use crate::support::*;

on_both_stores!(an_erased_event_stays_known_and_holds_nothing);

#[track_caller]
fn erase(gate: &Gate, args: &[&str]) -> Finished {
    run(&mut gate.command(&[&["events", "erase", "--reason", "ticket 9"], args].concat()))
}

fn an_erased_event_stays_known_and_holds_nothing(store: Store) {
    let rig = storing(store);
    let gate = rig.start();
    store_events(&rig, &gate);
    let completed_at = gate.admin().event("stripe", "evt_done")["completed_at"].take();
    erase(
        &gate,
        &["--find", "in-a-label", "--undelivered", "--dry-run"],
    )
    .exits(0)
    .prints("evt_held (needs_review) would be erased, and skipped");
    erase(&gate, &["--find", "in-a-label"])
        .exits(1)
        .prints("evt_done is erased, and done")
        .complains("evt_held refused: it is open")
        .complains("--undelivered");
    assert_eq!(
        gate.admin().event("stripe", "evt_held")["has_request"],
        true
    );
    let list = rig.file("keys.txt", "evt_held\r\n");
    let list = list.to_str().unwrap();
    erase(
        &gate,
        &["--source", "stripe", "--keys", list, "--undelivered"],
    )
    .exits(0);

    assert_eq!(PERSONAL.iter().find(|text| rig.has_stored(text)), None);
    let sent = rig.app.count();
    for (key, state) in [("evt_done", "done"), ("evt_held", "skipped")] {
        let event = gate.admin().wait_for_state("stripe", key, state);
        assert!(!event.to_string().contains("in-"), "{event}");
        assert_eq!(event["reason"], "ops erased it: ticket 9");
        assert_eq!(gate.send(&personal(key)).is(200, "duplicate").text(), "");
    }
    assert_eq!(rig.app.count(), sent);
    assert_eq!(
        gate.admin().event("stripe", "evt_done")["completed_at"],
        completed_at
    );
}

#[test]
fn an_erased_event_frees_its_record() {
    let rig = crate::records::shop(Store::Embedded, crate::records::VERSIONED);
    let gate = rig.start();
    rig.app.next(Reply::HANG_UP);
    gate.send(&crate::records::update("first", "A", 1))
        .is(200, "held");
    erase(&gate, &["shop", "first", "--undelivered"]).exits(0);
    gate.send(&crate::records::update("second", "A", 2))
        .is(200, "forwarded");
}

/// Rows of many sizes that change in no order make SQLite move them between pages.
#[test]
fn no_stray_copy_stays_in_the_embedded_stores_files() {
    let rig = storing(Store::Embedded);
    let gate = rig.start();
    rig.app.always(Reply::status(500));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let n = random.u32(..300);
        let who = format!("person-{}-{n}.", n % 2);
        let body = json!({ "id": format!("evt_{n}"), "who": who, "text": who.repeat(random.usize(..400)) });
        gate.send(&Hook::stripe_body(body.to_string()))
            .is(500, "app_error");
    }
    erase(&gate, &["--find", "person-1", "--undelivered"]).exits(0);
    assert!(rig.has_stored("person-0") && !rig.has_stored("person-1"));
}

#[test]
fn a_forgotten_request_leaves_the_disk_too() {
    let rig = storing(Store::Embedded);
    let gate = rig.start();
    gate.send(&personal("evt_1")).is(200, "forwarded");
    assert!(rig.has_stored("in-the-body"));
    gate.admin().act("forget", "stripe", "evt_1");
    assert!(!rig.has_stored("in-the-body"));
}

#[test]
fn an_event_that_came_through_the_spool_leaves_nothing_there() {
    let (rig, relay) = spooling("{}");
    let rig = rig.admin();
    let gate = rig.start();
    relay.cut();
    gate.send(&personal("evt_1")).is(200, "spooled");
    relay.heal();
    gate.admin().wait_for_state("stripe", "evt_1", "done");
    eventually("the spool is empty", || {
        gate.admin().list("state=spooled").is_empty()
    });
    assert!(rig.has_stored("in-the-body"));
    erase(&gate, &["stripe", "evt_1"]).exits(0);
    assert!(!rig.has_stored("in-the-body"));
}

#[test]
fn erasing_by_a_label_spares_longer_values() {
    let rig = storing(Store::Embedded);
    let gate = rig.start();
    for who in ["1042", "10420"] {
        let body = json!({ "id": format!("evt_{who}"), "who": who });
        gate.send(&Hook::stripe_body(body.to_string()))
            .is(200, "forwarded");
    }
    erase(&gate, &["--find", "who=1042"]).prints("evt_1042 is erased");
    let spared = gate.admin().event("stripe", "evt_10420");
    assert_eq!(spared["has_request"], true);
}

#[test]
fn an_erasure_that_could_not_read_every_label_erases_what_it_found_and_fails() {
    let key = |digit: &str| format!("encryption: {{ keys: ['{}'] }}", digit.repeat(64));
    let rig = storing(Store::Embedded).with(&key("a"));
    rig.start().send(&personal("evt_1")).is(200, "forwarded");
    let rig = rig.with(&key("b"));
    let gate = rig.start();
    gate.send(&personal("evt_2")).is(200, "forwarded");
    erase(&gate, &["--find", "in-a-label", "--dry-run"]).exits(1);
    erase(&gate, &["--find", "in-a-label"])
        .exits(1)
        .prints("evt_2 is erased")
        .complains("labels are encrypted with a key")
        .complains("may have been missed");
}
