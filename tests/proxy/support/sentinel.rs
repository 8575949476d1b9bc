//! A master, one replica and three real sentinels.

use std::collections::HashMap;
use std::fs;

use tempfile::TempDir;

use super::redis::{Engine, Redis};
use super::wait::eventually;

/// So long that a loaded machine never causes a failover of its own.
const CALM: &str = "600000";

pub struct Sentinel {
    pub sentinels: Vec<Redis>,
    pub master: Redis,
    pub replica: Redis,
    _dir: TempDir,
}

impl Sentinel {
    /// Returns once the replica is in sync, and every sentinel knows it and the other sentinels.
    pub fn start(engine: Engine) -> Self {
        let (master, dir) = (engine.start(&[]), TempDir::new().unwrap());
        let replica = engine.replica_of(&master);
        let settings = format!(
            "sentinel monitor main 127.0.0.1 {} 2\n\
             sentinel down-after-milliseconds main {CALM}\n\
             sentinel failover-timeout main 5000\n\
             user watcher on >watching +sentinel|get-master-addr-by-name\n",
            master.port.number()
        );
        let sentinel = |name| {
            let file = dir.path().join(name);
            fs::write(&file, &settings).unwrap();
            engine.start(&[file.to_str().unwrap(), "--sentinel"])
        };
        let sentinels = Vec::from(["a.conf", "b.conf", "c.conf"].map(sentinel));
        for sentinel in &sentinels {
            let list =
                |what| sentinel.call::<Vec<HashMap<String, String>>>(&["SENTINEL", what, "main"]);
            eventually("the sentinel knows everyone", || {
                let in_sync = |it: &HashMap<_, String>| it["master-link-status"] == "ok";
                list("SENTINELS").len() == 2 && list("REPLICAS").iter().any(in_sync)
            });
        }
        Self {
            sentinels,
            master,
            replica,
            _dir: dir,
        }
    }

    pub fn settings(&self) -> String {
        let nodes: Vec<_> = self.sentinels.iter().map(Redis::url).collect();
        let sentinel =
            format!("master: main, nodes: {nodes:?}, username: watcher, password: watching");
        format!("store: {{ sentinel: {{ {sentinel} }}, namespace: test }}")
    }

    /// Kills the master, and brings it back as a replica once the sentinels have replaced it.
    pub fn fail_over(&self) {
        self.master.kill();
        self.set_down_after("1500");
        for sentinel in &self.sentinels {
            eventually("the sentinel names the replica", || {
                let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"];
                sentinel.call::<(String, u16)>(&question).1 == self.replica.port.number()
            });
        }
        self.set_down_after(CALM);
        self.master.restart();
        // The sentinels would do this too, some seconds later.
        self.master.follow(&self.replica);
    }

    fn set_down_after(&self, millis: &str) {
        for sentinel in &self.sentinels {
            sentinel.call::<()>(&["SENTINEL", "SET", "main", "down-after-milliseconds", millis]);
        }
    }
}
