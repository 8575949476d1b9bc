//! The order and pace of late delivery, and what happens when it keeps failing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::inbox::{enqueue, inbox, wait_until_done};
use crate::support::*;

on_both_stores!(
    the_oldest_event_goes_first,
    attempts_back_off_and_end_in_a_dead_letter_that_stays,
    a_busy_app_uses_up_no_attempts,
    an_event_that_alone_gets_503_steps_aside,
    concurrency_is_reached_and_not_passed,
    the_rate_is_not_passed,
);

fn the_oldest_event_goes_first(store: Store) {
    let rig = inbox(store).stripe("delivery: { concurrency: 1 }");
    rig.app.stop();
    let gate = rig.start();
    // Keys fall while time rises, so an order by key would show.
    let ids: Vec<_> = (0..12).rev().map(|n| format!("evt_{n:02}")).collect();
    for id in &ids {
        gate.send(&Hook::stripe(id)).is(200, "queued");
        // Age is kept in milliseconds.
        std::thread::sleep(Duration::from_millis(2));
    }
    rig.app.restart();
    rig.app.wait_for(ids.len());
    assert_eq!(rig.app.ids(), ids);
}

fn attempts_back_off_and_end_in_a_dead_letter_that_stays(store: Store) {
    let rig = inbox(store)
        .stripe("{ ttl: 1s, delivery: { attempts: 4, backoff: 200ms } }")
        .source("relayed", "{ provider: stripe, ttl: 1s }");
    let times = Arc::new(Mutex::new(Vec::new()));
    let record = times.clone();
    rig.app.answer_with(move |_| {
        record.lock().push(Instant::now());
        Reply::status(500)
    });
    let mut gate = rig.start();
    assert_eq!(gate.send(&Hook::stripe("evt_1")).status(), 200);
    let dead_letters = "oncegate_open_events source=stripe state=failed";
    gate.wait_for_metric(dead_letters, 1);
    let gaps = Vec::from_iter(times.lock().windows(2).map(|pair| pair[1] - pair[0]));
    assert_eq!(gaps.len(), 3);
    // Doubled twice, less jitter of up to half, the last pause is at least 400 ms.
    assert!(gaps[2] >= Duration::from_millis(250), "{gaps:?}");

    // This one's sender was told, so it expires. By then the older one's ttl has passed too.
    gate.send(&Hook::stripe("evt_2").to("/relayed"))
        .is(500, "app_error");
    gate.wait_for_metric("oncegate_expired_dead_letters_total source=relayed", 1);
    let expired = gate
        .metrics()
        .get("oncegate_expired_dead_letters_total source=stripe");
    assert_eq!(expired, Some(0.0));
    gate.restart();
    gate.wait_for_metric(dead_letters, 1);
    assert_eq!(rig.app.count(), 5);
}

fn a_busy_app_uses_up_no_attempts(store: Store) {
    let rig = inbox(store).stripe("delivery: { attempts: 1 }");
    rig.app.stop();
    let gate = rig.start();
    enqueue(&gate, 1);
    gate.wait_for_log("late delivery is paused");
    rig.app.next(Reply::status(503));
    rig.app.next(Reply::status(503));
    rig.app.restart();
    gate.wait_for_metric("oncegate_late_deliveries_total outcome=forwarded", 1);
    assert_eq!(rig.app.count(), 3);
}

fn an_event_that_alone_gets_503_steps_aside(store: Store) {
    let rig = inbox(store).stripe("delivery: { concurrency: 1, attempts: 1 }");
    rig.app.answer_with(|request| {
        Reply::status(if request.json()["id"] == "evt_000" {
            503
        } else {
            200
        })
    });
    rig.app.hold();
    let gate = rig.start();
    let ids = enqueue(&gate, 3);
    rig.app.release();
    wait_until_done(&gate, &Hook::stripe(&ids[2]));
    gate.send(&Hook::stripe(&ids[0])).is(200, "queued");
    assert_eq!(
        gate.metrics().get("oncegate_open_events state=failed"),
        Some(0.0)
    );
}

fn concurrency_is_reached_and_not_passed(store: Store) {
    let rig = inbox(store).stripe("delivery: { concurrency: 3 }");
    rig.app.hold();
    let gate = rig.start();
    let ids = enqueue(&gate, 10);
    rig.app.wait_for(3);
    gate.wait_for_metric("oncegate_oldest_open_seconds state=queued", 1);
    assert_eq!(rig.app.count(), 3);
    rig.app.release();
    rig.app.wait_for(ids.len());
    rig.app.assert_saw_once(&ids);
}

fn the_rate_is_not_passed(store: Store) {
    let rig = inbox(store).stripe("delivery: { rate: 600/m }");
    rig.app.stop();
    let gate = rig.start();
    let ids = enqueue(&gate, 10);
    let started = Instant::now();
    rig.app.restart();
    rig.app.wait_for(ids.len());
    assert!(started.elapsed() >= Duration::from_millis(750));
    rig.app.assert_saw_once(&ids);
}

#[test]
fn a_replica_whose_app_is_down_leaves_the_work_to_the_other() {
    let nobody = Port::reserve();
    let rig = inbox(Store::Redis).stripe("delivery: { attempts: 1 }");
    let working_app = format!("upstream: {{ url: '{}' }}", rig.app.url());
    let rig = rig.with(&format!("upstream: {{ url: 'http://{nobody}' }}"));
    let stranded = rig.start();
    let ids = enqueue(&stranded, 20);

    let rig = rig.with(&working_app);
    let other = rig.start();
    other.wait_for_metric("oncegate_late_deliveries_total outcome=forwarded", 20);
    rig.app.assert_saw_once(&ids);
}

#[test]
fn replicas_share_a_queue_without_repeating_an_event() {
    let rig = inbox(Store::Redis);
    let (one, other) = (rig.start(), rig.start());
    let load = Load::start(&[&one, &other]);
    load.advance(60);
    let ids = load.finish();
    for id in &ids {
        wait_until_done(&one, &Hook::stripe(id));
    }
    rig.app.assert_saw_once(&ids);
}

#[test]
fn under_a_rate_a_large_event_is_not_overtaken_while_it_is_read() {
    let rig = inbox(Store::Redis).stripe("delivery: { rate: 5/s }");
    rig.app.stop();
    let gate = rig.start();
    let ids = Vec::from_iter((0..9).map(|n| format!("evt_{n}")));
    for (n, id) in ids.iter().enumerate() {
        let padding = " ".repeat(if n % 3 == 0 { 200_000 } else { 0 });
        let body = format!(r#"{{"id":"{id}"}}{padding}"#);
        gate.send(&Hook::stripe_body(body)).is(200, "queued");
    }
    rig.app.restart();
    rig.app.wait_for(ids.len());
    assert_eq!(rig.app.ids(), ids);
}
