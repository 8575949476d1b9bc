//! Finds one value in a JSON text, in one pass and without building a tree.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::pointer::{Pointer, Segment};

/// Which value counts if an object repeats a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    First,
    /// The last value. Selectors take it, because most apps' parsers do.
    Last,
}

pub fn without_bom(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}

/// The value at a pointer: a string's content, or any other value as it is written, so that numbers
/// keep their digits. Null and empty containers count as absent.
pub fn find<'a>(json: &'a [u8], pointer: &Pointer) -> Option<Cow<'a, [u8]>> {
    find_with(json, pointer, Repeat::Last)
}

pub fn find_with<'a>(json: &'a [u8], pointer: &Pointer, repeat: Repeat) -> Option<Cow<'a, [u8]>> {
    value_of(locate_with(json, pointer, repeat)?.as_bytes())
}

/// What `find` gives for a value that is written as `text`.
pub fn value_of(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    match text {
        b"null" => None,
        [b'"', ..] => unquote(text),
        [b'[' | b'{', inside @ .., _] if inside.trim_ascii().is_empty() => None,
        other => Some(other.into()),
    }
}

/// The JSON text of the value at a pointer.
pub fn locate<'a>(json: &'a [u8], pointer: &Pointer) -> Option<&'a str> {
    locate_with(json, pointer, Repeat::Last)
}

fn locate_with<'a>(json: &'a [u8], pointer: &Pointer, repeat: Repeat) -> Option<&'a str> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    let found = PointerSeed(pointer.segments(), repeat)
        .deserialize(&mut reader)
        .ok()??
        .get();
    reader.end().ok().map(|()| found)
}

/// Where a slice of `whole` lies in it.
pub fn span_in(whole: &[u8], part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
    start..start + part.len()
}

/// The content of a valid string literal.
pub fn unquote(literal: &[u8]) -> Option<Cow<'_, [u8]>> {
    match literal {
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => Some(inside.into()),
        _ => StringBytes
            .deserialize(&mut serde_json::Deserializer::from_slice(literal))
            .ok(),
    }
}

/// Follows the remaining segments of a pointer.
struct PointerSeed<'p>(&'p [Segment], Repeat);

impl<'de> DeserializeSeed<'de> for PointerSeed<'_> {
    type Value = Option<&'de RawValue>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        match self.0.split_first() {
            None => <&RawValue>::deserialize(reader).map(Some),
            Some((segment, rest)) => reader.deserialize_any(SegmentVisitor {
                segment,
                rest,
                repeat: self.1,
            }),
        }
    }
}

/// Goes one level into an object or array, and skips the other children.
struct SegmentVisitor<'p> {
    segment: &'p Segment,
    rest: &'p [Segment],
    repeat: Repeat,
}

impl<'de> Visitor<'de> for SegmentVisitor<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(name) = members.next_key_seed(StringBytes)? {
            let is_settled = found.is_some() && self.repeat == Repeat::First;
            if *name == *self.segment.name.as_bytes() && !is_settled {
                found = members.next_value_seed(PointerSeed(self.rest, self.repeat))?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        for _ in 0..self.segment.index.unwrap_or(usize::MAX) {
            if items.next_element::<IgnoredAny>()?.is_none() {
                return Ok(None);
            }
        }
        let Some(found) = items.next_element_seed(PointerSeed(self.rest, self.repeat))? else {
            return Ok(None);
        };
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(found)
    }
}

/// Reads a string as bytes, since half a surrogate pair is valid JSON but not valid UTF-8.
struct StringBytes;

impl<'de> DeserializeSeed<'de> for StringBytes {
    type Value = Cow<'de, [u8]>;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        reader.deserialize_bytes(self)
    }
}

impl<'de> Visitor<'de> for StringBytes {
    type Value = Cow<'de, [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, text: &'de [u8]) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Self::Value, E> {
        Ok(text.to_vec().into())
    }
}
