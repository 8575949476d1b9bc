//! *authenticate*: proves that a request comes from the source's sender.

use std::sync::Arc;

use http::Extensions;

use super::disposition::{Disposition, Phase, Rejection};
use super::forward::{reject, relay_handshake};
use super::read::Received;
use crate::delivery::SourceContext;
use crate::fetch::Fetched;
use crate::model::{Millis, Request};
use crate::provider::Verified;
use crate::provider::signature::Failure;
use crate::resources::cpu;
use crate::source::Mode;
use crate::source::handshake::UnsignedHandshake;

/// Verifies the signature. An unsigned handshake ends here instead, since it has none.
pub async fn authenticate(
    context: &SourceContext,
    received: Received<Box<Request>>,
) -> Phase<Received<Verified>> {
    let Received {
        request,
        header_case,
    } = received;
    let source = &context.source;
    let mut handshakes = source.handshakes.iter();
    if let Some(handshake) =
        handshakes.find_map(|shape| shape.match_unsigned(&request, &source.route))
    {
        return Err(match handshake {
            _ if source.mode == Mode::Observe => {
                relay_handshake(context, &request, header_case).await
            }
            UnsignedHandshake::Answer(response) => Disposition::Handshake(response),
            UnsignedHandshake::Refuse => Rejection::NotRegistering.into(),
            UnsignedHandshake::Relay(rebuilt) => {
                relay_handshake(context, &rebuilt, Extensions::new()).await
            }
        });
    }
    match verify(context, request).await {
        Ok(request) => Ok(Received {
            request,
            header_case,
        }),
        Err((request, rejection)) => Err(reject(context, rejection, &request, header_case).await),
    }
}

/// Verifies a request with what its proof asks for: nothing, then a cached document, then a fresh
/// one.
async fn verify(
    context: &SourceContext,
    mut request: Box<Request>,
) -> Result<Verified, (Box<Request>, Rejection)> {
    let mut fetched: Option<Fetched> = None;
    loop {
        let source = Arc::clone(&context.source);
        let document = fetched.as_ref().map(|fetched| fetched.document.clone());
        let verdict = cpu::run(cpu::is_costly(&request), move || {
            source
                .verifier
                .verify(request, document.as_deref(), Millis::now())
        });
        let unverified = match verdict.await {
            Ok(verified) => return Ok(verified),
            Err(unverified) => *unverified,
        };
        request = unverified.request;
        let is_fresh = fetched.as_ref().is_some_and(|fetched| fetched.is_fresh);
        let fetch = match unverified.failure {
            Failure::Rejected(reason) => return Err((request, Rejection::BadSignature(reason))),
            Failure::Needs(_, reason) if is_fresh => {
                return Err((request, Rejection::BadSignature(reason)));
            }
            Failure::Needs(fetch, _) => *fetch,
        };
        match Box::pin(context.fetcher.get(fetch, fetched.is_some())).await {
            Ok(document) => fetched = Some(document),
            Err(error) => return Err((request, Rejection::CannotVerify(error))),
        }
    }
}
