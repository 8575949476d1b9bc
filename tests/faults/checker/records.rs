//! Checks the record rules against what the app saw of each record.

use std::collections::BTreeMap;

use super::Finding;
use super::story::{Stories, Story};
use super::timeline::{CLOCK_ERROR, Span, Timeline};
use crate::event::Event;
use crate::logs::{Arrival, Logs, Millis, State, Stored};
use crate::source::Source;

#[derive(Default)]
struct Record<'a> {
    stories: Vec<&'a Story<'a>>,
    /// In the order in which they came.
    arrivals: Vec<(Event, &'a Arrival)>,
}

pub struct Records<'a> {
    records: BTreeMap<(Source, usize), Record<'a>>,
    stored: &'a Stored,
}

impl<'a> Records<'a> {
    pub fn of(logs: &'a Logs, stories: &'a Stories<'a>) -> Self {
        let mut records = BTreeMap::<_, Record>::new();
        for story in stories.all().filter(|it| it.event.source.has_records()) {
            let record = records.entry(name(story.event)).or_default();
            record.stories.push(story);
        }
        for arrival in &logs.arrivals {
            for &event in arrival.events.iter().filter(|it| it.source.has_records()) {
                let record = records.entry(name(event)).or_default();
                record.arrivals.push((event, arrival));
            }
        }
        let stored = &logs.stored;
        Self { records, stored }
    }

    pub fn findings(&self, timeline: Timeline) -> Vec<(Finding, Event)> {
        let mut found = Vec::new();
        for record in self.records.values() {
            for (place, &(event, arrival)) in record.arrivals.iter().enumerate() {
                let before = &record.arrivals[..place];
                if before.iter().any(|(_, it)| arrival.at < it.until) {
                    found.push((Finding::Overlapped, event));
                }
                if breaks_the_rule(event, before) {
                    found.push((Finding::RuleBroken, event));
                }
            }
            for story in &record.stories {
                let is_skipped = self.stored.states.get(&story.event) == Some(&State::Skipped);
                if is_skipped && !breaks_the_rule(story.event, &record.arrivals) {
                    found.push((Finding::NeedlesslySkipped, story.event));
                }
                let may_be_overtaken =
                    || self.is_held(story.event) || may_lack_place(story, timeline);
                if record.is_overtaken(story) && !may_be_overtaken() {
                    found.push((Finding::Overtaken, story.event));
                }
            }
        }
        found
    }

    /// Whether the event's transition was forbidden at some time between its sending and `held`.
    pub fn forbids(&self, story: &Story, held: Millis) -> bool {
        if story.event.source != Source::Transitions {
            return false;
        }
        let arrivals = &self.records[&name(story.event)].arrivals;
        let count_by = |time| arrivals.partition_point(|(_, it)| it.at <= time);
        let mut counts = count_by(story.first_sent() - 1)..=count_by(held + CLOCK_ERROR);
        counts.any(|count| breaks_the_rule(story.event, &arrivals[..count]))
    }

    fn is_held(&self, event: Event) -> bool {
        self.stored.holds.iter().any(|it| it.events == [event])
    }
}

impl Record<'_> {
    /// Whether an event that should follow this one went first, though it was sent only after this
    /// one had been queued. One try at the app counts, since a refused event loses its place.
    fn is_overtaken(&self, waiter: &Story) -> bool {
        let queued = waiter.deliveries.iter().filter(|it| it.outcome == "queued");
        let Some(queued) = queued.map(|it| it.ended).min() else {
            return false;
        };
        let event = waiter.event;
        let mut ahead = self
            .arrivals
            .iter()
            .take_while(|(it, _)| *it != event)
            .enumerate();
        ahead.any(|(place, (other, _))| {
            let story = self.stories.iter().find(|it| it.event == *other);
            let sent = story.map_or(0, |it| it.first_sent());
            match event.source {
                Source::Ordered => queued + CLOCK_ERROR < sent,
                Source::Versioned => {
                    let was_stale = breaks_the_rule(event, &self.arrivals[..place]);
                    queued < sent && event.version() < other.version() && !was_stale
                }
                _ => false,
            }
        })
    }
}

/// The two exceptions that the manual makes: the first release was running, or a fault hit the
/// event as it was queued behind a sender's own attempt.
fn may_lack_place(story: &Story, timeline: Timeline) -> bool {
    let acknowledged = story.deliveries.iter().filter(|it| it.is_acknowledged);
    let queued = acknowledged.map(|it| it.ended).min().unwrap_or(Millis::MAX);
    let mut copies = story.deliveries.iter().filter(|it| it.sent <= queued);
    let was_hit = copies.any(|it| {
        let span = Span {
            replica: Some(it.replica),
            from: it.sent,
            to: it.ended,
        };
        timeline
            .outage(span)
            .or(timeline.result_lost(span))
            .is_some()
    });
    timeline.has_first_release(story.first_sent())
        || was_hit && story.event.source != Source::Ordered
}

fn name(event: Event) -> (Source, usize) {
    (event.source, event.record())
}

/// Whether the source's rule keeps the event from an app that has seen `before`.
fn breaks_the_rule(event: Event, before: &[(Event, &Arrival)]) -> bool {
    let accepted = before.iter().filter(|(_, it)| it.is_accepted());
    let mut accepted = accepted.map(|(event, _)| event);
    match event.source {
        Source::Versioned => accepted.any(|it| it.version() > event.version()),
        Source::Transitions => (accepted.next_back())
            .is_some_and(|last| ![last.stage(), last.stage() + 1].contains(&event.stage())),
        _ => false,
    }
}
