//! Takes up a changed configuration, secret or certificate, and does so at once on SIGHUP.

use std::mem::replace;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::signal::unix::Signal;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Services;
use super::generation::Generation;
use crate::config::{Config, Layers, Problems, WatchedFiles, Watcher};
use crate::telemetry::Reload;

const INTERVAL: Duration = Duration::from_secs(1);
/// How many looks a directory of tenants gets to come to rest. A busy one never does.
const MAX_LOOKS: u32 = 3;
/// How much of an error the console gets. The log has all of it.
const MAX_ERROR_CHARS: usize = 1000;

pub struct Reloader {
    pub services: Arc<Services>,
    pub current: Arc<ArcSwap<Generation>>,
    pub tls: Arc<ArcSwapOption<rustls::ServerConfig>>,
    pub layers: Layers,
    /// The files as the last load found them, whether or not it succeeded.
    pub watched: WatchedFiles,
    pub hangup: Signal,
}

impl Reloader {
    pub async fn run(mut self) -> anyhow::Result<()> {
        let mut watcher = Watcher::default();
        let mut last_look = self.watched.clone();
        let mut looks_since_change = 0_u32;
        let mut failure = None;
        let mut reported_at = Instant::now();
        loop {
            let is_asked_for = timeout(INTERVAL, self.hangup.recv()).await.is_ok();
            let watched = self.watched.clone();
            let look;
            (look, watcher) =
                spawn_blocking(move || (watcher.look(&watched, Instant::now()), watcher)).await?;
            let has_changed = look != self.watched;
            looks_since_change = if has_changed {
                looks_since_change.saturating_add(1)
            } else {
                0
            };
            // Two looks have to agree, so that a file which is half written is left alone.
            let is_at_rest = look == last_look
                || (looks_since_change >= MAX_LOOKS && look.agrees_on_files(&last_look));
            if is_asked_for || (has_changed && is_at_rest) {
                let layers = self.layers.clone();
                let (config, watched) =
                    spawn_blocking(move || Config::load_and_watch(&layers)).await?;
                // A write may have begun since the look.
                if is_asked_for || watched.agrees_on_files(&look) {
                    let earlier = replace(&mut failure, self.reload(config, watched).err());
                    if failure != earlier {
                        self.services.activity.record_reload(failure.clone());
                    }
                    looks_since_change = 0;
                }
            }
            if failure.is_some() && reported_at.elapsed() >= Reload::LIFETIME / 3 {
                self.services.activity.record_reload(failure.clone());
                reported_at = Instant::now();
            }
            last_look = look;
        }
    }

    fn reload(
        &mut self,
        config: Result<Config, Problems>,
        watched: WatchedFiles,
    ) -> Result<(), String> {
        self.watched = watched;
        let result = config
            .map_err(Into::into)
            .and_then(|config| self.apply(config));
        self.services.metrics.record_reload(result.is_ok());
        match &result {
            Ok(()) => tracing::info!("reloaded"),
            Err(error) => tracing::error!(
                error = error.to_string(),
                "cannot reload; the old settings stay"
            ),
        }
        result.map_err(|error| error.to_string().chars().take(MAX_ERROR_CHARS).collect())
    }

    fn apply(&self, config: Config) -> anyhow::Result<()> {
        let old = self.current.load_full();
        let fixed = old.process.changes_that_need_a_restart(&config.process);
        ensure!(
            fixed.is_empty(),
            "{} can change only with a restart",
            fixed.join(", ")
        );
        let new = Arc::new(Generation::new(config, &self.services)?);
        self.services.db.reconfigure(&new.process.store);
        old.stop_workers();
        new.start(&self.services);
        self.current.store(new.clone());
        self.tls.store(new.tls.clone());
        for gone in old.contexts.iter().map(|context| &context.source.name) {
            if new
                .contexts
                .iter()
                .all(|context| context.source.name != *gone)
            {
                self.services.metrics.forget_open_events(gone);
            }
        }
        Ok(())
    }
}
