//! The state that an attempt's ending leads to, and when the next attempt is due.

use std::time::Duration;

use super::{PATIENCE, place_in_queue};
use crate::model::Millis;
use crate::rules::Safeguard::*;
use crate::rules::{
    Doubt, Ending, Event, Note, Obstacle, OnAppError, OnUnknown, Policy, Retries, State,
};

/// Leaves the owner in place, since it may be alive and know better.
pub fn expire_lease(stored: &Event, policy: &Policy, now: Millis) -> Event {
    let mut event = stored.clone();
    conclude(
        &mut event,
        &Ending::Unknown(Doubt::LeaseExpired),
        policy,
        now,
    );
    event
}

pub fn conclude(event: &mut Event, ending: &Ending, policy: &Policy, now: Millis) {
    // A first attempt that succeeds leaves no history, which keeps the usual event small.
    if *ending != Ending::Accepted || event.last_entry().is_some() {
        event.history.add(now, Note::Attempt(ending.clone()));
    }
    match ending {
        Ending::Accepted | Ending::Confirmed | Ending::Redundant => {
            event.complete(policy.keep_requests)
        }
        Ending::Unknown(_)
            if policy.on_unknown == OnUnknown::Hold && UnknownOutcomesAreHeld.holds() =>
        {
            event.state = State::NeedsReview;
            event.acknowledged |= event.request.is_some();
        }
        Ending::Ruled(ruling) if event.request.is_some() => {
            event.state = if ruling.holds() {
                State::NeedsReview
            } else {
                State::Skipped
            };
            (event.acknowledged, event.attempts) = (true, event.attempts.saturating_sub(1));
        }
        Ending::Unknown(_) | Ending::Refused { .. } | Ending::NotSent(_) | Ending::Ruled(_) => {
            fail(event, ending, policy, now)
        }
    }
}

fn fail(event: &mut Event, ending: &Ending, policy: &Policy, now: Millis) {
    let was_late = event.acknowledged;
    if *ending == Ending::NotSent(Obstacle::RequestUnreadable) {
        event.request = None;
    }
    event.acknowledged |= policy.on_app_error == OnAppError::Queue && event.request.is_some();
    if !AcknowledgedEventsAreNeverDropped.holds() {
        event.acknowledged = false;
    }
    let [jitter, ..] = event.owner.map(|owner| owner.0).unwrap_or_default();
    event.state = if !event.is_in_custody() {
        State::Failed
    } else if ending.is_free() {
        event.attempts = event.attempts.saturating_sub(was_late.into());
        State::Queued {
            due: due_after_free(event, ending, policy, jitter, now),
        }
    } else {
        event.failures = event.failures.saturating_add(1);
        if event.failures < policy.retries.attempts {
            State::Queued {
                due: now + policy.retries.delay(event.failures, jitter),
            }
        } else {
            event.history.add(now, Note::AttemptsUsedUp);
            State::Failed
        }
    };
    event.overrules &= event.state != State::Failed;
}

fn due_after_free(
    event: &Event,
    ending: &Ending,
    policy: &Policy,
    jitter: u8,
    now: Millis,
) -> Millis {
    const LONGEST: Duration = Duration::from_secs(60);
    const WAITS: Retries = Retries {
        attempts: u32::MAX,
        backoff: Duration::from_millis(250),
        max_backoff: Duration::from_secs(10),
    };
    let times = event.last_entry().map_or(1, |entry| entry.times);
    match ending {
        Ending::Refused { .. } if times > PATIENCE => {
            now + policy.retries.delay(times - PATIENCE, jitter).min(LONGEST)
        }
        Ending::NotSent(obstacle) if obstacle.is_a_wait() => now + WAITS.delay(times, jitter),
        _ => place_in_queue(event, now),
    }
}
