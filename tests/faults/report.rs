//! What rounds did, in a form that adds up.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::io::{Write, stdout};

use serde::{Deserialize, Serialize};

use crate::checker::{Cause, Verdict};
use crate::logs::Logs;

type Counts = BTreeMap<String, u64>;

/// One round.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub setup: String,
    pub seed: u64,
    pub seconds: u64,
    pub events: u64,
    /// How many deliveries had each outcome.
    pub answers: Counts,
    pub faults: Counts,
    pub held: Counts,
    pub repeated: Counts,
    pub findings: Counts,
}

impl Report {
    pub fn add(&mut self, logs: &Logs, verdict: &Verdict) {
        let mut outcomes = BTreeMap::new();
        for delivery in &logs.deliveries {
            *outcomes.entry(delivery.outcome).or_default() += 1;
        }
        let causes = |counts: &BTreeMap<Cause, u64>| {
            sum(counts.iter().map(|(cause, count)| match cause {
                Cause::Fault(fault) => (name(fault), *count),
                cause => (name(cause), *count),
            }))
        };
        self.events = verdict.events as u64;
        self.answers = sum(outcomes);
        self.faults = sum(logs.faults.iter().map(|it| (name(it.fault), 1)));
        self.held = causes(&verdict.held);
        self.repeated = causes(&verdict.repeated);
        self.findings = sum(verdict.counts().iter().map(|(it, n)| (name(it), *n)));
    }

    pub fn deliveries(&self) -> u64 {
        self.answers.values().sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            setup,
            seed,
            seconds,
            events,
            held,
            repeated,
            findings,
            ..
        } = self;
        write!(
            f,
            "{setup}, seed {seed}: {} deliveries of {events} events in {seconds} s; \
             held {held:?}; repeated {repeated:?}; found {findings:?}",
            self.deliveries()
        )
    }
}

/// The sums of many rounds, as Markdown.
pub struct Tables<'a>(pub &'a [Report]);

impl Tables<'_> {
    fn total(&self, counts: fn(&Report) -> &Counts) -> Counts {
        let all = self.0.iter().flat_map(counts);
        sum(all.map(|(name, count)| (name, *count)))
    }

    fn row(&self, f: &mut fmt::Formatter<'_>, setup: Option<&str>) -> fmt::Result {
        let rounds = self.0.iter();
        let rounds = rounds.filter(|it| setup.is_none_or(|setup| it.setup == setup));
        let columns: [fn(&Report) -> u64; 6] = [
            |_| 1,
            Report::deliveries,
            |it| it.events,
            |it| it.faults.values().sum(),
            |it| it.held.values().sum(),
            |it| it.findings.values().sum(),
        ];
        let cells = columns.map(|column| rounds.clone().map(column).sum::<u64>().to_string());
        let setup = setup.map_or("All".into(), |name| format!("`{name}`"));
        writeln!(f, "| {setup} | {} |", cells.join(" | "))
    }
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Set-up | Rounds | Deliveries | Distinct events | Faults | Held | Findings |"
        )?;
        writeln!(f, "|---|---|---|---|---|---|---|")?;
        for setup in BTreeSet::from_iter(self.0.iter().map(|it| &it.setup)) {
            self.row(f, Some(setup))?;
        }
        self.row(f, None)?;

        writeln!(
            f,
            "\n| Cause | Times applied | Held | Allowed repeats |\n|---|---|---|---|"
        )?;
        let columns: [fn(&Report) -> &Counts; 3] =
            [|it| &it.faults, |it| &it.held, |it| &it.repeated];
        let columns = columns.map(|counts| self.total(counts));
        for cause in BTreeSet::from_iter(columns.iter().flat_map(Counts::keys)) {
            let cells = (columns.each_ref()).map(|it| it.get(cause).unwrap_or(&0).to_string());
            writeln!(f, "| `{cause}` | {} |", cells.join(" | "))?;
        }
        writeln!(f, "\nAnswers: {:?}", self.total(|it| &it.answers))?;
        write!(f, "Findings: {:?}", self.total(|it| &it.findings))
    }
}

fn name(value: impl Debug) -> String {
    format!("{value:?}")
}

fn sum<Name: ToString>(counts: impl IntoIterator<Item = (Name, u64)>) -> Counts {
    let mut sums = Counts::new();
    for (name, count) in counts {
        *sums.entry(name.to_string()).or_default() += count;
    }
    sums
}

/// Unlike `println!`, this shows for a test that passes.
pub fn say(text: impl fmt::Display) {
    writeln!(stdout().lock(), "{text}").unwrap();
}
