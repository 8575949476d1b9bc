//! An index of a JSON object's members, so that several selectors cost one pass over the text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::json::{span_in, unquote, value_of};

const MAX_MEMBERS: usize = 256;

/// Where each member's name and value are written.
pub struct Members(Vec<(Range<usize>, Range<usize>)>);

impl Members {
    /// Returns `None` unless the text is a valid object in UTF-8, of at most `MAX_MEMBERS`.
    pub fn of(json: &[u8]) -> Option<Self> {
        let mut reader = serde_json::Deserializer::from_str(str::from_utf8(json).ok()?);
        let members = reader.deserialize_map(MembersVisitor(json)).ok()?;
        reader.end().ok().map(|()| members)
    }

    /// Gives what `json::find` would for this member of the text that was indexed.
    pub fn find<'a>(&self, json: &'a [u8], name: &str) -> Option<Cow<'a, [u8]>> {
        let is_it = |span: &Range<usize>| {
            let written = json.get(span.clone()).and_then(unquote);
            written.as_deref() == Some(name.as_bytes())
        };
        let (_, value) = self.0.iter().rfind(|(name, _)| is_it(name))?;
        value_of(json.get(value.clone())?)
    }
}

struct MembersVisitor<'a>(&'a [u8]);

impl<'de> Visitor<'de> for MembersVisitor<'_> {
    type Value = Members;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Members, A::Error> {
        let mut spans = Vec::with_capacity(16);
        while let Some((name, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if spans.len() == MAX_MEMBERS {
                return Err(A::Error::custom("too many members"));
            }
            spans.push((span_in(self.0, name.get()), span_in(self.0, value.get())));
        }
        Ok(Members(spans))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Pointer, json};
    use super::*;

    #[test]
    fn the_index_finds_what_a_walk_finds() {
        let mut rng = fastrand::Rng::with_seed(3);
        let names = [r#""a""#, r#""\u0061""#, r#""b""#, r#""\ud800""#, "\"\n\""];
        let values = ["1e999", "null", r#""\"""#, "[ ]", r#"{"a":2}"#, "01", "3,"];
        let mut indexed = 0;
        for _ in 0..5_000 {
            let members = Vec::from_iter((0..rng.usize(..4)).map(|_| {
                let (name, value) = (rng.choice(names).unwrap(), rng.choice(values).unwrap());
                format!(" {name} : {value} ")
            }));
            let text = format!("{{{}}}", members.join(","));
            if let Some(index) = Members::of(text.as_bytes()) {
                let walked = json::find(text.as_bytes(), &Pointer::to_member("a"));
                assert_eq!(index.find(text.as_bytes(), "a"), walked, "{text}");
                indexed += usize::from(walked.is_some());
            }
        }
        assert!(indexed > 300, "{indexed}");
    }
}
