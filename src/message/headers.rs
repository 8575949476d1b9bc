//! The headers that a proxy has to interpret.

use std::time::{Duration, SystemTime};

use http::header::{
    CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, EXPECT, Entry, HeaderName, PROXY_AUTHENTICATE,
    RETRY_AFTER, TE, TRAILER, TRANSFER_ENCODING, UPGRADE, WWW_AUTHENTICATE,
};
use http::{HeaderMap, HeaderValue, StatusCode};

pub fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        *name,
        CONNECTION | EXPECT | TE | TRAILER | TRANSFER_ENCODING | UPGRADE
    ) || matches!(name.as_str(), "keep-alive" | "proxy-connection")
}

/// The items of a comma-separated header, over all its occurrences.
pub fn items_of(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.as_bytes().split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
}

/// Removes the headers that describe one connection, and keeps the others in their order.
pub fn strip_hop_by_hop(headers: &mut HeaderMap) {
    if !headers.keys().any(is_hop_by_hop) {
        return;
    }
    let named_by_connection = |name: &HeaderName| {
        items_of(headers, CONNECTION).any(|option| option.eq_ignore_ascii_case(name.as_ref()))
    };
    // `remove` would move the last header into each gap.
    let mut kept = HeaderMap::with_capacity(headers.capacity());
    for (name, value) in &*headers {
        if !is_hop_by_hop(name) && !named_by_connection(name) {
            kept.append(name, value.clone());
        }
    }
    *headers = kept;
}

/// Like `strip_hop_by_hop`, for the response to a webhook, whose headers may change their order. It
/// lists every coding that the body still has in one `Content-Encoding`. hyper undoes only a final
/// `chunked`, so after `Transfer-Encoding: gzip, chunked` nothing else would say that the body is
/// compressed.
pub fn strip_hop_by_hop_keeping_codings(headers: &mut HeaderMap) {
    if let Entry::Occupied(connection) = headers.entry(CONNECTION)
        && connection.iter().all(names_no_header)
    {
        connection.remove();
    }
    // Most responses end here, with no new map.
    let needs_work = |name: &HeaderName| is_hop_by_hop(name) || name == CONTENT_ENCODING;
    if !headers.keys().any(needs_work) {
        return;
    }
    let mut transfer: Vec<_> = items_of(headers, TRANSFER_ENCODING).collect();
    transfer.pop_if(|last| last.eq_ignore_ascii_case(b"chunked"));
    transfer.retain(|coding| !coding.is_empty() && !coding.eq_ignore_ascii_case(b"identity"));
    let codings: Vec<_> = items_of(headers, CONTENT_ENCODING)
        .chain(transfer)
        .collect();
    let codings = codings.join(&b", "[..]);
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    strip_hop_by_hop(headers);
    if !codings.is_empty()
        && let Ok(codings) = HeaderValue::from_bytes(&codings)
    {
        headers.insert(CONTENT_ENCODING, codings);
    }
}

/// Whether a value of `Connection` leaves nothing to remove that `is_hop_by_hop` does not know.
fn names_no_header(options: &HeaderValue) -> bool {
    let is = |option: &[u8]| options.as_bytes().eq_ignore_ascii_case(option);
    is(b"keep-alive") || is(b"close")
}

/// Whether the body has a transfer coding besides `chunked`, which is the only one hyper undoes.
pub fn has_transfer_compression(headers: &HeaderMap) -> bool {
    items_of(headers, TRANSFER_ENCODING)
        .map(<[u8]>::to_ascii_lowercase)
        .any(|coding| !matches!(coding.as_slice(), b"chunked" | b"identity" | b""))
}

/// Whether a response asks the sender to come again with credentials.
pub fn is_challenge(status: StatusCode, headers: &HeaderMap) -> bool {
    match status {
        StatusCode::UNAUTHORIZED => headers.contains_key(WWW_AUTHENTICATE),
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => headers.contains_key(PROXY_AUTHENTICATE),
        _ => false,
    }
}

/// How long a response asks its caller to stay away, in seconds or as a date.
pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text)
            .ok()?
            .duration_since(now)
            .ok(),
    }
}
