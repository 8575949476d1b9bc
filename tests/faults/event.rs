//! Events are numbers. Everything else about one follows from its number.

use crate::support::Hook;

/// Names and settings. None of these settings allows a repeat.
pub const SOURCES: [(&str, &str); 4] = [
    ("proxy", "mode: proxy"),
    ("inbox", "mode: inbox"),
    (
        "proxy-spool",
        "mode: proxy, on_store_error: spool, on_app_error: queue",
    ),
    ("inbox-spool", "mode: inbox, on_store_error: spool"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event(pub usize);

impl Event {
    pub fn source(self) -> &'static str {
        SOURCES[self.0 % SOURCES.len()].0
    }

    pub fn key(self) -> String {
        format!("evt_{}", self.0)
    }

    pub fn body(self) -> String {
        let padding = "x".repeat(self.0 % 500);
        format!(r#"{{"id":"{}","padding":"{padding}"}}"#, self.key())
    }

    pub fn hook(self) -> Hook {
        Hook::stripe_body(self.body()).to(&format!("/{}", self.source()))
    }

    /// The event that has exactly this body.
    pub fn with_body(body: &[u8]) -> Option<Self> {
        let text = str::from_utf8(body).ok()?;
        let (number, _) = text.strip_prefix(r#"{"id":"evt_"#)?.split_once('"')?;
        Some(Self(number.parse().ok()?)).filter(|event| event.body() == text)
    }

    /// Half of each source's events get no copies, since a copy would make up for a loss.
    pub fn may_be_copied(self) -> bool {
        (self.0 / SOURCES.len()).is_multiple_of(2)
    }

    /// Some events are never retried, so that oncegate has to settle them unprompted.
    pub fn is_retried(self) -> bool {
        !self.0.is_multiple_of(13)
    }
}
