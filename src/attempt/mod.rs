//! Claim, send, settle: the one way in which an event reaches the app, now or later.

mod chores;
mod claim;
mod elements;
mod lookup;
mod operate;
mod records;
mod send;
mod settle;
mod spool;
mod tasks;
mod turns;

use std::sync::Arc;

pub use claim::{Arrived, Claim, Outage, new_owner};
pub use elements::Survey;
pub use send::{Exchange, Parcel, annotate, outgoing};
pub use settle::{Attempt, outcome_of_ruling};
pub use tasks::Tasks;
pub use turns::Records;

use crate::ledger::Book;
use crate::source::Source;
use crate::telemetry::{Activity, SourceMetrics};
use crate::upstream::App;

/// A source joined to its store and its app.
pub struct Lane {
    pub source: Source,
    pub book: Book,
    /// On this replica's disk. Its events are all `Queued`.
    pub spool: Option<Book>,
    pub app: Arc<dyn App>,
    pub metrics: SourceMetrics,
    pub activity: Arc<Activity>,
    pub tasks: Arc<Tasks>,
}
