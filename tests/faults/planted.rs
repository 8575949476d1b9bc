//! Real rounds with a fault planted in them, to show that the run can fail.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

use crate::checker::Finding::{self, *};
use crate::checker::check;
use crate::evidence::Evidence;
use crate::logs::Fault::*;
use crate::logs::Logs;
use crate::plan::Step;
use crate::round::Round;
use crate::senders::Load;
use crate::setup::{self, Setup};
use crate::source::Source::*;
use crate::traffic::Mix;

#[test]
#[ignore = "`tests/run faults` runs it"]
fn a_disk_that_does_not_sync() {
    let logs = round(
        setup::EMBEDDED,
        |it| (it == Inbox).into(),
        |round| {
            round.world.replicas[0].ignores_syncs = true;
            round.inflict(&Step::new(&[Restart], 0, 0));
            round.serve(100);
            round.inflict(&Step::new(&[AbsentApp, PowerCut], 0, 0));
        },
    );
    finds(&logs, &[Lost, Unguarded]);
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn two_primaries_without_durability() {
    let setup = Setup {
        edits: &[(", durability: { replicas: 1 }", "")],
        ..setup::TWO_PRIMARIES
    };
    let logs = round(
        setup,
        |it| (it == Proxy).into(),
        |round| {
            round.inflict(&Step::new(&[TwoPrimaries], 0, 3000));
        },
    );
    finds(&logs, &[Repeated, Unguarded]);
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn record_rules_that_do_nothing() {
    let setup = Setup {
        edits: &[("json:/record", "json:/id")],
        ..setup::REDIS
    };
    let logs = round(
        setup,
        |it| it.has_records().into(),
        |round| {
            round.inflict(&Step::new(&[AbsentApp], 0, 1500));
            round.inflict(&Step::new(&[SlowApp], 0, 1500));
            round.serve(200);
        },
    );
    finds(&logs, &[Overlapped, Overtaken, RuleBroken]);
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn batches_that_are_not_filtered() {
    let setup = Setup {
        edits: &[("on_partial: filter", "on_partial: forward")],
        ..setup::REDIS
    };
    let logs = round(
        setup,
        |it| (it == BatchFilter).into(),
        |round| round.serve(200),
    );
    finds(&logs, &[Repeated]);
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn a_key_that_is_thrown_away() {
    let logs = round(
        setup::ENCRYPTED,
        |it| (it == Inbox).into(),
        |round| {
            round.world.app.close();
            round.inflict(&Step::new(&[Reload], 0, 500));
            for index in 0..round.world.replicas.len() {
                round.world.replicas[index].stop();
            }
            for index in 0..round.world.replicas.len() {
                round.world.settings[index].keys = vec!['c'];
                round.world.start_replica(index);
            }
            round.world.app.open();
            round.patience = Duration::from_secs(3);
        },
    );
    finds(&logs, &[Unsettled]);
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn faults_that_nobody_wrote_down() {
    let mut logs = round(
        setup::REDIS,
        |it| (it == Forward).into(),
        |round| {
            // The outage comes first, since a copy that it lets through would end a hold.
            round.inflict(&Step::new(&[CutStore], 0, 2000));
            for replica in 0..round.world.replicas.len() {
                round.serve(100);
                round.inflict(&Step::new(&[SlowApp, Kill], replica, 0));
            }
        },
    );
    assert_eq!(check(&logs).findings, []);
    logs.faults.clear();
    finds(&logs, &[NeedlesslyHeld, Repeated]);
}

fn round(setup: Setup, mix: Mix, script: impl FnOnce(&mut Round)) -> Logs {
    let load = Load {
        mix,
        senders: 12,
        ..Load::LIGHT
    };
    let evidence = Evidence::new("planted");
    let mut round = Round::start(&setup, load, evidence.folder(), &mut Rng::with_seed(1));
    round.serve(50);
    script(&mut round);
    round.finish()
}

#[track_caller]
fn finds(logs: &Logs, expected: &[Finding]) {
    let found = BTreeSet::from_iter(check(logs).counts().into_keys());
    assert!(expected.iter().all(|it| found.contains(it)), "{found:?}");
}
