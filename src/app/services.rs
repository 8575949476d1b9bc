use std::sync::Arc;

use crate::attempt::{Lane, Tasks};
use crate::config::Process;
use crate::gate::Budget;
use crate::ledger::Ledger;
use crate::source::Source;
use crate::store::Store;
use crate::store::redis::Redis;
use crate::store::sqlite::Sqlite;
use crate::telemetry::Metrics;
use crate::upstream::App;

/// What all sources share, for as long as the process runs.
pub struct Services {
    pub metrics: Metrics,
    pub ledger: Arc<Ledger>,
    pub tasks: Arc<Tasks>,
    pub budget: Arc<Budget>,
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
            tasks: Tasks::new(),
            budget: Arc::default(),
            redis: None,
        })
    }

    pub fn lane(&self, source: Source, app: Arc<dyn App>) -> anyhow::Result<Arc<Lane>> {
        Ok(Arc::new(Lane {
            book: self
                .ledger
                .book(source.id.clone(), source.ttl, source.capacity),
            metrics: self.metrics.source(&source.name)?,
            tasks: self.tasks.clone(),
            source,
            app,
        }))
    }
}
