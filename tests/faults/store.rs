//! The three Redis set-ups, each configured so that it keeps its data.

use crate::support::{Cluster, Engine, Redis, Relay, Sentinel, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Single,
    Sentinel,
    Cluster,
}

pub enum Store {
    Single(Relay, Box<Redis>),
    Sentinel(Box<Sentinel>),
    Cluster(Cluster),
}

impl Store {
    pub fn start(topology: Topology) -> Self {
        match topology {
            Topology::Single => {
                let redis = Redis::with(&["--appendonly", "yes", "--appendfsync", "always"]);
                Self::Single(Relay::to(redis.port.address), redis.into())
            }
            Topology::Sentinel => Self::Sentinel(Sentinel::start(Engine::Redis).into()),
            Topology::Cluster => Self::Cluster(Cluster::with_replicas(Engine::Redis)),
        }
    }

    pub fn settings(&self) -> String {
        let urls = |nodes: &[Redis]| Vec::from_iter(nodes.iter().map(Redis::url));
        let durable = "durability: { replicas: 1 }";
        match self {
            Self::Single(relay, _) => format!("url: 'redis://{}'", relay.port),
            Self::Sentinel(it) => {
                let nodes = urls(&it.sentinels);
                format!("sentinel: {{ master: main, nodes: {nodes:?} }}, {durable}")
            }
            Self::Cluster(it) => format!("cluster: {:?}, {durable}", urls(&it.nodes)),
        }
    }

    /// Kills a primary, and returns once it or its replica has taken over. At most once a store.
    pub fn crash(&self) {
        match self {
            Self::Single(_, redis) => redis.restart(),
            Self::Sentinel(servers) => servers.fail_over(),
            Self::Cluster(cluster) => cluster.fail_over(),
        }
    }

    /// What lies between oncegate and a single Redis. Other set-ups announce their own addresses.
    pub fn relay(&self) -> Option<&Relay> {
        match self {
            Self::Single(relay, _) => Some(relay),
            _ => None,
        }
    }

    pub fn tell_all(&self, command: &[&str]) {
        for server in self.servers() {
            // A sentinel may cut the connection.
            eventually("Redis takes the order", || {
                server.try_call::<()>(command).is_ok()
            });
        }
    }

    fn servers(&self) -> Vec<&Redis> {
        match self {
            Self::Single(_, redis) => vec![redis],
            Self::Sentinel(it) => vec![&it.master, &it.replica],
            Self::Cluster(it) => it.nodes.iter().collect(),
        }
    }
}
