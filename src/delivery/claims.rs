//! Claiming an event, so that only one copy of it goes to the app.

use std::sync::Arc;

use tokio::time::Instant;

use super::poller::Poller;
use crate::db::{EventStore, StorableRequest, Versioned};
use crate::model::Key;
use crate::resources::{Limiter, Permit};
use crate::rules::lifecycle::{self, ClaimDecision, DeliveryMeta, Intent};
use crate::rules::{Event, Owner, State};
use crate::source::Source;
use crate::store::StoreError;
use crate::telemetry::Operation;

/// The right to send one event, and the duty to settle it.
#[must_use]
pub struct Claim {
    /// Boxed, since a claim is moved from phase to phase.
    pub(super) row: Box<Versioned<Event>>,
    pub(super) owner: Owner,
    /// A time before the store started the lease, so that the owner's time runs out first.
    pub(super) asked_at: Instant,
    /// Its place at the app.
    pub(super) permit: Option<Permit>,
    /// Whether it is the queue's, and not a sender's.
    pub(super) is_late: bool,
}

impl Claim {
    pub fn row(&self) -> &Versioned<Event> {
        &self.row
    }

    pub fn owner(&self) -> Owner {
        self.owner
    }
}

/// One copy of an event that asks for the claim.
pub struct ClaimRequest<'a> {
    pub key: Key,
    pub meta: &'a DeliveryMeta,
    pub intent: Intent,
    pub request: Option<StorableRequest<'a>>,
    /// How long it waits for the outcome of an earlier copy.
    pub wait_until: Instant,
    /// How long it waits for a place at the app. `None` if it needs none.
    pub permit_by: Option<Instant>,
}

pub enum ClaimResult {
    Claimed(Claim),
    /// An earlier copy was delivered, set aside or stored.
    Duplicate(Box<Event>),
    /// The store has the request, to be delivered or reviewed later.
    Stored(Box<Event>),
    /// An earlier copy was still on its way when the wait ran out.
    InFlight,
    /// It would have to be stored, and the source is at its limits.
    NoRoom,
    /// It is new, and the app has no place for it or is stopping.
    AppBusy,
    StoreFailed(Box<ClaimError>),
}

/// A claim that the store failed, and may have granted all the same. `Settler` takes it.
#[must_use]
pub struct ClaimError {
    pub(super) error: StoreError,
    pub(super) row: Versioned<Event>,
    pub(super) owner: Owner,
}

impl ClaimError {
    fn new(claim: Claim, error: StoreError) -> Box<Self> {
        Box::new(Self {
            error,
            row: *claim.row,
            owner: claim.owner,
        })
    }

    /// Returns the error alone. A failed attempt to queue leaves no claim to withdraw.
    pub fn into_error(self) -> StoreError {
        self.error
    }

    /// Whether the store showed, before it failed, that an earlier copy has the event in hand.
    pub fn follows_another_copy(&self) -> bool {
        let is_taken = |event: &Event| !matches!(event.state, State::Forgotten | State::Failed);
        matches!(self.error, StoreError::Unreadable(_)) || self.row.state().is_some_and(is_taken)
    }
}

pub fn new_owner() -> Owner {
    Owner(fastrand::u64(..).to_le_bytes())
}

pub struct Claims {
    source: Arc<Source>,
    events: EventStore,
    limiter: Arc<Limiter>,
}

impl Claims {
    pub(super) fn new(source: &Arc<Source>, events: &EventStore, limiter: &Arc<Limiter>) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            limiter: limiter.clone(),
        }
    }

    /// Claims or stores a sender's copy. It waits for a place at the app before it claims, so that
    /// a crash meanwhile leaves no doubt, and a duplicate needs no place at all.
    pub async fn claim(&self, copy: ClaimRequest<'_>) -> ClaimResult {
        let permit = copy.permit_by.and_then(|_| self.limiter.try_acquire());
        let mut claim = self.draft(copy.key.clone(), copy.meta.owner, permit);
        let mut poller = Poller::until(copy.wait_until);
        loop {
            claim.asked_at = Instant::now();
            let lacks_permit = copy.permit_by.filter(|_| claim.permit.is_none());
            let intent = lacks_permit.map_or(copy.intent, |_| Intent::Peek);
            let decision = match self.ask(&mut claim.row, &copy, intent).await {
                Ok(decision) => decision,
                Err(error) => return ClaimResult::StoreFailed(ClaimError::new(claim, error)),
            };
            let event = |claim: Claim| Box::new(claim.row.into_state().unwrap_or_default());
            match decision {
                ClaimDecision::Claimed => return ClaimResult::Claimed(claim),
                ClaimDecision::Acknowledge => return ClaimResult::Duplicate(event(claim)),
                ClaimDecision::Stored => return ClaimResult::Stored(event(claim)),
                ClaimDecision::NoRoom => return ClaimResult::NoRoom,
                ClaimDecision::Wait => {
                    claim.permit = None;
                    if !poller.wait().await {
                        return ClaimResult::InFlight;
                    }
                }
                ClaimDecision::Claimable if copy.intent == Intent::Peek => {
                    return ClaimResult::AppBusy;
                }
                ClaimDecision::Claimable => {
                    let deadline = lacks_permit.unwrap_or(claim.asked_at);
                    claim.permit = Box::pin(self.limiter.acquire_by(deadline)).await;
                    if claim.permit.is_none() {
                        return ClaimResult::AppBusy;
                    }
                }
            }
        }
    }

    /// Claims a queued event that is due, and writes it as `event`. `None` if the row has changed
    /// since it was read, for then its request may have too.
    pub async fn claim_queued(
        &self,
        row: &Versioned<Event>,
        event: &Event,
        permit: Permit,
    ) -> Result<Option<Claim>, Box<ClaimError>> {
        let owner = new_owner();
        let mut claim = Claim {
            row: Box::new(row.clone()),
            owner,
            asked_at: Instant::now(),
            permit: Some(permit),
            is_late: true,
        };
        let decide = |stored: Option<&Event>, _, now| {
            let unchanged = Some(event).filter(|_| stored == row.state());
            lifecycle::claim_queued(unchanged, owner, &self.source.policy, now)
        };
        let events = &self.events;
        match events
            .update(Operation::Claim, &mut claim.row, None, decide)
            .await
        {
            Ok(is_claimed) => Ok(is_claimed.then_some(claim)),
            Err(error) => Err(ClaimError::new(claim, error)),
        }
    }

    /// The result for a store error that came before the claim was asked for, so that none was granted.
    pub fn not_asked(&self, key: Key, owner: Owner, error: StoreError) -> ClaimResult {
        let error = match error.may_have_run() {
            true => StoreError::Unavailable(error.to_string()),
            false => error,
        };
        ClaimResult::StoreFailed(ClaimError::new(self.draft(key, owner, None), error))
    }

    fn draft(&self, key: Key, owner: Owner, permit: Option<Permit>) -> Claim {
        Claim {
            row: Box::new(self.events.assume_absent(key)),
            owner,
            asked_at: Instant::now(),
            permit,
            is_late: false,
        }
    }

    async fn ask(
        &self,
        row: &mut Versioned<Event>,
        copy: &ClaimRequest<'_>,
        intent: Intent,
    ) -> Result<ClaimDecision, StoreError> {
        let decide = |stored: Option<&Event>, size, now| {
            lifecycle::claim(stored, copy.meta, intent, size, &self.source.policy, now)
        };
        let events = &self.events;
        let decision = events
            .update(Operation::Claim, row, copy.request, decide)
            .await?;
        // Whoever stored the request may still be waiting to hear that it is durable.
        if decision == ClaimDecision::Acknowledge && !row.state().is_some_and(Event::is_settled) {
            Box::pin(events.confirm(row)).await?;
        }
        Ok(decision)
    }
}
