use std::sync::Arc;

use crate::attempt::{Lane, Tasks};
use crate::config::Process;
use crate::ledger::Ledger;
use crate::source::Source;
use crate::store::redis::Redis;
use crate::store::sqlite::Sqlite;
use crate::store::{Store, StoreError};
use crate::telemetry::Metrics;
use crate::upstream::App;

/// What all sources share.
pub struct Services {
    pub metrics: Metrics,
    pub ledger: Arc<Ledger>,
    pub tasks: Arc<Tasks>,
}

pub fn open_store(settings: &Process) -> Result<Arc<dyn Store>, StoreError> {
    Ok(match &settings.store {
        Some(redis) => Arc::new(Redis::start(redis.clone())),
        None => Arc::new(Sqlite::open(&settings.data_dir.join("events.db"))?),
    })
}

impl Services {
    pub fn new(store: Arc<dyn Store>) -> anyhow::Result<Self> {
        let metrics = Metrics::new()?;
        Ok(Self {
            ledger: Ledger::new(store, metrics.store.clone()),
            metrics,
            tasks: Tasks::new(),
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
