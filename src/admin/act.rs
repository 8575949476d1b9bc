//! Replay, resolve and forget.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::wire::{self, Effect, State, Target};
use super::{AT_ONCE, Admin, Error, Role, Token, at_most, describe, find};
use crate::attempt::Lane;
use crate::rules::operator::{Action, Order};
use crate::store::StoreError;

const SPOOLED: &str = "it is spooled on this replica's disk, and the store has not seen it; \
    it moves there when the store is back, and can be acted on then";

/// What is the same for each event of an order.
struct Deed<'a> {
    lane: &'a Arc<Lane>,
    action: Action,
    by: &'a str,
    order: &'a wire::Order,
}

impl Admin {
    /// Run it to its end: cancelled, it may leave an action out of the log.
    pub async fn act(&self, token: &Token, order: &wire::Order) -> Result<wire::Results, Error> {
        if token.role != Role::Operator {
            return Err(Error::Forbidden(token.name.clone()));
        }
        at_most(wire::MOST_EVENTS, order.events.len(), "events")?;
        let length = order.reason.trim().len();
        at_most(wire::LONGEST_REASON, length, "bytes of reason")?;
        if length == 0 && !order.dry_run {
            return Err(Error::Invalid(
                "reason is missing; say why, for whoever reads the event's history".into(),
            ));
        }
        let deed = Deed {
            lane: self.lane(&order.source)?,
            action: action(order)?,
            by: &token.name,
            order,
        };
        let tasks: Vec<_> = order
            .events
            .iter()
            .map(|target| deed.apply(target))
            .collect();
        let outcomes: Vec<_> = stream::iter(tasks).buffered(AT_ONCE).collect().await;
        // Once any event has a result, the caller must get to see it.
        if let Some(Err(error)) = outcomes.first()
            && outcomes.iter().all(Result::is_err)
        {
            return Err(error.clone().into());
        }
        let results = order.events.iter().zip(outcomes).map(|(target, outcome)| {
            let outcome = outcome.unwrap_or_else(|error| Err(error.to_string()));
            Effect {
                key: target.key.clone(),
                ok: outcome.is_ok(),
                state: outcome.as_ref().ok().copied(),
                error: outcome.err(),
            }
        });
        Ok(wire::Results {
            dry_run: order.dry_run,
            results: results.collect(),
        })
    }
}

fn action(order: &wire::Order) -> Result<Action, Error> {
    let invalid = |message: &str| Err(Error::Invalid(message.into()));
    match (order.action, order.resolution) {
        (wire::Action::Replay, None) => Ok(Action::Replay),
        (wire::Action::Forget, None) => Ok(Action::Forget),
        (wire::Action::Resolve, Some(resolution)) => Ok(Action::Resolve(resolution)),
        (wire::Action::Resolve, None) => invalid("resolve needs `as`: done, skipped or failed"),
        (_, Some(_)) => invalid("`as` goes only with resolve; leave it out"),
    }
}

impl Deed<'_> {
    /// The state afterwards, or why the event was left alone.
    async fn apply(&self, target: &Target) -> Result<Result<State, String>, StoreError> {
        let Some(found) = find::locate(self.lane, &target.key).await? else {
            return Ok(Err(find::never_seen(self.lane, &target.key)));
        };
        let key = found.page.key();
        if found.state == State::Spooled {
            return Ok(Err(SPOOLED.into()));
        }
        if found.element.is_some() {
            return Ok(Err(format!(
                "it is one element of a batch; to act on the whole batch, use the key {key}"
            )));
        }
        let order = Order {
            action: self.action,
            by: self.by.to_owned(),
            reason: self.order.reason.trim().to_owned(),
            expected_state: target.expected_state.map(|state| state.to_string()),
        };
        let is_dry_run = self.order.dry_run;
        let outcome = self.lane.operate(key.clone(), &order, is_dry_run).await;
        let log = |state: Option<&str>, message: &str| {
            tracing::info!(
                source = self.order.source,
                key = key.as_str(),
                action = %self.order.action,
                by = order.by,
                reason = order.reason,
                was = %found.state,
                state,
                "{message}"
            );
        };
        match &outcome {
            _ if is_dry_run => {}
            Ok(Ok(event)) => log(Some(event.state.name()), "operator action"),
            Err(error) if error.may_have_run() => log(None, "unconfirmed operator action"),
            _ => {}
        }
        Ok(outcome?
            .map(|event| describe::state(event.state))
            .map_err(|refusal| refusal.to_string()))
    }
}
