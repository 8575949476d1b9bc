//! Decides who may send an event, and what a sender's delivery is told.

use super::conclusion::expire_lease;
use super::queue::{due_now, place_in_queue};
use super::turn::parked_due;
use crate::model::{Key, Millis};
use crate::rules::Safeguard::{NoAcknowledgementWithoutTheRequest, RepeatsWaitForTheOutcome};
use crate::rules::{Event, Labels, Owner, Policy, State, Transition};

/// What the state machine needs to know of one delivery by a sender.
#[derive(Clone, Debug)]
pub struct DeliveryMeta {
    pub owner: Owner,
    pub fingerprint: u32,
    pub labels: Labels,
    pub lookup: Option<String>,
    pub records: Vec<Key>,
    pub arrived: Millis,
}

/// What the caller means to do with an event that is free to claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Forward,
    /// Stores the request with the claim, so that it survives a crash. Batches need that, since a
    /// retry may bring their elements in another request.
    StoreAndForward,
    Enqueue,
    /// Queues it parked, since its record has a line.
    Park,
    /// Claims nothing. It is for a delivery that may not go to the app just now, and may not need
    /// to.
    Peek,
}

/// The size of the request that could be stored. `None` means that there is no request, or no room
/// for it.
pub type RequestSize = Option<u32>;

/// What becomes of a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimDecision {
    /// This delivery's owner may send it.
    Claimed,
    /// Another delivery of the event is on its way to the app.
    Wait,
    /// The sender may be told 200, on the strength of what was stored before.
    Acknowledge,
    /// The sender may be told 200, now that this delivery is stored.
    Stored,
    /// It would have to be stored, and cannot be.
    NoRoom,
    /// It could be claimed, but the intent was only to peek.
    Claimable,
}

/// Decides what becomes of a sender's delivery.
pub fn claim(
    stored: Option<&Event>,
    meta: &DeliveryMeta,
    intent: Intent,
    size: RequestSize,
    policy: &Policy,
    now: Millis,
) -> Transition<Event, ClaimDecision> {
    let Some(stored) = stored else {
        return admit(Event::default(), meta, intent, size, policy, now);
    };
    match stored.state {
        State::Done | State::Skipped => Transition::stay(ClaimDecision::Acknowledge),
        State::Queued { .. } if stored.has_unreadable_request() || stored.lacks_credentials() => {
            store_again(stored, size, now)
        }
        State::Queued { .. } => Transition {
            write: due_now(stored, now),
            ..Transition::stay(ClaimDecision::Acknowledge)
        },
        State::Forgotten | State::Failed => admit(stored.clone(), meta, intent, size, policy, now),
        State::InProgress { .. }
            if stored.is_stored_and_acked() && !stored.has_unreadable_request() =>
        {
            Transition::stay(ClaimDecision::Acknowledge)
        }
        // An event with a lookup is left to the sweeper, which asks the app first.
        State::InProgress { .. } if stored.lease_has_expired(now) && stored.lookup.is_none() => {
            let swept = expire_lease(stored, policy, now);
            let step = claim(Some(&swept), meta, intent, size, policy, now);
            Transition {
                write: step.write.or(Some(swept)),
                ..step
            }
        }
        State::InProgress { .. } if RepeatsWaitForTheOutcome.holds() => {
            Transition::stay(ClaimDecision::Wait)
        }
        State::InProgress { .. } => Transition::stay(ClaimDecision::Acknowledge),
        State::NeedsReview
            if stored.is_stored_and_acked() || !NoAcknowledgementWithoutTheRequest.holds() =>
        {
            Transition::stay(ClaimDecision::Acknowledge)
        }
        State::NeedsReview if size.is_none() => Transition::stay(ClaimDecision::NoRoom),
        State::NeedsReview => {
            let held = Event {
                acknowledged: true,
                request: size,
                ..stored.clone()
            };
            Transition::write(held, ClaimDecision::Stored).storing_request(true)
        }
    }
}

/// Replaces a stored request with the one just delivered, if it cannot be read or the app refused
/// its credentials.
fn store_again(stored: &Event, size: RequestSize, now: Millis) -> Transition<Event, ClaimDecision> {
    if size.is_none() {
        return Transition::stay(ClaimDecision::NoRoom);
    }
    let event = Event {
        state: State::Queued {
            due: place_in_queue(stored, now),
        },
        request: size,
        ..stored.clone()
    };
    Transition::write(event, ClaimDecision::Stored).storing_request(true)
}

/// Handles a delivery of an event that is new, forgotten or failed.
fn admit(
    mut event: Event,
    meta: &DeliveryMeta,
    intent: Intent,
    size: RequestSize,
    policy: &Policy,
    now: Millis,
) -> Transition<Event, ClaimDecision> {
    apply_meta(&mut event, meta);
    event.failures = 0;
    match intent {
        Intent::Peek => Transition::stay(ClaimDecision::Claimable),
        Intent::Forward => {
            Transition::write(claimed(event, meta.owner, policy), ClaimDecision::Claimed)
        }
        Intent::StoreAndForward => {
            let event = claimed(
                Event {
                    request: size.or(event.request),
                    ..event
                },
                meta.owner,
                policy,
            );
            Transition::write(event, ClaimDecision::Claimed).storing_request(size.is_some())
        }
        Intent::Enqueue | Intent::Park if size.is_none() => Transition::stay(ClaimDecision::NoRoom),
        Intent::Enqueue | Intent::Park => {
            let parked = parked_due(&event).filter(|_| intent == Intent::Park);
            let state = State::Queued {
                due: parked.unwrap_or_else(|| place_in_queue(&event, now)),
            };
            let queued = Event {
                state,
                acknowledged: true,
                request: size,
                owner: None,
                ..event
            };
            Transition::write(queued, ClaimDecision::Stored).storing_request(true)
        }
    }
}

/// Copies a delivery's details into its event.
pub(super) fn apply_meta(event: &mut Event, meta: &DeliveryMeta) {
    if event.state == State::Forgotten {
        event.first_seen = meta.arrived;
    }
    event.fingerprint = meta.fingerprint;
    event.labels.clone_from(&meta.labels);
    event.lookup.clone_from(&meta.lookup);
    event.records.clone_from(&meta.records);
    event.sealed = None;
}

fn claimed(event: Event, owner: Owner, policy: &Policy) -> Event {
    Event {
        state: State::InProgress {
            lease: policy.lease,
        },
        owner: Some(owner),
        attempts: event.attempts.saturating_add(1),
        ..event
    }
}

/// Claims a queued event that is due. The result is true if `owner` now has it.
pub fn claim_queued(
    stored: Option<&Event>,
    owner: Owner,
    policy: &Policy,
    now: Millis,
) -> Transition<Event, bool> {
    match stored {
        Some(
            event @ Event {
                state: State::Queued { due },
                ..
            },
        ) if *due <= now => Transition::write(claimed(event.clone(), owner, policy), true),
        _ => Transition::stay(false),
    }
}
