//! The only maker of `Verified`.

use std::fmt;

use super::credential::Message;
use super::scheme::Proof;
use super::{Algorithm, CannotSign, Credential, Reason, Scheme};
use crate::model::{Millis, Request, StoredRequest};
use crate::provider::View;

/// Explaining a failure takes more hashing, which a stranger's large body is not worth.
const LARGEST_EXPLAINED: usize = 64 * 1024;

/// A source's way to tell its sender from anyone else.
pub struct Verifier(Option<Check>);

struct Check {
    scheme: Scheme,
    credentials: Vec<Credential>,
    public_url: Option<String>,
    resign: bool,
}

/// A request that passed its source's check.
#[derive(Debug)]
pub struct Verified {
    request: Request,
    tenant: Option<Vec<u8>>,
}

#[derive(Debug)]
pub struct Rejected {
    pub request: Request,
    pub reason: Reason,
}

impl Verified {
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Whose secret signed it, where each tenant has one.
    pub fn tenant(&self) -> Option<&[u8]> {
        self.tenant.as_deref()
    }

    pub fn into_request(self) -> Request {
        self.request
    }
}

impl Verifier {
    pub fn new(
        scheme: Scheme,
        credentials: Vec<Credential>,
        public_url: Option<&str>,
        resign: bool,
    ) -> Self {
        let public_url = public_url.map(str::to_owned);
        Self(Some(Check {
            scheme,
            credentials,
            public_url,
            resign,
        }))
    }

    /// `signature: none`, which accepts everything.
    pub fn none() -> Self {
        Self(None)
    }

    pub fn verify(&self, request: Request, now: Millis) -> Result<Verified, Box<Rejected>> {
        match self
            .0
            .as_ref()
            .map_or(Ok(()), |check| check.verify(&request, now))
        {
            Ok(()) => Ok(Verified {
                request,
                tenant: None,
            }),
            Err(reason) => Err(Box::new(Rejected { request, reason })),
        }
    }

    /// The request without the sender's token, which is the secret itself.
    pub fn storable(&self, verified: &Verified) -> StoredRequest {
        let Some(check) = self.0.as_ref().filter(|check| check.is_token()) else {
            return StoredRequest::encode(&verified.request);
        };
        let mut request = verified.request.clone();
        for name in check.scheme.headers() {
            request.headers.remove(name);
        }
        StoredRequest::encode(&request)
    }

    /// Makes a stored request pass the app's own check again: puts the first token back, or renews
    /// a timestamped HMAC. A request that no current secret signed stays as it is.
    pub fn refresh(&self, stored: Request, now: Millis) -> Request {
        let fresh = self
            .0
            .as_ref()
            .and_then(|check| check.refresh(&stored, now));
        fresh.unwrap_or(stored)
    }

    /// What `Verified::tenant` was for a request that is now stored.
    pub fn tenant_of(&self, _request: &Request) -> Option<Vec<u8>> {
        None
    }

    /// False for public keys.
    pub fn can_sign(&self) -> bool {
        (self.0.as_ref()).is_none_or(|check| check.is_token() || check.scheme.algorithm.is_hmac())
    }

    /// Whether an app that checks a signature's age would refuse a late delivery.
    pub fn expires_in_a_queue(&self) -> bool {
        (self.0.as_ref()).is_some_and(|check| {
            check.scheme.timestamp.is_some() && !(check.resign && check.scheme.can_resign())
        })
    }

    /// The same request with another body, signed by the secrets that signed the original.
    pub fn with_body(
        &self,
        original: &Request,
        body: bytes::Bytes,
        now: Millis,
    ) -> Option<Request> {
        let mut request = original.clone();
        request.headers.remove(http::header::CONTENT_ENCODING);
        request
            .headers
            .try_insert(http::header::CONTENT_LENGTH, body.len().into())
            .ok()?;
        request.body = body;
        match self.0.as_ref().filter(|check| !check.is_token()) {
            Some(check) => check
                .sign(request, check.signers(original)?.into_iter(), now)
                .ok(),
            None => Some(request),
        }
    }

    /// Signs as the sender would, with the first secret.
    pub fn sign(&self, request: Request, now: Millis) -> Result<Request, CannotSign> {
        match &self.0 {
            Some(check) => check.sign(request, check.credentials.iter().take(1), now),
            None => Ok(request),
        }
    }
}

impl Check {
    fn is_token(&self) -> bool {
        self.scheme.algorithm == Algorithm::Token
    }

    fn verify(&self, request: &Request, now: Millis) -> Result<(), Reason> {
        let view = View::raw(request);
        let proof = self.scheme.read(&view)?;
        let message =
            (self.scheme.signed).fill(&view, &proof.timestamp, self.public_url.as_deref())?;
        if !(self.credentials.iter()).any(|key| key.accepts(&message, &proof.signatures)) {
            return Err(self.explain(&message, &proof));
        }
        // Last, so that only a timestamp which the sender wrote can put the blame on a clock.
        self.scheme.check_age(&proof, now)
    }

    fn explain(&self, message: &Message, proof: &Proof) -> Reason {
        let size: usize = message.iter().map(|piece| piece.len()).sum();
        let mistake = (self
            .credentials
            .iter()
            .filter(|_| size <= LARGEST_EXPLAINED))
        .find_map(|key| key.mistake(message, &proof.signatures));
        match mistake {
            Some(reason) => reason,
            None if self.scheme.signed.has_url() && self.public_url.is_none() => {
                Reason::PublicUrlUnset
            }
            None => Reason::NoMatch,
        }
    }

    fn refresh(&self, stored: &Request, now: Millis) -> Option<Request> {
        let signers = if self.is_token() {
            vec![self.credentials.first()?]
        } else if self.resign && self.scheme.can_resign() {
            self.signers(stored)?
        } else {
            return None;
        };
        self.sign(stored.clone(), signers.into_iter(), now).ok()
    }

    /// Every secret that signed the request: during a rotation the app may know only one of them.
    fn signers(&self, request: &Request) -> Option<Vec<&Credential>> {
        let view = View::raw(request);
        let proof = self.scheme.read(&view).ok()?;
        let message = (self.scheme.signed)
            .fill(&view, &proof.timestamp, self.public_url.as_deref())
            .ok()?;
        let signers: Vec<_> = (self.credentials.iter())
            .filter(|key| key.accepts(&message, &proof.signatures))
            .collect();
        (!signers.is_empty()).then_some(signers)
    }

    fn sign<'a>(
        &self,
        mut request: Request,
        signers: impl Iterator<Item = &'a Credential>,
        now: Millis,
    ) -> Result<Request, CannotSign> {
        let seconds = now.0 / 1000;
        self.scheme.write_timestamp(&mut request.headers, seconds)?;
        let timestamp = seconds.to_string().into_bytes();
        let view = View::raw(&request);
        let message = (self.scheme.signed).fill(&view, &timestamp, self.public_url.as_deref())?;
        let signatures: Option<_> = signers.map(|key| key.sign(&message)).collect();
        let proof = Proof {
            signatures: signatures.ok_or(CannotSign::PublicKey)?,
            timestamp: timestamp.into(),
        };
        self.scheme.write(&mut request.headers, &proof)?;
        Ok(request)
    }
}

/// One line, without secrets.
impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(check @ Check { scheme, .. }) = &self.0 else {
            return f.write_str("none");
        };
        write!(f, "{}", scheme.algorithm)?;
        if !check.is_token() {
            write!(f, " of {}, as {}", scheme.signed, scheme.encoding)?;
        }
        let headers: Vec<_> = scheme.headers().map(|name| name.as_str()).collect();
        write!(f, " in {}", headers.join(" or "))?;
        if let Some(tolerance) = scheme.timestamp.as_ref().and_then(|time| time.tolerance) {
            write!(f, ", within {}", humantime::format_duration(tolerance))?;
        }
        match check.credentials.len() {
            1 => write!(f, ", 1 secret"),
            count => write!(f, ", {count} secrets"),
        }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verifier({self})")
    }
}
