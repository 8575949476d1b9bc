//! Stores that an earlier release wrote still mean the same. The fixtures never change: a new
//! format gets a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::batches::batch;
use crate::inbox::wait_until_done;
use crate::records::{event, seen};
use crate::spool::spooling;
use crate::support::*;

/// Format 1 was written on these two stores alone.
mod format_1_still_means_the_same {
    use super::Store;

    #[test]
    fn embedded() {
        super::format_1_still_means_the_same(Store::Embedded);
    }

    #[test]
    fn redis() {
        super::format_1_still_means_the_same(Store::Redis);
    }
}

const UUID: &str = "b54557e4-bdd9-4b37-8a5f-bf7d70bcd043";
const SOURCES: [(&str, &str); 6] = [
    ("stripe", "provider: stripe"),
    ("shopify", "provider: shopify"),
    (
        "kept",
        "{ provider: stripe, keep_requests: true, repeat_response: 1KiB, labels: { kind: 'json:/type' } }",
    ),
    (
        "late",
        "{ provider: shopify, key: ['header:X-Shopify-Webhook-Id'], on_app_error: queue, \
         delivery: { attempts: 2, backoff: 10s } }",
    ),
    ("batches", "{ provider: stripe, batch: { items: 'json:' } }"),
    (
        "shop",
        "{ provider: shopify, key: ['header:X-Shopify-Webhook-Id'], on_app_error: queue, wait: 50ms, \
         records: { orders: { key: ['json:/id'], ttl: forever, version: 'json:/v', on_stale: skip, \
         transitions: { field: 'json:/status', allow: { created: [paid], paid: [shipped] } }, \
         echo: { window: forever, ignore: [/v] } } } }",
    ),
];

fn fixture(name: &str) -> PathBuf {
    (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")).join(name)
}

fn with_sources(rig: Rig) -> Rig {
    (SOURCES.iter()).fold(rig.admin(), |rig, (name, yaml)| {
        rig.source(name, yaml).source(name, "ttl: forever")
    })
}

fn copy_to_data_dir(rig: &Rig, name: &str) {
    fs::create_dir(rig.dir.path().join("data")).unwrap();
    rig.file(&format!("data/{name}"), fs::read(fixture(name)).unwrap());
}

/// Bytes that are not text, in a signature that has no time to renew.
fn awkward(id: &str) -> Hook {
    (Hook::shopify(id).to("/late?a=%2f&a=+").method("PUT"))
        .header("X-Note", b"caf\xe9")
        .body(b"\x00\xff{ \"n\": 1.0 }\r\n")
}

#[track_caller]
fn assert_arrived_unchanged(app: &App, id: &str) {
    let sent = Message::read(&mut &awkward(id).bytes()[..]).unwrap();
    let got = eventually_some("the stored request arrives", || {
        let is_it = |request: &Message| request.header("x-shopify-webhook-id") == Some(id);
        app.requests().into_iter().find(is_it)
    });
    assert_eq!((&got.first_line, &got.body), (&sent.first_line, &sent.body));
    for (name, value) in &sent.headers {
        let mut headers = got.headers.iter();
        assert!(
            headers.any(|(n, v)| n.eq_ignore_ascii_case(name) && v == value),
            "{name} changed: {got:?}"
        );
    }
}

fn order(name: &str, record: &str, version: u32, status: &str) -> Hook {
    let body = json!({ "id": record, "v": version, "status": status });
    event(name, body)
}

/// No echo of any other.
fn edit(name: &str, version: u32) -> Hook {
    let body = json!({ "id": "B", "v": version, "status": "paid", "note": name });
    event(name, body)
}

fn format_1_still_means_the_same(store: Store) {
    let folder = TempDir::new().unwrap();
    let rig = with_sources(if store == Store::Embedded {
        let rig = Rig::embedded();
        copy_to_data_dir(&rig, "events.db");
        rig
    } else {
        fs::copy(fixture("dump.rdb"), folder.path().join("dump.rdb")).unwrap();
        Rig::on(Redis::with(&["--dir", folder.path().to_str().unwrap()]))
    });
    let gate = rig.start();
    assert_arrived_unchanged(&rig.app, "queued");
    open_events_show_their_history(&gate);
    settled_events_stay_settled(&gate);
    assert_eq!(rig.app.count(), 1, "{:?}", rig.app.requests());
    records_still_rule(&gate, &rig.app);

    for id in ["evt_failed", "evt_forgotten"] {
        gate.send(&Hook::stripe(id)).is(200, "forwarded");
    }
    gate.admin().act("replay", "late", "dead");
    assert_arrived_unchanged(&rig.app, "dead");
    for (source, id) in [("stripe", "evt_held"), ("kept", "evt_kept")] {
        gate.admin().act("replay", source, id);
        let body = Hook::stripe(id).body;
        eventually("the replay arrives", || {
            rig.app.requests().iter().any(|sent| sent.body == body)
        });
    }
}

fn open_events_show_their_history(gate: &Gate) {
    // The last column says whether the event is acknowledged, and whether it has its request.
    let events = [
        (
            "stripe",
            "evt_failed",
            "failed",
            "answered 500",
            (false, true),
        ),
        ("late", "dead", "failed", "used up", (true, true)),
        (
            "stripe",
            "evt_held",
            "needs_review",
            "connection broke",
            (true, true),
        ),
        (
            "stripe",
            "evt_crashed",
            "needs_review",
            "lease expired",
            (false, false),
        ),
        (
            "stripe",
            "evt_in_progress",
            "needs_review",
            "lease expired",
            (false, false),
        ),
        ("stripe", "evt_skipped", "skipped", "ticket 7", (true, true)),
        (
            "shop",
            "a_stale",
            "skipped",
            "1 is older than 5",
            (true, true),
        ),
        (
            "shop",
            "a_forbidden",
            "needs_review",
            "created",
            (true, true),
        ),
    ];
    for (source, key, state, story, (acknowledged, has_request)) in events {
        let event = gate.admin().wait_for_state(source, key, state);
        assert!(event["history"].to_string().contains(story), "{event}");
        assert_eq!(event["acknowledged"], acknowledged, "{event}");
        assert_eq!(event["has_request"], has_request, "{event}");
        let listed = gate.admin().list(&format!("source={source}&state={state}"));
        assert!(listed.iter().any(|event| event["key"] == key), "{key}");
    }
    gate.send(&Hook::stripe("evt_held")).is(200, "held");
}

fn settled_events_stay_settled(gate: &Gate) {
    for hook in [
        Hook::stripe("evt_brief"),
        Hook::stripe("evt_second_try"),
        Hook::stripe("evt_skipped"),
        Hook::shopify(UUID),
        batch(["b", "c"]).to("/batches"),
        order("a_echo", "A", 6, "paid"),
    ] {
        gate.send(&hook).is(200, "duplicate");
    }
    for source in ["stripe", "batches"] {
        let conflicts = format!("oncegate_key_conflicts_total source={source}");
        assert_eq!(gate.metrics().get(&conflicts), Some(0.0), "{source}");
    }
    let repeated = gate.send(&Hook::stripe("evt_kept").to("/kept"));
    assert_eq!(repeated.is(201, "duplicate").text(), "<thanks/>");
    assert_eq!(repeated.header("content-type"), Some("text/xml"));
    let kept = gate.admin().event("kept", "evt_kept");
    assert_eq!(kept["labels"]["kind"], "invoice.paid");
    let packed = &gate.admin().list("source=shopify&state=done")[0];
    assert_eq!(
        packed["key"],
        format!("shop.example.com~orders/create~{UUID}")
    );
}

fn records_still_rule(gate: &Gate, app: &App) {
    for (hook, outcome) in [
        (order("older", "A", 4, "shipped"), "stale"),
        (order("same", "A", 8, "paid"), "echo"),
        (order("backwards", "A", 9, "created"), "held"),
        (order("next", "A", 10, "shipped"), "forwarded"),
        (edit("b_4", 4), "queued"),
    ] {
        gate.send(&hook).is(200, outcome);
    }
    assert_eq!(seen(app), ["queued", "next"]);
    gate.admin().act("resolve done", "shop", "b_pending");
    gate.admin().wait_for_state("shop", "b_4", "done");
    assert_eq!(seen(app), ["queued", "next", "b_2", "b_3", "b_4"]);
}

#[test]
fn a_spool_of_format_1_drains() {
    let rig = with_sources(Rig::new(Store::Redis)).source("late", "on_store_error: spool");
    copy_to_data_dir(&rig, "spool.db");
    let gate = rig.start();
    assert_arrived_unchanged(&rig.app, "spooled");
    wait_until_done(&gate, &awkward("spooled"));
    eventually("the spool is empty", || {
        gate.metrics().get("oncegate_open_events state=spooled") == Some(0.0)
    });
    assert_eq!(rig.app.count(), 1);
}

#[test]
#[ignore = "writes the fixtures, once for each format"]
fn write_fixtures() {
    let mut files = ["events.db", "dump.rdb", "spool.db"].iter();
    assert!(!files.any(|name| fixture(name).exists()), "they are frozen");
    std::thread::scope(|scope| {
        scope.spawn(|| save_sqlite(&filled(Store::Embedded), "events.db"));
        let rig = filled(Store::Redis);
        rig.redis().call::<()>(&["SAVE"]);
        fs::copy(rig.redis().dir.path().join("dump.rdb"), fixture("dump.rdb")).unwrap();
    });
    let (rig, relay) = spooling("{}");
    let rig = with_sources(rig).source("late", "on_store_error: spool");
    let gate = rig.start();
    relay.cut();
    gate.send(&awkward("spooled")).is(200, "spooled");
    gate.kill();
    save_sqlite(&rig, "spool.db");
}

fn save_sqlite(rig: &Rig, name: &str) {
    let path = rig.dir.path().join("data").join(name);
    let file = rusqlite::Connection::open(&path).unwrap();
    file.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    fs::write(fixture(name), fs::read(path).unwrap()).unwrap();
}

/// A store with every state in it, left by a replica that was killed.
fn filled(store: Store) -> Rig {
    let rig = with_sources(Rig::new(store)).with("upstream: { timeout: 3s }");
    let mut gate = rig.start();
    let crash = |gate: &Gate, id| {
        rig.app.hold();
        let _sender = gate.begin_held(&Hook::stripe(id), &rig.app);
        gate.kill();
        rig.app.release();
    };
    crash(&gate, "evt_crashed");
    gate.restart();
    rig.app.always(Reply::status(500));
    gate.send(&awkward("dead")).is(200, "queued");
    let admin = gate.admin();
    admin.wait_for_state("late", "dead", "failed");
    admin.wait_for_state("stripe", "evt_crashed", "needs_review");

    let [ok, refusal] = [200, 500].map(Reply::status);
    let thanks = (Reply::status(201).header("Content-Type", "text/xml")).body("<thanks/>");
    for (hook, reply, outcome) in [
        (Hook::stripe("evt_brief"), &ok, "forwarded"),
        (Hook::stripe("evt_second_try"), &refusal, "app_error"),
        (Hook::stripe("evt_second_try"), &ok, "forwarded"),
        (Hook::stripe("evt_kept").to("/kept"), &thanks, "forwarded"),
        (Hook::stripe("evt_forgotten"), &ok, "forwarded"),
        (Hook::stripe("evt_failed"), &refusal, "app_error"),
        (Hook::stripe("evt_held"), &Reply::HANG_UP, "held"),
        (Hook::stripe("evt_skipped"), &Reply::HANG_UP, "held"),
        (Hook::shopify(UUID), &ok, "forwarded"),
        (batch(["a", "b", "c"]).to("/batches"), &ok, "forwarded"),
        (order("a_paid", "A", 5, "paid"), &ok, "forwarded"),
        (order("a_stale", "A", 1, "created"), &ok, "stale"),
        (order("a_echo", "A", 6, "paid"), &ok, "echo"),
        (order("a_forbidden", "A", 7, "created"), &ok, "held"),
        (edit("b_pending", 1), &Reply::HANG_UP, "held"),
        (edit("b_3", 3), &ok, "queued"),
        (edit("b_2", 2), &ok, "queued"),
        (awkward("queued"), &refusal, "queued"),
    ] {
        rig.app.always(reply.clone());
        assert_eq!(gate.send(&hook).outcome(), outcome);
    }
    admin.act("forget", "stripe", "evt_forgotten");
    admin.act("resolve skipped", "stripe", "evt_skipped");
    crash(&gate, "evt_in_progress");
    rig
}
