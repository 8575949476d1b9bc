//! Applies one action to many events: first it looks at them all, then it acts a page at a time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;

use super::action::ActionRunner;
use super::filters::Filters;
use super::selection::Many;
use super::terminal::{Progress, print_stderr};
use crate::admin::wire::{self, ActionResult, State, Target};
use crate::cli::admin_client::AdminClient;

/// The states that an action takes unless `--state` names one.
pub struct DefaultStates {
    /// Among the events that match the filters, in this order.
    pub matching: &'static [State],
    /// Among the events that are listed by key.
    pub listed: fn(State) -> bool,
}

/// An action that has counted its events, and has changed nothing yet.
pub struct Plan<'a> {
    runner: ActionRunner<'a>,
    events: Events,
    counts: BTreeMap<State, usize>,
    warnings: Warnings,
    must_be_exact: bool,
}

enum Events {
    Matching {
        filters: Filters,
        states: Vec<State>,
    },
    Listed {
        source: String,
        /// Each key's result in a dry run.
        trials: Vec<ActionResult>,
    },
}

/// The matching events of one state.
pub struct Tally {
    pub count: usize,
    /// Why the search may have missed events, or found too many.
    caveats: BTreeSet<String>,
}

pub async fn tally(client: &AdminClient, filters: &Filters, state: State) -> anyhow::Result<Tally> {
    let mut pages = client.pages(filters.query(Some(state)));
    let mut count = 0;
    while let Some(page) = pages.next().await? {
        count += page.iter().filter(|event| filters.admits(event)).count();
    }
    let caveats = pages.caveats;
    Ok(Tally { count, caveats })
}

/// The reasons why a selection may not be exact, each of which has been printed once.
#[derive(Default)]
struct Warnings(BTreeSet<String>);

impl Warnings {
    fn add(&mut self, caveats: BTreeSet<String>) {
        for caveat in caveats.difference(&self.0) {
            print_stderr(format_args!(
                "warning: the selection may not be exact: {caveat}"
            ));
        }
        self.0.extend(caveats);
    }
}

impl<'a> Plan<'a> {
    pub async fn new(
        runner: ActionRunner<'a>,
        many: Many,
        defaults: DefaultStates,
    ) -> anyhow::Result<Self> {
        let mut counts = BTreeMap::new();
        let mut warnings = Warnings::default();
        let events = match many {
            Many::Matching(filters) => {
                let states = filters
                    .state
                    .map_or(defaults.matching.to_vec(), |it| vec![it]);
                for &state in &states {
                    let tally = tally(runner.client, &filters, state).await?;
                    counts.insert(state, tally.count);
                    warnings.add(tally.caveats);
                }
                Events::Matching { filters, states }
            }
            Many::Listed {
                source,
                keys,
                state,
            } => {
                let is_wanted = |found| state.map_or((defaults.listed)(found), |it| it == found);
                let trials = try_each(&runner, &source, &keys, is_wanted).await?;
                let accepted = trials.iter().filter(|trial| trial.ok);
                for state in accepted.filter_map(|trial| trial.found_state) {
                    *counts.entry(state).or_default() += 1;
                }
                Events::Listed { source, trials }
            }
        };
        Ok(Self {
            runner,
            events,
            counts,
            warnings,
            must_be_exact: false,
        })
    }

    /// Makes the run fail if it may have missed an event. It still acts on those that it finds.
    pub fn failing_unless_exact(self) -> Self {
        Self {
            must_be_exact: true,
            ..self
        }
    }

    /// Returns how many of the events to be acted on are in this state.
    pub fn count(&self, state: State) -> usize {
        self.counts.get(&state).copied().unwrap_or_default()
    }

    /// Acts, and returns whether every action was accepted.
    pub async fn run(mut self) -> anyhow::Result<bool> {
        let runner = &mut self.runner;
        let finished = match self.events {
            Events::Matching { filters, states } => {
                let progress = Progress::new(self.counts.values().sum());
                act_on_matching(runner, &filters, &states, progress, &mut self.warnings).await
            }
            Events::Listed { source, trials } => act_on_listed(runner, &source, trials).await,
        };
        runner.print_totals();
        finished?;
        if self.must_be_exact && !self.warnings.0.is_empty() {
            print_stderr(
                "some events may have been missed; follow the warnings, and run this again",
            );
            return Ok(false);
        }
        Ok(runner.refused_none())
    }
}

/// Makes a dry run on each key, and refuses the events whose state is not wanted.
async fn try_each(
    runner: &ActionRunner<'_>,
    source: &str,
    keys: &[String],
    is_wanted: impl Fn(State) -> bool,
) -> anyhow::Result<Vec<ActionResult>> {
    let mut trials = Vec::new();
    for keys in keys.chunks(wire::MAX_EVENTS) {
        let targets = keys.iter().map(|key| Target::named(key.clone(), None));
        trials.extend(runner.post(source, targets.collect(), true).await?);
    }
    for trial in trials.iter_mut().filter(|trial| trial.ok) {
        ensure!(
            trial.found_version.is_some(),
            "this replica is too old for --keys; upgrade it, or name the events one by one"
        );
        if let Some(state) = trial.found_state.filter(|&state| !is_wanted(state)) {
            trial.ok = false;
            trial.state = None;
            trial.error = Some(format!("it is {state}; to act on it, pass --state {state}"));
        }
    }
    Ok(trials)
}

/// Submits each page. It ends even if every replay fails again, because a listing leaves out what
/// was acted on since it began.
async fn act_on_matching(
    runner: &mut ActionRunner<'_>,
    filters: &Filters,
    states: &[State],
    mut progress: Progress,
    warnings: &mut Warnings,
) -> anyhow::Result<()> {
    for &state in states {
        let mut pages = runner.client.pages(filters.query(Some(state)));
        while let Some(mut page) = pages.next().await? {
            page.retain(|event| filters.admits(event));
            for events in page.chunk_by(|a, b| a.source == b.source) {
                let Some(first) = events.first() else {
                    continue;
                };
                runner
                    .submit(&first.source, events.iter().map(Target::of).collect())
                    .await?;
                progress.update(runner.handled());
            }
        }
        warnings.add(pages.caveats);
    }
    Ok(())
}

/// Submits the events that passed their dry run, each bound to the version that it found.
async fn act_on_listed(
    runner: &mut ActionRunner<'_>,
    source: &str,
    trials: Vec<ActionResult>,
) -> anyhow::Result<()> {
    let mut progress = Progress::new(trials.len());
    let (accepted, refused): (Vec<_>, Vec<_>) = trials.into_iter().partition(|trial| trial.ok);
    runner.report(source, &refused)?;
    for trials in accepted.chunks(wire::MAX_EVENTS) {
        let target = |trial: &ActionResult| Target::named(trial.key.clone(), trial.found_version);
        runner
            .submit(source, trials.iter().map(target).collect())
            .await?;
        progress.update(runner.handled());
    }
    Ok(())
}
