//! A real Redis Cluster of three shards.

use super::port::Port;
use super::redis::{Engine, Redis};
use super::wait::eventually;

const SHARDS: [[&str; 2]; 3] = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];

pub struct Cluster {
    /// The primaries, then their replicas in the same order.
    pub nodes: Vec<Redis>,
    buses: Vec<Port>,
}

impl Cluster {
    pub fn start(engine: Engine) -> Self {
        Self::of(engine, SHARDS.len())
    }

    /// Returns once each replica is in sync and known to every node.
    pub fn with_replicas(engine: Engine) -> Self {
        let cluster = Self::of(engine, 2 * SHARDS.len());
        let (primaries, replicas) = cluster.nodes.split_at(SHARDS.len());
        for (primary, replica) in primaries.iter().zip(replicas) {
            replica.call::<()>(&["CLUSTER", "REPLICATE", &id(primary)]);
        }
        replicas.iter().for_each(Redis::wait_until_in_sync);
        cluster.wait_for_all("NODES", |nodes| {
            nodes.matches("slave").count() == SHARDS.len()
        });
        cluster
    }

    fn of(engine: Engine, size: usize) -> Self {
        let buses: Vec<_> = (0..size).map(|_| Port::reserve()).collect();
        let node = |bus: &Port| {
            let args = format!(
                "--cluster-enabled yes --cluster-port {} --cluster-require-full-coverage no \
                 --cluster-replica-validity-factor 0",
                bus.number()
            );
            engine.start(&Vec::from_iter(args.split(' ')))
        };
        let nodes = buses.iter().map(node).collect();
        let cluster = Self { nodes, buses };
        for (epoch, node) in (1..).zip(&cluster.nodes) {
            node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &format!("{epoch}")]);
        }
        for (node, [first, last]) in cluster.nodes.iter().zip(SHARDS) {
            node.call::<()>(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
        }
        for (place, node) in cluster.nodes.iter().enumerate() {
            for (other, bus) in cluster.nodes.iter().zip(&cluster.buses).take(place) {
                let (port, bus) = (other.port.number().to_string(), bus.number().to_string());
                node.call::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port, &bus]);
            }
        }
        cluster.wait_for_all("NODES", |nodes| nodes.matches("master").count() == size);
        cluster.wait_for_all("INFO", |info| {
            info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384")
        });
        cluster
    }

    /// With the first node as the only seed.
    pub fn settings(&self) -> String {
        let seed = self.nodes[0].url();
        format!("store: {{ cluster: ['{seed}'], namespace: test }}")
    }

    /// Kills the first primary, and brings it back once its replica has taken over.
    pub fn fail_over(&self) {
        let (old, others) = self.nodes.split_first().unwrap();
        let set_timeout = |millis| {
            for node in others {
                node.call::<()>(&["CONFIG", "SET", "cluster-node-timeout", millis]);
            }
        };
        old.kill();
        set_timeout("2000");
        let heir = &self.nodes[SHARDS.len()];
        eventually("the replica takes over", || heir.is_primary());
        set_timeout("15000");
        old.restart();
        old.wait_until_in_sync();
    }

    /// Moves a hash slot from the first shard to the second, and calls `halfway` in the middle.
    pub fn move_slot(&self, slot: &str, halfway: impl FnOnce()) {
        let (from, to) = (&self.nodes[0], &self.nodes[1]);
        to.call::<()>(&["CLUSTER", "SETSLOT", slot, "IMPORTING", &id(from)]);
        from.call::<()>(&["CLUSTER", "SETSLOT", slot, "MIGRATING", &id(to)]);
        let keys = || from.call::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", slot, "1000000"]);
        let port = to.port.number().to_string();
        let migrate = |key: &String| from.call(&["MIGRATE", "127.0.0.1", &port, key, "0", "60000"]);
        keys().iter().step_by(2).for_each(migrate);
        halfway();
        keys().iter().for_each(migrate);
        for node in [to, from] {
            node.call::<()>(&["CLUSTER", "SETSLOT", slot, "NODE", &id(to)]);
        }
    }

    fn wait_for_all(&self, report: &str, holds: impl Fn(&str) -> bool) {
        for node in &self.nodes {
            eventually("the cluster agrees", || {
                holds(&node.call::<String>(&["CLUSTER", report]))
            });
        }
    }
}

fn id(node: &Redis) -> String {
    node.call(&["CLUSTER", "MYID"])
}
