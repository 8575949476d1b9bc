//! A compiled source: where its webhooks come in, how they are told apart, and its policies.

mod contents;
#[cfg(test)]
mod fuzz;
pub mod handshake;
mod lookup;
mod path;
mod prefix;
mod records;
mod route;
mod spellings;
mod statuses;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use strum::{Display, EnumString, VariantNames};

pub use contents::{Batch, Contents, OnPartial};
pub use lookup::Lookup;
pub use path::Pattern;
pub use prefix::Prefix;
pub use records::{Mention, RecordRule};
pub use route::{Condition, Route};
pub use spellings::Spellings;
pub use statuses::Statuses;

use crate::ledger::Capacity;
use crate::provider::{Identity, Selector, Verifier};
use crate::rules::Policy;
use crate::store::Scope;
use crate::upstream;

pub struct Source {
    pub name: String,
    pub id: Scope,
    pub provider: Option<String>,
    pub route: Route,
    pub verifier: Verifier,
    pub identity: Identity,
    /// `None` is forever.
    pub ttl: Option<Duration>,
    pub mode: Mode,
    pub wait: Duration,
    pub policy: Policy,
    pub on_store_error: OnStoreError,
    pub on_missing_key: OnMissingKey,
    pub success_statuses: Statuses,
    pub unknown_statuses: Statuses,
    pub ack: Ack,
    pub handshakes: Vec<handshake::Handshake>,
    /// The largest first response that duplicates get in place of `ack`.
    pub repeat_response: Option<usize>,
    pub batch: Option<Batch>,
    pub labels: Vec<(String, Selector)>,
    pub annotate: bool,
    pub records: Vec<RecordRule>,
    pub lookup: Option<Lookup>,
    pub pace: Pace,
    pub capacity: Capacity,
    pub spool_capacity: Capacity,
    pub upstream: upstream::Settings,
    pub sample: Option<Sample>,
}

/// The end of a lease in which its owner has stopped sending and only settles.
pub const TIME_TO_SETTLE: Duration = Duration::from_secs(3);
/// What a lease allows for getting the claim.
pub const TIME_TO_CLAIM: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Proxy,
    Inbox,
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum OnStoreError {
    Reject,
    Forward,
    Spool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum OnMissingKey {
    Forward,
    Reject,
}

/// The answer to duplicates and stored events.
#[derive(Clone, Debug, Default)]
pub struct Ack {
    pub status: StatusCode,
    pub body: Bytes,
    pub content_type: Option<HeaderValue>,
}

/// How fast one replica makes late deliveries.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub concurrency: u32,
    /// The least time from one start to the next.
    pub interval: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            concurrency: 8,
            interval: Duration::ZERO,
        }
    }
}

/// A test event for `oncegate send`, in which `$ID` stands for a fresh id.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub headers: HeaderMap,
    pub body: String,
}
