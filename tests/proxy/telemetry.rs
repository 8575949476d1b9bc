//! What operators see.

use crate::support::*;

on_both_stores!(metrics_exist_from_the_start_and_take_no_label_from_a_request);

fn metrics_exist_from_the_start_and_take_no_label_from_a_request(store: Store) {
    let rig = Rig::new(store).stripe("path: '/hooks/{shop}'");
    let gate = rig.start();
    let before = gate.metrics();
    let outcomes = "forwarded duplicate in_flight app_error app_unreachable unknown held queued \
        spooled unkeyed unguarded store_unavailable bad_signature bad_request too_large overloaded \
        handshake echo stale";
    for outcome in outcomes.split(' ') {
        let query = format!("oncegate_requests_total source=stripe outcome={outcome}");
        assert_eq!(before.get(&query), Some(0.0), "{query}");
    }
    for query in [
        "oncegate_requests_total outcome=not_found",
        "oncegate_store_errors_total",
        "oncegate_key_conflicts_total source=stripe",
        "oncegate_open_events source=stripe state=needs_review",
        "oncegate_oldest_open_seconds source=stripe state=failed",
    ] {
        assert!(before.get(query).is_some(), "{query}");
    }

    let hook = Hook::stripe("evt_marker").to("/hooks/marker");
    gate.send(&hook).is(200, "forwarded");
    gate.send(&hook).is(200, "duplicate");
    gate.send(&hook.to("/marker")).is(404, "not_found");
    let after = gate.metrics();
    for outcome in ["forwarded", "duplicate", "not_found"] {
        assert_eq!(
            after.get(&format!("oncegate_requests_total outcome={outcome}")),
            Some(1.0)
        );
    }
    assert_eq!(after.0.lines().count(), before.0.lines().count());
    assert!(!after.0.contains("marker"));

    let histogram = |line: &str| {
        Some(
            line.strip_prefix("# TYPE ")?
                .strip_suffix(" histogram")?
                .to_owned(),
        )
    };
    let histograms: Vec<_> = after.0.lines().filter_map(histogram).collect();
    assert!(
        histograms.len() >= 4,
        "request, store, app and the age of duplicates: {histograms:?}"
    );
    for name in histograms {
        assert!(after.get(&format!("{name}_count")) >= Some(1.0), "{name}");
    }
}

#[test]
fn compact_metrics_give_a_source_in_use_a_tenth_of_the_series() {
    let series_of_shop = |gate: &Gate| gate.metrics().0.matches(r#"source="shop""#).count();
    let rig = Rig::embedded().source("shop", "provider: stripe");
    let all = series_of_shop(&rig.start());
    let rig = rig.with("metrics: { compact: true }");
    let mut gate = rig.start();
    assert_eq!(series_of_shop(&gate), 2);

    gate.send(&Hook::stripe("evt_1")).is(200, "forwarded");
    let hook = |id| Hook::stripe(id).to("/shop");
    gate.send(&hook("evt_1")).is(200, "forwarded");
    gate.send(&hook("evt_1")).is(200, "duplicate");
    gate.send(&hook("evt_2").unsigned())
        .is(401, "bad_signature");
    rig.app.next(Reply::status(500));
    gate.send(&hook("evt_3")).is(500, "app_error");
    gate.wait_for_metric("oncegate_open_events source=shop state=failed", 1);
    assert!(series_of_shop(&gate) <= all / 10);
    let metrics = gate.metrics();
    // `increase()` needs this sample of a counter that has only just appeared.
    assert_eq!(metrics.get("oncegate_repeats_total source=shop"), Some(0.0));
    let of_all = r#"oncegate_app_duration_seconds_count{source="all sources"} 3"#;
    assert!(metrics.0.contains(of_all), "{}", metrics.0);

    gate.configure("metrics: { compact: false }");
    gate.wait_for_log("metrics.compact can change only with a restart");
}

#[test]
fn each_webhook_has_one_log_line_without_its_body_or_secret() {
    let rig = Rig::embedded();
    let gate = rig.start();
    let hook = Hook::stripe_body(r#"{"id":"evt_1","card":"private"}"#)
        .to("/stripe?token=private")
        .header("Authorization", "Bearer private");
    gate.send(&hook).is(200, "forwarded");
    gate.send(&hook).is(200, "duplicate");
    gate.send(&hook.secret("wrong")).is(401, "bad_signature");
    gate.stop();

    for (outcome, status) in [
        ("forwarded", 200),
        ("duplicate", 200),
        ("bad_signature", 401),
    ] {
        let [line] = &gate.logged(outcome, 1)[..] else {
            panic!("{}", gate.log());
        };
        assert!(
            line["source"] == "stripe" && line["status"] == status && line["ms"].is_number(),
            "{line}"
        );
        assert_eq!(line["key"] == "evt_1", status == 200, "{line}");
    }
    assert!(
        !gate.log().contains("private") && !gate.log().contains(SECRET),
        "{}",
        gate.log()
    );
    assert_eq!(gate.process.stdout(), "");
}

#[test]
fn the_metrics_port_serves_probes_and_no_webhooks() {
    let rig = Rig::embedded();
    let gate = rig.start();
    let statuses =
        ["/healthz", "/readyz", "/metrics", "/stripe"].map(|path| gate.probe(path).unwrap());
    assert_eq!(statuses, [200, 200, 200, 404]);
}

#[test]
fn a_terminal_gets_readable_lines_in_which_a_senders_text_stays_text() {
    let rig = Rig::embedded();
    let gate = rig.start();
    gate.stop();
    // `script` gives the proxy a terminal.
    let serve = gate.command(&["serve"]);
    let words = std::iter::once(serve.get_program()).chain(serve.get_args());
    let line: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
    let mut script = std::process::Command::new("script");
    let terminal =
        Process::spawn(script.args(["-qfc", &format!("exec {}", line.join(" ")), "/dev/null"]));
    eventually("oncegate is ready", || gate.probe("/readyz") == Some(200));
    gate.send(&Hook::stripe_body(r#"{"id":"evt\u001b[2J"}"#))
        .is(200, "forwarded");
    eventually("the line is shown", || {
        terminal
            .stdout()
            .contains(r#"outcome=forwarded key="evt%1B[2J""#)
    });
    terminal.signal("TERM");
    terminal.wait();
}

#[test]
fn a_duplicate_costs_one_store_call_and_a_first_delivery_two() {
    let rig = Rig::new(Store::Redis);
    let gate = rig.start();
    let calls = || {
        let metrics = gate.metrics();
        let count = |operation| {
            metrics.get(&format!(
                "oncegate_store_duration_seconds_count operation={operation}"
            ))
        };
        ["claim", "settle", "read"].map(|operation| count(operation).unwrap())
    };
    gate.send(&Hook::stripe("evt_1")).is(200, "forwarded");
    assert_eq!(calls(), [1.0, 1.0, 0.0]);
    gate.send(&Hook::stripe("evt_1")).is(200, "duplicate");
    assert_eq!(calls(), [2.0, 1.0, 0.0]);
}
