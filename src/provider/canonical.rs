//! A hash of JSON that is blind to member order, spacing and escapes. Part of the stored format.
//!
//! Arrays stream into the hash. An object keeps only its names and the hashes of their values.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use super::ignored::Ignored;
use super::json_tokens::{MAX_DEPTH, Tokens};
use super::pointer::Pointer;

/// The most members, of 56 bytes each, in all the objects that are open at one time.
const MAX_MEMBERS: usize = 1 << 17;

/// Hashes JSON less the ignored values. Returns `None` if it is invalid or exceeds a limit.
pub fn hash(json: &[u8], ignore: &[Pointer]) -> Option<[u8; 32]> {
    serde_json::from_slice::<IgnoredAny>(json).ok()?;
    let mut walk = Walk {
        tokens: Tokens(json),
        members: Vec::new(),
    };
    let mut hash = Sha256::new();
    walk.value(&mut hash, &Ignored::new(ignore), 0)?;
    Some(hash.finalize().into())
}

struct Walk<'a> {
    tokens: Tokens<'a>,
    members: Vec<(Cow<'a, [u8]>, [u8; 32])>,
}

impl Walk<'_> {
    fn value(&mut self, hash: &mut Sha256, ignored: &Ignored, depth: usize) -> Option<()> {
        match self.tokens.peek()? {
            b'{' | b'[' if depth == MAX_DEPTH => return None,
            b'{' => self.object(hash, ignored, depth + 1)?,
            b'[' => self.array(hash, ignored, depth + 1)?,
            b'"' => write(hash, b'"', &self.tokens.string()?),
            _ => write(hash, b'#', self.tokens.scalar()?),
        }
        Some(())
    }

    fn object(&mut self, hash: &mut Sha256, ignored: &Ignored, depth: usize) -> Option<()> {
        self.tokens.skip_delimiter()?;
        let first = self.members.len();
        while self.tokens.peek()? != b'}' {
            let name = self.tokens.string()?;
            let ignored = ignored.in_member(&name);
            let mut value = Sha256::new();
            self.value(&mut value, &ignored, depth)?;
            if self.members.len() == MAX_MEMBERS {
                return None;
            }
            if !ignored.is_all() {
                self.members.push((name, value.finalize().into()));
            }
        }
        self.tokens.skip_delimiter()?;
        // The sort is stable, because the order of a repeated name decides what the app reads.
        self.members.get_mut(first..)?.sort_by(|a, b| a.0.cmp(&b.0));
        hash.update(b"{");
        for (name, value) in self.members.drain(first..) {
            write(hash, b':', &name);
            hash.update(value);
        }
        hash.update(b"}");
        Some(())
    }

    fn array(&mut self, hash: &mut Sha256, ignored: &Ignored, depth: usize) -> Option<()> {
        self.tokens.skip_delimiter()?;
        hash.update(b"[");
        let mut index = 0;
        while self.tokens.peek()? != b']' {
            let ignored = ignored.in_element(index);
            if ignored.is_all() {
                self.value(&mut Sha256::new(), &Ignored::default(), depth)?;
            } else {
                self.value(hash, &ignored, depth)?;
            }
            index += 1;
        }
        self.tokens.skip_delimiter()?;
        hash.update(b"]");
        Some(())
    }
}

fn write(hash: &mut Sha256, tag: u8, bytes: &[u8]) {
    hash.update([tag]);
    hash.update((bytes.len() as u64).to_be_bytes());
    hash.update(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(json: &str, ignore: &[&str]) -> Option<String> {
        let ignore: Vec<_> = ignore.iter().map(|text| text.parse().unwrap()).collect();
        hash(json.as_bytes(), &ignore).map(|hash| data_encoding::HEXLOWER.encode(&hash))
    }

    #[test]
    fn the_hash_is_pinned_whatever_the_layout() {
        let pinned =
            Some("78d9c29a34280e80c7fd4af5c40ad59a3c4dc1ff1290ada3dffcf45a97e3aa5a".to_owned());
        assert_eq!(of(r#"{"a":"x","b":[1.0,null]}"#, &[]), pinned);
        assert_eq!(
            of(r#" { "b": [ 1.0 , null ], "\u0061": "\u0078" } "#, &[]),
            pinned
        );
        let noisy = r#"{"a":"x","n":{"a":"\""},"b":[1.0,7,null]}"#;
        assert_eq!(of(noisy, &["/n", "/b/1", "/a/x"]), pinned);
    }

    #[test]
    fn different_values_differ() {
        let texts = [
            "9007199254740992",
            "9007199254740993",
            "1",
            "1.0",
            r#""1""#,
            "[]",
            "{}",
            "[[1],2]",
            "[[1,2]]",
            r#"{"a":1,"a":2}"#,
            r#"{"a":2,"a":1}"#,
            r#""\ud800""#,
            r#""\ud801""#,
        ];
        let hashes: std::collections::HashSet<_> =
            texts.iter().map(|text| of(text, &[]).unwrap()).collect();
        assert_eq!(hashes.len(), texts.len());
    }

    #[test]
    fn broken_deep_or_wide_json_has_no_hash() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let wide = format!(r#"{{{}"a":0}}"#, r#""a":0,"#.repeat(MAX_MEMBERS));
        assert!(of(&nested(MAX_DEPTH), &[]).is_some());
        for text in [
            "",
            "[1 2]",
            "{} x",
            &nested(MAX_DEPTH + 1),
            &nested(100_000),
            &wide,
        ] {
            assert_eq!(of(text, &[]), None);
        }
    }
}
