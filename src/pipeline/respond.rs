//! *respond*: builds the response that the table chose, and writes the log line and the counts.

use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, StatusCode, Version};
use tokio::time::Instant;

use super::classify;
use super::disposition::{Disposition, join_reasons};
use super::response_table::{Reply, ReplySettings, choose};
use super::webhook::Webhook;
use crate::delivery::SourceContext;
use crate::message::HttpResponse;
use crate::model::{Key, Outcome};
use crate::source::FilledAck;
use crate::telemetry::OutcomeMetrics;
use crate::telemetry::log::Line;

pub const OUTCOME_HEADER: HeaderName = HeaderName::from_static("oncegate-outcome");
pub const EVENT_HEADER: HeaderName = HeaderName::from_static("oncegate-event");
/// The `Retry-After` of a 503. Some senders give up on one that asks for a minute or more.
const RETRY_SECONDS: HeaderValue = HeaderValue::from_static("5");
const BASIC: HeaderValue = HeaderValue::from_static("Basic realm=\"oncegate\"");

/// `webhook` is `None` if the request was not taken as an event. `ack` is set if the source's
/// repeats values of the request.
pub fn respond(
    context: &SourceContext,
    disposition: Disposition,
    mut webhook: Option<Box<Webhook>>,
    ack: Option<FilledAck>,
    started: Instant,
) -> HttpResponse {
    let source = &*context.source;
    let remark = webhook.as_mut().and_then(|webhook| webhook.remark.take());
    let webhook = webhook.as_deref();
    let reason = join_reasons([remark, disposition.reason()]);
    let dropped_key = disposition.dropped_key();
    let key = webhook
        .and_then(Webhook::shown_key)
        .or(dropped_key.as_ref());
    let is_repeat = webhook.is_some_and(|webhook| classify::is_repeat(&disposition, webhook));
    let (outcome, reply) = choose(disposition, source.into());
    let ack = || ack.unwrap_or_else(|| source.ack.fixed());
    let response = build(outcome, reply, ack, key);
    let took = started.elapsed();
    context.metrics.requests.count(outcome);
    if is_repeat {
        context.metrics.repeats.inc();
    }
    context.metrics.request_duration.observe(took.as_secs_f64());
    let line = Line {
        is_late: false,
        is_key_conflict: webhook.is_some_and(|webhook| webhook.is_key_conflict),
        is_repeat,
        source: &source.name,
        outcome,
        problem: classify::problem(outcome, source.mode, webhook),
        key,
        status: Some(response.status().as_u16()),
        took,
        reason: reason.as_deref(),
        labels: webhook.map_or(&[], |webhook| &webhook.meta.labels),
    };
    line.write(&context.activity);
    response
}

/// Answers a request that belongs to no source. Anyone can send those, so they are only counted.
pub fn respond_without_source(disposition: Disposition, counts: &OutcomeMetrics) -> HttpResponse {
    if let Disposition::Rejected(rejection) = &disposition {
        tracing::debug!(reason = %rejection, "a malformed request");
    }
    let (outcome, reply) = choose(disposition, ReplySettings::default());
    counts.count(outcome);
    build(outcome, reply, FilledAck::default, None)
}

fn build(
    outcome: Outcome,
    reply: Reply,
    ack: impl FnOnce() -> FilledAck,
    key: Option<&Key>,
) -> HttpResponse {
    let mut response = match reply {
        Reply::App(response) => response,
        Reply::Acknowledge => ack().map(Into::into),
        Reply::Configured(response) => response.map(Into::into),
        Reply::Status(status) => empty(status),
        Reply::Challenge => with_header(StatusCode::UNAUTHORIZED, WWW_AUTHENTICATE, BASIC),
        Reply::TryAgain => with_header(StatusCode::SERVICE_UNAVAILABLE, RETRY_AFTER, RETRY_SECONDS),
    };
    // The app's HTTP/1.0 says nothing about the sender's connection.
    *response.version_mut() = Version::default();
    let headers = response.headers_mut();
    headers.insert(OUTCOME_HEADER, HeaderValue::from_static(outcome.as_str()));
    if let Some(key) = key {
        headers.insert(EVENT_HEADER, key.to_header());
    }
    response
}

fn empty(status: StatusCode) -> HttpResponse {
    let mut response = HttpResponse::default();
    *response.status_mut() = status;
    response
}

fn with_header(status: StatusCode, name: HeaderName, value: HeaderValue) -> HttpResponse {
    let mut response = empty(status);
    response.headers_mut().insert(name, value);
    response
}
