//! A source's `signature`, `secrets` and `resign`.

use std::time::Duration;

use http::HeaderName;
use secrecy::ExposeSecret;

use super::identity::selector;
use super::node::{Node, Section};
use super::preset;
use super::secret::Outside;
use crate::provider::Verifier;
use crate::provider::signature::{
    Algorithm, Credential, Scheme, SecretEncoding, Template, Timestamp, TimestampPlace,
};

const TOLERANCE: Duration = Duration::from_secs(300);
const NO_SIGNATURE: &str =
    "name a `provider`, describe the signature, or write `signature: none` to accept anyone";
const NO_SECRETS: &str = "give the sender's secret, as in secrets: [{ env: WEBHOOK_SECRET }]";
const NOT_FOR_TOKENS: [&str; 6] = [
    "separator",
    "encoding",
    "secret_encoding",
    "signed",
    "timestamp",
    "tolerance",
];

pub fn read(source: &Section, outside: &Outside, public_url: Option<&str>) -> Option<Verifier> {
    let resign = source.read("resign", Node::flag).unwrap_or(true);
    let secrets = source.get("secrets");
    let signature = source.require("signature", NO_SIGNATURE)?;
    if signature.is("none") {
        if let Some(secrets) = secrets {
            secrets.warn("unused, because `signature: none` accepts anyone");
        }
        return Some(Verifier::none());
    }
    let scheme =
        preset::spell_out(&signature).and_then(|keys| signature.with(&keys).section(scheme));
    let credentials = source.require("secrets", NO_SECRETS)?.list(|node| {
        let secret = outside.secret(&node)?;
        let (scheme, encoding) = scheme.as_ref()?;
        node.accept(Credential::new(
            scheme.algorithm,
            *encoding,
            secret.expose_secret(),
        ))
    })?;
    if credentials.is_empty() {
        return source.at("secrets").refuse(format!("empty; {NO_SECRETS}"));
    }
    let (scheme, _) = scheme?;
    warn_of_gaps(&signature, &scheme, public_url, resign);
    Some(Verifier::new(scheme, credentials, public_url, resign))
}

fn warn_of_gaps(signature: &Node, scheme: &Scheme, public_url: Option<&str>, resign: bool) {
    if scheme.signed.has_url() && public_url.is_none() {
        signature.warn("the URL is signed; set `public_url`, or https and the Host are assumed");
    }
    if !scheme.signed.reads_body() {
        signature.warn("the body is not signed, so one captured request can vouch for any body");
    }
    if resign && scheme.timestamp.is_some() && !scheme.can_resign() {
        signature.warn(
            "cannot be renewed, so an app that checks its age refuses a late delivery; \
             write `resign: false` to accept that",
        );
    }
}

/// `None` only if the key is set and bad.
fn optional<'a, T>(
    section: &Section<'a>,
    name: &'static str,
    read: impl FnOnce(&Node<'a>) -> Option<T>,
) -> Option<Option<T>> {
    (section.get(name)).map_or(Some(None), |node| read(&node).map(Some))
}

fn scheme(section: &Section) -> Option<(Scheme, SecretEncoding)> {
    section.get("scheme");
    let headers = (section.require("header", "name the header that holds the signature"))
        .and_then(|node| headers(&node));
    let separator = optional(section, "separator", separator);
    let prefix = optional(section, "prefix", Node::text);
    let algorithm = optional(section, "algorithm", Node::choice);
    let encoding = optional(section, "encoding", Node::choice);
    let secret_encoding = optional(section, "secret_encoding", Node::choice);
    let signed = optional(section, "signed", template);
    let timestamp = timestamp(section);
    let (header, other_headers) = headers?;
    let scheme = Scheme {
        header,
        other_headers,
        separator: separator?,
        prefix: prefix?.unwrap_or_default(),
        algorithm: algorithm?.unwrap_or_default(),
        encoding: encoding?.unwrap_or_default(),
        signed: signed?.unwrap_or_default(),
        timestamp: timestamp?,
    };
    let conflicts = conflicts(section, &scheme);
    for (key, message) in &conflicts {
        section.at(key).problem(message);
    }
    (conflicts.is_empty()).then_some((scheme, secret_encoding?.unwrap_or_default()))
}

/// Keys that are good alone but not together.
fn conflicts(section: &Section, scheme: &Scheme) -> Vec<(&'static str, &'static str)> {
    if scheme.algorithm == Algorithm::Token {
        return (NOT_FOR_TOKENS
            .into_iter()
            .filter(|key| section.get(key).is_some()))
        .map(|key| (key, "a token is compared as it is; remove this key"))
        .collect();
    }
    let place = scheme.timestamp.as_ref().map(|timestamp| &timestamp.place);
    let is_item = matches!(place, Some(TimestampPlace::Item { .. }));
    let splits_prefix =
        (scheme.separator).is_some_and(|byte| scheme.prefix.as_bytes().contains(&byte));
    let mut found = Vec::new();
    match (place.is_some(), scheme.signed.has_timestamp()) {
        (true, false) => found.push((
            "signed",
            "an unsigned timestamp proves nothing; add {timestamp}",
        )),
        (false, true) => found.push((
            "timestamp",
            "missing; say where it is, as in \"header:X-Time\"",
        )),
        _ => {}
    }
    if is_item && scheme.separator.is_none() {
        found.push((
            "separator",
            "missing; give the character between timestamp and signature",
        ));
    }
    if splits_prefix {
        found.push((
            "prefix",
            "holds the separator, so no item can start with it; change one",
        ));
    }
    found
}

fn headers(node: &Node) -> Option<(HeaderName, Vec<HeaderName>)> {
    let names =
        node.list(|name| name.parse_as::<HeaderName>("a header's name, as in X-Signature"))?;
    match names.split_first() {
        Some((first, others)) => Some((first.clone(), others.to_vec())),
        None => node.refuse("empty; name the header that holds the signature"),
    }
}

fn separator(node: &Node) -> Option<u8> {
    match node.text()?.as_bytes() {
        [byte] if byte.is_ascii_punctuation() || *byte == b' ' => Some(*byte),
        _ => node.refuse("expected a space or one punctuation mark in quotes, such as \",\""),
    }
}

/// Not trimmed, since white space is signed too.
fn template(node: &Node) -> Option<Template> {
    node.accept(node.text()?.parse())
}

fn timestamp(section: &Section) -> Option<Option<Timestamp>> {
    let place = optional(section, "timestamp", timestamp_place);
    let tolerance = optional(section, "tolerance", tolerance);
    match (place?, tolerance?) {
        (None, None) => Some(None),
        (None, Some(_)) => {
            (section.at("tolerance")).refuse("there is no `timestamp`; add one, or remove this key")
        }
        (Some(place), tolerance) => {
            let tolerance = tolerance.unwrap_or(Some(TOLERANCE));
            Some(Some(Timestamp { place, tolerance }))
        }
    }
}

fn tolerance(node: &Node) -> Option<Option<Duration>> {
    if node.is("none") {
        return Some(None);
    }
    match node.duration()? {
        span if span.as_secs() == 0 => node.refuse("must be at least 1s, or none for any age"),
        span => Some(Some(span)),
    }
}

fn timestamp_place(node: &Node) -> Option<TimestampPlace> {
    if !node.value.is_object() {
        return selector(node).map(TimestampPlace::Value);
    }
    node.section(|item| {
        let remedy = "write { prefix: \"t=\" }, or a selector such as \"header:X-Time\"";
        let prefix = item.require("prefix", remedy)?.text()?;
        Some(TimestampPlace::Item { prefix })
    })
}

#[cfg(test)]
mod tests;
