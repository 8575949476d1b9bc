//! The long run: every set-up side by side under heavy load, round after round.

use std::fs::{self, File};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::checker;
use crate::evidence::Evidence;
use crate::options;
use crate::plan::plan;
use crate::report::{Report, Tables, say};
use crate::round::Round;
use crate::senders::DELIVERIES;
use crate::setup::Setup;

/// Long enough for the replicas to recover, so that one fault does not answer for the next.
const BETWEEN_FAULTS: Duration = Duration::from_millis(checker::RECOVERY + 500);

#[test]
#[ignore = "`tests/run soak` runs it"]
fn run() {
    let (deliveries, seconds) = (options::deliveries(), options::seconds());
    assert!(
        deliveries.or(seconds).is_some(),
        "set FAULTS_DELIVERIES or FAULTS_SECONDS"
    );
    let (earlier, started) = (read_results(), Instant::now());
    let made_earlier: u64 = earlier.iter().map(Report::deliveries).sum();
    let is_over = || {
        deliveries.is_some_and(|goal| made_earlier + DELIVERIES.load(Relaxed) >= goal)
            || seconds.is_some_and(|limit| started.elapsed().as_secs() >= limit)
    };
    thread::scope(|scope| {
        for setup in options::setups() {
            // A later run goes on with the next seeds.
            let rounds = earlier.iter().filter(|it| it.setup == setup.name).count();
            let seeds = (options::seed() + rounds as u64..).take_while(|_| !is_over());
            scope.spawn(move || {
                for seed in seeds {
                    if !round(&setup, seed, &is_over) {
                        break;
                    }
                }
            });
        }
    });
    let all = read_results();
    say(Tables(&all));
    let failed = all.iter().filter(|it| !it.findings.is_empty()).count();
    assert_eq!(failed, 0, "rounds failed; see {:?}", options::results());
}

/// Adds a round to the results. False if it could not even start.
fn round(setup: &Setup, seed: u64, is_over: &dyn Fn() -> bool) -> bool {
    let mut report = Report {
        setup: setup.name.into(),
        seed,
        ..Report::default()
    };
    let (started, mut has_started) = (Instant::now(), false);
    let ending = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut evidence = Evidence::new(&format!("{}-{seed}", setup.name));
        let mut rng =
            Rng::with_seed(seed ^ u64::from(crc32fast::hash(setup.name.as_bytes())) << 32);
        let mut round = Round::start(setup, setup.long_load(), evidence.folder(), &mut rng);
        has_started = true;
        for step in plan(setup, true, &mut rng)
            .iter()
            .take_while(|_| !is_over())
        {
            sleep(BETWEEN_FAULTS);
            round.inflict(step);
            round.serve(100);
        }
        let logs = round.finish();
        let verdict = checker::check(&logs);
        if !verdict.findings.is_empty() {
            evidence.keep(&logs, &verdict);
        }
        report.add(&logs, &verdict);
    }));
    if let Err(panic) = ending {
        let why = panic.downcast_ref::<String>().map_or("", |it| it);
        report.findings.insert(format!("Aborted: {why:.200}"), 1);
    }
    report.seconds = started.elapsed().as_secs();
    say(&report);
    let line = serde_json::to_string(&report).unwrap() + "\n";
    let file = File::options().create(true).append(true).open(results());
    file.unwrap().write_all(line.as_bytes()).unwrap();
    has_started
}

fn results() -> PathBuf {
    options::results().join("rounds.jsonl")
}

fn read_results() -> Vec<Report> {
    let text = fs::read_to_string(results()).unwrap_or_default();
    let lines = text.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}
