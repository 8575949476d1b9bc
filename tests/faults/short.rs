//! The short run: one round on each set-up, under light load.

use std::time::Instant;

use fastrand::Rng;

use crate::checker::{self, Cause, Verdict};
use crate::evidence::Evidence;
use crate::logs::Fault::*;
use crate::options;
use crate::plan::{Step, plan};
use crate::report::{Report, say};
use crate::round::Round;
use crate::senders::Load;
use crate::setup::{self, Setup};

macro_rules! rounds {
    ($step:literal: $($test:ident on $setup:ident),+) => {$(
        #[test]
        #[ignore = $step]
        fn $test() {
            round(&setup::$setup, |rng| plan(&setup::$setup, false, rng));
        }
    )+};
}

rounds!("`tests/run faults` runs it":
    redis on REDIS, compact on COMPACT, sentinel on SENTINEL, two_primaries on TWO_PRIMARIES,
    cluster on CLUSTER, embedded on EMBEDDED, pgbouncer on PGBOUNCER, standby on STANDBY);
rounds!("`tests/run upgrade` runs it":
    upgrade_redis on UPGRADE_REDIS, upgrade_embedded on UPGRADE_EMBEDDED);
#[cfg(feature = "mongodb")]
rounds!("`tests/run mongodb` runs it":
    mongodb_single on MONGODB_SINGLE, mongodb_replica_set on MONGODB_REPLICA_SET);

#[test]
#[ignore = "`tests/run faults` runs it"]
fn faults_that_cause_no_doubt_hold_nothing() {
    let faults = [AbsentApp, Reload, FailingApp, Restart, Reload];
    let steps = faults.map(|fault| Step::new(&[fault], 0, 500));
    let verdict = round(&setup::ENCRYPTED, |_| steps.into());
    assert!(verdict.held.keys().all(|it| *it == Cause::RecordRule));
}

fn round(setup: &Setup, plan: impl FnOnce(&mut Rng) -> Vec<Step>) -> Verdict {
    let (seed, started) = (options::seed(), Instant::now());
    let (mut evidence, mut rng) = (Evidence::new(setup.name), Rng::with_seed(seed));
    let mut round = Round::start(setup, Load::LIGHT, evidence.folder(), &mut rng);
    round.serve(30);
    for step in plan(&mut rng) {
        // The test runner shows this only for a round that fails.
        println!("{step:?}");
        round.inflict(&step);
        round.serve(30);
    }
    let logs = round.finish();
    let verdict = checker::check(&logs);
    let mut report = Report {
        setup: setup.name.into(),
        seed,
        seconds: started.elapsed().as_secs(),
        ..Report::default()
    };
    report.add(&logs, &verdict);
    say(report);
    assert!(
        verdict.findings.is_empty(),
        "{}",
        evidence.keep(&logs, &verdict)
    );
    verdict
}
