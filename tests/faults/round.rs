//! A round: an empty store, replicas under load, and faults.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use crate::app::Conduct;
use crate::logs::Fault::{self, *};
use crate::logs::{Logs, Window, now};
use crate::operator;
use crate::options;
use crate::plan::Step;
use crate::senders::{Load, Senders};
use crate::setup::Setup;
use crate::store::Store;
use crate::support::eventually;
use crate::world::World;

pub struct Round {
    senders: Senders,
    pub world: World,
    pub store: Store,
    faults: Vec<Window>,
    /// Only a round that fails waits this long for its last events.
    pub patience: Duration,
}

impl Round {
    /// The replicas log to files in `logs`.
    pub fn start(setup: &Setup, load: Load, logs: &Path, rng: &mut Rng) -> Self {
        let store = Store::start(setup.topology);
        let binary = match setup.is_upgraded {
            true => options::old_binary(),
            false => options::binary(),
        };
        let world = World::start(setup, |it| store.settings(it), &binary, logs, rng.u64(..));
        Self {
            senders: Senders::start(&world.addresses(), load, rng),
            world,
            store,
            faults: Vec::new(),
            patience: Duration::from_secs(120),
        }
    }

    /// Returns once the app has accepted this many more requests.
    pub fn serve(&self, requests: usize) {
        let goal = self.world.app.accepted() + requests;
        eventually("the app accepts new events", || {
            self.world.app.accepted() >= goal
        });
    }

    pub fn inflict(&mut self, step: &Step) {
        let mut begun = Vec::new();
        for &fault in &step.faults {
            if !begun.is_empty() {
                // Lets work pile up under the last fault, for this one to hit.
                sleep(Duration::from_millis(300));
            }
            begun.push((fault, now()));
            self.begin(fault, step.replica);
        }
        sleep(step.lasting);
        for (fault, began) in begun.into_iter().rev() {
            self.end(fault, step.replica);
            self.faults.push(Window {
                fault,
                replica: step.replica,
                began,
                ended: now() + self.store.aftermath(fault),
            });
        }
    }

    pub fn finish(mut self) -> Logs {
        // A round that was cut short may not have finished its upgrade.
        for replica in 0..self.world.replicas.len() {
            if self.world.replicas[replica].binary != options::binary() {
                self.inflict(&Step::new(&[Upgrade], replica, 0));
            }
        }
        let deliveries = self.senders.finish();
        let mended = self.faults.iter().map(|it| it.ended).max().unwrap_or(0);
        let stored = operator::settle(&self.world, &deliveries, mended, self.patience);
        Logs {
            // Read last, so that it has every arrival that the store knows of.
            arrivals: self.world.app.log(),
            deliveries,
            faults: self.faults,
            stored,
        }
    }

    fn begin(&mut self, fault: Fault, index: usize) {
        let (world, store) = (&mut self.world, &mut self.store);
        let replica = &mut world.replicas[index];
        match fault {
            SlowApp => world.app.set_conduct(Conduct::Slow),
            AppHangsUp => world.app.set_conduct(Conduct::HangingUp),
            FailingApp => world.app.set_conduct(Conduct::Failing),
            AbsentApp => world.app.close(),
            Kill => replica.kill(),
            PowerCut => replica.cut_power(),
            Pause => replica.signal("STOP"),
            FullDisk => replica.set_disk_full(true),
            Restart | Upgrade | RollBack | ToggleCompact => replica.stop(),
            Reload => {
                world.settings[index].vary();
                world.reload(index);
            }
            FullStore if matches!(store, Store::Embedded) => replica.set_disk_full(true),
            FullStore => store.set_full(true),
            CutStore => store.set_cut(true),
            DelayStore => store.set_stalled(true),
            LoseStoreReplies => store.relay().unwrap().swallow_replies(),
            CrashStore => store.crash(),
            TwoPrimaries => store.partition().split(),
        }
    }

    fn end(&mut self, fault: Fault, index: usize) {
        let (world, store) = (&mut self.world, &mut self.store);
        let replica = &mut world.replicas[index];
        match fault {
            SlowApp | AppHangsUp | FailingApp => world.app.set_conduct(Conduct::Well),
            AbsentApp => world.app.open(),
            Kill | PowerCut | Restart => replica.start(),
            Pause => replica.signal("CONT"),
            FullDisk => replica.set_disk_full(false),
            Upgrade => self.start_on(options::binary(), index),
            RollBack => self.start_on(options::old_binary(), index),
            ToggleCompact => {
                world.settings[index].is_compact ^= true;
                world.start_replica(index);
            }
            Reload => replica.assert_reloaded(),
            FullStore if matches!(store, Store::Embedded) => replica.set_disk_full(false),
            FullStore => store.set_full(false),
            CutStore => store.set_cut(false),
            DelayStore => store.set_stalled(false),
            LoseStoreReplies => store.relay().unwrap().heal(),
            CrashStore => {}
            TwoPrimaries => store.partition().heal(),
        }
    }

    fn start_on(&mut self, binary: PathBuf, index: usize) {
        self.world.replicas[index].binary = binary;
        self.world.start_replica(index);
    }
}
