//! An idle replica asks little of its store, and still finds what others leave.

use std::time::{Duration, Instant};

use crate::support::*;

/// With this many, a source's turn to be counted comes later than any test waits.
fn with_100_sources(rig: Rig) -> Rig {
    let add = |rig: Rig, n| rig.source(&format!("idle{n}"), "provider: stripe");
    // The turns go by name, and `stripe` is the last.
    (1..100).fold(rig, add)
}

/// Redis' count of commands, which includes those inside scripts.
fn commands(redis: &Redis) -> f64 {
    let info: redis::InfoDict = redis.call(&["INFO", "stats"]);
    info.get("total_commands_processed").unwrap()
}

fn calls(gate: &Gate) -> f64 {
    gate.metrics()
        .get("oncegate_store_duration_seconds_count")
        .unwrap()
}

/// Returns the calls and the commands a second, once the counting at the start is over.
fn idle_cost(rig: &Rig, gate: &Gate) -> (f64, f64) {
    let window = |length| {
        let (began, before) = (Instant::now(), (calls(gate), commands(rig.redis())));
        std::thread::sleep(Duration::from_secs(length));
        let after = (calls(gate), commands(rig.redis()));
        let seconds = began.elapsed().as_secs_f64();
        (
            (after.0 - before.0) / seconds,
            (after.1 - before.1) / seconds,
        )
    };
    eventually("every source has been counted", || calls(gate) > 100.0);
    eventually("it comes to rest", || window(2).0 < 3.0);
    let cost = window(10);
    println!("{cost:.2?} calls and commands a second");
    cost
}

#[test]
fn a_hundred_sources_cost_two_calls_a_second_even_with_dead_letters() {
    let rig = with_100_sources(Rig::new(Store::Redis));
    let gate = rig.start();
    rig.app.always(Reply::status(500));
    for n in 1..=10 {
        let hook = Hook::stripe("evt_1").to(&format!("/idle{n}"));
        gate.send(&hook).is(500, "app_error");
    }
    gate.wait_for_metric("oncegate_open_events source=idle10 state=failed", 1);
    let (calls, commands) = idle_cost(&rig, &gate);
    assert!(calls <= 2.0 && commands < 100.0, "{calls}, {commands}");
}

#[test]
fn a_longer_poll_interval_costs_less_and_delays_no_work_of_its_own() {
    let rig = with_100_sources(Rig::new(Store::Redis))
        .with("store: { poll_interval: 5m }")
        .stripe("mode: inbox");
    let gate = rig.start();
    assert_eq!(idle_cost(&rig, &gate).0, 0.0);
    rig.app.next(Reply::status(503));
    gate.send(&Hook::stripe("evt_1")).is(200, "queued");
    rig.app.wait_for(2);
}

#[test]
fn counting_an_idle_source_costs_redis_a_few_commands() {
    let rig = with_100_sources(Rig::new(Store::Redis).admin());
    let gate = rig.start();
    rig.app.always(Reply::status(500));
    let hook = Hook::stripe("evt_1").to("/idle50");
    gate.send(&hook).is(500, "app_error");
    eventually("a source costs under twenty commands", || {
        let before = commands(rig.redis());
        let listed = gate.admin().get("/v1/sources");
        for source in listed["sources"].as_array().unwrap() {
            let failed = u32::from(source["name"] == "idle50");
            assert_eq!(source["open"]["failed"], failed, "{source}");
        }
        commands(rig.redis()) - before < 2000.0
    });
}

#[test]
fn idle_sources_take_no_room_in_a_listing() {
    let rig = with_100_sources(Rig::new(Store::Redis).admin());
    let gate = rig.start();
    rig.app.always(Reply::status(500));
    let busy = ["idle1", "idle50", "idle99"];
    for source in busy {
        let hook = Hook::stripe("evt_1").to(&format!("/{source}"));
        gate.send(&hook).is(500, "app_error");
    }
    let page = gate.admin().get("/v1/events?state=failed");
    assert!(
        page["next"].is_null() && page["events"][2].is_object(),
        "{page}"
    );
    let paged = gate.admin().list("state=failed&limit=1");
    assert_eq!(Vec::from_iter(paged.iter().map(|it| &it["source"])), busy);
}

/// Leaves one queued event behind, from a replica that cannot reach the app and is then killed.
/// Also returns that replica's log.
fn leave_an_event(rig: Rig) -> (Rig, String) {
    let nobody = Port::reserve();
    let rig = rig.with(&format!("upstream: {{ url: 'http://{nobody}' }}"));
    let other = rig.start();
    other.send(&Hook::stripe("evt_1")).is(200, "queued");
    // A kill during its first attempt would leave the event held.
    other.wait_for_log("late delivery is paused");
    other.kill();
    (rig, other.log())
}

#[test]
fn a_hint_leads_to_the_queue_of_a_killed_replica() {
    let rig = with_100_sources(Rig::new(Store::Redis)).stripe("mode: inbox");
    let gate = rig.start();
    eventually("every source has been counted", || calls(&gate) > 100.0);
    let (rig, _) = leave_an_event(rig);
    rig.app.wait_for(1);
}

#[test]
fn the_queue_of_a_replica_that_writes_no_hints_is_found() {
    let rig = Rig::new(Store::Redis).stripe("mode: inbox");
    let gate = rig.start();
    eventually("the source has been counted", || calls(&gate) > 4.0);
    // This user may touch rows and indexes, but not the hints.
    let rig = rig.with("store: { username: old, password: old }");
    let user = "ACL SETUSER old on >old +@all ~test:{* ~test:scopes";
    rig.redis().call::<()>(&Vec::from_iter(user.split(' ')));
    let (rig, log) = leave_an_event(rig);
    assert!(log.contains("cannot ask which sources changed"), "{log}");
    rig.app.wait_for(1);
}
