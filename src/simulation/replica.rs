//! One replica: the real pipeline and worker, on a faulty store and a faulty app.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::app::FaultyApp;
use super::faults::CrashFlag;
use super::store::FaultyStore;
use super::world::World;
use crate::config::Config;
use crate::db::Indexes;
use crate::delivery::SourceContext;
use crate::pipeline::Pipeline;
use crate::runtime::Services;
use crate::store::memory::Memory;
use crate::worker;

pub struct Replica {
    pub context: Arc<SourceContext>,
    pub pipeline: Arc<Pipeline>,
    crash_flag: Arc<CrashFlag>,
    stop: CancellationToken,
}

impl Replica {
    pub async fn start(world: &Arc<World>, index: usize) -> Self {
        let crash_flag = Arc::new(CrashFlag::default());
        let faulty = |store: &Arc<Memory>| {
            Arc::new(FaultyStore {
                store: store.clone(),
                lagging: Arc::ptr_eq(store, &world.store).then(|| world.lagging.clone()),
                serves_stale_rows: !world.has("batch") && !world.has("records"),
                faults: world.faults.clone(),
                crash_flag: crash_flag.clone(),
            })
        };
        let app = FaultyApp {
            world: world.clone(),
            crash_flag: crash_flag.clone(),
        };
        let mut config = Config::from_tree(&world.settings).unwrap();
        let source = config.sources.remove(0);
        let services = Services::on(faulty(&world.store)).unwrap();
        if world.is_set("on_store_error", "spool") {
            services.spool_on(faulty(&world.disks[index]));
        }
        let context = services.context(source, Arc::new(app)).unwrap();
        if let Some(spool) = &context.spool {
            Indexes::of(spool).stats().await.unwrap();
        }
        // This sets the clock, even if its look past the parked events then fails.
        let _ = Indexes::of(&context.events).stats().await;
        let stop = CancellationToken::new();
        let worker = worker::run(context.clone(), Arc::default());
        tokio::spawn(stop.clone().run_until_cancelled_owned(worker));
        let hints = worker::hints::run(services.db.clone(), config.process.poll_interval);
        tokio::spawn(stop.clone().run_until_cancelled_owned(hints));
        let pipeline = Pipeline::new(
            std::slice::from_ref(&context),
            config.limits,
            services.budget,
            services.tasks,
            services.metrics.sourceless().unwrap(),
        );
        Self {
            context,
            pipeline,
            crash_flag,
            stop,
        }
    }

    pub fn crash(&self) {
        self.crash_flag.crash();
        self.stop.cancel();
    }
}
