//! The stores' set-ups, each configured so that it keeps its data.

use crate::logs::{Fault, Millis};
#[cfg(feature = "mongodb")]
use crate::mongo;
use crate::partition::Partition;
use crate::postgres::{Pair, Pooled};
use crate::support::{Cluster, Engine, Postgres, Redis, Relay, Sentinel, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Embedded,
    Single,
    Sentinel,
    /// Sentinel, in a network that can split.
    Partitioned,
    Cluster,
    PgBouncer,
    Standby,
    #[cfg(feature = "mongodb")]
    MongoDb,
    #[cfg(feature = "mongodb")]
    ReplicaSet,
}

impl Topology {
    pub fn replicas(self) -> usize {
        if self == Self::Embedded { 1 } else { 3 }
    }

    pub fn can_suffer(self, fault: Fault) -> bool {
        match fault {
            Fault::TwoPrimaries => self == Self::Partitioned,
            Fault::CrashStore => !matches!(self, Self::Embedded | Self::Partitioned),
            Fault::LoseStoreReplies => self != Self::Embedded && self.is_one_server(),
            // The embedded store's full disk is `FullStore`.
            Fault::CutStore | Fault::DelayStore | Fault::FullDisk => self != Self::Embedded,
            _ => true,
        }
    }

    pub fn is_one_server(self) -> bool {
        match self {
            Self::Embedded | Self::Single | Self::PgBouncer => true,
            #[cfg(feature = "mongodb")]
            Self::MongoDb => true,
            _ => false,
        }
    }
}

pub enum Store {
    Embedded,
    Single(Relay, Box<Redis>),
    Sentinel(Box<Sentinel>),
    Partitioned(Box<Partition>),
    Cluster(Cluster),
    PgBouncer(Box<Pooled>),
    Standby(Box<Pair>),
    #[cfg(feature = "mongodb")]
    MongoDb(Box<mongo::Servers>),
}

impl Store {
    pub fn start(topology: Topology) -> Self {
        match topology {
            Topology::Embedded => Self::Embedded,
            Topology::Single => {
                let redis = Redis::with(&["--appendonly", "yes", "--appendfsync", "always"]);
                Self::Single(Relay::to(redis.port.address), redis.into())
            }
            Topology::Sentinel => Self::Sentinel(Sentinel::start(Engine::Redis).into()),
            Topology::Partitioned => Self::Partitioned(Partition::start().into()),
            Topology::Cluster => Self::Cluster(Cluster::with_replicas(Engine::Redis)),
            Topology::PgBouncer => Self::PgBouncer(Pooled::start().into()),
            Topology::Standby => Self::Standby(Pair::start().into()),
            #[cfg(feature = "mongodb")]
            Topology::MongoDb => Self::MongoDb(mongo::Servers::single().into()),
            #[cfg(feature = "mongodb")]
            Topology::ReplicaSet => Self::MongoDb(mongo::Servers::replica_set().into()),
        }
    }

    /// See `Settings::store`.
    pub fn settings(&self, replica: usize) -> Option<String> {
        let urls = |nodes: &[Redis]| Vec::from_iter(nodes.iter().map(Redis::url));
        let durable = "durability: { replicas: 1 }";
        let sentinel = |nodes| format!("sentinel: {{ master: main, nodes: {nodes:?} }}, {durable}");
        Some(match self {
            Self::Embedded => return None,
            Self::Single(relay, _) => format!("url: 'redis://{}'", relay.port),
            Self::Sentinel(it) => sentinel(urls(&it.sentinels)),
            Self::Partitioned(it) => sentinel(it.sentinel_urls(replica)),
            Self::Cluster(it) => format!("cluster: {:?}, {durable}", urls(&it.nodes)),
            Self::PgBouncer(it) => format!("url: '{}'", it.url()),
            #[cfg(feature = "mongodb")]
            Self::MongoDb(it) => format!("url: '{}'", it.url()),
            Self::Standby(it) => format!("url: '{}'", it.url()),
        })
    }

    /// Kills a primary, and returns once it or its replica has taken over. At most once a store.
    pub fn crash(&self) {
        match self {
            Self::Embedded | Self::Partitioned(_) => panic!("this store has other faults"),
            Self::Single(_, redis) => redis.restart(),
            Self::Sentinel(servers) => servers.fail_over(),
            Self::Cluster(cluster) => cluster.fail_over(),
            Self::PgBouncer(it) => it.server.restart(),
            Self::Standby(it) => it.fail_over(),
            #[cfg(feature = "mongodb")]
            Self::MongoDb(it) => it.crash(),
        }
    }

    /// How long a mended fault still counts as in force, beyond what the checker allows any store.
    pub fn aftermath(&self, fault: Fault) -> Millis {
        match (self, fault) {
            // A call takes five seconds to time out, and may first wait as long for a connection.
            #[cfg(feature = "mongodb")]
            (
                Self::MongoDb(_),
                Fault::DelayStore | Fault::LoseStoreReplies | Fault::CrashStore | Fault::CutStore,
            ) => 8000,
            _ => 0,
        }
    }

    pub fn partition(&mut self) -> &mut Partition {
        match self {
            Self::Partitioned(it) => it,
            _ => panic!("this store's network cannot split"),
        }
    }

    /// What lies between oncegate and a single server. Other set-ups announce their own addresses.
    pub fn relay(&self) -> Option<&Relay> {
        match self {
            Self::Single(relay, _) => Some(relay),
            Self::PgBouncer(it) => Some(&it.relay),
            #[cfg(feature = "mongodb")]
            Self::MongoDb(it) => it.relay.as_ref(),
            _ => None,
        }
    }

    /// Makes the store refuse new events, or ends that. PostgreSQL becomes read-only, as rented ones
    /// do when their disk is nearly full.
    pub fn set_full(&self, full: bool) {
        #[cfg(feature = "mongodb")]
        if let Self::MongoDb(it) = self {
            return it.set_full(full);
        }
        match self.postgres() {
            Some(server) => server.set("default_transaction_read_only", &full.to_string()),
            None => self.tell_all(&["CONFIG", "SET", "maxmemory", if full { "1" } else { "0" }]),
        }
    }

    /// Without a relay, connections are closed once and can be opened again.
    pub fn set_cut(&self, cut: bool) {
        match (self.relay(), cut) {
            (Some(relay), true) => relay.cut(),
            (Some(relay), false) => relay.heal(),
            (None, true) => self.close_connections(),
            (None, false) => {}
        }
    }

    /// Without a relay, only writes stall.
    pub fn set_stalled(&self, stall: bool) {
        match (self.relay(), stall) {
            (Some(relay), true) => relay.stall(),
            (Some(relay), false) => relay.heal(),
            (None, _) => self.stall_writes(stall),
        }
    }

    /// A replica set's primary steps down instead.
    fn close_connections(&self) {
        #[cfg(feature = "mongodb")]
        if let Self::MongoDb(it) = self {
            return it.step_down();
        }
        match self.postgres() {
            Some(server) => server.close_connections(),
            None => self.tell_all(&["CLIENT", "KILL", "TYPE", "normal"]),
        }
    }

    fn stall_writes(&self, stall: bool) {
        match self {
            Self::Standby(it) => it.stall_commits(stall),
            #[cfg(feature = "mongodb")]
            Self::MongoDb(it) => it.stall_replication(stall),
            _ if stall => self.tell_all(&["CLIENT", "PAUSE", "60000", "WRITE"]),
            _ => self.tell_all(&["CLIENT", "UNPAUSE"]),
        }
    }

    fn postgres(&self) -> Option<&Postgres> {
        match self {
            Self::PgBouncer(it) => Some(&it.server),
            Self::Standby(it) => Some(it.primary()),
            _ => None,
        }
    }

    fn tell_all(&self, command: &[&str]) {
        for server in self.redis_servers() {
            // A sentinel may cut the connection.
            eventually("Redis takes the order", || {
                server.try_call::<()>(command).is_ok()
            });
        }
    }

    pub fn redis_servers(&self) -> Vec<&Redis> {
        match self {
            Self::Single(_, redis) => vec![redis],
            Self::Sentinel(it) => vec![&it.master, &it.replica],
            Self::Partitioned(it) => vec![&it.servers.master, &it.servers.replica],
            Self::Cluster(it) => it.nodes.iter().collect(),
            Self::Embedded | Self::PgBouncer(_) | Self::Standby(_) => Vec::new(),
            #[cfg(feature = "mongodb")]
            Self::MongoDb(_) => Vec::new(),
        }
    }
}
