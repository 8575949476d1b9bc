//! The work that no sender is waiting for: late delivery, and sweeping.

mod deliver;
mod pause;
mod queue;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::attempt::Lane;

/// How often a replica looks for work that others left.
const TICK: Duration = Duration::from_secs(1);
/// Entries of a shelf that are fetched at once.
const PAGE: usize = 256;

/// Runs until `stop`. Attempts under way then finish in the lane's tasks.
pub fn start(lane: &Arc<Lane>, stop: &CancellationToken) {
    tokio::spawn(
        stop.clone()
            .run_until_cancelled_owned(sweep::run(lane.clone())),
    );
    tokio::spawn(
        stop.clone()
            .run_until_cancelled_owned(queue::run(lane.clone())),
    );
}
