use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::admin::Sessions;
use crate::attempt::{Lane, Tasks};
use crate::config::Process;
use crate::gate::Budget;
use crate::ledger::Ledger;
use crate::source::{OnStoreError, Source};
use crate::store::Store;
use crate::store::redis::Redis;
use crate::store::sqlite::Sqlite;
use crate::telemetry::{Activity, Metrics, Operation};
use crate::upstream::App;

/// What all sources share, for as long as the process runs.
pub struct Services {
    pub metrics: Metrics,
    pub ledger: Arc<Ledger>,
    pub activity: Arc<Activity>,
    pub tasks: Arc<Tasks>,
    pub budget: Arc<Budget>,
    pub sessions: Arc<Sessions>,
    /// Opened when a source first needs it.
    pub(super) spool: OnceLock<Arc<Ledger>>,
    pub(super) redis: Option<Arc<Redis>>,
}

impl Services {
    pub fn open(settings: &Process) -> anyhow::Result<Self> {
        let Some(redis) = &settings.store else {
            return Self::on(Arc::new(Sqlite::open(
                &settings.data_dir.join("events.db"),
            )?));
        };
        let redis = Arc::new(Redis::start(redis.clone()));
        Ok(Self {
            redis: Some(redis.clone()),
            ..Self::on(redis)?
        })
    }

    pub fn on(store: Arc<dyn Store>) -> anyhow::Result<Self> {
        let metrics = Metrics::new()?;
        let ledger = Ledger::new(store, metrics.store.clone());
        Ok(Self {
            metrics,
            ledger,
            activity: Arc::default(),
            tasks: Tasks::new(),
            budget: Arc::default(),
            sessions: Arc::default(),
            spool: OnceLock::new(),
            redis: None,
        })
    }

    /// Also opens a spool that no source asks for any more, so that what is in it gets delivered.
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
            .get_or_init(|| Ledger::new(store, self.metrics.store.all_as(Operation::Spool)));
    }

    pub fn lane(&self, source: Source, app: Arc<dyn App>) -> anyhow::Result<Arc<Lane>> {
        // An event that has left the spool needs no remembering there.
        let spool = self.spool.get().map(|spool| {
            spool.book(
                source.id.clone(),
                Some(Duration::from_millis(1)),
                source.spool_capacity,
            )
        });
        Ok(Arc::new(Lane {
            spool,
            book: self
                .ledger
                .book(source.id.clone(), source.ttl, source.capacity),
            metrics: self.metrics.source(&source.name)?,
            activity: self.activity.clone(),
            tasks: self.tasks.clone(),
            source,
            app,
        }))
    }
}
