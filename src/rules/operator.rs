//! What an operator may do to an event.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::Safeguard::OperatorsWaitForAttempts;
use super::{Event, Note, Policy, State, Step};
use crate::model::Millis;

pub const LONGEST_REASON: usize = 500;

/// Part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Replay,
    Resolve(Resolution),
    Forget,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Resolution {
    Done,
    Skipped,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Order {
    pub action: Action,
    pub by: String,
    pub reason: String,
    /// The state in which the operator saw it, so that a bulk action cannot hit an event that
    /// has moved on since.
    pub expected_state: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("no such event: it was never seen, or has expired; check the source and the key")]
    NeverSeen,
    #[error("it is {0} by now; look at it again")]
    HasMovedOn(&'static str),
    #[error("an attempt is in progress; wait for it to end, or for its lease to expire")]
    InProgress,
    #[error(
        "its request is not stored, so it cannot be replayed; `resolve --as failed` lets the sender's next retry through"
    )]
    NoRequest,
    #[error(
        "it is done and its request was not kept; `forget` it and have the sender deliver it again, or set keep_requests"
    )]
    NotKept,
    #[error("it is done already; `forget` it to let the sender deliver it again")]
    IsDone,
    #[error("it is open ({0}), and forgetting it could lose it; resolve it first")]
    IsOpen(&'static str),
}

pub fn act(
    stored: Option<&Event>,
    order: &Order,
    policy: &Policy,
    now: Millis,
) -> Step<Event, Result<Event, Refusal>> {
    let Some(stored) = stored.filter(|event| event.state != State::Forgotten) else {
        return Step::stay(Err(Refusal::NeverSeen));
    };
    if let Some(refusal) = objection(stored, order) {
        return Step::stay(Err(refusal));
    }
    // With the owner goes its right to settle late.
    let mut event = Event {
        owner: None,
        overrules: false,
        ..stored.clone()
    };
    match order.action {
        Action::Replay => {
            (event.state, event.acknowledged, event.failures) =
                (State::Queued { due: now }, true, 0);
            // An old dead letter is judged first: the operator cannot know that it is stale by now.
            let is_forced_already =
                stored.overrules && matches!(stored.state, State::Queued { .. });
            event.overrules = stored.is_settled() || stored.was_ruled_on() || is_forced_already;
        }
        Action::Resolve(Resolution::Done) => event.complete(policy.keep_requests),
        Action::Resolve(Resolution::Skipped) => event.state = State::Skipped,
        Action::Resolve(Resolution::Failed) => event.state = State::Failed,
        Action::Forget => {
            event = Event {
                history: event.history.of_operators(),
                first_seen: event.first_seen,
                ..Event::default()
            }
        }
    }
    let mut reason = order.reason.clone();
    reason.truncate(reason.floor_char_boundary(LONGEST_REASON));
    event.history.add(
        now,
        Note::Operator {
            action: order.action,
            by: order.by.clone(),
            reason,
        },
    );
    Step::write(event.clone(), Ok(event))
}

fn objection(event: &Event, order: &Order) -> Option<Refusal> {
    let state = event.state.name();
    match (order.action, event.state) {
        _ if order
            .expected_state
            .as_ref()
            .is_some_and(|expected| expected != state) =>
        {
            Some(Refusal::HasMovedOn(state))
        }
        (Action::Forget, _) if !event.is_settled() => Some(Refusal::IsOpen(state)),
        (_, State::InProgress { .. }) if OperatorsWaitForAttempts.holds() => {
            Some(Refusal::InProgress)
        }
        (Action::Replay, State::Done) if event.request.is_none() => Some(Refusal::NotKept),
        (Action::Replay, _) if event.request.is_none() => Some(Refusal::NoRequest),
        (Action::Resolve(_), State::Done) => Some(Refusal::IsDone),
        _ => None,
    }
}

/// As in "ops replayed it".
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replay => f.write_str("replayed it"),
            Self::Resolve(resolution) => write!(f, "resolved it as {resolution}"),
            Self::Forget => f.write_str("forgot it"),
        }
    }
}
