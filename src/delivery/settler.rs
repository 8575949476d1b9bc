//! Recording how an attempt ended. A write that the store fails is retried in the background; if
//! that has to give up, the lease expires and the sweeper takes over.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::attempt::{Attempt, Exchange};
use super::claims::{Claim, ClaimError};
use super::stored_response::store_response;
use super::tasks::Tasks;
use crate::db::{EventStore, StorableRequest, Versioned};
use crate::model::Backoff;
use crate::rules::lifecycle::{self, AttemptReport, DeliveryMeta};
use crate::rules::{AttemptResult, Caller, Event, NotSentReason, StoredResponse};
use crate::source::Source;
use crate::store::StoreError;
use crate::telemetry::{Operation, SourceMetrics};

const RETRY_BACKOFF: Backoff = Backoff::from_millis(20, 500);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Settler {
    source: Arc<Source>,
    events: EventStore,
    tasks: Arc<Tasks>,
    metrics: Arc<SourceMetrics>,
}

/// A report that the store has yet to take.
struct PendingReport {
    row: Versioned<Event>,
    report: AttemptReport,
    basis: Basis,
}

/// What entitles an attempt to report.
enum Basis {
    Claim,
    /// A claim that the store may grant late, or never.
    UnconfirmedClaim,
    /// Nothing: this copy was forwarded without a claim.
    NoClaim(DeliveryMeta),
}

impl Settler {
    pub(super) fn new(
        source: &Arc<Source>,
        events: &EventStore,
        tasks: &Arc<Tasks>,
        metrics: &Arc<SourceMetrics>,
    ) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            tasks: tasks.clone(),
            metrics: metrics.clone(),
        }
    }

    /// Ends a claim. `request` is the waiting sender's, which is stored if the event stays open.
    pub async fn settle(
        &self,
        claim: Claim,
        exchange: Exchange,
        request: Option<StorableRequest<'_>>,
        caller: Option<Caller>,
    ) -> Attempt {
        drop(claim.permit);
        let mut row = claim.row;
        let report = AttemptReport {
            reply: caller.and_then(|caller| self.response_to_repeat(&exchange, caller)),
            ..exchange.report(claim.owner, request.is_some())
        };
        let request = request.filter(|_| self.keeps_request(&report.result));
        let settled = match self.report(&mut row, &report, request).await {
            Ok(is_taken) => row.into_state().filter(|_| is_taken),
            Err(_) => {
                self.retry_in_background(*row, report, Basis::Claim, request);
                None
            }
        };
        Attempt { exchange, settled }
    }

    /// Writes an owner's report. False if a newer attempt or an operator came first.
    pub async fn report(
        &self,
        row: &mut Versioned<Event>,
        report: &AttemptReport,
        request: Option<StorableRequest<'_>>,
    ) -> Result<bool, StoreError> {
        let decide = |stored: Option<&Event>, size, now| {
            lifecycle::settle(stored, report, size, &self.source.policy, now)
        };
        let events = &self.events;
        match events.update(Operation::Settle, row, request, decide).await {
            // The outcome matters more than the request, which the sender still has.
            Err(StoreError::Full(_)) if request.is_some() => {
                Box::pin(events.update(Operation::Settle, row, None, decide)).await
            }
            result => result,
        }
    }

    /// Writes the report of a copy that had no claim. False if it changes nothing.
    pub async fn report_unclaimed(
        &self,
        row: &mut Versioned<Event>,
        meta: &DeliveryMeta,
        report: &AttemptReport,
        request: Option<StorableRequest<'_>>,
    ) -> Result<bool, StoreError> {
        let decide = |stored: Option<&Event>, size, now| {
            lifecycle::record_unclaimed(stored, meta, report, size, &self.source.policy, now)
        };
        let events = &self.events;
        events.update(Operation::Settle, row, request, decide).await
    }

    /// Withdraws a claim that the store may have granted, and under which nothing was sent.
    pub fn withdraw(&self, failed: ClaimError) -> StoreError {
        if failed.error.may_have_run() {
            let not_sent = AttemptResult::NotSent(NotSentReason::StoreFailed);
            let report = AttemptReport::new(failed.owner, not_sent);
            self.retry_in_background(failed.row, report, Basis::UnconfirmedClaim, None);
        }
        failed.error
    }

    /// Tells the store, once it is back, about a copy that was forwarded without it. If the sender
    /// never retries, this is the only copy of a refused event.
    pub fn report_later(
        &self,
        failed: ClaimError,
        meta: DeliveryMeta,
        exchange: &Exchange,
        request: Option<StorableRequest>,
    ) -> StoreError {
        let report = exchange.report(meta.owner, true);
        let request = request.filter(|_| self.keeps_request(&report.result));
        self.retry_in_background(failed.row, report, Basis::NoClaim(meta), request);
        failed.error
    }

    fn keeps_request(&self, result: &AttemptResult) -> bool {
        !result.is_success() || self.source.policy.keep_requests
    }

    fn response_to_repeat(
        &self,
        exchange: &Exchange,
        caller: Caller,
    ) -> Option<Box<StoredResponse>> {
        let max_body = self.source.repeat_response?;
        exchange.result.is_success().then(|| {
            let response = store_response(exchange.response.as_ref(), max_body, &self.source.ack);
            Box::new(response.given_to(caller))
        })
    }

    fn retry_in_background(
        &self,
        row: Versioned<Event>,
        report: AttemptReport,
        basis: Basis,
        request: Option<StorableRequest>,
    ) {
        let writes = &self.tasks.pending_writes;
        // The sender has had no 200 for this request, so it may be dropped for want of room.
        let kept = request.and_then(|request| {
            let room = writes.try_reserve(request.size())?;
            Some((request.encode(), room))
        });
        let settler = self.clone();
        let retry = async move {
            let request = kept
                .as_ref()
                .map(|(stored, _)| StorableRequest::Stored(stored));
            settler
                .retry(PendingReport { row, report, basis }, request)
                .await;
        };
        if !writes.try_spawn(retry) {
            self.metrics.unrecorded.inc();
        }
    }

    async fn retry(&self, mut pending: PendingReport, request: Option<StorableRequest<'_>>) {
        let started = Instant::now();
        let mut failures = 0;
        while let Err(error) = self.try_once(&mut pending, request).await {
            if started.elapsed() > GIVE_UP_AFTER || matches!(error, StoreError::Unreadable(_)) {
                tracing::warn!(
                    source = self.source.name,
                    key = pending.row.key().as_str(),
                    %error,
                    "gave up recording the outcome of an attempt"
                );
                return self.metrics.unrecorded.inc();
            }
            failures += 1;
            sleep(RETRY_BACKOFF.delay(failures)).await;
        }
    }

    async fn try_once(
        &self,
        pending: &mut PendingReport,
        request: Option<StorableRequest<'_>>,
    ) -> Result<bool, StoreError> {
        let PendingReport { row, report, basis } = pending;
        if matches!(basis, Basis::UnconfirmedClaim) {
            self.events.fence(row).await?;
            *basis = Basis::Claim;
        }
        match basis {
            Basis::NoClaim(meta) => self.report_unclaimed(row, meta, report, request).await,
            Basis::Claim | Basis::UnconfirmedClaim => self.report(row, report, request).await,
        }
    }
}
