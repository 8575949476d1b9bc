//! The work that no sender is waiting for: late delivery, sweeping, and emptying the spool.

mod deliver;
mod pause;
mod queue;
mod spool;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::attempt::Lane;

/// How often a replica looks for work that others left.
const TICK: Duration = Duration::from_secs(1);
/// Entries of a shelf that are fetched at once.
const PAGE: usize = 256;

/// Sweeps at once and delivers from `turn` on. After `stop` it waits for the deliveries under way.
pub async fn run(lane: Arc<Lane>, stop: CancellationToken, turn: impl Future<Output = ()>) {
    let concurrency = lane.source.pace.concurrency;
    let slots = Arc::new(Semaphore::new(concurrency as usize));
    let deliver = async {
        turn.await;
        stop.run_until_cancelled(queue::run(lane.clone(), slots.clone()))
            .await;
    };
    let tidy = futures_util::future::join(sweep::run(lane.clone()), spool::run(lane.clone()));
    tokio::join!(deliver, stop.run_until_cancelled(tidy));
    let _ = slots.acquire_many(concurrency).await;
}
