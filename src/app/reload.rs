//! Takes up a changed configuration, secret or certificate, and does so at once on SIGHUP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::signal::unix::Signal;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Services;
use super::generation::Generation;
use crate::config::{Config, Inputs, Layers};

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Reloader {
    pub services: Arc<Services>,
    pub current: Arc<ArcSwap<Generation>>,
    pub tls: Arc<ArcSwapOption<rustls::ServerConfig>>,
    pub layers: Layers,
    /// As the last load found them, whether or not it succeeded.
    pub inputs: Inputs,
    pub hangup: Signal,
}

impl Reloader {
    pub async fn run(mut self) -> anyhow::Result<()> {
        let mut last_look = self.inputs.clone();
        loop {
            let is_asked_for = timeout(INTERVAL, self.hangup.recv()).await.is_ok();
            let inputs = self.inputs.clone();
            let look = spawn_blocking(move || inputs.look_again()).await?;
            // Two looks have to agree, so that a file which is half written is left alone.
            if is_asked_for || (look != self.inputs && look == last_look) {
                self.reload().await?;
            }
            last_look = look;
        }
    }

    async fn reload(&mut self) -> anyhow::Result<()> {
        let layers = self.layers.clone();
        let (config, inputs) = spawn_blocking(move || Config::load_with_inputs(&layers)).await?;
        self.inputs = inputs;
        let result = config
            .map_err(Into::into)
            .and_then(|config| self.apply(config));
        self.services.metrics.record_reload(result.is_ok());
        match result {
            Ok(()) => tracing::info!("reloaded"),
            Err(error) => tracing::error!(
                error = error.to_string(),
                "cannot reload; the old settings stay"
            ),
        }
        Ok(())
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
        if let (Some(redis), Some(settings)) = (&self.services.redis, &new.process.store) {
            redis.reconfigure(settings.clone());
        }
        old.stop_couriers();
        new.start_couriers(Some(&old));
        self.current.store(new.clone());
        self.tls.store(new.tls.clone());
        for gone in old.lanes.iter().map(|lane| &lane.source.name) {
            if new.lanes.iter().all(|lane| lane.source.name != *gone) {
                self.services.metrics.forget_open_events(gone);
            }
        }
        Ok(())
    }
}
