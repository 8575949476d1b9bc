//! A store, with the state that all of its sources share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;

use super::arrivals::Arrivals;
use super::changes::Changes;
use super::clock::Clock;
use super::failure_log::FailureLog;
use super::state_index::SourceStats;
use super::usage::Usage;
use crate::model::Millis;
use crate::settings::{KeyId, Keyring};
use crate::store::{Call, Health, SourceId, Store, StoreError, StoreSettings};
use crate::telemetry::trace::Span;
use crate::telemetry::{Operation, StoreMetrics};

/// How many bulk calls, each for one chunk of a batch's elements, may be at the store at once.
const MAX_BULK_CALLS: usize = 8;

/// An open store with its clock and metrics. It outlives a reload.
pub struct Database {
    pub(super) store: Arc<dyn Store>,
    pub(super) clock: Clock,
    pub(super) metrics: StoreMetrics,
    pub(super) keyring: ArcSwap<Keyring>,
    failures: FailureLog,
    pub(super) bulk_calls: Semaphore,
    pub(super) sources: Mutex<BTreeMap<SourceId, Arc<LocalState>>>,
    pub(super) has_unannounced: Notify,
    has_failed: AtomicBool,
    is_down: AtomicBool,
}

/// What this replica keeps in memory about one source.
#[derive(Default)]
pub(super) struct LocalState {
    pub usage: Usage,
    pub arrivals: Arrivals,
    pub changes: Changes,
    pub last_stats: Mutex<Option<SourceStats>>,
    /// As in `SourceStats`. Only a visit to the lines can tell.
    pub parked_since: Mutex<Option<Millis>>,
}

impl Database {
    pub fn new(store: Arc<dyn Store>, metrics: StoreMetrics) -> Arc<Self> {
        Arc::new(Self {
            store,
            clock: Clock::new(),
            metrics,
            keyring: ArcSwap::default(),
            failures: FailureLog::default(),
            bulk_calls: Semaphore::new(MAX_BULK_CALLS),
            sources: Mutex::default(),
            has_unannounced: Notify::new(),
            has_failed: AtomicBool::new(false),
            is_down: AtomicBool::new(false),
        })
    }

    /// Records that these sources are in use, and returns every source that any replica recorded.
    pub async fn register_sources(&self, in_use: &[SourceId]) -> Result<Vec<SourceId>, StoreError> {
        self.measured(Operation::List, self.store.register_sources(in_use))
            .await
    }

    pub(super) fn local_state(&self, source: &SourceId) -> Arc<LocalState> {
        self.sources
            .lock()
            .entry(source.clone())
            .or_default()
            .clone()
    }

    /// The store's time, as near as this replica can tell.
    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    /// Passes new credentials on to the store after a reload.
    pub fn reconfigure(&self, settings: &StoreSettings) {
        self.store.reconfigure(settings);
    }

    pub fn set_keyring(&self, keyring: Keyring) {
        self.keyring.store(Arc::new(keyring));
    }

    /// The id of the key that encrypts, if there is one.
    pub fn current_key(&self) -> Option<KeyId> {
        self.keyring.load().current().map(|key| key.id())
    }

    /// Removes what was deleted from the store's own files, where that is ours to do.
    pub async fn scrub(&self) -> Result<(), StoreError> {
        self.measured(Operation::Operate, self.store.scrub()).await
    }

    pub async fn health(&self) -> Result<Health, StoreError> {
        let health = self.measured(Operation::Health, self.store.health()).await;
        self.is_down.store(health.is_err(), Relaxed);
        health
    }

    /// Whether the last health check failed.
    pub fn is_down(&self) -> bool {
        self.is_down.load(Relaxed)
    }

    /// Whether a store call has failed since this was last asked.
    pub fn take_failure(&self) -> bool {
        self.has_failed.swap(false, Relaxed)
    }

    /// Awaits a store call, and records its duration and whether it failed.
    pub(super) async fn measured<T>(
        &self,
        operation: Operation,
        call: Call<'_, T>,
    ) -> Result<T, StoreError> {
        let started = Instant::now();
        let span = Span::store_call(self.metrics.label(operation));
        let result = call.await;
        let result = result.inspect_err(|error| self.failures.note(operation, error));
        self.metrics
            .record(operation, started.elapsed(), result.is_ok());
        if let Err(error) = &result {
            span.fail(error.into());
            self.has_failed.store(true, Relaxed);
        }
        result
    }
}
