//! Tenant files that are bad, or never stop changing.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use crate::support::*;

const RELOADS: &str = "oncegate_config_reloads_total result=success";
const FAILURES: &str = "oncegate_config_reloads_total result=failure";
const BAD: [&str; 5] = ["empty", "invalid", "large", "gone", "socket"];

fn rig() -> Rig {
    let rig = Rig::embedded()
        .stripe("secrets: [{ dir: shops, by: 'header:X-Shop' }]")
        .source(
            "svix",
            "{ provider: svix, secrets: [{ dir: shops, by: 'header:X-Shop' }] }",
        );
    fs::create_dir(rig.dir.path().join("shops")).unwrap();
    rig.file("shops/a", "aaaa");
    rig
}

fn from(shop: &str, secret: &str) -> Hook {
    Hook::stripe("evt_1").header("X-Shop", shop).secret(secret)
}

fn add_bad_files(rig: &Rig) {
    let shops = rig.dir.path().join("shops");
    rig.file("shops/empty", "\n");
    // Svix wants base64.
    rig.file("shops/invalid", "hunter!");
    rig.file("shops/large", "hunter".repeat(3000));
    symlink("nowhere", shops.join("gone")).unwrap();
    UnixListener::bind(shops.join("socket")).unwrap();
}

fn assert_only_they_suffer(gate: &Gate) {
    for name in BAD {
        gate.wait_for_log(&format!(r#"shops/{name}\" is ignored"#));
    }
    gate.send(&from("a", "aaaa")).is(200, "forwarded");
    gate.send(&from("empty", "")).is(401, "bad_signature");
    assert!(!gate.log().contains("hunter"));
}

#[test]
fn bad_files_at_start_up_shut_out_only_their_tenants() {
    let rig = rig();
    add_bad_files(&rig);
    let checked = run(&mut rig.command(&["check"]));
    checked.exits(0).never_shows("hunter");
    for name in BAD {
        checked.complains(&format!(r#"shops/{name}" is ignored"#));
    }
    assert_only_they_suffer(&rig.start());
}

#[test]
fn bad_files_fail_no_reload() {
    let rig = rig();
    let gate = rig.start();
    add_bad_files(&rig);
    assert_only_they_suffer(&gate);
    rig.file("shops/empty", "bbbb");
    eventually("the mended file counts", || {
        gate.send(&from("empty", "bbbb")).status() == 200
    });
    assert_eq!(gate.metrics().get(FAILURES).unwrap_or(0.0), 0.0);
}

#[test]
fn a_busy_directory_holds_up_neither_tenants_nor_settings() {
    let rig = rig();
    let mut gate = rig.start();
    let mut changes = 0..;
    let mut churn = || rig.file("shops/busy", format!("{:08}", changes.next().unwrap()));
    churn();
    rig.file("shops/b", "bbbb");
    gate.configure("sources: { stripe: { path: /moved } }");
    eventually("both changes count", || {
        churn();
        gate.send(&from("b", "bbbb").to("/moved")).status() == 200
    });
    gate.wait_for_metric(RELOADS, 1);
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_files_are_not_read_while_idle_and_a_write_in_place_still_counts() {
    const FILES: u64 = 5000;
    let rig = rig();
    for shop in 0..FILES {
        rig.file(&format!("shops/{shop}"), "aaaa");
    }
    let gate = rig.start();
    let reads = || -> u64 {
        let io = fs::read_to_string(format!("/proc/{}/io", gate.process.id())).unwrap();
        let count = io.lines().find_map(|line| line.strip_prefix("syscr: "));
        count.unwrap().parse().unwrap()
    };
    eventually("three looks read next to nothing", || {
        let before = reads();
        std::thread::sleep(std::time::Duration::from_secs(3));
        reads() - before < FILES / 50
    });
    fs::write(rig.dir.path().join("shops/7"), "bbbb").unwrap();
    eventually("the new secret counts", || {
        gate.send(&from("7", "bbbb")).status() == 200
    });
}
