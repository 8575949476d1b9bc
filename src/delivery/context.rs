//! One source with its services.

use std::sync::Arc;

use super::batches::Batches;
use super::claims::Claims;
use super::forwarder::Forwarder;
use super::lines::Lines;
use super::lookup::AppLookup;
use super::record_locks::RecordLocks;
use super::records::Records;
use super::settler::Settler;
use super::stored_requests::StoredRequests;
use super::tasks::Tasks;
use super::waker::Waker;
use crate::db::EventStore;
use crate::fetch::{Fetcher, KeyCache};
use crate::resources::{Limiter, MemoryBudget};
use crate::source::Source;
use crate::telemetry::{Activity, SourceMetrics};
use crate::upstream::Upstream;

/// What a source's services are built from.
pub struct SourceParts {
    pub source: Source,
    pub events: EventStore,
    pub spool: Option<EventStore>,
    pub app: Arc<dyn Upstream>,
    pub key_cache: Arc<KeyCache>,
    pub limiter: Arc<Limiter>,
    pub budget: Arc<MemoryBudget>,
    pub metrics: SourceMetrics,
    pub activity: Arc<Activity>,
    pub tasks: Arc<Tasks>,
}

/// A source joined to its store and its app. It has no behaviour of its own.
pub struct SourceContext {
    pub source: Arc<Source>,
    pub events: EventStore,
    /// The queue on this replica's disk, for events that came while the store was down.
    pub spool: Option<EventStore>,
    pub fetcher: Fetcher,
    pub claims: Claims,
    pub batches: Batches,
    pub records: Records,
    pub record_locks: RecordLocks,
    pub lines: Lines,
    pub waker: Waker,
    pub forwarder: Forwarder,
    pub lookup: AppLookup,
    pub settler: Settler,
    pub stored_requests: StoredRequests,
    pub metrics: Arc<SourceMetrics>,
    pub activity: Arc<Activity>,
    pub tasks: Arc<Tasks>,
}

impl From<SourceParts> for SourceContext {
    fn from(parts: SourceParts) -> Self {
        let source = Arc::new(parts.source);
        let metrics = Arc::new(parts.metrics);
        let events = parts.events;
        let lines = Lines::new(&source, &events);
        let waker = Waker::new(&events, &lines);
        let records = Records::new(&source, &events, &waker, &metrics);
        Self {
            fetcher: Fetcher::new(parts.key_cache),
            claims: Claims::new(&source, &events, &parts.limiter),
            batches: Batches::new(&source, &events, &metrics),
            record_locks: RecordLocks::new(&source, &events, &records, &lines, &waker),
            records,
            lines,
            waker,
            forwarder: Forwarder::new(&source, &parts.app, &parts.limiter, &metrics),
            lookup: AppLookup::new(&source, &parts.app),
            settler: Settler::new(&source, &events, &parts.tasks, &metrics),
            stored_requests: StoredRequests::new(&source, &parts.budget),
            source,
            events,
            spool: parts.spool,
            metrics,
            activity: parts.activity,
            tasks: parts.tasks,
        }
    }
}
