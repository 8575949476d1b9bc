//! A checksum of JSON that is blind to member order, spacing and escapes. Part of the stored format.
//!
//! It is far cheaper than the `canonical` hash, but anyone can make it collide. So it may report a
//! difference, and must never decide that two events are one.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::ignored::Ignored;
use super::json_tokens::{MAX_DEPTH, Tokens};
use super::pointer::Pointer;

/// The checksum of JSON less the ignored values. Text that is not JSON may have none.
pub fn of(json: &[u8], ignore: &[Pointer]) -> Option<u32> {
    let mut tokens = Tokens(json);
    let sum = value(&mut tokens, &Ignored::new(ignore), 0)?;
    tokens.peek().is_none().then_some(sum as u32)
}

fn value(tokens: &mut Tokens, ignored: &Ignored, depth: usize) -> Option<u64> {
    match tokens.peek()? {
        b'{' | b'[' if depth == MAX_DEPTH => None,
        b'{' => object(tokens, ignored, depth + 1),
        b'[' => array(tokens, ignored, depth + 1),
        b'"' => Some(xxh3_64(&tokens.string()?)),
        _ => Some(!xxh3_64(tokens.scalar()?)),
    }
}

/// Adds the members up, which needs no sorting.
fn object(tokens: &mut Tokens, ignored: &Ignored, depth: usize) -> Option<u64> {
    tokens.skip_delimiter()?;
    let mut sum = 0_u64;
    while tokens.peek()? != b'}' {
        let name = tokens.string()?;
        let ignored = ignored.in_member(&name);
        let value = value(tokens, &ignored, depth)?;
        if !ignored.is_all() {
            sum = sum.wrapping_add(chain(xxh3_64(&name), value));
        }
    }
    tokens.skip_delimiter()?;
    Some(chain(b'{'.into(), sum))
}

fn array(tokens: &mut Tokens, ignored: &Ignored, depth: usize) -> Option<u64> {
    tokens.skip_delimiter()?;
    let mut sum = b'['.into();
    let mut index = 0;
    while tokens.peek()? != b']' {
        let ignored = ignored.in_element(index);
        let value = value(tokens, &ignored, depth)?;
        if !ignored.is_all() {
            sum = chain(sum, value);
        }
        index += 1;
    }
    tokens.skip_delimiter()?;
    Some(sum)
}

fn chain(first: u64, second: u64) -> u64 {
    xxh3_64_with_seed(&second.to_le_bytes(), first)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn checksum(json: &str, ignore: &[&str]) -> Option<u32> {
        let ignore: Vec<_> = ignore.iter().map(|text| text.parse().unwrap()).collect();
        of(json.as_bytes(), &ignore)
    }

    #[test]
    fn the_checksum_is_pinned_whatever_the_layout() {
        for (json, ignore) in [
            (r#"{"a":"x","b":[1.0,null]}"#, &[][..]),
            (r#" { "b": [ 1.0 , null ], "\u0061": "\u0078" } "#, &[]),
            (
                r#"{"a":"x","n":{"a":"\""},"b":[1.0,7,null]}"#,
                &["/n", "/*/1", "/a/x"],
            ),
        ] {
            assert_eq!(checksum(json, ignore), Some(4_139_174_400), "{json}");
        }
    }

    #[test]
    fn values_that_moved_or_changed_their_type_differ() {
        let texts = [
            "1",
            "1.0",
            r#""1""#,
            "[]",
            "{}",
            "[1,2]",
            "[2,1]",
            "[[1],2]",
            "[[1,2]]",
            r#"{"a":"b"}"#,
            r#"{"b":"a"}"#,
            r#"{"a":1,"b":2}"#,
            r#"{"a":2,"b":1}"#,
            r#"{"a":{"b":1},"c":{}}"#,
            r#"{"a":{},"c":{"b":1}}"#,
        ];
        let sums: HashSet<_> = texts.map(|text| checksum(text, &[]).unwrap()).into();
        assert_eq!(sums.len(), texts.len());
    }

    #[test]
    fn a_form_or_broken_or_deep_json_has_no_checksum() {
        for text in ["", "a=1&b=2", "{} x", r#"{"a":"\"#, &"[".repeat(100_000)] {
            assert_eq!(checksum(text, &[]), None);
        }
    }
}
