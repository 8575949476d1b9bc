//! The app and the replicas in front of it.

use std::net::SocketAddr;
use std::path::Path;

use crate::app::App;
use crate::replica::Replica;
use crate::settings::Settings;
use crate::setup::Setup;

pub struct World {
    pub replicas: Vec<Replica>,
    /// Each replica's.
    pub settings: Vec<Settings>,
    pub app: App,
}

impl World {
    /// `store` gives each replica's `Settings::store`. The replicas log to files in `logs`.
    pub fn start(
        setup: &Setup,
        store: impl Fn(usize) -> Option<String>,
        binary: &Path,
        logs: &Path,
        seed: u64,
    ) -> Self {
        let count = setup.topology.replicas();
        let app = App::start(count, seed);
        let settings = |index| Settings {
            store: store(index),
            is_compact: setup.is_compact,
            keys: Vec::from(if setup.is_encrypted {
                &['a', 'b'][..]
            } else {
                &[]
            }),
            concurrency: 16,
            app: app.path(index),
            edits: setup.edits,
        };
        let replica = |index| Replica::new(binary, logs.join(format!("replica-{index}.log")));
        let mut world = Self {
            replicas: (0..count).map(replica).collect(),
            settings: (0..count).map(settings).collect(),
            app,
        };
        (0..count).for_each(|index| world.start_replica(index));
        world
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.replicas.iter().map(|it| it.port.address).collect()
    }

    pub fn start_replica(&mut self, index: usize) {
        self.replicas[index].configure(&self.settings[index].yaml());
        self.replicas[index].start();
    }

    pub fn reload(&self, index: usize) {
        self.replicas[index].configure(&self.settings[index].yaml());
        self.replicas[index].signal("HUP");
    }
}
