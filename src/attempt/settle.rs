use std::sync::Arc;

use super::chores::Chore;
use super::{Claim, Exchange, Lane, Outage};
use crate::ledger::{Offer, Page};
use crate::model::Outcome;
use crate::rules::life::{self, Copy, Report};
use crate::rules::{Ending, Event, Obstacle, State};
use crate::store::StoreError;
use crate::telemetry::Operation;
use crate::upstream;

/// An attempt that is over.
pub struct Attempt {
    pub exchange: Exchange,
    /// The event as this attempt left it. `None` unless the store has confirmed that.
    pub settled: Option<Event>,
}

impl Attempt {
    /// The state in which the store is known to hold the event and its request.
    pub fn custody(&self) -> Option<State> {
        self.settled
            .as_ref()
            .filter(|event| event.is_in_custody())
            .map(|event| event.state)
    }

    pub fn outcome(&self) -> Outcome {
        match &self.exchange.ending {
            Ending::Accepted => Outcome::Forwarded,
            Ending::Refused { .. } => Outcome::AppError,
            Ending::NotSent(Obstacle::Unreachable(_)) => Outcome::AppUnreachable,
            Ending::NotSent(
                Obstacle::OutOfTime | Obstacle::StoreFailed | Obstacle::RequestUnreadable,
            ) => Outcome::StoreUnavailable,
            Ending::Unknown(_) if self.custody() == Some(State::NeedsReview) => Outcome::Held,
            Ending::Unknown(_) => Outcome::Unknown,
        }
    }

    /// Why it did not simply succeed.
    pub fn reason(&self) -> Option<String> {
        let ending = &self.exchange.ending;
        (*ending != Ending::Accepted).then(|| ending.to_string())
    }
}

impl From<Exchange> for Attempt {
    fn from(exchange: Exchange) -> Self {
        Self {
            exchange,
            settled: None,
        }
    }
}

impl Lane {
    /// Sends and settles. `offer` is the request to keep, unless the store has it already.
    pub async fn attempt(
        self: &Arc<Self>,
        claim: Claim,
        request: upstream::Request,
        offer: Option<Offer<'_>>,
    ) -> Attempt {
        let exchange = self.send_claimed(&claim, request).await;
        self.settle(claim, exchange, offer).await
    }

    pub async fn settle(
        self: &Arc<Self>,
        claim: Claim,
        exchange: Exchange,
        offer: Option<Offer<'_>>,
    ) -> Attempt {
        let Claim {
            mut page, owner, ..
        } = claim;
        let report = Report {
            owner,
            ending: exchange.ending.clone(),
        };
        let offer = self.worth_keeping(offer, &report.ending);
        let settled = match self.report(&mut page, &report, offer).await {
            Ok(true) => page.into_state(),
            Ok(false) => None,
            Err(_) => {
                self.keep_trying(page, Chore::Settle(report), offer);
                None
            }
        };
        Attempt { exchange, settled }
    }

    pub(super) async fn report(
        &self,
        page: &mut Page<Event>,
        report: &Report,
        offer: Option<Offer<'_>>,
    ) -> Result<bool, StoreError> {
        let policy = &self.source.policy;
        let decide = |stored: Option<&Event>, offered, now| {
            life::settle(stored, report, offered, policy, now)
        };
        match self
            .book
            .update(Operation::Settle, page, offer, decide)
            .await
        {
            // The outcome matters more than the request, which the sender still has.
            Err(StoreError::Full(_)) if offer.is_some() => {
                self.book
                    .update(Operation::Settle, page, None, decide)
                    .await
            }
            result => result,
        }
    }

    /// Records how a copy that held no claim ended. True if that is news.
    pub async fn witness(
        &self,
        page: &mut Page<Event>,
        copy: &Copy,
        ending: &Ending,
        offer: Option<Offer<'_>>,
    ) -> Result<bool, StoreError> {
        let policy = &self.source.policy;
        let decide = |stored: Option<&Event>, offered, now| {
            life::witness(stored, copy, ending, offered, policy, now)
        };
        self.book
            .update(Operation::Settle, page, offer, decide)
            .await
    }

    /// Gives up a claim that the store may or may not have granted, and under which nothing left.
    pub fn release(self: &Arc<Self>, outage: Outage) -> StoreError {
        let Outage { error, claim } = outage;
        if error.may_have_run() {
            let report = Report {
                owner: claim.owner,
                ending: Ending::NotSent(Obstacle::StoreFailed),
            };
            self.keep_trying(claim.page, Chore::Withdraw(report), None);
        }
        error
    }

    /// Tells the store, once it is back, what came of a copy that was forwarded without it. For
    /// a sender that never retries, this is the only copy of a refused event.
    pub fn report_unguarded(
        self: &Arc<Self>,
        outage: Outage,
        copy: Copy,
        ending: Ending,
        offer: Offer,
    ) -> StoreError {
        let offer = self.worth_keeping(Some(offer), &ending);
        self.keep_trying(outage.claim.page, Chore::Witness(copy, ending), offer);
        outage.error
    }

    fn worth_keeping<'a>(&self, offer: Option<Offer<'a>>, ending: &Ending) -> Option<Offer<'a>> {
        offer.filter(|_| *ending != Ending::Accepted || self.source.policy.keep_requests)
    }
}
