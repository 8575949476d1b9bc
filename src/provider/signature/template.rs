//! What a sender signs, as in `{timestamp}.{body}`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::{Reason, form, url};
use crate::provider::selector::BadSelector;
use crate::provider::{Selector, View};

#[derive(Clone, Debug)]
pub struct Template {
    pieces: Vec<Piece>,
    text: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    Body,
    Timestamp,
    Url,
    DecodedUrl,
    SortedForm,
    Method,
    Value(Selector),
}

/// What a template needs beside the request.
#[derive(Clone, Copy)]
pub(super) struct Blanks<'a> {
    pub timestamp: &'a [u8],
    pub url: &'a [u8],
    /// The URL holds the body's hash, which stands in for the form.
    pub is_hashed: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BadTemplate {
    #[error("a brace has no partner; write the text as in \"{{timestamp}}.{{body}}\"")]
    Brace,
    #[error("nothing of the request is signed; name its parts in braces, as in \"{{body}}\"")]
    Constant,
    #[error(
        "braces hold body, timestamp, url, decoded_url, sorted_form, method or a selector: {0}"
    )]
    Selector(#[from] BadSelector),
}

impl Template {
    pub fn has_timestamp(&self) -> bool {
        self.pieces.contains(&Piece::Timestamp)
    }

    pub fn has_url(&self) -> bool {
        (self.pieces.iter()).any(|piece| matches!(piece, Piece::Url | Piece::DecodedUrl))
    }

    pub fn has_body(&self) -> bool {
        (self.pieces.iter()).any(|piece| matches!(piece, Piece::Body | Piece::SortedForm))
    }

    /// Whether the body, or some of it, is signed.
    pub fn reads_body(&self) -> bool {
        self.has_body()
            || (self.pieces.iter())
                .any(|piece| matches!(piece, Piece::Value(selector) if selector.reads_body()))
    }

    pub(super) fn fill<'a>(
        &'a self,
        view: &'a View,
        blanks: Blanks<'a>,
    ) -> Result<Vec<Cow<'a, [u8]>>, Reason> {
        let request = view.request();
        let fill = |piece: &'a Piece| {
            Ok(match piece {
                Piece::Text(text) => text.as_bytes().into(),
                Piece::Body => request.body.as_ref().into(),
                Piece::Timestamp => blanks.timestamp.into(),
                Piece::Url => blanks.url.into(),
                Piece::DecodedUrl => url::decoded(blanks.url).into(),
                Piece::SortedForm if blanks.is_hashed => Cow::default(),
                Piece::SortedForm => form::sorted(request)?.into(),
                Piece::Method => request.method.as_str().as_bytes().into(),
                Piece::Value(selector) => (view.get(selector))
                    .or_else(|| selector.is_optional().then(Cow::default))
                    .ok_or_else(|| Reason::MissingPart(selector.to_string()))?,
            })
        };
        self.pieces.iter().map(fill).collect()
    }
}

impl Default for Template {
    fn default() -> Self {
        Self {
            pieces: vec![Piece::Body],
            text: "{body}".into(),
        }
    }
}

impl FromStr for Template {
    type Err = BadTemplate;

    fn from_str(text: &str) -> Result<Self, BadTemplate> {
        let literal = |text: &str| match text {
            "" => Ok(None),
            _ if text.contains('}') => Err(BadTemplate::Brace),
            _ => Ok(Some(Piece::Text(text.to_owned()))),
        };
        let (first, rest) = text.split_once('{').ok_or(BadTemplate::Constant)?;
        let mut pieces = Vec::from_iter(literal(first)?);
        for run in rest.split('{') {
            let (name, after) = run.split_once('}').ok_or(BadTemplate::Brace)?;
            pieces.push(match name.trim().to_lowercase().as_str() {
                "body" => Piece::Body,
                "timestamp" => Piece::Timestamp,
                "url" => Piece::Url,
                "decoded_url" => Piece::DecodedUrl,
                "sorted_form" => Piece::SortedForm,
                "method" => Piece::Method,
                _ => Piece::Value(name.parse()?),
            });
            pieces.extend(literal(after)?);
        }
        Ok(Self {
            pieces,
            text: text.to_owned(),
        })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.text.escape_debug())
    }
}
