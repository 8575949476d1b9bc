//! *claim*: lets the first copy of an event through, queues it, or finds that it is a duplicate.

use tokio::time::Instant;

use super::admission::Admission;
use super::disposition::{Disposition, Phase};
use super::webhook::{Origin, Webhook};
use crate::db::EventStore;
use crate::delivery::{BatchCheck, ClaimError, ClaimRequest, ClaimResult, SourceContext};
use crate::model::Key;
use crate::resources::cpu;
use crate::rules::lifecycle::{self, ClaimDecision, Intent};
use crate::rules::{Event, NotSentReason, OnAppError};
use crate::source::{Mode, OnStoreError, Source};
use crate::store::StoreError;
use crate::telemetry::Operation;

pub async fn claim(context: &SourceContext, webhook: &mut Webhook) -> Phase<Admission> {
    let source = &context.source;
    let spares_app = spares_app(context, webhook);
    let is_unkeyed = webhook.key.is_none() && webhook.fields.record_refs.is_empty();
    match source.mode {
        Mode::Observe => {
            let started = context.events.now();
            return Ok(Admission::Observed { started });
        }
        Mode::Proxy if is_unkeyed && !spares_app => return Ok(Admission::Unkeyed),
        Mode::Proxy | Mode::Inbox => {}
    }
    let key = webhook.ensure_key();
    let mut result = match check_elements(context, webhook, &key).await {
        Some(result) => {
            webhook.is_repeat = matches!(result, ClaimResult::Stored(_));
            result
        }
        None if goes_to_the_queue(context, webhook) => {
            Box::pin(enqueue(context, webhook, &key)).await
        }
        None => claim_to_forward(context, webhook, &key, spares_app).await,
    };
    if matches!(result, ClaimResult::AppBusy) && source.policy.on_app_error == OnAppError::Queue {
        match spares_app {
            true => webhook.add_remark(Disposition::APP_IS_STOPPING),
            false => webhook.add_remark(NotSentReason::app_is_busy()),
        }
        webhook.wait_until = Instant::now();
        result = Box::pin(enqueue(context, webhook, &key)).await;
    }
    match result {
        ClaimResult::Claimed(claim) => Ok(Admission::Claimed(claim)),
        ClaimResult::Duplicate(event) => Err(duplicate(context, webhook, event).await),
        ClaimResult::Stored(event) => Err(Disposition::Stored(event)),
        ClaimResult::InFlight => Err(Disposition::InFlight),
        ClaimResult::NoRoom => Err(Disposition::NoRoom),
        ClaimResult::AppBusy if spares_app => Err(Disposition::AppStopping),
        ClaimResult::AppBusy => Err(Disposition::AppBusy),
        ClaimResult::StoreFailed(failed) => {
            Box::pin(on_store_error(context, webhook, failed)).await
        }
    }
}

/// A webhook that may be queued does not wait for a record that has a line already.
fn goes_to_the_queue(context: &SourceContext, webhook: &Webhook) -> bool {
    let source = &context.source;
    source.mode == Mode::Inbox
        || source.policy.on_app_error == OnAppError::Queue && context.lines.is_busy(&webhook.fields)
}

/// Whether to keep a webhook from an app that is stopping, where it could end as unknown. One that
/// gets no second chance still goes, as it would with no proxy.
fn spares_app(context: &SourceContext, webhook: &Webhook) -> bool {
    context.tasks.app_is_stopping.is_cancelled()
        && !context.source.has_one_chance()
        && context.forwarder.needs_permit(&webhook.request().headers)
}

/// The result for a batch that needs no claim of its own.
async fn check_elements(
    context: &SourceContext,
    webhook: &Webhook,
    key: &Key,
) -> Option<ClaimResult> {
    if webhook.fields.elements.is_empty() {
        return None;
    }
    let source = &context.source;
    let is_inbox = source.mode == Mode::Inbox;
    let can_queue = is_inbox || source.policy.on_app_error == OnAppError::Queue;
    let wait_until = if is_inbox {
        Instant::now()
    } else {
        webhook.wait_until
    };
    match Box::pin(context.batches.check(key, &webhook.fields, wait_until)).await {
        Ok(BatchCheck::Duplicate(event)) => Some(ClaimResult::Duplicate(event.into())),
        Ok(BatchCheck::AllKnown(holders)) => {
            Box::pin(context.batches.retry_now(&holders)).await;
            Some(ClaimResult::Stored(holders.least_finished().into()))
        }
        Ok(BatchCheck::Busy) if !can_queue => Some(ClaimResult::InFlight),
        Ok(BatchCheck::Busy | BatchCheck::NeedsClaim) => None,
        Err(error) => Some(
            context
                .claims
                .not_asked(key.clone(), webhook.meta.owner, error),
        ),
    }
}

async fn claim_to_forward(
    context: &SourceContext,
    webhook: &Webhook,
    key: &Key,
    spares_app: bool,
) -> ClaimResult {
    let source = &context.source;
    let intent = match webhook.fields.elements.is_empty() {
        _ if spares_app => Intent::Peek,
        true => Intent::Forward,
        false => Intent::StoreAndForward,
    };
    let needs_permit = context.forwarder.needs_permit(&webhook.request().headers);
    let request = ClaimRequest {
        permit_by: needs_permit.then(|| Instant::now() + source.wait_for_app),
        ..webhook.claim_request(source, key.clone(), intent)
    };
    context.claims.claim(request).await
}

/// Stores a copy for late delivery, puts it in its records' lines, and makes its elements known. If
/// that last step fails, its first attempt does it.
pub async fn enqueue(context: &SourceContext, webhook: &Webhook, key: &Key) -> ClaimResult {
    let (claims, lines, fields) = (&context.claims, &context.lines, &webhook.fields);
    let intent = match lines.is_busy(fields) {
        true => Intent::Park,
        false => Intent::Enqueue,
    };
    let request = webhook.claim_request(&context.source, key.clone(), intent);
    let result = claims.claim(request).await;
    // A duplicate joins too, since the replica that stored the event may have died before this.
    if let ClaimResult::Stored(event) | ClaimResult::Duplicate(event) = &result {
        let since = match webhook.origin {
            Origin::Spool(..) => event.first_seen,
            _ => lifecycle::in_line_since(event),
        };
        if let Err(error) = lines.join(key, event, fields, since).await {
            return claims.not_asked(key.clone(), webhook.meta.owner, error);
        }
    }
    if matches!(result, ClaimResult::Stored(_)) {
        let _ = context.batches.register(key, &webhook.fields).await;
    }
    result
}

async fn duplicate(
    context: &SourceContext,
    webhook: &mut Webhook,
    event: Box<Event>,
) -> Disposition {
    count_duplicate(context, webhook, &event).await;
    let source = &context.source;
    // An empty answer would be a wrong one.
    if event.sealed.is_some() && source.needs_reply && source.repeat_response.is_some() {
        return Disposition::StoreFailed(StoreError::KeyMissing(
            "the response to repeat is encrypted; put its key back in encryption.keys".into(),
        ));
    }
    let is_same_caller = match event.reply.as_ref().map(|reply| reply.caller()) {
        None => true,
        Some(None) => !webhook.is_key_conflict,
        Some(caller) => caller == webhook.fields.caller,
    };
    if !is_same_caller && source.needs_reply {
        webhook.add_remark("its key was used before with another body or Authorization");
    }
    Disposition::Duplicate {
        event,
        is_same_caller,
    }
}

/// Reports a key that may merge different events, and feeds the metric that shows a `ttl` that is
/// nearly too short.
pub async fn count_duplicate(context: &SourceContext, webhook: &mut Webhook, event: &Event) {
    if event.fingerprint != webhook.meta.fingerprint
        && Some(event.fingerprint) != Box::pin(earlier_fingerprint(context, webhook)).await
    {
        context.metrics.key_conflicts.inc();
        webhook.is_key_conflict = true;
        webhook.add_remark(
            "its body differs from the first copy's; if it is another event, correct `key`, \
             and if not, list what changed under `ignore`",
        );
    }
    let age = context.events.now().since(event.first_seen);
    context.metrics.duplicate_age.observe(age.as_secs_f64());
}

/// The event may have been stored by an earlier release, whose fingerprint is costly to make.
async fn earlier_fingerprint(context: &SourceContext, webhook: &Webhook) -> Option<u32> {
    let source = context.source.clone();
    let request = webhook.request().clone();
    let is_costly = cpu::is_costly(&request);
    cpu::run(is_costly, move || source.earlier_fingerprint(&request)).await
}

async fn on_store_error(
    context: &SourceContext,
    webhook: &mut Webhook,
    failed: Box<ClaimError>,
) -> Phase<Admission> {
    let source = &context.source;
    if source.on_store_error == OnStoreError::Forward && !failed.follows_another_copy() {
        return Ok(Admission::StoreDown(failed));
    }
    let error = context.settler.withdraw(*failed);
    if let (OnStoreError::Spool, Some(spool)) = (source.on_store_error, &context.spool) {
        webhook.meta.arrived = context.events.next_arrival();
        match put_in_spool(spool, source, webhook).await {
            Ok(()) => return Err(Disposition::Spooled(error)),
            Err(spool_error) => webhook.add_remark(spool_error),
        }
    }
    Err(Disposition::StoreFailed(error))
}

async fn put_in_spool(
    spool: &EventStore,
    source: &Source,
    webhook: &mut Webhook,
) -> Result<(), StoreError> {
    let mut row = spool.assume_absent(webhook.ensure_key());
    let decide = |stored: Option<&Event>, size, now| {
        lifecycle::claim(
            stored,
            &webhook.meta,
            Intent::Enqueue,
            size,
            &source.policy,
            now,
        )
    };
    let decision = spool
        .update(Operation::Spool, &mut row, webhook.storable(source), decide)
        .await?;
    webhook.is_repeat = decision == ClaimDecision::Acknowledge;
    match decision {
        ClaimDecision::Stored | ClaimDecision::Acknowledge => Ok(()),
        _ => Err(StoreError::Full(
            "the spool has reached limits.spool or limits.open_events".into(),
        )),
    }
}
