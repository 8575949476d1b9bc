//! Reads the tokens of a JSON text in order. serde_json shows a number's digits only by reading
//! each level again, and this needs one pass.

use std::borrow::Cow;

use memchr::memchr2;

use super::json::unquote;

/// The deepest nesting that is hashed.
pub const MAX_DEPTH: usize = 128;

/// What is left of a text. It checks no grammar, so invalid JSON may give tokens too.
pub struct Tokens<'a>(pub &'a [u8]);

impl<'a> Tokens<'a> {
    /// The first byte of the next token. Commas and colons count as spacing.
    pub fn peek(&mut self) -> Option<u8> {
        let is_token = |byte: &u8| *byte > b' ' && *byte != b',' && *byte != b':';
        self.take(self.0.iter().position(is_token)?)?;
        self.0.first().copied()
    }

    /// Passes a bracket or a brace.
    pub fn skip_delimiter(&mut self) -> Option<()> {
        self.take(1).map(drop)
    }

    /// The content of a string.
    pub fn string(&mut self) -> Option<Cow<'a, [u8]>> {
        let mut end = 1;
        let mut has_escapes = false;
        loop {
            end += memchr2(b'"', b'\\', self.0.get(end..)?)?;
            if self.0.get(end) == Some(&b'"') {
                break;
            }
            has_escapes = true;
            end += 2;
        }
        let literal = self.take(end + 1)?;
        match has_escapes {
            true => unquote(literal),
            false => literal.get(1..end).map(Cow::from),
        }
    }

    /// A number, `true`, `false` or `null`.
    pub fn scalar(&mut self) -> Option<&'a [u8]> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        self.take(self.0.iter().take_while(is_part).count().max(1))
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }
}
