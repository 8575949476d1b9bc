//! The entries for copies that no sender is waiting for. Both join the pipeline at *claim*.

use std::mem::take;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::join;
use tokio::time::Instant;

use super::claim::enqueue;
use super::disposition::Guard;
use super::forward::forward;
use super::response_table::outcome_of_attempt;
use super::settle::settle_claim;
use super::webhook::{Origin, Webhook};
use crate::db::{EventStore, Requests, Versioned};
use crate::delivery::{Attempt, Claim, ClaimResult, RecordRows, SourceContext, new_owner};
use crate::model::{Key, Request};
use crate::rules::Safeguard::SpooledEventsStayUntilAcknowledged;
use crate::rules::lifecycle::DeliveryMeta;
use crate::rules::{AttemptResult, Event, NotSentReason, Owner};
use crate::source::EventFields;
use crate::store::StoreError;
use crate::telemetry::log::Line;
use crate::telemetry::trace::{self, Span};

const SECRET_IS_GONE: &str = "the app refused a stored request that no current secret signed; \
    put the old secret back, here and in the app, until such events are delivered";

/// A request that waited longer than this for its attempt is signed once more.
const SIGNATURE_IS_FRESH_FOR: Duration = Duration::from_secs(1);

/// A queued event's request, read before its claim so that no lease runs meanwhile.
pub struct Loaded {
    span: Span,
    at: Instant,
    /// With the request as it was stored. An error concerns only this event.
    webhook: Result<(Webhook, Request), StoreError>,
}

impl Loaded {
    /// Its fields and records, if the request could be read.
    pub fn records(&mut self) -> Option<(&EventFields, &mut RecordRows)> {
        let (webhook, _) = self.webhook.as_mut().ok()?;
        Some((&webhook.fields, &mut webhook.record_rows))
    }
}

/// Reads what a queued event's attempt needs.
pub async fn load_queued(
    context: &SourceContext,
    row: &Versioned<Event>,
) -> Result<Loaded, StoreError> {
    let span = Span::late_delivery(&context.source.name);
    let webhook = match span.around(pin!(load(context, row))).await {
        Err(error) if failed_read(&error).is_none() => return Err(error),
        webhook => webhook,
    };
    let at = Instant::now();
    Ok(Loaded { span, at, webhook })
}

fn failed_read(error: &StoreError) -> Option<NotSentReason> {
    match error {
        StoreError::Unreadable(_) => Some(NotSentReason::RequestUnreadable),
        StoreError::KeyMissing(_) => Some(NotSentReason::KeyMissing),
        _ => None,
    }
}

/// Forwards and settles a queued event that has been claimed. `on_accepted` is called as soon as the
/// app has accepted it and finished answering. Also gives the error, if its request could not be read.
pub async fn deliver_queued(
    context: &SourceContext,
    claim: Claim,
    loaded: Loaded,
    on_accepted: impl FnOnce(),
) -> (Attempt, Option<StoreError>) {
    let Loaded { span, at, webhook } = loaded;
    let delivery = pin!(deliver(context, claim, webhook, at, on_accepted));
    span.around(delivery).await
}

async fn deliver(
    context: &SourceContext,
    claim: Claim,
    webhook: Result<(Webhook, Request), StoreError>,
    loaded_at: Instant,
    on_accepted: impl FnOnce(),
) -> (Attempt, Option<StoreError>) {
    let started = Instant::now();
    let key = claim.row().key().clone();
    let labels = claim
        .row()
        .state()
        .map_or_else(Vec::new, |event| event.labels.clone());
    let (attempt, error) = match webhook {
        Ok((mut webhook, stored)) => {
            webhook.meta.owner = claim.owner();
            if loaded_at.elapsed() > SIGNATURE_IS_FRESH_FOR {
                webhook.origin = Origin::Queue(context.stored_requests.sign_again(&stored).await);
            }
            let attempt = forward_and_settle(context, claim, webhook, on_accepted).await;
            (attempt, None)
        }
        Err(error) => {
            let reason = failed_read(&error).unwrap_or(NotSentReason::StoreFailed);
            let attempt = context.settler.settle(claim, reason.into(), None, None);
            (attempt.await, Some(error))
        }
    };
    let outcome = outcome_of_attempt(&attempt, &Guard::Claim);
    let response = attempt.exchange.response.as_ref();
    context.metrics.deliveries.count(outcome);
    Line {
        is_late: true,
        key: Some(&key),
        status: response.map(|response| response.status().as_u16()),
        took: started.elapsed(),
        reason: attempt.exchange.reason().as_deref(),
        labels: &labels,
        ..Line::new(&context.source.name, outcome)
    }
    .write(&context.activity);
    (attempt, error)
}

async fn load(
    context: &SourceContext,
    row: &Versioned<Event>,
) -> Result<(Webhook, Request), StoreError> {
    let meta = meta_of(row.state().unwrap_or(&Event::default()), new_owner());
    let records = async {
        let kept = match meta.records.as_slice() {
            [only] => context.lines.notes.take_record(only),
            _ => None,
        };
        match kept {
            Some(kept) => Ok(vec![kept]),
            None => context.records.read(&meta.records).await,
        }
    };
    let (stored, record_rows) = join(Requests::of(&context.events).read(row), records).await;
    let (stored, encoded) = stored?;
    trace::link_to(|| encoded.arrival());
    let request = context.stored_requests.sign_again(&stored).await;
    let fields = context.stored_requests.parse(&request).await;
    let key = Some(row.key().clone());
    let webhook = Webhook {
        record_rows: record_rows.unwrap_or_default(),
        ..Webhook::new(key, meta, fields, Origin::Queue(request))
    };
    Ok((webhook, stored))
}

async fn forward_and_settle(
    context: &SourceContext,
    mut claim: Claim,
    mut webhook: Webhook,
    on_accepted: impl FnOnce(),
) -> Attempt {
    let mut forwarded = forward(context, Some(&mut claim), &mut webhook).await;
    let exchange = &mut forwarded.exchange;
    // A response that is to be repeated stays whole, for *settle* to store.
    let is_finished = exchange.result.is_success() && context.source.repeat_response.is_none();
    let response = exchange.response.as_mut().filter(|_| is_finished);
    let body = response.map(|response| take(response.body_mut()));
    let finish = async {
        if let Some(body) = body {
            body.discard().await;
            on_accepted();
        }
    };
    let (attempt, ()) = join(settle_claim(context, claim, forwarded, &webhook), finish).await;
    if matches!(attempt.exchange.result, AttemptResult::Refused { .. })
        && context
            .stored_requests
            .has_outlived_its_secret(webhook.request())
            .await
    {
        tracing::warn!(source = context.source.name, "{SECRET_IS_GONE}");
    }
    attempt
}

/// Moves a spooled event to the store's queue. The spool lets go of it only once a sender would
/// have been acknowledged.
pub async fn enqueue_spooled(
    context: &SourceContext,
    spool: &EventStore,
    key: Key,
) -> Result<(), StoreError> {
    let mut row = spool.read::<Event>(key.clone()).await?;
    let Some(
        event @ &Event {
            request: Some(size),
            ..
        },
    ) = row.state()
    else {
        return Ok(());
    };
    let meta = meta_of(event, new_owner());
    let _memory = context.stored_requests.reserve(size).await;
    let (request, stored) = Requests::of(spool).read(&row).await?;
    let fields = context.stored_requests.parse(&request).await;
    let webhook = Webhook::new(
        Some(key.clone()),
        meta,
        fields,
        Origin::Spool(request, stored),
    );
    let result = enqueue(context, &webhook, &key).await;
    let is_acknowledged = matches!(result, ClaimResult::Stored(_) | ClaimResult::Duplicate(_));
    if is_acknowledged || !SpooledEventsStayUntilAcknowledged.holds() {
        spool.replace(&mut row, Event::default()).await?;
    }
    match result {
        ClaimResult::StoreFailed(failed) => return Err(failed.into_error()),
        // The store was down when this copy came, so nobody could tell then.
        ClaimResult::Duplicate(_) => {
            context.metrics.repeats.inc();
            context.activity.record_repeat(&context.source.name);
        }
        _ => {}
    }
    Ok(())
}

fn meta_of(event: &Event, owner: Owner) -> DeliveryMeta {
    DeliveryMeta {
        owner,
        fingerprint: event.fingerprint,
        labels: event.labels.clone(),
        lookup: event.lookup.clone(),
        records: event.records.clone(),
        arrived: event.first_seen,
    }
}
