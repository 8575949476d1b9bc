//! *settle*: tells the store what came of forwarding.

use futures_util::future::join;
use tokio::time::Instant;

use super::admission::Admission;
use super::claim::count_duplicate;
use super::disposition::{Disposition, Guard, Observation};
use super::forward::Forwarded;
use super::webhook::Webhook;
use crate::delivery::{Attempt, BatchCheck, Claim, ClaimResult, Exchange, SourceContext};
use crate::model::{Key, Millis};
use crate::rules::lifecycle::{AttemptReport, Intent};
use crate::rules::{AttemptResult, Event, OnAppError, OnUnknown, State};
use crate::source::Source;
use crate::store::StoreError;

pub async fn settle(
    context: &SourceContext,
    admission: Admission,
    forwarded: Forwarded<'_>,
    webhook: &mut Webhook,
) -> Disposition {
    let (attempt, guard) = match admission {
        Admission::Claimed(claim) => (
            settle_claim(context, claim, forwarded, webhook).await,
            Guard::Claim,
        ),
        Admission::Unkeyed => {
            let attempt = Box::pin(settle_unkeyed(context, forwarded, webhook)).await;
            (attempt, Guard::Unkeyed)
        }
        Admission::StoreDown(failed) => {
            let request = webhook.storable(&context.source);
            let meta = webhook.meta.clone();
            let error = context
                .settler
                .report_later(*failed, meta, &forwarded.exchange, request);
            (forwarded.exchange.into(), Guard::StoreDown(error))
        }
        Admission::Observed { started } => {
            let exchange = forwarded.exchange;
            let was_accepted = exchange.result == AttemptResult::Accepted;
            let observation = Box::pin(observe(context, webhook, was_accepted, started)).await;
            return Disposition::Observed(Box::new(exchange), observation);
        }
    };
    Disposition::Attempted(Box::new(attempt), guard)
}

/// Settles the event and releases its records.
pub async fn settle_claim(
    context: &SourceContext,
    claim: Claim,
    forwarded: Forwarded<'_>,
    webhook: &Webhook,
) -> Attempt {
    let Forwarded { exchange, locks } = forwarded;
    let (settler, caller) = (&context.settler, webhook.fields.caller);
    let request = webhook.storable(&context.source);
    let Some(locks) = locks else {
        return settler.settle(claim, exchange, request, caller).await;
    };
    let result = exchange.result.clone();
    let release = context.record_locks.release(*locks, &result);
    // Each write is true without the other, so they share a round trip.
    let both = join(settler.settle(claim, exchange, request, caller), release);
    Box::pin(both).await.0
}

/// Nothing could repeat an unkeyed event's key, so it meets the store only if it has to be kept.
async fn settle_unkeyed(
    context: &SourceContext,
    forwarded: Forwarded<'_>,
    webhook: &mut Webhook,
) -> Attempt {
    let source = &context.source;
    if must_be_kept(source, &forwarded.exchange) {
        let key = webhook.ensure_key();
        match context
            .claims
            .claim(webhook.claim_request(source, key, Intent::Forward))
            .await
        {
            ClaimResult::Claimed(claim) => {
                return settle_claim(context, claim, forwarded, webhook).await;
            }
            ClaimResult::StoreFailed(failed) => {
                let request = webhook.storable(source);
                let meta = webhook.meta.clone();
                context
                    .settler
                    .report_later(*failed, meta, &forwarded.exchange, request);
            }
            _ => {}
        }
    }
    forwarded.exchange.into()
}

fn must_be_kept(source: &Source, exchange: &Exchange) -> bool {
    let policy = &source.policy;
    match exchange.result {
        AttemptResult::Accepted | AttemptResult::Confirmed => policy.keep_requests,
        AttemptResult::Unknown(_) if policy.on_unknown == OnUnknown::Hold => true,
        // Its sender comes again with credentials, and that copy gets a key of its own.
        _ if exchange.retry_hints(true).is_challenge => false,
        _ => policy.on_app_error == OnAppError::Queue || source.retention.keeps_dead_letters,
    }
}

/// Records an observed success, and finds what `proxy` would have done with the copy.
async fn observe(
    context: &SourceContext,
    webhook: &mut Webhook,
    was_accepted: bool,
    started: Millis,
) -> Observation {
    let guard = match &webhook.key {
        None => Guard::Unkeyed,
        Some(key) => match find_earlier_copy(context, webhook, key, was_accepted).await {
            Ok(None) => Guard::Claim,
            Ok(Some(event)) => {
                count_duplicate(context, webhook, &event).await;
                return Observation::Duplicate(Box::new(event));
            }
            Err(error) => return Observation::New(Guard::StoreDown(error)),
        },
    };
    let key = webhook.key.clone().unwrap_or_else(Key::generate);
    match context
        .records
        .observe(&key, &webhook.fields, started, was_accepted)
        .await
    {
        Ok(Some(violation)) => Observation::RuleViolated(Box::new(violation)),
        Ok(None) | Err(_) => Observation::New(guard),
    }
}

/// The event that would have stopped an observed copy. If there is none, a success is recorded.
async fn find_earlier_copy(
    context: &SourceContext,
    webhook: &Webhook,
    key: &Key,
    was_accepted: bool,
) -> Result<Option<Event>, StoreError> {
    let batch = context.batches.check(key, &webhook.fields, Instant::now());
    if let BatchCheck::AllKnown(holders) = batch.await? {
        return Ok(Some(Event {
            fingerprint: webhook.meta.fingerprint,
            ..holders.least_finished()
        }));
    }
    let mut row = context.events.assume_absent(key.clone());
    if was_accepted {
        let report = AttemptReport::new(webhook.meta.owner, AttemptResult::Accepted);
        let request = webhook.storable(&context.source);
        if context
            .settler
            .report_unclaimed(&mut row, &webhook.meta, &report, request)
            .await?
        {
            context.batches.register(key, &webhook.fields).await?;
            return Ok(None);
        }
    } else {
        context.events.refresh(&mut row).await?;
    }
    let stops_a_copy = |event: &Event| !matches!(event.state, State::Failed | State::Forgotten);
    Ok(row.into_state().filter(stops_a_copy))
}
