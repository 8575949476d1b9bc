//! A request as selectors see it.

use std::borrow::Cow;
use std::io::Read;

use data_encoding::HEXLOWER;
use flate2::bufread::MultiGzDecoder;
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode;
use sha2::{Digest, Sha256};

use super::selector::Place;
use super::{Pointer, Selector, canonical, json};
use crate::model::Request;

pub struct View<'a> {
    request: &'a Request,
    /// `None` for broken gzip.
    content: Option<Cow<'a, [u8]>>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the gzip body inflates to more than limits.body")]
pub struct TooLarge;

impl<'a> View<'a> {
    /// Inflates a gzip body, up to `limit` bytes. Nothing is parsed until a selector asks.
    pub fn of(request: &'a Request, limit: usize) -> Result<Self, TooLarge> {
        if !request.headers.get(CONTENT_ENCODING).is_some_and(is_gzip) {
            return Ok(Self::raw(request));
        }
        let mut inflated = Vec::new();
        let read = MultiGzDecoder::new(request.body.as_ref())
            .take((limit as u64).saturating_add(1))
            .read_to_end(&mut inflated);
        if inflated.len() > limit {
            return Err(TooLarge);
        }
        let content = read.ok().map(|_| inflated.into());
        Ok(Self { request, content })
    }

    /// Without inflating, which a request has not earned before it is verified.
    pub(super) fn raw(request: &'a Request) -> Self {
        let content = Some(request.body.as_ref().into());
        Self { request, content }
    }

    pub(super) fn request(&self) -> &'a Request {
        self.request
    }

    /// `None` for what is missing, null or empty, or lies in a body that cannot be read.
    pub fn get(&self, selector: &Selector) -> Option<Cow<'_, [u8]>> {
        self.get_ignoring(selector, &[])
    }

    pub(super) fn get_ignoring(
        &self,
        selector: &Selector,
        ignore: &[Pointer],
    ) -> Option<Cow<'_, [u8]>> {
        (selector.places().iter())
            .find_map(|place| self.at(place, ignore).filter(|value| !value.is_empty()))
    }

    /// Inflated, or as it came if that failed.
    pub fn body(&self) -> &[u8] {
        self.content.as_deref().unwrap_or(&self.request.body)
    }

    /// A hash of the JSON body less `ignore`, whatever its member order, spacing and escapes.
    pub fn canonical(&self, ignore: &[Pointer]) -> Option<[u8; 32]> {
        canonical::hash(self.json()?, ignore)
    }

    fn at(&self, place: &Place, ignore: &[Pointer]) -> Option<Cow<'_, [u8]>> {
        let hex = |hash: &[u8]| HEXLOWER.encode(hash).into_bytes().into();
        match place {
            Place::Header(name) => header(&self.request.headers, name),
            Place::Json(pointer) => json::find(self.json()?, pointer),
            Place::Form(name) => field(self.content.as_deref()?, name),
            Place::Query(name) => field(self.request.target.query()?.as_bytes(), name),
            Place::Path(name) => (self.request.captures.iter())
                .find_map(|(capture, value)| (capture == name).then(|| value.into())),
            Place::Body => (self.content.as_deref())
                .filter(|body| !body.is_empty())
                .map(|body| hex(&Sha256::digest(body))),
            Place::Canonical => self.canonical(ignore).map(|hash| hex(&hash)),
        }
    }

    fn json(&self) -> Option<&[u8]> {
        let body = self.content.as_deref()?;
        Some(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
    }
}

fn is_gzip(coding: &HeaderValue) -> bool {
    let coding = coding.as_bytes();
    coding.eq_ignore_ascii_case(b"gzip") || coding.eq_ignore_ascii_case(b"x-gzip")
}

/// Copies that differ are joined, so that none can pass unseen by a signature or a key.
fn header<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<Cow<'a, [u8]>> {
    let all = headers.get_all(name);
    let copies = || all.iter().map(HeaderValue::as_bytes);
    let first = copies().next()?;
    if copies().all(|copy| copy == first) {
        return Some(first.into());
    }
    Some(copies().collect::<Vec<_>>().join(&b", "[..]).into())
}

/// The first field of that name. Bytes, since decoding to text would merge ids that are not UTF-8.
fn field<'a>(form: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
    form.split(|byte| *byte == b'&').find_map(|pair| {
        let mut halves = pair.splitn(2, |byte| *byte == b'=');
        (*decode(halves.next()?) == *name.as_bytes())
            .then(|| decode(halves.next().unwrap_or_default()))
    })
}

fn decode(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'+') {
        return percent_decode(text).into();
    }
    let space = |byte: &u8| if *byte == b'+' { b' ' } else { *byte };
    let spaced: Vec<u8> = text.iter().map(space).collect();
    percent_decode(&spaced).collect()
}
