//! Deduplicating a batch by its elements. With no elements, nothing here calls the store.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::claims::Claim;
use super::elements::{CHUNK, Elements, Taken};
use super::poller::Poller;
use crate::db::{EventStore, Versioned};
use crate::model::{Key, Millis, Request};
use crate::provider::View;
use crate::resources::cpu;
use crate::rules::batch::{self, ElementStatus};
use crate::rules::{AttemptResult, Event, NotSentReason, Transition, lifecycle};
use crate::source::{EventFields, OnPartial, Source, TIME_TO_SETTLE};
use crate::store::StoreError;
use crate::telemetry::{Operation, SourceMetrics};

/// What is known of a batch before it is claimed.
pub enum BatchCheck {
    /// This very request came before, and is settled.
    Duplicate(Event),
    /// Every element would be acknowledged alone.
    AllKnown(Holders),
    /// An element was still in another request when the wait ran out.
    Busy,
    NeedsClaim,
}

/// The other requests that have a batch's elements.
pub struct Holders(Vec<Versioned<Event>>);

impl Holders {
    /// The holder that speaks for the batch: one that is still open, if there is any.
    pub fn least_finished(self) -> Event {
        let events = self.0.into_iter().filter_map(Versioned::into_state);
        events.min_by_key(Event::is_settled).unwrap_or_default()
    }
}

pub struct Batches {
    source: Arc<Source>,
    events: EventStore,
    elements: Elements,
    metrics: Arc<SourceMetrics>,
}

impl Batches {
    pub(super) fn new(
        source: &Arc<Source>,
        events: &EventStore,
        metrics: &Arc<SourceMetrics>,
    ) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            elements: Elements::new(events),
            metrics: metrics.clone(),
        }
    }

    /// Looks at the request `own` without claiming it, and so may wait for other requests to end.
    pub async fn check(
        &self,
        own: &Key,
        fields: &EventFields,
        wait_until: Instant,
    ) -> Result<BatchCheck, StoreError> {
        if fields.elements.is_empty() {
            return Ok(BatchCheck::NeedsClaim);
        }
        match self.events.read::<Event>(own.clone()).await?.into_state() {
            Some(event) if event.is_settled() => return Ok(BatchCheck::Duplicate(event)),
            // This very request is under way or stored, which its claim will find.
            event if ElementStatus::under(event.as_ref()) != ElementStatus::New => {
                return Ok(BatchCheck::NeedsClaim);
            }
            _ => {}
        }
        let mut poller = Poller::until(wait_until);
        let mut are_all_known = has_only_keyed_elements(fields);
        let mut holders = HashMap::new();
        for chunk in fields.element_keys().chunks(CHUNK) {
            let mut snapshot = self.elements.snapshot(chunk, own).await?;
            while snapshot.statuses().contains(&ElementStatus::Busy) {
                if !poller.wait().await {
                    return Ok(BatchCheck::Busy);
                }
                snapshot = self.elements.snapshot(chunk, own).await?;
            }
            are_all_known &= snapshot.statuses().into_iter().all(ElementStatus::is_known);
            holders.extend(snapshot.holders);
        }
        Ok(match are_all_known {
            true => BatchCheck::AllKnown(Holders(holders.into_values().collect())),
            false => BatchCheck::NeedsClaim,
        })
    }

    /// Makes holders that are backing off due at once, now that their elements have come again. If
    /// that fails, they are due when their backoff ends.
    pub async fn retry_now(&self, holders: &Holders) {
        let due_now = |stored: Option<&Event>, now| lifecycle::due_now(stored?, now);
        let decide = |stored: Option<&Event>, _, now| Transition::write_if(due_now(stored, now));
        for holder in &holders.0 {
            if due_now(holder.state(), self.events.now()).is_some() {
                let mut row = holder.clone();
                let _ = self
                    .events
                    .update(Operation::Claim, &mut row, None, decide)
                    .await;
            }
        }
    }

    /// Takes the new elements for a claimed request. Gives the request to send in its place
    /// if known elements were cut out. The error says why nothing is to be sent.
    pub async fn take(
        &self,
        claim: &Claim,
        request: &Request,
        fields: &EventFields,
    ) -> Result<Option<Request>, AttemptResult> {
        let own = claim.row.key();
        let lease_end = claim.asked_at + self.source.policy.lease.saturating_sub(TIME_TO_SETTLE);
        let mut taken = HashSet::new();
        for chunk in fields.element_keys().chunks(CHUNK) {
            match self.elements.take(chunk, own, lease_end).await {
                Ok(Taken::New(keys)) => taken.extend(keys),
                Ok(Taken::Busy(with)) => {
                    return Err(AttemptResult::NotSent(NotSentReason::SharesElements {
                        with,
                    }));
                }
                Ok(Taken::TooLate) => return Err(AttemptResult::NotSent(NotSentReason::OutOfTime)),
                Err(_) => return Err(AttemptResult::NotSent(NotSentReason::StoreFailed)),
            }
        }
        let are_new = batch::are_new(fields.elements.iter().map(|(_, key)| key.as_ref()), taken);
        let new = are_new.iter().filter(|is_new| **is_new).count() as u64;
        let known = are_new.len() as u64 - new;
        if new == 0 {
            return Err(AttemptResult::Redundant);
        }
        let on_partial = self.source.batch.as_ref().map(|batch| batch.on_partial);
        let filtered = match known > 0 && on_partial == Some(OnPartial::Filter) {
            true => self.keep_new(request, fields, are_new).await,
            false => None,
        };
        self.metrics.elements.new.inc_by(new);
        match filtered {
            Some(_) => self.metrics.elements.filtered.inc_by(known),
            None => self.metrics.elements.repeated.inc_by(known),
        }
        Ok(filtered)
    }

    /// Makes the unseen elements of a stored or delivered request known in any other grouping.
    pub async fn register(&self, own: &Key, fields: &EventFields) -> Result<(), StoreError> {
        for chunk in fields.element_keys().chunks(CHUNK) {
            self.elements.insert(chunk, own).await?;
        }
        Ok(())
    }

    /// Keeps a request's elements known for another `ttl`.
    pub async fn renew(&self, own: &Key, fields: &EventFields) -> Result<(), StoreError> {
        for chunk in fields.element_keys().chunks(CHUNK) {
            self.elements.renew(chunk, own).await?;
        }
        Ok(())
    }

    /// Whether every element has reached the app in another request, or was set aside there.
    pub async fn is_superseded(&self, own: &Key, fields: &EventFields) -> Result<bool, StoreError> {
        if fields.elements.is_empty() || !has_only_keyed_elements(fields) {
            return Ok(false);
        }
        for chunk in fields.element_keys().chunks(CHUNK) {
            let statuses = self.elements.snapshot(chunk, own).await?.statuses();
            if statuses
                .iter()
                .any(|status| *status != ElementStatus::Settled)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The request with only its new elements. `None` if it cannot be signed again, as after a
    /// secret was removed; it then goes whole.
    async fn keep_new(
        &self,
        request: &Request,
        fields: &EventFields,
        are_new: Vec<bool>,
    ) -> Option<Request> {
        let spans = fields.elements.iter().map(|(span, _)| span.clone());
        let spans: Vec<_> = spans.zip(are_new).collect();
        let source = self.source.clone();
        let request = request.clone();
        cpu::run(cpu::is_costly(&request), move || {
            let view = View::of(&request, usize::MAX).ok()?;
            let body = source.batch.as_ref()?.items.keep_only(view.body(), spans);
            source
                .verifier
                .with_body(&request, body.into(), Millis::now())
        })
        .await
    }
}

fn has_only_keyed_elements(fields: &EventFields) -> bool {
    fields.elements.iter().all(|(_, key)| key.is_some())
}
