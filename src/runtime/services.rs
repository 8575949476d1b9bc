//! What all sources share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::admin::Sessions;
use crate::config::Process;
use crate::db::Database;
use crate::delivery::{SourceContext, SourceParts, Tasks};
use crate::fetch::KeyCache;
use crate::resources::{Limiter, MemoryBudget, PermitPool};
use crate::settings::Address;
use crate::settings::Retention;
use crate::source::{OnStoreError, Source};
use crate::store::sqlite::Sqlite;
use crate::store::{self, SourceId, Store};
use crate::telemetry::{Activity, Metrics, Operation};
use crate::upstream::Upstream;
use crate::worker::Schedule;

/// Sources share permits if they have the same app, and the same fixed limit or none.
type PermitPoolKey = (Address, Option<u32>);

/// What all sources share, for as long as the process runs.
pub struct Services {
    pub metrics: Metrics,
    pub db: Arc<Database>,
    pub activity: Arc<Activity>,
    pub tasks: Arc<Tasks>,
    pub budget: Arc<MemoryBudget>,
    pub sessions: Arc<Sessions>,
    /// Opened when a source first needs it.
    pub(super) spool: OnceLock<Arc<Database>>,
    /// Each outlives a reload.
    key_cache: Arc<KeyCache>,
    permit_pools: Mutex<HashMap<PermitPoolKey, Weak<PermitPool>>>,
    schedules: Mutex<HashMap<SourceId, Arc<Schedule>>>,
}

impl Services {
    pub fn open(settings: &Process) -> anyhow::Result<Self> {
        let mut services = Self::on(store::open(&settings.store, &settings.data_dir)?)?;
        services.metrics.set_compact(settings.compact_metrics);
        Ok(services)
    }

    pub fn on(store: Arc<dyn Store>) -> anyhow::Result<Self> {
        let metrics = Metrics::new()?;
        let db = Database::new(store, metrics.store.clone());
        Ok(Self {
            metrics,
            db,
            activity: Arc::default(),
            tasks: Arc::default(),
            budget: MemoryBudget::new(usize::MAX),
            sessions: Arc::default(),
            spool: OnceLock::new(),
            key_cache: Arc::default(),
            permit_pools: Mutex::default(),
            schedules: Mutex::default(),
        })
    }

    /// Opens the spool if a source asks for it. One that is left from earlier settings is opened
    /// too, so that what is in it gets delivered.
    pub fn open_spool(&self, settings: &Process, sources: &[Source]) -> anyhow::Result<()> {
        let file = settings.data_dir.join("spool.db");
        let is_wanted = sources
            .iter()
            .any(|source| source.on_store_error == OnStoreError::Spool);
        if self.spool.get().is_none() && (is_wanted || file.exists()) {
            self.spool_on(Arc::new(Sqlite::open(&file)?));
        }
        Ok(())
    }

    pub fn spool_on(&self, store: Arc<dyn Store>) {
        self.spool
            .get_or_init(|| Database::new(store, self.metrics.store.all_as(Operation::Spool)));
    }

    pub fn schedule(&self, id: &SourceId) -> Arc<Schedule> {
        self.schedules.lock().entry(id.clone()).or_default().clone()
    }

    fn limiter(&self, source: &Source) -> Arc<Limiter> {
        let limit = source.app_limit();
        let mut pools = self.permit_pools.lock();
        pools.retain(|_, pool| pool.strong_count() > 0);
        let shared = pools
            .entry((source.upstream.address.clone(), limit.fixed()))
            .or_default();
        let pool = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&pool);
        Limiter::on(pool, &source.name, limit)
    }

    pub fn context(
        &self,
        source: Source,
        app: Arc<dyn Upstream>,
    ) -> anyhow::Result<Arc<SourceContext>> {
        // An event that has left the spool needs no remembering there.
        let spool = self.spool.get().map(|spool| {
            spool.event_store(
                source.id.clone(),
                Retention::for_ttl(Duration::from_millis(1)),
                source.spool_capacity,
            )
        });
        Ok(Arc::new(SourceContext::from(SourceParts {
            spool,
            events: self
                .db
                .event_store(source.id.clone(), source.retention, source.capacity),
            key_cache: self.key_cache.clone(),
            limiter: self.limiter(&source),
            budget: self.budget.clone(),
            metrics: self.metrics.source(&source.name)?,
            activity: self.activity.clone(),
            tasks: self.tasks.clone(),
            source,
            app,
        })))
    }
}
