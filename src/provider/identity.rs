//! Derives an event's key and fingerprint from its request.

use std::borrow::Cow;
use std::fmt;

use sha2::{Digest, Sha256};

use super::selector::Place;
use super::{Pointer, Selector, View};
use crate::model::Key;

/// A source's `key` and `ignore` settings.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    parts: Vec<Selector>,
    ignore: Vec<Pointer>,
}

impl Identity {
    /// An empty list of parts stands for `key: none`.
    pub fn new(parts: Vec<Selector>, ignore: Vec<Pointer>) -> Self {
        Self { parts, ignore }
    }

    /// Joins the route's captures, the tenant and the parts into a key. Returns `None` if a
    /// required part is absent, or if all are.
    pub fn key(&self, view: &View, tenant: Option<&[u8]>) -> Option<Key> {
        // 0.1.0 found no fields in a multipart body, and a key that it made without them stands.
        let released = self.predates_multipart().then(|| view.without_parts());
        released
            .flatten()
            .and_then(|view| self.join(&view, tenant))
            .or_else(|| self.join(view, tenant))
    }

    /// Whether the key reads a form, and uses only what 0.1.0 could parse.
    fn predates_multipart(&self) -> bool {
        let places = || self.parts.iter().flat_map(Selector::places);
        let is_new =
            |place: &Place| matches!(place, Place::Piped(..) | Place::Xml(_) | Place::Claim(_));
        places().any(|place| matches!(place, Place::Form(_))) && !places().any(is_new)
    }

    fn join(&self, view: &View, tenant: Option<&[u8]>) -> Option<Key> {
        let mut values = Vec::with_capacity(self.parts.len());
        for part in &self.parts {
            let value = view.get_ignoring(part, &self.ignore);
            values.push(value.or_else(|| part.is_optional().then(Cow::default))?);
        }
        // A capture alone does not tell one event from the next.
        let is_void = |(part, value): (&Selector, &Cow<[u8]>)| {
            value.is_empty() || self.parts.len() > 1 && part.hashed_capture().is_some()
        };
        if self.parts.iter().zip(&values).all(is_void) {
            return None;
        }
        let captures = view
            .request()
            .captures
            .iter()
            .filter(|(name, _)| self.shows_capture(name))
            .map(|(_, value)| value.as_slice());
        let values = values.iter().map(|value| &**value);
        Some(Key::join(captures.chain(tenant).chain(values)))
    }

    /// Whether keys start with this capture of the path. They do unless a part is its hash.
    pub fn shows_capture(&self, name: &str) -> bool {
        let is_its_hash = |part: &Selector| part.hashed_capture() == Some(name);
        !self.is_none() && !self.parts.iter().any(is_its_hash)
    }

    /// A checksum of the body less `ignore`, which tells a true duplicate from another body under
    /// the same key.
    pub fn fingerprint(&self, view: &View) -> u32 {
        self.digest_less_ignored(|ignore| view.checksum(ignore))
            .unwrap_or_else(|| crc32fast::hash(view.body()))
    }

    /// The fingerprint that earlier releases stored. It differs only if there is an `ignore`.
    pub fn earlier_fingerprint(&self, view: &View) -> u32 {
        match self.digest_less_ignored(|ignore| view.canonical(ignore)) {
            Some([a, b, c, d, ..]) => u32::from_be_bytes([a, b, c, d]),
            None => crc32fast::hash(view.body()),
        }
    }

    /// A hash of the body less `ignore`. Unlike the fingerprint, nobody can make it collide.
    pub fn content_hash(&self, view: &View) -> [u8; 32] {
        self.digest_less_ignored(|ignore| view.canonical(ignore))
            .unwrap_or_else(|| Sha256::digest(view.body()).into())
    }

    /// With nothing to ignore, the body is taken as bytes and not parsed.
    fn digest_less_ignored<T>(&self, digest: impl FnOnce(&[Pointer]) -> Option<T>) -> Option<T> {
        (!self.ignore.is_empty()).then(|| digest(&self.ignore))?
    }

    pub fn is_none(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.parts.iter()
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: &[impl ToString]) -> String {
            let items: Vec<_> = items.iter().map(ToString::to_string).collect();
            items.join(", ")
        }
        match (self.parts.as_slice(), self.ignore.as_slice()) {
            ([], _) => f.write_str("none"),
            (parts, []) => f.write_str(&list(parts)),
            (parts, ignore) => write!(f, "{} (ignoring {})", list(parts), list(ignore)),
        }
    }
}
