//! What a sender signs, as in `{timestamp}.{body}`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use http::header::HOST;

use super::Reason;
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
    Method,
    Value(Selector),
}

#[derive(Debug, thiserror::Error)]
pub enum BadTemplate {
    #[error("a brace has no partner; write the text as in \"{{timestamp}}.{{body}}\"")]
    Brace,
    #[error("nothing of the request is signed; name its parts in braces, as in \"{{body}}\"")]
    Constant,
    #[error("braces hold body, timestamp, url, method or a selector: {0}")]
    Selector(#[from] BadSelector),
}

impl Template {
    pub fn has_timestamp(&self) -> bool {
        self.pieces.contains(&Piece::Timestamp)
    }

    pub fn has_url(&self) -> bool {
        self.pieces.contains(&Piece::Url)
    }

    /// Whether the body, or some of it, is signed.
    pub fn reads_body(&self) -> bool {
        self.pieces.iter().any(|piece| match piece {
            Piece::Value(selector) => selector.reads_body(),
            piece => *piece == Piece::Body,
        })
    }

    pub(super) fn fill<'a>(
        &'a self,
        view: &'a View,
        timestamp: &'a [u8],
        public_url: Option<&str>,
    ) -> Result<Vec<Cow<'a, [u8]>>, Reason> {
        let request = view.request();
        let fill = |piece: &'a Piece| {
            Ok(match piece {
                Piece::Text(text) => text.as_bytes().into(),
                Piece::Body => request.body.as_ref().into(),
                Piece::Timestamp => timestamp.into(),
                Piece::Url => url(view, public_url).into(),
                Piece::Method => request.method.as_str().as_bytes().into(),
                Piece::Value(selector) => (view.get(selector))
                    .or_else(|| selector.is_optional().then(Cow::default))
                    .ok_or_else(|| Reason::MissingPart(selector.to_string()))?,
            })
        };
        self.pieces.iter().map(fill).collect()
    }
}

fn url(view: &View, public_url: Option<&str>) -> Vec<u8> {
    let request = view.request();
    let target = (request.target.path_and_query()).map_or("/", |target| target.as_str());
    let host = (request.headers.get(HOST)).map_or(&[][..], |host| host.as_bytes());
    match public_url {
        Some(base) => [base.trim_end_matches('/'), target].concat().into(),
        None => [b"https://", host, target.as_bytes()].concat(),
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
