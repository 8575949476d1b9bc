//! The state that an attempt's result leads to, and when the next attempt is due.

use std::time::Duration;

use super::queue::{MAX_BUSY_STREAK, place_in_queue};
use super::turn::parked_due;
use crate::model::{Backoff, Millis};
use crate::rules::Safeguard::*;
use crate::rules::{
    AttemptResult, Event, NotSentReason, Note, OnAppError, OnUnknown, Policy, State, UnknownReason,
};

/// The longest `Retry-After` that is obeyed.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

/// What a refusal says about trying again.
#[derive(Clone, Copy, Debug, Default)]
pub struct RetryHints {
    pub retry_after: Option<Duration>,
    /// Whether it asks a waiting sender for credentials, which no retry of ours could bring.
    pub is_challenge: bool,
}

/// Concludes an attempt as unknown. Its owner stays, since it may be alive and settle later.
pub fn expire_lease(stored: &Event, policy: &Policy, now: Millis) -> Event {
    let mut event = stored.clone();
    conclude(
        &mut event,
        &AttemptResult::Unknown(UnknownReason::LeaseExpired),
        RetryHints::default(),
        policy,
        now,
    );
    event
}

/// Adds the result to the event's history, and moves the event to the state that follows.
pub fn conclude(
    event: &mut Event,
    result: &AttemptResult,
    hints: RetryHints,
    policy: &Policy,
    now: Millis,
) {
    // A first attempt that succeeds leaves no history, which keeps the usual event small.
    if *result != AttemptResult::Accepted || event.last_entry().is_some() {
        event.history.add(now, Note::Attempt(result.clone()));
    }
    match result {
        AttemptResult::Accepted | AttemptResult::Confirmed | AttemptResult::Redundant => {
            event.complete(policy.keep_requests)
        }
        AttemptResult::Unknown(_)
            if policy.on_unknown == OnUnknown::Hold && UnknownOutcomesAreHeld.holds() =>
        {
            event.state = State::NeedsReview;
            event.acknowledged |= event.request.is_some();
        }
        AttemptResult::RuleViolated(violation) if event.request.is_some() => {
            event.state = if violation.holds() {
                State::NeedsReview
            } else {
                State::Skipped
            };
            event.acknowledged = true;
            event.attempts = event.attempts.saturating_sub(1);
        }
        AttemptResult::Unknown(_)
        | AttemptResult::Refused { .. }
        | AttemptResult::NotSent(_)
        | AttemptResult::RuleViolated(_) => fail(event, result, hints, policy, now),
    }
}

/// Queues an acknowledged event for another attempt if it may have one, and otherwise marks it
/// failed.
fn fail(
    event: &mut Event,
    result: &AttemptResult,
    hints: RetryHints,
    policy: &Policy,
    now: Millis,
) {
    let was_late = event.acknowledged;
    if event.has_unreadable_request() && !UnreadableRequestsAreKept.holds() {
        event.request = None;
    }
    let may_retry = policy.allows_retry_after(result) && !hints.is_challenge;
    event.acknowledged |=
        may_retry && policy.on_app_error == OnAppError::Queue && event.request.is_some();
    if !AcknowledgedEventsAreNeverDropped.holds() {
        event.acknowledged = false;
    }
    let [jitter, ..] = event.owner.map(|owner| owner.0).unwrap_or_default();
    let due = if !may_retry || !event.is_stored_and_acked() {
        None
    } else if result.is_free() {
        event.attempts = event.attempts.saturating_sub(was_late.into());
        Some(due_after_uncounted(event, result, policy, jitter, now))
    } else {
        event.failures = event.failures.saturating_add(1);
        if event.failures < policy.retries.attempts {
            Some(now + policy.retries.backoff.jittered(event.failures, jitter))
        } else {
            event.history.add(now, Note::AttemptsUsedUp);
            None
        }
    };
    let asked_for = hints
        .retry_after
        .map(|delay| now + delay.min(MAX_RETRY_AFTER));
    event.state = due.map_or(State::Failed, |due| State::Queued {
        due: asked_for.map_or(due, |asked_for| asked_for.max(due)),
    });
    event.bypasses_rules &= event.state != State::Failed;
}

/// Returns when to try again after a failure that used up no retry.
fn due_after_uncounted(
    event: &Event,
    result: &AttemptResult,
    policy: &Policy,
    jitter: u8,
    now: Millis,
) -> Millis {
    const MAX_BUSY_DELAY: Duration = Duration::from_secs(60);
    const WAITING: Backoff = Backoff::from_millis(250, 10_000);
    const UNREADABLE: Backoff = Backoff::from_millis(250, 60_000);
    let times = event.last_entry().map_or(1, |entry| entry.times);
    match result {
        AttemptResult::Refused { .. } if times > MAX_BUSY_STREAK => {
            now + policy
                .retries
                .backoff
                .jittered(times - MAX_BUSY_STREAK, jitter)
                .min(MAX_BUSY_DELAY)
        }
        AttemptResult::NotSent(NotSentReason::RecordBusy { .. }) => {
            parked_due(event).unwrap_or(now + WAITING.jittered(times, jitter))
        }
        AttemptResult::NotSent(reason) if reason.is_a_wait() => {
            now + WAITING.jittered(times, jitter)
        }
        AttemptResult::NotSent(reason) if reason.is_a_failed_read() => {
            now + UNREADABLE.jittered(times, jitter)
        }
        _ => place_in_queue(event, now),
    }
}
