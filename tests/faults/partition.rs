//! Redis under Sentinel, in a network that can part the primary and the first oncegate replica
//! from the rest.

use crate::support::{Engine, Redis, Relay, Sentinel, eventually};

pub struct Partition {
    pub servers: Sentinel,
    /// The first replica's ways to the sentinels.
    relays: Vec<Relay>,
    /// Confirms the new primary's writes until the old one has rejoined.
    spare: Option<Redis>,
    scripts_when_deposed: u64,
}

impl Partition {
    pub fn start() -> Self {
        let servers = Sentinel::start(Engine::Redis);
        let relay = |sentinel: &Redis| Relay::to(sentinel.port.address);
        Self {
            relays: servers.sentinels.iter().map(relay).collect(),
            servers,
            spare: None,
            scripts_when_deposed: 0,
        }
    }

    pub fn sentinel_urls(&self, replica: usize) -> Vec<String> {
        match replica {
            0 => (self.relays.iter().map(|it| format!("redis://{}", it.port))).collect(),
            _ => self.servers.sentinels.iter().map(Redis::url).collect(),
        }
    }

    /// The sentinels promote the replica, and leave the old primary alone for 8 seconds. The first
    /// oncegate hears nothing of it. At most once a store.
    pub fn split(&mut self) {
        let Sentinel {
            sentinels,
            master,
            replica,
            ..
        } = &self.servers;
        let spare = self
            .spare
            .insert(Engine::Redis.start(&["--replica-priority", "0"]));
        self.relays.iter().for_each(Relay::cut);
        eventually("a sentinel starts the failover", || {
            let order = ["SENTINEL", "FAILOVER", "main"];
            sentinels[0].try_call::<()>(&order).is_ok()
        });
        eventually("the replica is promoted", || replica.is_primary());
        self.scripts_when_deposed = scripts_run(master);
        spare.follow(replica);
    }

    /// The old primary becomes a replica, and drops what it took meanwhile.
    pub fn heal(&mut self) {
        let (old, new) = (&self.servers.master, &self.servers.replica);
        assert!(
            scripts_run(old) > self.scripts_when_deposed,
            "no replica used the deposed primary"
        );
        self.relays.iter().for_each(Relay::heal);
        for sentinel in &self.servers.sentinels {
            eventually("the sentinel names the new primary", || {
                let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"];
                sentinel.call::<(String, u16)>(&question).1 == new.port.number()
            });
        }
        old.follow(new);
        self.spare = None;
    }
}

fn scripts_run(server: &Redis) -> u64 {
    let statistics: String = server.call(&["INFO", "commandstats"]);
    let (_, rest) = statistics.split_once("cmdstat_evalsha:calls=").unwrap();
    rest.split(',').next().unwrap().parse().unwrap()
}
