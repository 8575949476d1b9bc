//! Where a sender puts its signatures and timestamp, and how it spells them.

use std::borrow::Cow;
use std::time::Duration;

use data_encoding::{BASE64, BASE64_NOPAD, HEXLOWER_PERMISSIVE};
use http::{HeaderMap, HeaderName, HeaderValue};
use strum::{Display, EnumString, VariantNames};

use super::{Algorithm, CannotSign, Reason, Template};
use crate::model::Millis;
use crate::provider::selector::Place;
use crate::provider::{Selector, View};

/// Senders use one signature for each live secret, so two or three at most.
pub(super) const MOST_SIGNATURES: usize = 16;

#[derive(Clone, Debug)]
pub struct Scheme {
    pub header: HeaderName,
    /// Looked for, in order, when `header` is absent.
    pub other_headers: Vec<HeaderName>,
    /// Makes the header a list, whose items without `prefix` are ignored.
    pub separator: Option<u8>,
    pub prefix: String,
    pub algorithm: Algorithm,
    pub encoding: Encoding,
    pub signed: Template,
    pub timestamp: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Encoding {
    #[default]
    Hex,
    Base64,
}

#[derive(Clone, Debug)]
pub struct Timestamp {
    pub place: TimestampPlace,
    /// `None` accepts any age.
    pub tolerance: Option<Duration>,
}

#[derive(Clone, Debug)]
pub enum TimestampPlace {
    /// An item of the signature header's list.
    Item {
        prefix: String,
    },
    Value(Selector),
}

/// What a request offers as proof.
pub(super) struct Proof<'a> {
    pub signatures: Vec<Vec<u8>>,
    /// As it was sent and signed; empty in a scheme without one.
    pub timestamp: Cow<'a, [u8]>,
}

impl Scheme {
    /// Whether a stored request can be given a new timestamp and signature.
    pub fn can_resign(&self) -> bool {
        self.algorithm.is_hmac()
            && self.timestamp_place().is_some_and(|place| match place {
                TimestampPlace::Item { .. } => true,
                TimestampPlace::Value(selector) => {
                    (selector.places().iter()).all(|place| matches!(place, Place::Header(_)))
                }
            })
    }

    pub(super) fn read<'a>(&self, view: &'a View) -> Result<Proof<'a>, Reason> {
        let headers = &view.request().headers;
        let name = self.header_in(headers);
        let mut copies = headers.get_all(name).into_iter();
        let value = (copies.next()).ok_or_else(|| Reason::MissingHeader(name.clone()))?;
        if copies.any(|copy| copy != value) {
            return Err(Reason::RepeatedHeader(name.clone()));
        }
        let signatures: Vec<_> = (self.items(value, &self.prefix))
            .filter_map(|text| self.decode(text))
            .take(MOST_SIGNATURES + 1)
            .collect();
        match signatures.len() {
            0 => return Err(Reason::Malformed(name.clone())),
            1..=MOST_SIGNATURES => {}
            _ => return Err(Reason::TooMany(name.clone())),
        }
        let timestamp = match self.timestamp_place() {
            None => Some(Cow::default()),
            Some(TimestampPlace::Value(selector)) => view.get(selector),
            Some(TimestampPlace::Item { prefix }) => {
                let mut items = self.items(value, prefix);
                (items.next().map(Cow::from)).filter(|_| items.next().is_none())
            }
        };
        let timestamp = timestamp.ok_or(Reason::BadTimestamp)?;
        Ok(Proof {
            signatures,
            timestamp,
        })
    }

    pub(super) fn check_age(&self, proof: &Proof, now: Millis) -> Result<(), Reason> {
        let Some(tolerance) = self.timestamp.as_ref().and_then(|time| time.tolerance) else {
            return Ok(());
        };
        let sent: u64 = (str::from_utf8(&proof.timestamp).ok())
            .and_then(|text| text.parse().ok())
            .ok_or(Reason::BadTimestamp)?;
        let now = now.0 / 1000;
        match now.abs_diff(sent) {
            off if off <= tolerance.as_secs() => Ok(()),
            off if sent < now => Err(Reason::Expired(off)),
            off => Err(Reason::Early(off)),
        }
    }

    /// Sets a timestamp that has a header of its own. It comes first, as it may be signed by name.
    pub(super) fn write_timestamp(
        &self,
        headers: &mut HeaderMap,
        seconds: u64,
    ) -> Result<(), CannotSign> {
        let Some(TimestampPlace::Value(selector)) = self.timestamp_place() else {
            return Ok(());
        };
        let mut names = selector.places().iter().filter_map(|place| match place {
            Place::Header(name) => Some(name),
            _ => None,
        });
        let present = names.clone().find(|name| headers.contains_key(*name));
        let name = present.or(names.next()).ok_or(CannotSign::Timestamp)?;
        set(headers, name, seconds.into())
    }

    pub(super) fn write(&self, headers: &mut HeaderMap, proof: &Proof) -> Result<(), CannotSign> {
        let mut items = Vec::new();
        if let Some(TimestampPlace::Item { prefix }) = self.timestamp_place() {
            items.push([prefix.as_bytes(), &proof.timestamp].concat());
        }
        let room = self.separator.map_or(1, |_| MOST_SIGNATURES);
        for signature in proof.signatures.iter().take(room) {
            items.push([self.prefix.as_bytes(), &self.encode(signature)].concat());
        }
        let value = HeaderValue::from_bytes(&items.join(self.separator.as_slice()));
        let mut value = value.map_err(|_| CannotSign::Header)?;
        value.set_sensitive(true);
        set(headers, self.header_in(headers), value)
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = &HeaderName> {
        std::iter::once(&self.header).chain(&self.other_headers)
    }

    fn header_in(&self, headers: &HeaderMap) -> &HeaderName {
        let present = self.headers().find(|name| headers.contains_key(*name));
        present.unwrap_or(&self.header)
    }

    fn timestamp_place(&self) -> Option<&TimestampPlace> {
        self.timestamp.as_ref().map(|timestamp| &timestamp.place)
    }

    fn items<'a>(&self, value: &'a HeaderValue, prefix: &str) -> impl Iterator<Item = &'a [u8]> {
        (value.as_bytes().split(|byte| Some(*byte) == self.separator))
            .filter_map(|item| item.trim_ascii().strip_prefix(prefix.as_bytes()))
            .filter(|item| !item.is_empty())
    }

    fn decode(&self, text: &[u8]) -> Option<Vec<u8>> {
        match self.algorithm {
            Algorithm::Token => Some(text.to_vec()),
            _ => self.encoding.decode(text),
        }
    }

    fn encode(&self, signature: &[u8]) -> Vec<u8> {
        match (self.algorithm, self.encoding) {
            (Algorithm::Token, _) => signature.to_vec(),
            (_, Encoding::Hex) => HEXLOWER_PERMISSIVE.encode(signature).into(),
            (_, Encoding::Base64) => BASE64.encode(signature).into(),
        }
    }
}

fn set(headers: &mut HeaderMap, name: &HeaderName, value: HeaderValue) -> Result<(), CannotSign> {
    (headers.try_insert(name, value).map(drop)).map_err(|_| CannotSign::Header)
}

impl Encoding {
    /// Hex in either letter case; base64 with or without its padding.
    pub(super) fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Hex => HEXLOWER_PERMISSIVE.decode(text).ok(),
            Self::Base64 if text.ends_with(b"=") => BASE64.decode(text).ok(),
            Self::Base64 => BASE64_NOPAD.decode(text).ok(),
        }
    }
}
