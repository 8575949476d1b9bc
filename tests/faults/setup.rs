//! The set-ups that a round can run on.

use std::time::Duration;

use crate::senders::Load;
use crate::source::Source;
use crate::store::Topology::{self, *};

#[derive(Clone, Copy)]
pub struct Setup {
    pub name: &'static str,
    pub topology: Topology,
    pub is_encrypted: bool,
    pub is_compact: bool,
    /// Whether the replicas start on the first release.
    pub is_upgraded: bool,
    /// See `Settings::edits`.
    pub edits: &'static [(&'static str, &'static str)],
}

pub const REDIS: Setup = Setup::new("redis", Single);
pub const COMPACT: Setup = Setup::new("compact", Single).compact();
pub const ENCRYPTED: Setup = Setup::new("encrypted", Single).encrypted();
pub const SENTINEL: Setup = Setup::new("sentinel", Sentinel);
pub const TWO_PRIMARIES: Setup = Setup::new("two_primaries", Partitioned);
pub const CLUSTER: Setup = Setup::new("cluster", Cluster);
pub const EMBEDDED: Setup = Setup::new("embedded", Embedded);
pub const PGBOUNCER: Setup = Setup::new("pgbouncer", PgBouncer);
pub const STANDBY: Setup = Setup::new("standby", Standby).encrypted();
pub const UPGRADE_REDIS: Setup = Setup::new("upgrade_redis", Single).upgraded();
pub const UPGRADE_EMBEDDED: Setup = Setup::new("upgrade_embedded", Embedded).upgraded();
#[cfg(feature = "mongodb")]
pub const MONGODB_SINGLE: Setup = Setup::new("mongodb_single", MongoDb);
#[cfg(feature = "mongodb")]
pub const MONGODB_REPLICA_SET: Setup = Setup::new("mongodb_replica_set", ReplicaSet);

pub const ALL: &[Setup] = &[
    REDIS,
    COMPACT,
    ENCRYPTED,
    SENTINEL,
    TWO_PRIMARIES,
    CLUSTER,
    EMBEDDED,
    PGBOUNCER,
    STANDBY,
    UPGRADE_REDIS,
    UPGRADE_EMBEDDED,
    #[cfg(feature = "mongodb")]
    MONGODB_SINGLE,
    #[cfg(feature = "mongodb")]
    MONGODB_REPLICA_SET,
];

impl Setup {
    const fn new(name: &'static str, topology: Topology) -> Self {
        Self {
            name,
            topology,
            is_encrypted: false,
            is_compact: false,
            is_upgraded: false,
            edits: &[],
        }
    }

    const fn compact(mut self) -> Self {
        self.is_compact = true;
        self
    }

    const fn encrypted(mut self) -> Self {
        self.is_encrypted = true;
        self
    }

    const fn upgraded(mut self) -> Self {
        self.is_upgraded = true;
        self
    }

    /// A long run's set-ups share the cores, so those that cost more for a delivery get fewer.
    pub fn long_load(&self) -> Load {
        let flat_out = |senders| Load {
            mix: mostly_proxied,
            senders,
            pause: Duration::ZERO,
        };
        let paced = |senders, millis| Load {
            senders,
            pause: Duration::from_millis(millis),
            ..Load::LIGHT
        };
        match self.topology {
            _ if self.is_upgraded => paced(3, 150),
            Single => flat_out(144),
            Embedded | Sentinel => flat_out(48),
            Partitioned => flat_out(24),
            Cluster => paced(9, 80),
            _ => paced(6, 100),
        }
    }
}

fn mostly_proxied(source: Source) -> usize {
    match source {
        Source::Proxy => 70,
        Source::ProxySpool => 30,
        Source::Forward => 10,
        Source::Inbox | Source::InboxSpool => 2,
        _ => 1,
    }
}
