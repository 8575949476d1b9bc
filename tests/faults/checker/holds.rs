//! Finds the one fault that explains a held event.

use super::Cause;
use super::records::Records;
use super::story::{Stories, Story};
use super::timeline::{CLOCK_ERROR, Span, Timeline};
use crate::logs::{APP_TIMEOUT, Answer, Arrival, Delivery, Fault, Hold, Millis, Reason};
use crate::source::Source;

const LEASE: Millis = APP_TIMEOUT + 5000;
/// An owner may take this long from its claim to the app, and then gives up.
const TIME_TO_SEND: Millis = 3000;
/// Healthy replicas notice within this time that a lease has run out.
const TIME_TO_SWEEP: Millis = 4000;

pub fn cause(
    hold: &Hold,
    stories: &Stories,
    records: &Records,
    timeline: Timeline,
) -> Option<Cause> {
    // What came later, such as the operator's replay, explains nothing.
    let earlier = Vec::from_iter(timeline.0.iter().copied().filter(|it| it.began <= hold.at));
    let timeline = Timeline(&earlier);
    let mut stories = hold.events.iter().filter_map(|event| stories.get(*event));
    stories.find_map(|story| match hold.reason {
        Reason::Rule => (records.forbids(story, hold.at)).then_some(Cause::RecordRule),
        _ => fault_behind(hold, story, timeline).map(Cause::Fault),
    })
}

fn fault_behind(hold: &Hold, story: &Story, timeline: Timeline) -> Option<Fault> {
    let mut arrivals = arrivals_before(hold, story);
    let mut attempts = possible_attempts(hold, story).into_iter();
    match hold.reason {
        Reason::ConnectionBroke => {
            let has_hung_up = arrivals.any(|it| it.answer == Answer::AcceptAndHangUp);
            has_hung_up.then_some(Fault::AppHangsUp)
        }
        Reason::TimedOut if arrivals.any(|it| it.until - it.at > APP_TIMEOUT) => {
            Some(Fault::SlowApp)
        }
        Reason::TimedOut => attempts.find_map(|attempt| {
            let pause = timeline.during(&[Fault::Pause], timeline.until_recorded(attempt))?;
            let recorded = timeline.despite_faults(pause.ended, 0);
            (hold.at <= recorded).then_some(pause.fault)
        }),
        Reason::LeaseExpired => attempts.find_map(|attempt| {
            let loss = timeline.result_lost(attempt)?;
            // A copy whose store call timed out rewrites the event, which starts its lease again.
            let swept = timeline.despite_faults(loss.ended, LEASE + TIME_TO_SWEEP);
            (hold.at <= swept).then_some(loss.fault)
        }),
        Reason::Rule | Reason::Other => None,
    }
}

/// Where and when the held attempt may have run.
fn possible_attempts(hold: &Hold, story: &Story) -> Vec<Span> {
    // No attempt follows one that the app accepted, unless the source allows repeats or the event
    // also came in another batch.
    let source = story.event.source;
    let may_go_on = source == Source::Forward || source.has_batches();
    let accepted = arrivals_before(hold, story).find(|it| it.is_accepted());
    if let Some(accepted) = accepted.filter(|_| !may_go_on) {
        return vec![Span::of(accepted)];
    }
    let mut attempts = Vec::from_iter(arrivals_before(hold, story).map(Span::of));
    let is_held_request = |it: &&&Delivery| it.request.events().eq(hold.events.iter().copied());
    let deliveries = story.deliveries.iter().filter(is_held_request);
    attempts.extend(deliveries.map(|delivery| Span {
        replica: Some(delivery.replica),
        from: delivery.sent,
        to: delivery.ended,
    }));
    // Only the store's times show a late delivery that never reached the app.
    let may_be_queued = !matches!(source, Source::Proxy | Source::BatchFilter);
    attempts.extend(may_be_queued.then_some(Span {
        replica: None,
        from: hold.not_before,
        to: match hold.reason {
            Reason::LeaseExpired => hold.at.saturating_sub(LEASE - TIME_TO_SEND),
            _ => hold.at.saturating_sub(APP_TIMEOUT / 2),
        },
    }));
    attempts
}

fn arrivals_before<'a>(hold: &Hold, story: &Story<'a>) -> impl Iterator<Item = &'a Arrival> {
    let arrivals = story.arrivals.iter().copied();
    arrivals.filter(|it| it.at <= hold.at + CLOCK_ERROR)
}
