//! What a source's background work keeps across a reload, so that a reload neither stalls it nor
//! lets it past its limits.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::pace::Pace;
use super::pause::Pause;
use crate::model::Key;

/// How often a source's background work checks whether there is any.
pub const TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Schedule {
    pub(super) pace: Pace,
    pub(super) pause: Pause,
    /// The events that a task has picked from the queue, and has yet to claim.
    pub(super) picked: Mutex<BTreeSet<Key>>,
    /// Whether the queue waits for the spool, whose events may belong ahead in their lines.
    pub(super) waits_for_spool: watch::Sender<bool>,
    pub(super) element_renewal: Throttle,
    pub(super) unreadable_log: Throttle,
}

/// When something was last done, so that it is not done too often.
#[derive(Default)]
pub(super) struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub fn is_due(&self, interval: Duration) -> bool {
        self.0.lock().is_none_or(|last| last.elapsed() >= interval)
    }

    pub fn mark_done(&self) {
        *self.0.lock() = Some(Instant::now());
    }
}
