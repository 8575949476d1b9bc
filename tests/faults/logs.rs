//! What a round writes down for the checker.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::event::{Event, Request};

/// Unix time or a span of it. The stores run on the same machine, so their times compare.
pub type Millis = u64;

pub fn now() -> Millis {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.unwrap().as_millis() as Millis
}

/// How long oncegate waits for the app.
pub const APP_TIMEOUT: Millis = 2000;

#[derive(Clone, Default)]
pub struct Logs {
    pub deliveries: Vec<Delivery>,
    /// In the order in which they came.
    pub arrivals: Vec<Arrival>,
    pub faults: Vec<Window>,
    pub stored: Stored,
}

/// A request that left a sender.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    pub request: Request,
    pub replica: usize,
    pub sent: Millis,
    pub ended: Millis,
    /// The value of `Oncegate-Outcome`, or `unanswered`.
    pub outcome: &'static str,
    pub is_acknowledged: bool,
}

/// A request that reached the app.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// Empty for a body that no sender could have sent.
    pub events: Vec<Event>,
    pub replica: usize,
    pub at: Millis,
    /// The app worked on it until then.
    pub until: Millis,
    pub answer: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Accept,
    AcceptAndHangUp,
    Refuse(u16),
}

impl Arrival {
    pub fn is_accepted(&self) -> bool {
        !matches!(self.answer, Answer::Refuse(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    SlowApp,
    AppHangsUp,
    FailingApp,
    AbsentApp,
    Kill,
    PowerCut,
    Pause,
    FullDisk,
    Restart,
    Reload,
    ToggleCompact,
    Upgrade,
    RollBack,
    FullStore,
    CutStore,
    DelayStore,
    LoseStoreReplies,
    CrashStore,
    TwoPrimaries,
}

/// A fault, from just before it began until it was mended.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub fault: Fault,
    /// Means nothing for a fault of the app or the store.
    pub replica: usize,
    pub began: Millis,
    pub ended: Millis,
}

/// What the admin API shows at the end.
#[derive(Clone, Default)]
pub struct Stored {
    pub states: BTreeMap<Event, State>,
    /// The events of acknowledged requests that are held or failed, and stored byte for byte.
    pub kept: Vec<Event>,
    /// Includes those that the operator has resolved since.
    pub holds: Vec<Hold>,
    /// Requests that are still queued, in progress or spooled.
    pub unfinished: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Done,
    Skipped,
    Failed,
    Held,
    Unfinished,
}

/// A request in `needs_review`.
#[derive(Clone, Debug)]
pub struct Hold {
    pub events: Vec<Event>,
    pub reason: Reason,
    pub at: Millis,
    /// When the attempt before the held one ended, or else when the event was first seen.
    pub not_before: Millis,
}

/// Why oncegate says that it holds a request. That narrows which evidence counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    TimedOut,
    ConnectionBroke,
    LeaseExpired,
    Rule,
    Other,
}
