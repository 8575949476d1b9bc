//! Judges a round by its logs. It does no I/O, and shares no code with oncegate.

mod holds;
mod records;
mod repeats;
mod story;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

use self::story::{Stories, Story};
use self::timeline::Timeline;
pub use self::timeline::{CLOCK_ERROR, RECOVERY};
use crate::event::Event;
use crate::logs::{Fault, Logs, State};
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// Acknowledged, but neither accepted by the app nor open in the store with its request.
    Lost,
    /// Reached the app after the app had accepted it, and no setting allows that.
    Repeated,
    /// Reached the app, but no sender sent it.
    Invented,
    /// Done in the store, though the app never accepted it.
    FalselyDone,
    /// Accepted by the app, though the store would let a copy through.
    Unguarded,
    /// Still in progress, queued or spooled.
    Unsettled,
    /// Held, though no fault touched its attempt and it breaks no rule.
    NeedlesslyHeld,
    /// Skipped, though the app has no newer version of its record.
    NeedlesslySkipped,
    /// Reached the app while the app was working on another event of its record.
    Overlapped,
    /// Waited in its record's queue while a later event went to the app.
    Overtaken,
    /// Reached the app, though its version or transition is against the rule.
    RuleBroken,
}

/// What explains a hold or a repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Fault(Fault),
    RecordRule,
    PartialBatch,
}

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<(Finding, Option<Event>)>,
    /// Distinct events that were sent.
    pub events: usize,
    pub held: BTreeMap<Cause, u64>,
    pub repeated: BTreeMap<Cause, u64>,
}

impl Verdict {
    pub fn counts(&self) -> BTreeMap<Finding, u64> {
        let mut counts = BTreeMap::new();
        for (finding, _) in &self.findings {
            *counts.entry(*finding).or_default() += 1;
        }
        counts
    }

    fn find(&mut self, finding: Finding, event: Event) {
        self.findings.push((finding, Some(event)));
    }
}

pub fn check(logs: &Logs) -> Verdict {
    let (stories, timeline) = (Stories::of(logs), Timeline(&logs.faults));
    let mut verdict = Verdict::default();
    let garbled = logs.arrivals.iter().filter(|it| it.events.is_empty());
    let nameless = garbled.map(|_| Finding::Invented);
    let nameless = nameless.chain([Finding::Unsettled].repeat(logs.stored.unfinished));
    verdict.findings.extend(nameless.map(|it| (it, None)));

    let kept = BTreeSet::from_iter(&logs.stored.kept);
    for story in stories.all() {
        verdict.events += 1;
        let state = logs.stored.states.get(&story.event).copied();
        if let Some(finding) = judge_end(story, state, kept.contains(&story.event), timeline) {
            verdict.find(finding, story.event);
        }
        for cause in repeats::causes(story, &stories, timeline) {
            match cause {
                Some(cause) => *verdict.repeated.entry(cause).or_default() += 1,
                None => verdict.find(Finding::Repeated, story.event),
            }
        }
    }
    let records = records::Records::of(logs, &stories);
    for (finding, event) in records.findings(timeline) {
        verdict.find(finding, event);
    }
    for hold in &logs.stored.holds {
        match holds::cause(hold, &stories, &records, timeline) {
            Some(cause) => *verdict.held.entry(cause).or_default() += 1,
            None => {
                (verdict.findings).push((Finding::NeedlesslyHeld, hold.events.first().copied()))
            }
        }
    }
    verdict
}

/// Compares the state in which an event ended with what its sender and the app were told.
fn judge_end(
    story: &Story,
    state: Option<State>,
    is_kept: bool,
    timeline: Timeline,
) -> Option<Finding> {
    let is_accepted = story.accepted().next().is_some();
    match state {
        _ if story.deliveries.is_empty() => Some(Finding::Invented),
        Some(State::Unfinished) => Some(Finding::Unsettled),
        None | Some(State::Failed) if is_accepted => {
            (!repeats::may_be_unguarded(story, timeline)).then_some(Finding::Unguarded)
        }
        _ if is_accepted => None,
        Some(State::Done) => Some(Finding::FalselyDone),
        Some(State::Skipped) if story.event.source == Source::Versioned => None,
        Some(State::Skipped) => Some(Finding::NeedlesslySkipped),
        _ => (story.is_acknowledged() && !is_kept).then_some(Finding::Lost),
    }
}
