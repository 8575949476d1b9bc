use std::future::ready;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Services, health, open_store};
use crate::config::{Config, Shutdown};
use crate::courier;
use crate::gate::{Budget, Gate};
use crate::server::{self, Limits, Listener, Readiness};
use crate::store::StoreError;
use crate::upstream::Client;

/// How long a drain waits for a store that is down.
const TIME_FOR_CHORES: Duration = Duration::from_secs(10);

/// A proxy that is serving.
pub struct Running {
    pub address: SocketAddr,
    pub metrics_address: SocketAddr,
    services: Arc<Services>,
    readiness: Arc<Readiness>,
    shutdown: Shutdown,
    stop_couriers: CancellationToken,
    stop_accepting: CancellationToken,
    serving: JoinHandle<()>,
}

fn bind(key: &str, address: SocketAddr, limits: Limits) -> anyhow::Result<Listener> {
    Listener::bind(address, limits)
        .with_context(|| format!("cannot listen on {address}; free it, or change `{key}`"))
}

impl Running {
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let Config {
            process,
            limits,
            sources,
            warnings,
        } = config;
        for warning in warnings {
            tracing::warn!("{warning}");
        }
        let services = Arc::new(Services::new(open_store(&process)?)?);
        let store_health = services.ledger.health().await;
        if let Err(error @ StoreError::Unsuitable(_)) = store_health {
            bail!(error);
        }
        health::publish(&services, None, &store_health);
        tokio::spawn(health::watch(services.clone(), store_health));

        let lane = |source: crate::source::Source| {
            let app = Arc::new(Client::new(&source.upstream));
            services.lane(source, app)
        };
        let lanes = sources
            .into_iter()
            .map(lane)
            .collect::<anyhow::Result<Vec<_>>>()?;
        let (budget, sourceless) = (Arc::new(Budget::default()), services.metrics.sourceless()?);
        let gate = Arc::new(Gate::new(
            &lanes,
            limits,
            budget.clone(),
            sourceless.clone(),
        ));

        let status = bind("metrics.listen", process.metrics_listen, Limits::INTERNAL)?;
        let listener =
            bind("listen", process.listen, process.server)?.counting_refusals(sourceless);
        let (address, metrics_address) = (listener.address()?, status.address()?);
        let readiness = Arc::new(Readiness::default());
        let (shared, is_ready, connections) = (
            services.clone(),
            readiness.clone(),
            Arc::new(listener.connections()),
        );
        let report = move |request: http::Request<_>| {
            shared.metrics.connections.set(connections() as i64);
            shared.metrics.buffered_bytes.set(budget.used() as i64);
            ready(server::status(
                request.uri().path(),
                &shared.metrics,
                &is_ready,
            ))
        };
        tokio::spawn(status.serve(report, CancellationToken::new()));

        let (stop_couriers, stop_accepting) = (CancellationToken::new(), CancellationToken::new());
        lanes
            .iter()
            .for_each(|lane| courier::start(lane, &stop_couriers));
        let handle = move |request| {
            let gate = gate.clone();
            async move { gate.handle(request).await }
        };
        let serving = tokio::spawn(listener.serve(handle, stop_accepting.clone()));
        readiness.set(true);
        tracing::info!(listen = %address, metrics = %metrics_address, sources = lanes.len(), "ready");
        let shutdown = process.shutdown;
        Ok(Self {
            address,
            metrics_address,
            services,
            readiness,
            shutdown,
            stop_couriers,
            stop_accepting,
            serving,
        })
    }

    /// Turns unready, keeps accepting for `shutdown.delay`, then finishes what is in flight.
    pub async fn drain(self) {
        tracing::info!("draining");
        self.readiness.set(false);
        self.stop_couriers.cancel();
        sleep(self.shutdown.delay).await;
        self.stop_accepting.cancel();

        let (tasks, deadline) = (&self.services.tasks, Instant::now() + self.shutdown.drain);
        let _ = timeout_at(deadline, self.serving).await;
        tasks.attempts.close();
        let _ = timeout_at(deadline, tasks.attempts.wait()).await;
        tasks.chores.close();
        let _ = timeout_at(
            deadline.min(Instant::now() + TIME_FOR_CHORES),
            tasks.chores.wait(),
        )
        .await;
        match tasks.attempts.len() + tasks.chores.len() {
            0 => tracing::info!("stopped"),
            unsettled => tracing::warn!(
                unsettled,
                "stopped before every attempt was settled; on_unknown applies once their leases expire"
            ),
        }
    }
}
