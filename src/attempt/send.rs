use std::mem::take;
use std::sync::Arc;

use futures_util::future::join;
use http::Extensions;
use tokio::time::Instant;

use super::{Attempt, Claim, Lane, Records};
use crate::ledger::Offer;
use crate::model::{Key, Request};
use crate::rules::{Doubt, Ending, Obstacle, Safeguard};
use crate::source::{Contents, TIME_TO_SETTLE};
use crate::upstream::{self, Deadline, Sent, Silence};

/// An event on its way to the app.
pub struct Parcel<'a> {
    pub request: &'a Request,
    pub spelling: Extensions,
    pub contents: &'a Contents,
    /// Its business records, if they were read along with something else.
    pub records: Records,
    /// How long it may wait for its turn at them.
    pub until: Instant,
    /// The request to keep, unless the store has it already.
    pub offer: Option<Offer<'a>>,
}

/// What came of sending.
pub struct Exchange {
    pub ending: Ending,
    pub response: Option<upstream::Response>,
}

impl From<Ending> for Exchange {
    fn from(ending: Ending) -> Self {
        Self {
            ending,
            response: None,
        }
    }
}

impl From<Obstacle> for Exchange {
    fn from(obstacle: Obstacle) -> Self {
        Ending::NotSent(obstacle).into()
    }
}

/// `spelling` is where hyper keeps the letter case of the sender's header names.
pub fn outgoing(request: &Request, spelling: Extensions) -> upstream::Request {
    let mut outgoing = upstream::Request::new(request.body.clone().into());
    *outgoing.method_mut() = request.method.clone();
    *outgoing.uri_mut() = request.target.clone();
    *outgoing.headers_mut() = request.headers.clone();
    *outgoing.extensions_mut() = spelling;
    outgoing
}

/// A sender's own `Idempotency-Key` stays, since the app may rely on it already.
pub fn annotate(request: &mut upstream::Request, key: &Key, attempt: u32) {
    let headers = request.headers_mut();
    headers
        .entry("idempotency-key")
        .or_insert_with(|| key.to_header());
    headers.insert("oncegate-attempt", attempt.into());
}

impl Lane {
    /// Takes whatever else the event needs, sends it, and settles.
    pub async fn attempt(self: &Arc<Self>, claim: Claim, mut parcel: Parcel<'_>) -> Attempt {
        let exchange = if !parcel.contents.mentions.is_empty() {
            return Box::pin(self.attempt_in_turn(claim, parcel)).await;
        } else if !parcel.contents.elements.is_empty() {
            Box::pin(self.send_batch(&claim, &mut parcel)).await
        } else {
            self.hand_over(&claim, parcel.request, take(&mut parcel.spelling))
                .await
        };
        self.settle(claim, exchange, parcel.offer).await
    }

    async fn send_batch(&self, claim: &Claim, parcel: &mut Parcel<'_>) -> Exchange {
        match self
            .take_elements(claim.page.key(), parcel.request, parcel.contents)
            .await
        {
            Ok(filtered) => {
                self.hand_over(
                    claim,
                    filtered.as_ref().unwrap_or(parcel.request),
                    take(&mut parcel.spelling),
                )
                .await
            }
            Err(ending) => ending.into(),
        }
    }

    async fn attempt_in_turn(self: &Arc<Self>, claim: Claim, parcel: Parcel<'_>) -> Attempt {
        let event = claim.page.state().cloned().unwrap_or_default();
        let Ok(mut turns) = self
            .turns(claim.page.key(), &event, parcel.contents, parcel.records)
            .await
        else {
            return self
                .settle(claim, Obstacle::StoreFailed.into(), parcel.offer)
                .await;
        };
        let exchange = match self.take_turns(&mut turns, &event, parcel.until).await {
            Ok(None) => {
                self.hand_over(&claim, parcel.request, parcel.spelling)
                    .await
            }
            Ok(Some(ending)) => ending.into(),
            Err(_) => Obstacle::StoreFailed.into(),
        };
        // Each is true without the other, so they share a round trip.
        let ending = exchange.ending.clone();
        join(
            self.settle(claim, exchange, parcel.offer),
            self.end_turns(turns, &event, &ending),
        )
        .await
        .0
    }

    async fn hand_over(&self, claim: &Claim, request: &Request, spelling: Extensions) -> Exchange {
        let (mut request, event) = (outgoing(request, spelling), claim.page.state());
        if self.source.annotate {
            annotate(
                &mut request,
                claim.page.key(),
                event.map_or(1, |event| event.attempts),
            );
        }
        let exchange = self.send_claimed(claim, request).await;
        self.clear_up(exchange, event.and_then(|event| event.lookup.as_deref()))
            .await
    }

    /// Sends within the claim's lease, or not at all.
    async fn send_claimed(&self, claim: &Claim, request: upstream::Request) -> Exchange {
        let (now, timeout) = (Instant::now(), self.source.upstream.timeout);
        let end = claim.asked_at + self.source.policy.lease.saturating_sub(TIME_TO_SETTLE);
        // A start with little time left would only turn a safe retry into an unknown outcome.
        let start_by = end.checked_sub(timeout / 2).unwrap_or(now);
        if !Safeguard::LateOwnersDoNotSend.holds() {
            return self.send_unclaimed(request).await;
        }
        if now >= start_by {
            return Obstacle::OutOfTime.into();
        }
        let finish_by = end.min(now + timeout);
        self.send(
            request,
            Deadline {
                start_by: start_by.min(finish_by),
                finish_by,
            },
        )
        .await
    }

    pub async fn send_unclaimed(&self, request: upstream::Request) -> Exchange {
        self.send(request, Deadline::within(self.source.upstream.timeout))
            .await
    }

    async fn send(&self, request: upstream::Request, deadline: Deadline) -> Exchange {
        let started = Instant::now();
        let (ending, response) = match self.app.send(request, deadline).await {
            Sent::NotSent(cause) => return Obstacle::Unreachable(cause).into(),
            Sent::Unknown(Silence::TimedOut) => (Ending::Unknown(Doubt::TimedOut), None),
            Sent::Unknown(Silence::ConnectionBroke) => {
                (Ending::Unknown(Doubt::ConnectionBroke), None)
            }
            Sent::Unknown(Silence::NotHttp) => (Ending::Unknown(Doubt::NotHttp), None),
            Sent::Answered(response) => (self.judge(response.status()), Some(response)),
        };
        self.metrics
            .app_duration
            .observe(started.elapsed().as_secs_f64());
        Exchange { ending, response }
    }

    fn judge(&self, status: http::StatusCode) -> Ending {
        if self.source.success_statuses.contains(status) {
            Ending::Accepted
        } else if self.source.unknown_statuses.contains(status) {
            Ending::Unknown(Doubt::GatewayGaveUp {
                status: status.as_u16(),
            })
        } else {
            Ending::Refused {
                status: status.as_u16(),
            }
        }
    }
}
