//! `store.compact`: packed events act as any others do.

use serde_json::json;

use crate::events::{command, events, fail};
use crate::records::{VERSIONED, shop, update};
use crate::support::*;

on_both_engines!(the_setting_changes_under_load_and_replicas_disagree);

const ON: &str = "store: { compact: true }";

fn count_keys(redis: &Redis, pattern: &str) -> usize {
    redis.call::<Vec<Vec<u8>>>(&["KEYS", pattern]).len()
}

fn own_keys(redis: &Redis) -> usize {
    count_keys(redis, "*}e*")
}

fn the_setting_changes_under_load_and_replicas_disagree(engine: Engine) {
    let rig = Rig::on(engine.start(&[])).admin();
    let (mut one, mut other) = (rig.start(), rig.start());
    let load = Load::start(&[&one, &other]);
    let set = |gate: &mut Gate, compact, reloads| {
        load.advance(100);
        gate.configure(&format!("store: {{ compact: {compact} }}"));
        gate.wait_for_metric("oncegate_config_reloads_total result=success", reloads);
    };
    set(&mut one, true, 1);
    set(&mut other, true, 1);
    set(&mut one, false, 2);
    set(&mut other, false, 2);
    load.advance(100);
    let ids = load.finish();
    assert!((100..ids.len() - 100).contains(&own_keys(rig.redis())));

    let fresh = rig.start();
    for id in ids.iter().step_by(ids.len() / 100) {
        fresh.send(&Hook::stripe(id)).is(200, "duplicate");
    }
    rig.app.assert_saw_once(&ids);
    assert_eq!(fresh.admin().list("limit=500").len(), ids.len());
}

#[test]
fn an_operator_sees_and_changes_packed_events() {
    let rig = Rig::on(Redis::start()).with(ON).admin();
    let rig = rig.stripe("labels: { order: 'header:X-Order' }");
    let gate = rig.start();
    let hook = |id, order| Hook::stripe(id).header("X-Order", order);
    for (id, order) in [("evt_1", "Zoë"), ("evt_2", "1042"), ("evt_3", "1043")] {
        gate.send(&hook(id, order)).is(200, "forwarded");
    }
    let retried = Hook::stripe("evt_4");
    fail(&rig, &gate, &retried);
    gate.send(&retried).is(200, "forwarded");
    eventually("all are packed", || own_keys(rig.redis()) == 0);

    let admin = gate.admin();
    assert_eq!(admin.list("state=done").len(), 4);
    assert_eq!(admin.event("stripe", "evt_4")["attempts"], 2);
    events(&gate, "list --find ZOË").prints("evt_1");
    events(&gate, "show stripe evt_2").prints("1042");
    let ids = rig.file("ids.txt", "evt_1\nevt_4\n");
    run(command(&gate, "reconcile stripe").arg(ids)).prints("2 expected: 2 done");
    assert_eq!(admin.act("replay", "stripe", "evt_1")["ok"], false);

    assert_eq!(admin.act("erase", "stripe", "evt_2")["ok"], true);
    assert_eq!(admin.list("find=1042").len(), 0);
    gate.send(&hook("evt_2", "1042")).is(200, "duplicate");
    assert_eq!(admin.act("forget", "stripe", "evt_3")["ok"], true);
    gate.send(&hook("evt_3", "1043")).is(200, "forwarded");
    gate.send(&hook("evt_3", "1043")).is(200, "duplicate");
}

#[test]
fn a_batch_and_a_record_go_by_packed_events() {
    let batch = |ids: &[u32]| {
        Hook::stripe_body(
            json!(Vec::from_iter(ids.iter().map(|id| json!({ "id": id })))).to_string(),
        )
    };
    let rig = Rig::on(Redis::start()).with(ON);
    let rig = rig.stripe("batch: { items: 'json:' }");
    let gate = rig.start();
    gate.send(&batch(&[1, 2])).is(200, "forwarded");
    eventually("it is packed", || own_keys(rig.redis()) == 0);
    gate.send(&batch(&[2])).is(200, "duplicate");

    let rig = shop(Store::Redis, VERSIONED).with(ON);
    let gate = rig.start();
    gate.send(&update("second", "A", 2)).is(200, "forwarded");
    eventually("it is packed", || own_keys(rig.redis()) == 0);
    gate.send(&update("first", "A", 1)).is(200, "stale");
    gate.send(&update("third", "A", 3)).is(200, "forwarded");
}

#[test]
fn a_packed_event_survives_a_failover_under_durability() {
    let rig = Rig::on(Redis::start());
    let rig = rig.with("store: { compact: true, durability: { replicas: 1 } }");
    let replica = Engine::Redis.replica_of(rig.redis());
    let hook = Hook::stripe("evt_1");
    rig.start().send(&hook).is(200, "forwarded");
    rig.redis().kill();
    replica.call::<()>(&["REPLICAOF", "NO", "ONE"]);
    assert_eq!((own_keys(&replica), count_keys(&replica, "*}=e*")), (0, 2));
    Rig::on(replica).start().send(&hook).is(200, "duplicate");
}

#[test]
fn a_listing_goes_on_whole_after_the_first_event_is_packed() {
    let rig = Rig::on(Redis::start()).admin();
    let mut gate = rig.start();
    let send = |gate: &Gate, numbers: std::ops::Range<u32>| {
        for number in numbers {
            gate.send(&Hook::stripe(&format!("evt_{number}")));
        }
    };
    send(&gate, 0..30);
    let first = gate.admin().get("/v1/events?state=done&limit=10");
    gate.configure(ON);
    gate.wait_for_metric("oncegate_config_reloads_total result=success", 1);
    send(&gate, 30..60);
    let cursor = first["next"].as_str().unwrap();
    let rest = gate
        .admin()
        .get(&format!("/v1/events?state=done&cursor={cursor}"));
    assert_eq!(rest["events"].as_array().unwrap().len(), 20, "{rest}");
}

#[test]
fn an_event_is_not_packed_later_where_a_scan_could_miss_it() {
    let rig = Rig::on(Redis::start()).with(ON);
    let rig = rig.stripe("{ keep_requests: true, request_ttl: 1s }");
    rig.start()
        .send(&Hook::stripe("evt_1"))
        .is(200, "forwarded");
    let _gate = rig.start();
    eventually("its request is dropped", || {
        count_keys(rig.redis(), "*}E*") == 0
    });
    assert_eq!(own_keys(rig.redis()), 1);
}

#[test]
fn other_stores_refuse_it() {
    for store in ["", "url: 'postgres://me@127.0.0.1/shop', namespace: a,"] {
        let rig = Rig::embedded().with(&format!("store: {{ {store} compact: true }}"));
        let refusal = run(&mut rig.command(&["check"]));
        refusal
            .exits(2)
            .complains("store.compact: is only for Redis");
    }
}
