//! The `limits` settings.

use std::time::Duration;

/// Bounds a listener's connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListenerLimits {
    pub connections: usize,
    /// How long a request's headers may take.
    pub header_timeout: Duration,
    /// How long a connection stays open between two requests.
    pub idle_timeout: Duration,
}

impl ListenerLimits {
    /// The limits of the listeners that only operators and their tools use.
    pub const INTERNAL: Self = Self {
        connections: 256,
        header_timeout: Duration::from_secs(30),
        idle_timeout: Duration::from_secs(30),
    };
}

/// Bounds the bodies of webhooks.
#[derive(Clone, Copy, Debug)]
pub struct BodyLimits {
    pub body: usize,
    pub buffered: usize,
    pub body_timeout: Duration,
}

/// Bounds what one source keeps in a store.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub open_events: u64,
    pub stored_bytes: u64,
}

impl Capacity {
    /// For rows that are only read, or that hold no request.
    pub const NONE: Self = Self {
        open_events: 0,
        stored_bytes: 0,
    };
}
