//! *forward*: takes the event's record locks and elements, and sends it to the app.

use std::mem::take;

use http::Extensions;
use tokio::time::Instant;

use super::disposition::{Disposition, Observation, Rejection};
use super::webhook::{Origin, Webhook};
use crate::delivery::{Claim, Exchange, LockSet, SourceContext};
use crate::message::{HttpRequest, to_http_request};
use crate::model::{Key, Request};
use crate::rules::AttemptResult;
use crate::source::Mode;

/// What *forward* hands to *settle*.
pub struct Forwarded<'a> {
    pub exchange: Exchange,
    pub locks: Option<Box<LockSet<'a>>>,
}

/// A copy with no claim has no right to locks or elements, and is only sent.
pub async fn forward<'a>(
    context: &'a SourceContext,
    mut claim: Option<&mut Claim>,
    webhook: &mut Webhook,
) -> Forwarded<'a> {
    let mut locks = None;
    let mut filtered = Ok(None);
    if let Some(claim) = &mut claim
        && !(webhook.fields.record_refs.is_empty() && webhook.fields.elements.is_empty())
    {
        filtered = Box::pin(take_shared(context, claim, webhook, &mut locks)).await;
    }
    let mut exchange = match filtered {
        Ok(filtered) => send(context, claim, webhook, filtered).await,
        Err(result) => result.into(),
    };
    if matches!(exchange.result, AttemptResult::Unknown(_)) {
        Box::pin(look_up(context, webhook, &mut exchange)).await;
    }
    Forwarded { exchange, locks }
}

/// Takes what the event shares with others: its records, and its batch's elements. Gives the request
/// to send in its place, if some elements are not its own.
async fn take_shared<'a>(
    context: &'a SourceContext,
    claim: &mut Claim,
    webhook: &mut Webhook,
    locks: &mut Option<Box<LockSet<'a>>>,
) -> Result<Option<Box<Request>>, AttemptResult> {
    if !webhook.fields.record_refs.is_empty() {
        lock_records(context, claim, webhook, locks).await?;
    }
    if webhook.fields.elements.is_empty() {
        return Ok(None);
    }
    let filtered = context
        .batches
        .take(claim, webhook.request(), &webhook.fields)
        .await?;
    Ok(filtered.map(Box::new))
}

/// Leaves the locks in `locks` even if it fails, since they must then be released too.
async fn lock_records<'a>(
    context: &'a SourceContext,
    claim: &mut Claim,
    webhook: &mut Webhook,
    locks: &mut Option<Box<LockSet<'a>>>,
) -> Result<(), AttemptResult> {
    let rows = take(&mut webhook.record_rows);
    let set = context
        .record_locks
        .prepare(claim, &webhook.fields, rows)
        .await?;
    let set = locks.insert(Box::new(set));
    context
        .record_locks
        .acquire(set, claim, webhook.wait_until)
        .await
}

/// Sends the webhook's request, or `filtered` in its place.
async fn send(
    context: &SourceContext,
    claim: Option<&mut Claim>,
    webhook: &mut Webhook,
    filtered: Option<Box<Request>>,
) -> Exchange {
    let header_case = take(&mut webhook.header_case);
    let mut request = to_http_request(
        filtered.as_deref().unwrap_or(webhook.request()),
        header_case,
    );
    if let Some(key) = webhook.key.as_ref().filter(|_| context.source.annotate) {
        let event = claim.as_ref().and_then(|claim| claim.row().state());
        annotate(&mut request, key, event.map_or(1, |event| event.attempts));
    }
    // A claim lacks a permit only after waiting for a record, and its lease allows no longer wait.
    let permit_by = match claim {
        Some(_) => webhook.wait_until,
        None => Instant::now() + context.source.wait_for_app,
    };
    context.forwarder.send(request, claim, permit_by).await
}

/// Turns an unknown outcome into a success if the app says that it was one. `observe` does not ask,
/// since it answers as if there were no proxy.
async fn look_up(context: &SourceContext, webhook: &Webhook, exchange: &mut Exchange) {
    let is_observed =
        context.source.mode == Mode::Observe && matches!(webhook.origin, Origin::Sender(_));
    let target = webhook.meta.lookup.as_deref();
    if is_observed || target.is_none() {
        return;
    }
    let lookup = context.lookup.ask(target).await;
    if lookup.is_done {
        *exchange = AttemptResult::Confirmed.into();
    }
    exchange.lookup_answer = Some(lookup.answer);
}

/// Adds the headers of `annotate: true`. A sender's own `Idempotency-Key` stays, since the app may
/// rely on it already.
fn annotate(request: &mut HttpRequest, key: &Key, attempt: u32) {
    let headers = request.headers_mut();
    headers
        .entry("idempotency-key")
        .or_insert_with(|| key.to_header());
    headers.insert("oncegate-attempt", attempt.into());
}

/// Leaves a sender's test of its endpoint to the app.
pub async fn relay_handshake(
    context: &SourceContext,
    request: &Request,
    header_case: Extensions,
) -> Disposition {
    Disposition::RelayedHandshake(relay(context, request, header_case).await)
}

/// Rejects a request that was read whole. `observe` forwards it all the same.
pub async fn reject(
    context: &SourceContext,
    rejection: Rejection,
    request: &Request,
    header_case: Extensions,
) -> Disposition {
    match context.source.mode {
        Mode::Observe => {
            let exchange = relay(context, request, header_case).await;
            Disposition::Observed(exchange, Observation::Rejected(rejection))
        }
        Mode::Proxy | Mode::Inbox => rejection.into(),
    }
}

/// Sets aside an event that `only` or `drop` excludes. `observe` forwards it all the same.
pub async fn drop_event(context: &SourceContext, webhook: &mut Webhook) -> Disposition {
    let key = webhook.shown_key().cloned();
    match context.source.mode {
        Mode::Observe => {
            let header_case = take(&mut webhook.header_case);
            let exchange = relay(context, webhook.request(), header_case).await;
            Disposition::Observed(exchange, Observation::Dropped(key))
        }
        Mode::Proxy | Mode::Inbox => Disposition::Dropped(key),
    }
}

/// Sends a request that is no event, and that the store therefore never hears of.
async fn relay(
    context: &SourceContext,
    request: &Request,
    header_case: Extensions,
) -> Box<Exchange> {
    let request = to_http_request(request, header_case);
    let permit_by = Instant::now() + context.source.wait_for_app;
    Box::new(Box::pin(context.forwarder.send(request, None, permit_by)).await)
}
