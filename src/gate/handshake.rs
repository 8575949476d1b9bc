//! Answers a sender's test of its endpoint, without the store.

use http::Extensions;

use super::{Answer, Delivery};
use crate::attempt::{Lane, outgoing};
use crate::model::Outcome;
use crate::provider::{Verified, View};
use crate::source::handshake::Greeting;
use crate::source::{Mode, Source};
use crate::upstream;

/// `None` unless the request has the exact shape of an unsigned handshake.
pub fn greeting<'a>(source: &'a Source, delivery: &Delivery) -> Option<Greeting<'a>> {
    (source.handshakes.iter())
        .find_map(|handshake| handshake.greet(&delivery.request, &source.route))
}

pub async fn greet(lane: &Lane, greeting: Greeting<'_>, delivery: Delivery) -> Answer {
    match greeting {
        _ if lane.source.mode == Mode::Observe => {
            relay(lane, outgoing(&delivery.request, delivery.spelling)).await
        }
        Greeting::Answer(answer) => Answer::canned(Outcome::Handshake, answer.clone()),
        Greeting::Relay(request) => relay(lane, outgoing(&request, Extensions::new())).await,
    }
}

pub fn is_signed(source: &Source, verified: &Verified, limit: usize) -> bool {
    !source.handshakes.is_empty()
        && View::of(verified.request(), limit).is_ok_and(|view| {
            source
                .handshakes
                .iter()
                .any(|handshake| handshake.is_signed_as(&view))
        })
}

pub async fn relay(lane: &Lane, request: upstream::Request) -> Answer {
    Answer::as_the_app_said(lane.send_unclaimed(request).await).with_outcome(Outcome::Handshake)
}
