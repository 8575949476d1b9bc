//! The sources that every replica has.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Proxy,
    Inbox,
    ProxySpool,
    InboxSpool,
    Forward,
    Ordered,
    Versioned,
    Transitions,
    BatchFilter,
    BatchInbox,
    BatchForward,
}

use Source::*;

impl Source {
    pub const ALL: [Self; 11] = [
        Proxy,
        Inbox,
        ProxySpool,
        InboxSpool,
        Forward,
        Ordered,
        Versioned,
        Transitions,
        BatchFilter,
        BatchInbox,
        BatchForward,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Proxy => "proxy",
            Inbox => "inbox",
            ProxySpool => "proxy-spool",
            InboxSpool => "inbox-spool",
            Forward => "forward",
            Ordered => "ordered",
            Versioned => "versioned",
            Transitions => "transitions",
            BatchFilter => "batch-filter",
            BatchInbox => "batch-inbox",
            BatchForward => "batch-forward",
        }
    }

    /// Only `Forward` and `BatchForward` have a setting that allows a repeat.
    pub fn settings(self) -> &'static str {
        match self {
            Proxy => "mode: proxy",
            Inbox => "mode: inbox",
            ProxySpool => {
                "on_store_error: spool, on_app_error: queue, upstream: { idle_timeout: 1s }"
            }
            InboxSpool => "mode: inbox, on_store_error: spool, upstream: { idle_timeout: 1s }",
            Forward => "on_store_error: forward, on_app_error: queue",
            Ordered => "mode: inbox, records: { orders: { key: ['json:/record'] } }",
            Versioned => {
                "on_app_error: queue, records: { orders: { key: ['json:/record'], \
                 version: 'json:/version', on_stale: skip } }"
            }
            Transitions => {
                "on_app_error: queue, records: { orders: { key: ['json:/record'], transitions: \
                 { field: 'json:/stage', allow: { s0: [s1], s1: [s2], s2: [s3] } } } }"
            }
            BatchFilter => "batch: { items: 'json:/events', on_partial: filter }",
            BatchInbox => "mode: inbox, batch: { items: 'json:/events', on_partial: filter }",
            BatchForward => {
                "on_app_error: queue, batch: { items: 'json:/events', on_partial: forward }"
            }
        }
    }

    pub fn has_records(self) -> bool {
        matches!(self, Ordered | Versioned | Transitions)
    }

    pub fn has_batches(self) -> bool {
        matches!(self, BatchFilter | BatchInbox | BatchForward)
    }
}
