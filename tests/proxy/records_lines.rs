//! A long line of events on one record: its order, its cost, and what gets it moving again.
//! `bench/queues.py` tries the same at 20,000.

use std::thread;

use serde_json::json;

use crate::records::{VERSIONED, event, replay, seen, shop, show};
use crate::support::*;

on_every_store!(shuffled_versions_go_in_order);
on_both_stores!(
    a_blocked_line_costs_nothing_and_moves_when_it_is_resolved,
    a_line_moves_when_its_rule_is_removed,
    events_of_two_records_keep_the_order_of_both,
);

/// More than a record's own row can list.
const LONG: usize = 300;
const ATTEMPTS: &str = "oncegate_late_deliveries_total source=shop";

fn inbox(store: Store, rule: &str) -> Rig {
    shop(store, rule).source("shop", "mode: inbox")
}

/// The keys fall as the numbers rise, so an order by key would show.
fn name(number: usize) -> String {
    format!("e{}", 9999 - number)
}

fn numbered(number: usize) -> Hook {
    let status = format!("s{}", number % 3);
    let body = json!({ "id": "A", "v": number, "status": status, "customer": number % 2 });
    event(&name(number), body)
}

/// Sends the events one after another, to each replica in turn.
fn queue(gates: &[&Gate], numbers: impl IntoIterator<Item = usize>) {
    let mut connections = Vec::from_iter(gates.iter().map(|gate| gate.connect()));
    for (turn, number) in numbers.into_iter().enumerate() {
        let connection = &mut connections[turn % gates.len()];
        let answer = connection.write(numbered(number).bytes()).response();
        answer.is(200, "queued");
    }
}

/// Has event 0 held, which blocks its record.
fn block(rig: &Rig, gate: &Gate) {
    rig.app.next(Reply::HANG_UP);
    queue(&[gate], [0]);
    gate.admin()
        .wait_for_state("shop", &name(0), "needs_review");
}

#[track_caller]
fn expect_in_order(rig: &Rig, count: usize) {
    for arrived in 1..=count {
        rig.app.wait_for(arrived);
    }
    assert_eq!(seen(&rig.app), Vec::from_iter((0..count).map(name)));
}

fn store_calls(gate: &Gate) -> f64 {
    let calls = gate.metrics().get("oncegate_store_duration_seconds_count");
    calls.unwrap()
}

fn shuffled_versions_go_in_order(store: Store) {
    let rig = inbox(store, VERSIONED);
    let gate = rig.start();
    block(&rig, &gate);
    let count = if store == Store::Redis { LONG } else { 80 };
    let mut numbers = Vec::from_iter(1..count);
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    thread::scope(|scope| {
        for share in numbers.chunks(count / 4) {
            scope.spawn(|| queue(&[&gate], share.iter().copied()));
        }
    });
    gate.admin().act("resolve done", "shop", &name(0));
    expect_in_order(&rig, count);
}

#[test]
fn transitions_keep_their_order_across_replicas_and_a_kill() {
    let cycle = "transitions: { field: 'json:/status', allow: { s0: [s1], s1: [s2], s2: [s0] } }";
    let rig = inbox(Store::Redis, cycle).source("shop", "upstream: { timeout: 2s }");
    let (one, other) = (rig.start(), rig.start());
    block(&rig, &one);
    queue(&[&one, &other], 1..LONG);
    other.stop();
    rig.app.hold_if(|request| request.json()["v"] == 100);
    one.admin().act("resolve done", "shop", &name(0));
    expect_in_order(&rig, 101);
    one.kill();
    rig.app.release();
    let admin = rig.start();
    admin
        .admin()
        .wait_for_state("shop", &name(100), "needs_review");
    assert_eq!(rig.app.count(), 101);
    admin.admin().act("resolve done", "shop", &name(100));
    expect_in_order(&rig, LONG);
}

#[test]
fn an_event_in_a_line_costs_at_most_ten_store_calls() {
    let rig = inbox(Store::Redis, "");
    let gate = rig.start();
    let before = store_calls(&gate);
    rig.app.hold();
    queue(&[&gate], 0..LONG);
    assert_eq!(ticket_indexes(&rig), 1, "a line lies in one partition");
    rig.app.release();
    expect_in_order(&rig, LONG);
    gate.wait_for_metric(ATTEMPTS, LONG as u32);
    let each = (store_calls(&gate) - before) / LONG as f64;
    assert!(each <= 10.0, "{each} calls for each event");
    assert_eq!(gate.metrics().get(ATTEMPTS), Some(LONG as f64));
    eventually("no ticket is left", || ticket_indexes(&rig) == 0);
}

fn a_blocked_line_costs_nothing_and_moves_when_it_is_resolved(store: Store) {
    let rig = inbox(store, "").source("shop", "delivery: { rate: 50/s }");
    let gate = rig.start();
    block(&rig, &gate);
    queue(&[&gate], 1..60);
    gate.send(&event("other", json!({ "id": "B" })));
    gate.admin().wait_for_state("shop", "other", "done");

    let before = store_calls(&gate);
    let oldest = "oncegate_oldest_open_seconds source=shop state=queued";
    let age = gate.metrics().get(oldest).unwrap();
    gate.wait_for_metric(oldest, age as u32 + 3);
    assert!(gate.metrics().get(oldest) < Some(3600.0));
    assert!(
        store_calls(&gate) - before < 59.0,
        "the waiting events poll"
    );
    // One for the held event and one for the other record. Every attempt takes from the rate.
    assert_eq!(gate.metrics().get(ATTEMPTS), Some(2.0));
    gate.wait_for_metric("oncegate_open_events source=shop state=queued", 59);
    assert_eq!(gate.admin().list("state=queued").len(), 59);
    show(&gate, &name(30)).prints("waits for its turn");

    gate.admin().act("resolve skipped", "shop", &name(1));
    replay(&gate, &name(0));
    gate.admin().wait_for_state("shop", &name(59), "done");
    let expected = Vec::from_iter([0].into_iter().chain(2..60).map(name));
    assert_eq!(seen(&rig.app)[2..], expected);
}

fn a_line_moves_when_its_rule_is_removed(store: Store) {
    let rig = inbox(store, "");
    let gate = rig.start();
    block(&rig, &gate);
    queue(&[&gate], 1..20);
    gate.stop();
    let rig = rig.source("shop", "records: null");
    let _gate = rig.start();
    expect_in_order(&rig, 20);
}

fn events_of_two_records_keep_the_order_of_both(store: Store) {
    let customers = "records: { customers: { key: ['json:/customer'] } }";
    // With a version, the events arrive backwards, so that the two rules disagree.
    for (rule, is_backwards) in [("", false), (VERSIONED, true)] {
        let rig = inbox(store, rule).source("shop", customers);
        let gate = rig.start();
        block(&rig, &gate);
        queue(
            &[&gate],
            (1..30).map(|n| if is_backwards { 30 - n } else { n }),
        );
        gate.admin().act("resolve done", "shop", &name(0));
        expect_in_order(&rig, 30);
    }
}

#[test]
fn spooled_events_join_the_line_before_any_goes() {
    let rig = inbox(Store::Redis, VERSIONED).source("shop", "on_store_error: spool");
    let gate = rig.start();
    rig.redis().kill();
    for number in (0..80).rev() {
        gate.send(&numbered(number)).is(200, "spooled");
    }
    rig.redis().restart();
    expect_in_order(&rig, 80);
}

#[test]
fn a_sender_does_not_wait_behind_a_line_if_its_event_can_be_queued() {
    let rig = shop(Store::Redis, "").source("shop", "{ on_app_error: queue, wait: 200ms }");
    let gate = rig.start();
    rig.app.hold();
    let _first = gate.begin_held(&numbered(0), &rig.app);
    queue(&[&gate], [1]);
    let before = store_calls(&gate);
    queue(&[&gate], 2..100);
    assert!(store_calls(&gate) - before < 4.0 * 98.0);
    rig.app.release();
    expect_in_order(&rig, 100);
}

#[test]
fn deliveries_that_wait_for_the_spool_leave_it_memory() {
    let rig = inbox(Store::Redis, "").with("limits: { buffered: 4MiB, body: 1MiB }");
    let rig = rig.source(
        "shop",
        "{ on_store_error: spool, delivery: { backoff: 3s } }",
    );
    let gate = rig.start();
    let large = |name: &str| event(name, json!({ "id": name, "pad": "x".repeat(500_000) }));
    let set_down = |flag| {
        let order = ["CONFIG", "SET", "min-replicas-to-write", flag];
        rig.redis().call::<()>(&order);
    };
    rig.app.always(Reply::status(500));
    for name in ["a", "b", "c", "d"] {
        gate.send(&large(name)).is(200, "queued");
    }
    gate.wait_for_metric(ATTEMPTS, 4);
    set_down("1");
    rig.app.always(Reply::status(200));
    for number in 0..100 {
        gate.send(&numbered(number)).is(200, "spooled");
    }
    gate.send(&large("e")).is(200, "spooled");
    eventually("the large events are due again", || {
        let age = "oncegate_oldest_open_seconds source=shop state=spooled";
        gate.metrics().get(age) > Some(3.0)
    });
    set_down("0");
    rig.app.wait_for(4 + 105);
}

fn ticket_indexes(rig: &Rig) -> usize {
    rig.redis().call::<Vec<String>>(&["KEYS", "*#l"]).len()
}
