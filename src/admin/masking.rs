//! Prepares a stored request for operators: credentials and signatures are masked, and the body is
//! cut short.

mod secrets;

use data_encoding::BASE64;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue};
use percent_encoding::percent_decode;
use tokio::sync::Semaphore;

use self::secrets::{MASK, Secrets};
use super::locate::LocatedEvent;
use super::wire::{self, BodyEncoding};
use crate::db::Requests;
use crate::model::Request;
use crate::provider::Verifier;
use crate::provider::credentials::{is_credential, may_be_credential, may_be_signature};
use crate::store::StoreError;

const MAX_BODY: usize = 64 * 1024;
/// The shortest part of a URL that is taken for a secret by its looks.
const MIN_TOKEN: usize = 16;
/// The shortest secret that is looked for beyond its own place. Others turn up there by chance.
const MIN_ECHO: usize = 8;

/// Returns an event's masked request. One that is gone or unreadable gives `None`, so that it
/// cannot hide the rest of the event.
pub async fn stored_request(found: &LocatedEvent<'_>) -> Result<Option<wire::Request>, StoreError> {
    // One at a time, because a request is read whole and does not count against `limits.buffered`.
    static READERS: Semaphore = Semaphore::const_new(1);
    let _permit = READERS.acquire().await;
    match Requests::of(found.events).read(&found.row).await {
        Ok((request, _)) => Ok(Some(masked(&request, &found.context.source.verifier))),
        Err(error) if error.is_undecodable() => Ok(None),
        Err(error) => Err(error),
    }
}

fn masked(request: &Request, verifier: &Verifier) -> wire::Request {
    let proofs = verifier.proofs_in_fields(request);
    let (in_body, in_query): (Vec<_>, Vec<_>) =
        proofs.iter().partition(|proof| proof.is_in_the_body);
    let in_query = Vec::from_iter(in_query.iter().map(|proof| &proof.text[..]));
    let (target, in_target) = masked_target(request, verifier, &in_query);
    // An ingress may repeat the URL in a header such as X-Original-URI.
    let echoes = in_target.iter().map(Vec::as_slice);
    let echoes = Secrets::new(echoes.filter(|secret| secret.len() >= MIN_ECHO));
    let headers = request.headers.iter().map(|(name, value)| {
        let value = match verifier.is_proof_in(name) || is_secret_header(name, value) {
            true => MASK.into(),
            false => String::from_utf8_lossy(&echoes.mask(value.as_bytes(), usize::MAX).0).into(),
        };
        (name.to_string(), value)
    });
    let in_body = Vec::from_iter(in_body.iter().map(|proof| signature_of(&proof.text)));
    let (body, body_encoding) = masked_body(request, &in_body);
    wire::Request {
        method: request.method.to_string(),
        target,
        headers: headers.collect(),
        body,
        body_encoding,
        body_size: request.body.len(),
        body_truncated: request.body.len() > MAX_BODY,
    }
}

/// Finds credentials, and the signatures that a sender adds to the one that is verified.
fn is_secret_header(name: &HeaderName, value: &HeaderValue) -> bool {
    let name = name.as_str();
    let is_digest = |run: &[u8]| run.len() >= 40 && run.iter().any(u8::is_ascii_digit);
    let mut runs = (value.as_bytes()).split(|c| !c.is_ascii_alphanumeric() && !b"+/".contains(c));
    may_be_credential(name)
        || may_be_signature(name)
        || !name.ends_with("idempotency-key") && runs.any(is_digest)
}

/// The last part of a JWT, whose claims are the event. Any other proof is returned whole.
fn signature_of(proof: &[u8]) -> &[u8] {
    match Vec::from_iter(proof.splitn(4, |byte| *byte == b'.'))[..] {
        [[b'e', b'y', ..], _, signature @ [_, ..]] => signature,
        _ => proof,
    }
}

/// Returns the path and query, and the secrets that were taken out of them.
fn masked_target(
    request: &Request,
    verifier: &Verifier,
    proofs: &[&[u8]],
) -> (String, Vec<Vec<u8>>) {
    let mut secrets = Vec::new();
    let mut mask = |value: Vec<u8>| {
        secrets.push(value);
        MASK
    };
    // With no signature, the URL may be all that keeps strangers out.
    let may_be_the_proof = |value: &[u8]| value.len() >= MIN_TOKEN && verifier.accepts_anyone();
    let captures = (request.captures.iter()).filter(|(name, _)| is_credential(name));
    let captured = Vec::from_iter(captures.flat_map(|(_, value)| value.split(|c| *c == b'/')));
    let segments = request.target.path().split('/').map(|segment| {
        let value = Vec::from_iter(percent_decode(segment.as_bytes()));
        let is_random = value.len() >= MIN_TOKEN && value.iter().any(u8::is_ascii_digit);
        let is_captured = !value.is_empty() && captured.contains(&&value[..]);
        match is_random || is_captured || may_be_the_proof(&value) {
            true => mask(value),
            false => segment,
        }
    });
    let mut target = Vec::from_iter(segments).join("/");
    if let Some(query) = request.target.query() {
        let pairs = query.split('&').map(|pair| {
            let (name, text) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
            let decoded_name = percent_decode(name.as_bytes()).decode_utf8_lossy();
            let value = Vec::from_iter(percent_decode(text.replace('+', " ").as_bytes()));
            let is_secret = may_be_credential(decoded_name.trim_end_matches('='))
                || may_be_signature(&decoded_name)
                || proofs.contains(&value.trim_ascii())
                || may_be_the_proof(&value);
            [name, if is_secret { mask(value) } else { text }].concat()
        });
        target = format!("{target}?{}", Vec::from_iter(pairs).join("&"));
    }
    (target, secrets)
}

fn masked_body(request: &Request, proofs: &[&[u8]]) -> (String, BodyEncoding) {
    let body = &request.body;
    let text = str::from_utf8(body)
        .ok()
        .filter(|text| !text.contains('\0'));
    let end = text.map_or(MAX_BODY, |text| text.floor_char_boundary(MAX_BODY));
    let others = other_signatures(request);
    let secrets = Secrets::new(
        proofs
            .iter()
            .copied()
            .chain(others.iter().map(Vec::as_slice)),
    );
    let (shown, has_found_all) = secrets.mask(body, end);
    if !has_found_all && body.len() <= MAX_BODY {
        // A signature is in there, in a spelling that was not recognised.
        return (MASK.into(), BodyEncoding::Text);
    }
    match text {
        Some(_) => (String::from_utf8_lossy(&shown).into(), BodyEncoding::Text),
        None => (BASE64.encode(&shown), BodyEncoding::Base64),
    }
}

/// The fields of a form that are named as signatures, whether or not they are verified.
fn other_signatures(request: &Request) -> Vec<Vec<u8>> {
    let media_type = request.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    if !media_type.is_some_and(|it| it.starts_with(b"application/x-www-form-urlencoded")) {
        return Vec::new();
    }
    let shown = request.body.get(..MAX_BODY).unwrap_or(&request.body);
    form_urlencoded::parse(shown)
        .filter(|(name, value)| may_be_signature(name) && value.len() >= MIN_TOKEN)
        .map(|(_, value)| value.as_bytes().to_vec())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_body(body: impl Into<bytes::Bytes>) -> wire::Request {
        let request = Request {
            body: body.into(),
            ..Request::default()
        };
        masked(&request, &Verifier::none())
    }

    #[test]
    fn text_is_cut_between_characters() {
        let shown = with_body("☃".repeat(30_000));
        assert_eq!(shown.body, "☃".repeat(MAX_BODY / 3));
        assert_eq!((shown.body_size, shown.body_truncated), (90_000, true));
    }

    #[test]
    fn other_bytes_come_as_base64() {
        let shown = with_body(&b"\x1f\x8b\xff"[..]);
        assert_eq!(shown.body_encoding, BodyEncoding::Base64);
        assert_eq!((&*shown.body, shown.body_truncated), ("H4v/", false));
    }
}
