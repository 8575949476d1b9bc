use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Lane;
use crate::ledger::{Offer, Page};
use crate::model::Key;
use crate::rules::life::{self, Arrival, Copy, Intent};
use crate::rules::{Event, Owner, State};
use crate::store::StoreError;
use crate::telemetry::Operation;

/// The right to send one event, and the duty to settle it.
#[must_use]
pub struct Claim {
    pub page: Page<Event>,
    pub(super) owner: Owner,
    /// Before the store started the lease, so the owner's time runs out first.
    pub(super) asked_at: Instant,
}

pub enum Arrived {
    Claimed(Claim),
    /// The app has it, or a rule or an operator set it aside, or the store holds its request.
    Known {
        event: Event,
        is_repeat: bool,
    },
    /// Another copy was still on its way when `wait` ran out.
    InFlight,
    NoRoom,
}

/// The store failed a claim.
#[must_use]
pub struct Outage {
    pub error: StoreError,
    pub(super) claim: Claim,
}

impl Outage {
    /// Whether the store showed, before it failed, that an earlier copy has the event in hand.
    pub fn follows_another_copy(&self) -> bool {
        let is_taken = |event: &Event| !matches!(event.state, State::Forgotten | State::Failed);
        matches!(self.error, StoreError::Unreadable(_))
            || self.claim.page.state().is_some_and(is_taken)
    }
}

pub fn new_owner() -> Owner {
    Owner(fastrand::u64(..).to_le_bytes())
}

/// Looks again soon, then less often, until the time is up.
pub(super) struct Patience {
    until: Instant,
    pause: Duration,
}

impl Patience {
    const LONGEST_PAUSE: Duration = Duration::from_millis(100);

    pub fn new(until: Instant) -> Self {
        Self {
            until,
            pause: Duration::from_millis(4),
        }
    }

    pub async fn wait(&mut self) -> bool {
        let now = Instant::now();
        if now >= self.until {
            return false;
        }
        sleep_until(self.until.min(now + self.pause)).await;
        self.pause = (self.pause * 2).min(Self::LONGEST_PAUSE);
        true
    }
}

impl Lane {
    /// Offers a sender's copy to the ledger, waiting until `until` for a copy that came before.
    pub async fn arrive(
        &self,
        key: Key,
        copy: &Copy,
        intent: Intent,
        offer: Offer<'_>,
        until: Instant,
    ) -> Result<Arrived, Box<Outage>> {
        let mut claim = Claim {
            page: self.book.page(key),
            owner: copy.owner,
            asked_at: Instant::now(),
        };
        let mut patience = Patience::new(until);
        loop {
            let arrival = match self.ask(&mut claim.page, copy, intent, offer).await {
                Ok(arrival) => arrival,
                Err(error) => return Err(Box::new(Outage { error, claim })),
            };
            return Ok(match arrival {
                Arrival::Claimed => Arrived::Claimed(claim),
                Arrival::Acknowledge | Arrival::Stored => Arrived::Known {
                    event: claim.page.into_state().unwrap_or_default(),
                    is_repeat: arrival == Arrival::Acknowledge,
                },
                Arrival::NoRoom => Arrived::NoRoom,
                Arrival::Wait if patience.wait().await => {
                    claim.asked_at = Instant::now();
                    continue;
                }
                Arrival::Wait => Arrived::InFlight,
            });
        }
    }

    async fn ask(
        &self,
        page: &mut Page<Event>,
        copy: &Copy,
        intent: Intent,
        offer: Offer<'_>,
    ) -> Result<Arrival, StoreError> {
        let policy = &self.source.policy;
        let decide = |stored: Option<&Event>, offered, now| {
            life::arrive(stored, copy, intent, offered, policy, now)
        };
        let arrival = self
            .book
            .update(Operation::Claim, page, Some(offer), decide)
            .await?;
        // Whoever stored the request may still be waiting to hear that it is safe.
        if arrival == Arrival::Acknowledge && !page.state().is_some_and(Event::is_settled) {
            Box::pin(self.book.confirm(page)).await?;
        }
        Ok(arrival)
    }

    /// For a store error that came before any claim was asked for.
    pub fn outage(&self, key: Key, copy: &Copy, error: StoreError) -> Outage {
        let claim = Claim {
            page: self.book.page(key),
            owner: copy.owner,
            asked_at: Instant::now(),
        };
        let error = if error.may_have_run() {
            StoreError::Unavailable(error.to_string())
        } else {
            error
        };
        Outage { error, claim }
    }

    /// Claims a queued event that is due, unless another replica was quicker.
    pub async fn collect(
        self: &std::sync::Arc<Self>,
        key: Key,
    ) -> Result<Result<Claim, Page<Event>>, StoreError> {
        let mut claim = Claim {
            page: self.book.page(key),
            owner: new_owner(),
            asked_at: Instant::now(),
        };
        let (owner, policy) = (claim.owner, &self.source.policy);
        let decide = |stored: Option<&Event>, _, now| life::collect(stored, owner, policy, now);
        match self
            .book
            .update(Operation::Claim, &mut claim.page, None, decide)
            .await
        {
            Ok(true) => Ok(Ok(claim)),
            Ok(false) => Ok(Err(claim.page)),
            Err(error) => Err(self.release(Outage { error, claim })),
        }
    }
}
