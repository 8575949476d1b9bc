//! Verifies and signs a source's requests. Nothing else can construct a `Verified`.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use http::HeaderName;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};

use super::location::{FieldProof, for_each_part};
use super::proof::Proof;
use super::{CannotSign, Document, Failure, Location, Reason, hint};
use crate::model::{Millis, Request};
use crate::provider::batch::Items;
use crate::provider::selector::Place;
use crate::provider::{Selector, View};

/// A source's way to tell its sender from anyone else.
pub struct Verifier(Option<Box<dyn Proof>>);

/// A request that passed its source's check. It is boxed, since each phase moves it on.
#[derive(Debug)]
pub struct Verified {
    request: Box<Request>,
    tenant: Option<Vec<u8>>,
}

#[derive(Debug)]
pub struct Unverified {
    pub request: Box<Request>,
    pub failure: Failure,
}

impl Verified {
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The tenant whose secret signed it, if the source has tenants.
    pub fn tenant(&self) -> Option<&[u8]> {
        self.tenant.as_deref()
    }
}

impl Verifier {
    pub fn new(proof: impl Proof + 'static) -> Self {
        Self(Some(Box::new(proof)))
    }

    /// `signature: none`, which accepts everything.
    pub fn none() -> Self {
        Self(None)
    }

    pub fn accepts_anyone(&self) -> bool {
        self.0.is_none()
    }

    /// `fetched` is the document that an earlier call asked for with `Failure::Needs`.
    pub fn verify(
        &self,
        request: impl Into<Box<Request>>,
        fetched: Option<&Document>,
        now: Millis,
    ) -> Result<Verified, Box<Unverified>> {
        let mut request = request.into();
        if let Some(proof) = &self.0 {
            match proof.verify(&request, fetched, Some(now)) {
                Ok(claims) => request.claims = claims,
                Err(failure) => return Err(Box::new(Unverified { request, failure })),
            }
        }
        Ok(Verified {
            tenant: self.tenant_of(&request),
            request,
        })
    }

    /// The tenant's name for the event's key. It is `None` for a path capture, which the key
    /// already holds.
    pub fn tenant_of(&self, request: &Request) -> Option<Vec<u8>> {
        let by = self.tenant_selector()?;
        if matches!(by.places(), [Place::Path(_)]) {
            return None;
        }
        View::raw(request).get(by).map(Vec::from)
    }

    /// The selector that names the tenant, if the source has tenants.
    pub fn tenant_selector(&self) -> Option<&Selector> {
        self.0.as_ref()?.tenant_selector()
    }

    fn location(&self) -> Option<(&Location, Option<&Items>)> {
        self.0.as_ref()?.location()
    }

    /// Whether this header carries the sender's signature or token.
    pub fn is_proof_in(&self, header: &HeaderName) -> bool {
        self.location()
            .is_some_and(|(location, _)| location.headers().any(|name| name == header))
    }

    /// Whether the selector's value may be the sender's signature or token, or contain it.
    pub fn is_revealed_by(&self, selector: &Selector) -> bool {
        self.location()
            .is_some_and(|(location, _)| location.is_revealed_by(selector))
    }

    /// The signatures or tokens that a request carries outside its headers.
    pub fn proofs_in_fields(&self, request: &Request) -> Vec<FieldProof> {
        let mut proofs = Vec::new();
        if let Some((location, each)) = self.location() {
            // A body with no elements has no proofs.
            let _ = for_each_part::<Reason>(request, each, |view| {
                proofs.extend(location.proofs_in_fields(view));
                Ok(())
            });
        }
        proofs
    }

    /// Whether a 401 must ask for a password.
    pub fn needs_challenge(&self) -> bool {
        self.0.as_ref().is_some_and(|proof| proof.needs_challenge())
    }

    /// Whether oncegate can make signatures, which it cannot with a public key.
    pub fn can_sign(&self) -> bool {
        self.0.as_ref().is_none_or(|proof| proof.can_sign())
    }

    /// Whether an app that checks the signature too would refuse a late delivery.
    pub fn expires_in_a_queue(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|proof| proof.expires_in_a_queue())
    }

    /// The request without the sender's token or password.
    pub fn storable<'a>(&self, verified: &'a Verified) -> Cow<'a, Request> {
        let proof = self.0.as_ref();
        proof
            .and_then(|proof| proof.without_credential(&verified.request))
            .map_or(Cow::Borrowed(verified.request()), Cow::Owned)
    }

    /// Makes a stored request pass the app's own check again: puts its token back, or renews its
    /// time of signing. A request that no current secret signed stays as it is.
    pub fn refresh(&self, mut stored: Request, now: Millis) -> Request {
        let hint = stored.headers.remove(hint::HEADER);
        let hint = hint.as_ref().and_then(|hint| hint.to_str().ok());
        let fresh = self
            .0
            .as_ref()
            .and_then(|proof| proof.refresh(&stored, hint, now));
        fresh.unwrap_or(stored)
    }

    /// Whether none of the current secrets signed a request that was verified when it came.
    pub fn has_outlived_its_secret(&self, refreshed: &Request) -> bool {
        let verdict = self
            .0
            .as_ref()
            .map(|proof| proof.verify(refreshed, None, None));
        match verdict {
            Some(Err(Failure::Rejected(Reason::MissingHeader(_)))) => false,
            Some(Err(Failure::Rejected(_))) => true,
            Some(Ok(_) | Err(Failure::Needs(..))) | None => false,
        }
    }

    /// The same request with another body, signed by the secrets that signed the original, whatever
    /// its age. A signature that still holds stays. `None` if it cannot be signed.
    pub fn with_body(&self, original: &Request, body: Bytes, now: Millis) -> Option<Request> {
        let mut request = original.clone();
        request.headers.remove(CONTENT_ENCODING);
        request
            .headers
            .try_insert(CONTENT_LENGTH, body.len().into())
            .ok()?;
        request.body = body;
        if self.tenant_of(&request) != self.tenant_of(original) {
            return None;
        }
        match &self.0 {
            Some(proof) if proof.verify(&request, None, None).is_err() => {
                proof.sign_like(original, request, now)
            }
            _ => Some(request),
        }
    }

    /// Signs as the sender would, with the first secret that is not a public key.
    pub fn sign(&self, request: Request, now: Millis) -> Result<Request, CannotSign> {
        match &self.0 {
            Some(proof) => proof.sign(request, now),
            None => Ok(request),
        }
    }
}

/// One line, without secrets.
impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(proof) => proof.fmt(f),
            None => f.write_str("none"),
        }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verifier({self})")
    }
}
