//! A request as selectors see it.

use std::borrow::Cow;
use std::io::Read;
use std::sync::OnceLock;

use bytes::Bytes;
use data_encoding::HEXLOWER;
use flate2::bufread::MultiGzDecoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue};
use mime::{CHARSET, Mime};
use percent_encoding::percent_decode;

use super::form::field;
use super::json_members::Members;
use super::multipart::{self, Part};
use super::selector::Place;
use super::step::sha256;
use super::xml::{Document, Element};
use super::{Pointer, Selector, canonical, checksum, json};
use crate::model::Request;

/// A request with its body decompressed, on which selectors are evaluated.
pub struct View<'a> {
    request: &'a Request,
    /// The decompressed body, or `None` if its gzip is broken.
    content: Option<Cow<'a, [u8]>>,
    /// If the content is one element of a batch: the whole body, and where the element starts.
    within: Option<(&'a View<'a>, usize)>,
    members: OnceLock<Option<Members>>,
    xml: OnceLock<Option<Document>>,
    parts: OnceLock<Option<Vec<Part>>>,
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
        Ok(Self::new(request, read.ok().map(|_| inflated.into())))
    }

    /// A view that does not decompress, for a request that is not verified yet.
    pub fn raw(request: &'a Request) -> Self {
        Self::new(request, Some(request.body.as_ref().into()))
    }

    fn new(request: &'a Request, content: Option<Cow<'a, [u8]>>) -> Self {
        Self {
            request,
            content,
            within: None,
            members: OnceLock::new(),
            xml: OnceLock::new(),
            parts: OnceLock::new(),
        }
    }

    /// The same request with one element of a batch in place of its body.
    pub fn element(&self, span: std::ops::Range<usize>) -> View<'_> {
        View {
            within: (span.len() < self.body().len()).then_some((self, span.start)),
            ..View::new(self.request, self.body().get(span).map(Cow::from))
        }
    }

    /// The same request with no fields in its multipart body, if it has one.
    pub(super) fn without_parts(&self) -> Option<View<'_>> {
        self.parts().map(|_| View {
            parts: OnceLock::from(Some(Vec::new())),
            ..View::new(self.request, self.content.as_deref().map(Cow::from))
        })
    }

    pub fn request(&self) -> &'a Request {
        self.request
    }

    /// The selector's value. It is `None` if missing, null or empty, or in a body that cannot be
    /// read.
    pub fn get(&self, selector: &Selector) -> Option<Cow<'_, [u8]>> {
        self.get_ignoring(selector, &[])
    }

    pub(super) fn get_ignoring(
        &self,
        selector: &Selector,
        ignore: &[Pointer],
    ) -> Option<Cow<'_, [u8]>> {
        // A header is the same for every element, and must not hide what tells them apart.
        let goes_first = |place: &&Place| self.within.is_none() || place.is_in_the_body();
        let places = || selector.places().iter();
        places()
            .filter(goes_first)
            .chain(places().filter(|place| !goes_first(place)))
            .find_map(|place| self.at(place, ignore).filter(|value| !value.is_empty()))
    }

    /// Whether `value`, which the selector found, is written as a number in the JSON body.
    pub fn is_json_number(&self, selector: &Selector, value: &[u8]) -> bool {
        let is_written_at = |place: &Place| match (place, self.json()) {
            (Place::Json(pointer), Some(body)) => {
                json::locate(body, pointer).is_some_and(|text| text.as_bytes() == value)
            }
            _ => false,
        };
        matches!(value, [b'-' | b'0'..=b'9', ..]) && selector.places().iter().any(is_written_at)
    }

    /// The decompressed body, or the raw one if decompression failed.
    pub fn body(&self) -> &[u8] {
        self.content.as_deref().unwrap_or(&self.request.body)
    }

    /// A hash of the JSON body less `ignore`, whatever its member order, spacing and escapes.
    pub fn canonical(&self, ignore: &[Pointer]) -> Option<[u8; 32]> {
        canonical::hash(self.json()?, ignore)
    }

    /// As `canonical`, but cheap, and open to collisions.
    pub fn checksum(&self, ignore: &[Pointer]) -> Option<u32> {
        checksum::of(self.json()?, ignore)
    }

    pub(super) fn at(&self, place: &Place, ignore: &[Pointer]) -> Option<Cow<'_, [u8]>> {
        match place {
            Place::Header(name) => header(&self.request.headers, name),
            Place::DecodedHeader(name) => {
                Some(decode_header(&header(&self.request.headers, name)?).into())
            }
            Place::MediaType => {
                let value = header(&self.request.headers, &CONTENT_TYPE)?;
                let name = value.split(|byte| *byte == b';').next()?;
                Some(name.trim_ascii().to_ascii_lowercase().into())
            }
            Place::Json(pointer) => self.find_json(pointer),
            Place::Xml(path) => Some(self.xml()?.find(path)?.into_bytes().into()),
            Place::Form(name) => match self.parts() {
                Some(parts) => Some(
                    parts
                        .iter()
                        .find(|part| part.name == *name)?
                        .content
                        .as_ref()
                        .into(),
                ),
                None => field(self.content.as_deref()?, name),
            },
            Place::Query(name) => field(self.request.target.query()?.as_bytes(), name),
            Place::Path(name) => self
                .request
                .captures
                .iter()
                .find_map(|(capture, value)| (capture == name).then(|| value.into())),
            Place::Target => {
                let target = self.request.target.path_and_query()?;
                Some(sha256(target.as_str().as_bytes()).into())
            }
            Place::Body => self
                .content
                .as_deref()
                .filter(|body| !body.is_empty())
                .map(|body| sha256(body).into()),
            Place::Canonical => self
                .canonical(ignore)
                .map(|hash| HEXLOWER.encode(&hash).into_bytes().into()),
            Place::Claim(pointer) => json::find(self.request.claims.as_deref()?, pointer),
            Place::Piped(origin, steps) => steps
                .iter()
                .try_fold(self.at(origin, ignore)?, |value, step| {
                    Some(step.apply(&value)?.into_owned().into())
                }),
        }
    }

    /// Indexes the outermost members on first use. A batch's elements are too many to index each.
    fn find_json(&self, pointer: &Pointer) -> Option<Cow<'_, [u8]>> {
        let json = self.json()?;
        if let ([member], None) = (pointer.segments(), self.within)
            && let Some(members) = self.members.get_or_init(|| Members::of(json))
        {
            return members.find(json, &member.name);
        }
        json::find(json, pointer)
    }

    /// The body without its byte order mark.
    pub(super) fn json(&self) -> Option<&[u8]> {
        self.content.as_deref().map(json::without_bom)
    }

    /// The element at which XML paths start. A batch's elements share one document.
    pub(super) fn xml(&self) -> Option<Element<'_>> {
        match self.within {
            Some((whole, start)) => whole.document()?.element_at(start),
            None => self.document()?.root(),
        }
    }

    fn document(&self) -> Option<&Document> {
        let parse = || {
            let media_type = self
                .content_type()
                .and_then(|text| text.parse::<Mime>().ok());
            let charset = media_type.as_ref().and_then(|mime| mime.get_param(CHARSET));
            Document::parse(self.content.as_deref()?, charset.map(|name| name.as_str()))
        };
        self.xml.get_or_init(parse).as_ref()
    }

    /// The fields of the body, if it is a valid multipart form.
    pub(super) fn parts(&self) -> Option<&[Part]> {
        let parse = || {
            let boundary = multer::parse_boundary(self.content_type()?).ok()?;
            multipart::parse(Bytes::copy_from_slice(self.content.as_deref()?), boundary)
        };
        self.parts.get_or_init(parse).as_deref()
    }

    fn content_type(&self) -> Option<&str> {
        self.request.headers.get(CONTENT_TYPE)?.to_str().ok()
    }
}

fn is_gzip(coding: &HeaderValue) -> bool {
    let coding = coding.as_bytes();
    coding.eq_ignore_ascii_case(b"gzip") || coding.eq_ignore_ascii_case(b"x-gzip")
}

/// A header's value. Repeats that differ are joined, so that a signature or key covers them all.
fn header<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<Cow<'a, [u8]>> {
    let all = headers.get_all(name);
    let values = || all.iter().map(HeaderValue::as_bytes);
    let first = values().next()?;
    if values().all(|other| other == first) {
        return Some(first.into());
    }
    Some(values().collect::<Vec<_>>().join(&b", "[..]).into())
}

/// Undoes the quotes and escapes that CloudEvents allows in a header.
pub(super) fn decode_header(value: &[u8]) -> Vec<u8> {
    percent_decode(&unquote(value)).collect()
}

/// The content of an HTTP quoted string, or any other value as it is.
fn unquote(value: &[u8]) -> Vec<u8> {
    let [b'"', inside @ .., b'"'] = value else {
        return value.to_vec();
    };
    let mut bytes = inside.iter().copied();
    let unescaped = || match bytes.next()? {
        b'\\' => bytes.next(),
        byte => Some(byte),
    };
    std::iter::from_fn(unescaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(request: &Request, selector: &str) -> Option<String> {
        let view = View::of(request, 1000).unwrap();
        view.get(&selector.parse().unwrap())
            .map(|value| value.escape_ascii().to_string())
    }

    fn with_body(body: impl Into<Bytes>) -> Request {
        Request {
            body: body.into(),
            ..Request::default()
        }
    }

    #[test]
    fn json_values_are_exact_or_absent() {
        for (body, selector, expected) in [
            (
                r#"{"id":9007199254740993}"#,
                "json:/id",
                Some("9007199254740993"),
            ),
            (
                r#"{"a/b":[0,{"\u0069d":"\u0078"},2]}"#,
                "json:/a~1b/1/id",
                Some("x"),
            ),
            (r#"{"id":1,"id":2}"#, "json:/id", Some("2")),
            ("\u{feff}{\"id\":1}", "json:/id", Some("1")),
            (
                r#"{"a":null,"b":"","c":[ ],"d":0}"#,
                "json:/a|json:/b|json:/c|json:/d",
                Some("0"),
            ),
            (r#"{"id":1,"#, "json:/id", None),
            (r#"{"id":1} x"#, "json:/id", None),
            ("[1]", "json:/1 | json:/00 | json:/0/a", None),
            ("", "body | canonical", None),
            ("a=1&i%64=x+%2B%FF", "form:id", Some(r"x +\xff")),
        ] {
            assert_eq!(
                get(&with_body(body), selector).as_deref(),
                expected,
                "{body}"
            );
        }
        assert_eq!(get(&with_body("[".repeat(100_000)), "json:/0"), None);
    }

    #[test]
    fn a_claim_is_named_whole_or_by_a_pointer() {
        let mut request = with_body(r#"{"a":{"b":0}}"#);
        assert_eq!(get(&request, "claim:/a/b"), None);
        request.claims = Some(r#"{"a/b":1,"a":{"b":2}}"#.into());
        assert_eq!(get(&request, "claim:a/b").as_deref(), Some("1"));
        assert_eq!(get(&request, "claim:/a/b").as_deref(), Some("2"));
    }

    #[test]
    fn gzip_is_inflated_within_the_limit() {
        let mut body = Vec::new();
        let mut encoder = flate2::read::GzEncoder::new(&br#"{"id":7}"#[..], Default::default());
        encoder.read_to_end(&mut body).unwrap();
        let mut request = with_body(body);
        request
            .headers
            .insert(CONTENT_ENCODING, "gzip".parse().unwrap());
        assert_eq!(get(&request, "json:/id").as_deref(), Some("7"));
        assert!(View::of(&request, 8).is_ok());
        assert!(View::of(&request, 7).is_err());
        request.body.truncate(15);
        assert_eq!(get(&request, "json:/id | body"), None);
    }

    #[test]
    fn a_bad_selector_gets_its_remedy() {
        for (text, remedy) in [
            ("json:$.items[0].id", "`json:/items/0/id`"),
            ("data.id", "`json:/data/id`"),
            ("cookie:a", "header:Name"),
        ] {
            assert!(
                text.parse::<Selector>()
                    .unwrap_err()
                    .to_string()
                    .contains(remedy)
            );
        }
    }

    #[test]
    fn garbage_is_read_as_serde_json_reads_it() {
        let mut rng = fastrand::Rng::with_seed(2);
        let words = [
            "{",
            "}",
            "[",
            "]",
            r#""a":"#,
            r#""é\"""#,
            ",",
            "1",
            "null",
            "\\",
            "\"",
            " ",
            "json:",
            "/",
            "~",
            "|",
            "?",
            "%",
        ];
        for _ in 0..50_000 {
            let text: String = (0..rng.usize(..7))
                .map(|_| words[rng.usize(..words.len())])
                .collect();
            if let Ok(selector) = text.parse::<Selector>() {
                assert_eq!(selector.to_string().parse(), Ok(selector));
            }
            let _ = text.parse::<crate::provider::signature::Template>();
            let parsed = serde_json::from_str::<serde_json::Value>(&text).ok();
            let expected = parsed
                .as_ref()
                .and_then(|json| canonical::hash(json.to_string().as_bytes(), &[]));
            let request = with_body(text);
            assert_eq!(View::raw(&request).canonical(&[]), expected);
            assert!(get(&request, "json:/a | json:/0 | form:a").is_none() || parsed.is_some());
        }
    }
}
