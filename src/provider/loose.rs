//! Every value that some framework might read for a selector. Routing errs towards a match,
//! because a request that matches is verified and one that does not may be passed.

use std::borrow::Cow;

use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};

use super::selector::Place;
use super::view::decode;
use super::{Selector, View};

impl View<'_> {
    /// Whether an app might find one of `values` at `selector`.
    pub fn may_give(&self, selector: &Selector, values: &[impl AsRef<str>]) -> bool {
        // An app may ignore Content-Encoding and read the bytes as they came.
        let is_coded = self.request().headers.contains_key(CONTENT_ENCODING);
        self.content_may_give(selector, values)
            || is_coded && View::raw(self.request()).content_may_give(selector, values)
    }

    fn content_may_give(&self, selector: &Selector, values: &[impl AsRef<str>]) -> bool {
        let is_wanted = |found: &[u8]| is_among(found, values);
        let headers = &self.request().headers;
        let in_place = |place: &Place| match place {
            Place::Header(name) => header_may_give(headers, name.as_str(), values),
            Place::Query(name) => self.query_may_give(name, values),
            Place::Form(name) => self.form_may_give(name, values),
            _ => self.at(place, &[]).is_some_and(|found| is_wanted(&found)),
        };
        selector.places().iter().any(in_place) || selector.reads_body() && is_opaque(headers)
    }

    /// Whether an app might find something other than `value`, which `selector` gave.
    pub(super) fn is_contested(&self, selector: &Selector, value: &[u8]) -> bool {
        let request = self.request();
        let query = request.target.query().unwrap_or_default().as_bytes();
        let is_another = |found: &[u8]| !found.is_empty() && found != value;
        let differs_in =
            |form: &[u8], name: &str| fields_for(form, name).any(|found| is_another(&found));
        let differs = |place: &Place| match place {
            Place::Header(name) => headers_for(&request.headers, name.as_str()).any(is_another),
            Place::Query(name) => differs_in(query, name),
            Place::Form(name) => differs_in(query, name) || differs_in(self.body(), name),
            _ => false,
        };
        // A place after the one that gave the value is never read.
        let gave_it = |place: &Place| self.at(place, &[]).as_deref() == Some(value);
        let places = || selector.places().iter();
        places()
            .position(differs)
            .is_some_and(|at| !places().take(at).any(gave_it))
    }

    pub fn query_may_give(&self, name: &str, values: &[impl AsRef<str>]) -> bool {
        let query = self.request().target.query().unwrap_or_default();
        fields_may_give(query.as_bytes(), name, values)
    }

    /// Many frameworks merge the query into the form.
    pub fn form_may_give(&self, name: &str, values: &[impl AsRef<str>]) -> bool {
        let is_multipart = has_type(&self.request().headers, "multipart/");
        self.query_may_give(name, values)
            || fields_may_give(self.body(), name, values)
            || self.request().headers.contains_key(CONTENT_ENCODING)
                && fields_may_give(&self.request().body, name, values)
            || is_multipart && parts_may_give(self.body(), name, values)
    }
}

/// Whether an app would read the body as a form. Rack takes a body with no type for one.
pub fn is_form(headers: &HeaderMap) -> bool {
    !headers.contains_key(CONTENT_TYPE)
        || has_type(headers, "application/x-www-form-urlencoded")
        || has_type(headers, "multipart/")
}

/// A list may be read by its first or last item.
pub fn header_may_give(headers: &HeaderMap, name: &str, values: &[impl AsRef<str>]) -> bool {
    headers_for(headers, name)
        .flat_map(|value| value.split(|byte| b",;".contains(byte)).chain([value]))
        .any(|found| is_among(found, values))
}

/// CGI gives `X-A` and `X_A` one name.
fn headers_for<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let fold = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            byte
        } else {
            b'-'
        }
    };
    (headers.iter())
        .filter(move |(other, _)| other.as_str().bytes().map(fold).eq(name.bytes().map(fold)))
        .map(|(_, value)| value.as_bytes())
}

fn has_type(headers: &HeaderMap, start: &str) -> bool {
    (headers.get_all(CONTENT_TYPE).iter()).any(|value| {
        String::from_utf8_lossy(value.as_bytes())
            .to_lowercase()
            .contains(start)
    })
}

/// Whether the body is in a coding that the app may read and selectors cannot.
fn is_opaque(headers: &HeaderMap) -> bool {
    let mut codings = headers.get_all(CONTENT_ENCODING).iter();
    let is_known = |coding: &http::HeaderValue| {
        is_among(coding.as_bytes(), &["", "identity", "gzip", "x-gzip"])
    };
    !codings.next().is_none_or(is_known) || codings.next().is_some()
}

fn is_among(found: &[u8], values: &[impl AsRef<str>]) -> bool {
    let text = String::from_utf8_lossy(found);
    let text = text.trim_matches(|c: char| c.is_whitespace() || c.is_control());
    let text = text.split('\0').next().unwrap_or_default();
    (values.iter()).any(|value| as_a_route(value.as_ref().trim()).eq(as_a_route(text)))
}

/// A value that names a route may be read without its case and its spare slashes.
fn as_a_route(text: &str) -> impl Iterator<Item = u8> {
    (text.split('/').filter(|step| !step.is_empty()))
        .flat_map(|step| step.bytes().chain([b'/']))
        .map(|byte| byte.to_ascii_lowercase())
}

fn fields_may_give(form: &[u8], name: &str, values: &[impl AsRef<str>]) -> bool {
    fields_for(form, name).any(|value| is_among(&value, values))
}

fn fields_for<'a>(form: &'a [u8], name: &'a str) -> impl Iterator<Item = Cow<'a, [u8]>> {
    let pairs = |separators: &'static [u8]| form.split(move |byte| separators.contains(byte));
    pairs(b"&")
        .chain(pairs(b"&;"))
        .filter(|pair| pair.len() >= name.len())
        .filter_map(|pair| {
            let mut halves = pair.splitn(2, |byte| *byte == b'=');
            let mut next = || decode(halves.next().unwrap_or_default());
            is_name_for(&next(), name).then(next)
        })
}

/// Reads lines rather than parts, since parsers disagree on where a part starts, on where a name
/// ends, and on which lines continue a header.
fn parts_may_give(body: &[u8], name: &str, values: &[impl AsRef<str>]) -> bool {
    let lines = || body.split(|byte| *byte == b'\n');
    let names_it = |header: &[u8]| {
        (header.split(|byte| b";:".contains(byte)))
            .filter_map(|parameter| parameter.trim_ascii().split_at_checked(4))
            .filter(|(key, _)| key.eq_ignore_ascii_case(b"name"))
            .flat_map(|(_, rest)| rest.split(|byte| b"=\"'".contains(byte)))
            .flat_map(|words| words.split(u8::is_ascii_whitespace).chain([words]))
            .any(|field| field.len() >= name.len() && is_name_for(&decode(field), name))
    };
    let mut unfolded = Vec::new();
    let ends_a_header_that_names_it = |line: &[u8]| {
        let is_new = line.trim_ascii().is_empty() || line.contains(&b':');
        let is_named = is_new && names_it(&std::mem::take(&mut unfolded));
        unfolded.extend_from_slice(line.trim_ascii());
        is_named
    };
    lines().any(|line| is_among(line, values))
        && (lines().any(names_it) || lines().any(ends_a_header_that_names_it))
}

/// PHP reads `a.b`, `a b` and `a[b` as `a_b`; others read `a[]`, `a[0]` and `[a]` as `a`.
fn is_name_for(field: &[u8], name: &str) -> bool {
    let mangle = |name: &[u8]| -> Vec<u8> {
        let fold = |byte: &u8| match byte {
            b' ' | b'.' | b'[' => b'_',
            other => other.to_ascii_lowercase(),
        };
        name.iter()
            .filter(|byte| **byte != b']')
            .map(fold)
            .collect()
    };
    let field = field
        .split(|byte| *byte == 0)
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let wanted = mangle(name.as_bytes());
    let unbracketed = field.strip_prefix(b"[").unwrap_or(field);
    [field, unbracketed].into_iter().any(|field| {
        let mut bytes = field.iter().filter(|byte| **byte != b']');
        mangle(field).starts_with(&wanted)
            && bytes.nth(wanted.len()).is_none_or(|next| *next == b'[')
    })
}
