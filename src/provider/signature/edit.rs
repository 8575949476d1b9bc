//! Changes single values of a request and leaves its other bytes alone.

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::location::for_each_part;
use super::{CannotSign, Location};
use crate::model::Request;
use crate::provider::batch::{Items, Span};
use crate::provider::selector::Place;
use crate::provider::{Selector, View, form, json};

/// What a test event holds where a signature goes that is nested too deeply to be found.
const PLACEHOLDER: &[u8] = b"$SIGNATURE";

/// Writes a proof where the sender puts it. `text` gives that of the request or of one element.
pub(super) fn set_proof(
    request: &mut Request,
    location: &Location,
    each: Option<&Items>,
    text: impl Fn(&View) -> Result<Vec<u8>, CannotSign>,
) -> Result<(), CannotSign> {
    let no_place = || CannotSign::Field(location.to_string());
    let Location::Fields(fields) = location else {
        let text = text(&View::raw(request))?;
        let name = location.header_in(&request.headers).ok_or_else(no_place)?;
        return set_header(&mut request.headers, name, &text);
    };
    let mut edits = Vec::new();
    let mut outside_json = None;
    for_each_part::<CannotSign>(request, each, |view| {
        let text = text(view)?;
        match fields.iter().find_map(|field| locate(view, field)) {
            Some((_, span)) => {
                let literal = serde_json::Value::from(String::from_utf8_lossy(&text));
                edits.push((span, literal.to_string()));
            }
            None => outside_json = Some(text),
        }
        Ok(())
    })?;
    let Some(text) = outside_json else {
        splice(request, edits);
        return Ok(());
    };
    let placeholder = request
        .body
        .windows(PLACEHOLDER.len())
        .position(|at| at == PLACEHOLDER);
    let mut places = fields.iter().flat_map(Selector::places);
    match (
        places.find(|place| !matches!(place, Place::Json(_))),
        placeholder,
    ) {
        (Some(Place::Query(name)), _) => return set_query(request, name, &text),
        (Some(Place::Form(name)), _) if View::raw(request).parts().is_none() => {
            set_form(request, name, &text);
        }
        (Some(_), Some(start)) => splice(request, [(start..start + PLACEHOLDER.len(), text)]),
        _ => return Err(no_place()),
    }
    Ok(())
}

pub(super) fn set_query(request: &mut Request, name: &str, value: &[u8]) -> Result<(), CannotSign> {
    let query = with_field(
        request.target.query().unwrap_or_default().as_bytes(),
        name,
        value,
    );
    let target = [request.target.path().as_bytes(), b"?", &query].concat();
    request.target = target.try_into().map_err(|_| CannotSign::Url)?;
    Ok(())
}

pub(super) fn set_form(request: &mut Request, name: &str, value: &[u8]) {
    let form = with_field(&request.body, name, value);
    splice(request, [(0..request.body.len(), form)]);
}

/// A form or query in which every field of that name has the value. It is added if it is absent.
fn with_field(pairs: &[u8], name: &str, value: &[u8]) -> Vec<u8> {
    let encode = |text| String::from_iter(form_urlencoded::byte_serialize(text));
    let own = format!("{}={}", encode(name.as_bytes()), encode(value));
    let is_named = |pair: &[u8]| form::field(pair, name).is_some();
    let mut pairs = Vec::from_iter(
        pairs
            .split(|byte| *byte == b'&')
            .filter(|_| !pairs.is_empty()),
    );
    if !pairs.iter().any(|pair| is_named(pair)) {
        pairs.push(own.as_bytes());
    }
    for pair in pairs.iter_mut().filter(|pair| is_named(pair)) {
        *pair = own.as_bytes();
    }
    pairs.join(&b'&')
}

pub(super) fn set_header(
    headers: &mut HeaderMap,
    name: &HeaderName,
    value: &[u8],
) -> Result<(), CannotSign> {
    let mut value = HeaderValue::from_bytes(value).map_err(|_| CannotSign::Header)?;
    value.set_sensitive(true);
    headers
        .try_insert(name, value)
        .map(drop)
        .map_err(|_| CannotSign::Header)
}

/// The text of a JSON value and its span in the body. The view must come from `View::raw`.
pub(super) fn locate<'a>(view: &'a View, selector: &Selector) -> Option<(&'a str, Span)> {
    let literal = selector.places().iter().find_map(|place| match place {
        Place::Json(pointer) => json::locate(view.json()?, pointer),
        _ => None,
    })?;
    Some((literal, json::span_in(&view.request().body, literal)))
}

/// Replaces parts of the body, which come in order and do not overlap.
pub(super) fn splice(
    request: &mut Request,
    edits: impl IntoIterator<Item = (Span, impl AsRef<[u8]>)>,
) {
    let mut body = Vec::with_capacity(request.body.len());
    let mut done = 0;
    for (span, text) in edits {
        body.extend_from_slice(request.body.get(done..span.start).unwrap_or_default());
        body.extend_from_slice(text.as_ref());
        done = span.end;
    }
    body.extend_from_slice(request.body.get(done..).unwrap_or_default());
    if let Some(length) = request.headers.get_mut(CONTENT_LENGTH) {
        *length = body.len().into();
    }
    request.body = Bytes::from(body);
}
