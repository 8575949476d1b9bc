//! Tells the repeats that promise 2 allows from accidents.

use super::Cause;
use super::story::{Stories, Story};
use super::timeline::{Span, Timeline};
use crate::logs::{Arrival, Fault};
use crate::source::Source;

/// The cause of each arrival that came after the app had accepted the event.
pub fn causes(story: &Story, stories: &Stories, timeline: Timeline) -> Vec<Option<Cause>> {
    let mut accepted = Vec::new();
    let mut causes = Vec::new();
    for &arrival in &story.arrivals {
        if !accepted.is_empty() {
            causes.push(match story.event.source {
                Source::Forward => outage_behind(story, arrival, &accepted, timeline),
                Source::BatchForward => partial_batch(story, arrival, &accepted, stories),
                _ => None,
            });
        }
        accepted.extend(arrival.is_accepted().then_some(arrival));
    }
    causes
}

/// Whether each accepted copy went without the store, and a fault then destroyed its result.
pub fn may_be_unguarded(story: &Story, timeline: Timeline) -> bool {
    story.event.source == Source::Forward
        && story.accepted().all(|arrival| {
            unclaimed_in(story, arrival, timeline).is_some()
                && timeline.result_lost(Span::of(arrival)).is_some()
        })
}

/// Either the repeat went without the store, or the store had yet to hear of the earlier copies.
fn outage_behind(
    story: &Story,
    repeat: &Arrival,
    accepted: &[&Arrival],
    timeline: Timeline,
) -> Option<Cause> {
    let unrecorded = |earlier: &&Arrival| {
        let span = Span::of(earlier);
        let is_unrecorded =
            repeat.at <= timeline.until_recorded(span).to || timeline.result_lost(span).is_some();
        unclaimed_in(story, earlier, timeline).filter(|_| is_unrecorded)
    };
    let outage = unclaimed_in(story, repeat, timeline).or_else(|| {
        let outages: Option<Vec<_>> = accepted.iter().map(unrecorded).collect();
        outages?.pop()
    });
    outage.map(Cause::Fault)
}

/// The outage in which this copy was forwarded without a claim, if it was.
fn unclaimed_in(story: &Story, arrival: &Arrival, timeline: Timeline) -> Option<Fault> {
    story.deliveries.iter().find_map(|delivery| {
        let may_have_carried_it = match delivery.outcome {
            "unguarded" | "app_error" | "unknown" => arrival.at <= delivery.ended,
            outcome => outcome == "unanswered",
        };
        let span = Span {
            replica: Some(arrival.replica),
            from: delivery.sent,
            to: arrival.at,
        };
        // A sender that has hung up does not say how long the replica went on.
        let is_in_time = arrival.at
            <= timeline
                .until_recorded(Span {
                    to: delivery.ended,
                    ..span
                })
                .to;
        let is_its_delivery = delivery.replica == arrival.replica && delivery.sent <= arrival.at;
        let outage = timeline.outage(span)?;
        (may_have_carried_it && is_its_delivery && is_in_time).then_some(outage.fault)
    })
}

/// The batch must differ from those that the app accepted, and have had a new element when it was
/// first sent. An element that the app has refused is new again.
fn partial_batch(
    story: &Story,
    repeat: &Arrival,
    accepted: &[&Arrival],
    stories: &Stories,
) -> Option<Cause> {
    let copies = story.deliveries.iter();
    let copies = copies.filter(|it| it.request.events().eq(repeat.events.iter().copied()));
    let sent = copies.map(|it| it.sent).min()?;
    let is_new = |element: &Story| {
        element.accepted().all(|it| it.at >= sent)
            || element
                .arrivals
                .iter()
                .any(|it| !it.is_accepted() && it.at < repeat.at)
    };
    let mut elements = repeat.events.iter().filter_map(|it| stories.get(*it));
    let is_partial = accepted.iter().all(|it| it.events != repeat.events) && elements.any(is_new);
    is_partial.then_some(Cause::PartialBatch)
}
