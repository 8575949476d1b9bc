//! Watches the counts that the workers keep, and agrees with the other replicas on who posts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};

use super::receiver::{Receiver, TIMEOUT};
use super::text::text;
use crate::db::{Database, EventStore, Indexes, StateIndex};
use crate::delivery::SourceContext;
use crate::model::Key;
use crate::rules::notice::{Notice, Step, Trouble, Troubles};
use crate::settings::{Capacity, NotifySettings, Retention};
use crate::store::StoreError;

const TICK: Duration = Duration::from_secs(1);
/// How long a notice waits for the rest of a burst, or for a brief outage to end.
const GATHER: Duration = Duration::from_secs(10);
/// A queue has stalled when its first event has been due for this long.
const STALL: Duration = Duration::from_secs(60);
const MAX_CONCURRENT_COUNTS: usize = 32;
/// The id under which the notice is stored. Its table keeps it apart from a source of that name.
const ID: &str = "notify";

pub struct Notifier {
    db: Arc<Database>,
    shared: EventStore,
    contexts: Vec<Arc<SourceContext>>,
    namespace: Option<String>,
    every: Duration,
    receiver: Receiver,
    /// The last notice that this replica knows of.
    told: Notice,
}

impl Notifier {
    pub fn new(
        settings: NotifySettings,
        namespace: Option<&str>,
        db: &Arc<Database>,
        contexts: &[Arc<SourceContext>],
    ) -> Self {
        let retention = Retention::for_ttl(settings.every * 2 + TIMEOUT * 2);
        Self {
            db: db.clone(),
            shared: db.event_store(ID.into(), retention, Capacity::NONE),
            contexts: contexts.to_vec(),
            namespace: namespace.map(Into::into),
            every: settings.every,
            receiver: Receiver::new(settings.endpoint),
            told: Notice::default(),
        }
    }

    /// Runs until it is dropped. While nothing changes, it calls the store only to start.
    pub async fn run(mut self) {
        let stored = self.shared.read(Key::verbatim(ID)).await;
        self.told = (stored.ok().and_then(|row| row.into_state())).unwrap_or_default();
        let mut due_since = None;
        loop {
            sleep(TICK).await;
            let troubles = self.troubles();
            let step = self.told.step(&troubles, self.every, self.db.now());
            let is_ready = match step {
                Step::Post => {
                    let waited = due_since.get_or_insert_with(Instant::now).elapsed();
                    waited >= GATHER.min(self.every)
                }
                Step::Reduce(_) | Step::Wait => {
                    due_since = None;
                    step != Step::Wait
                }
            };
            if is_ready
                && self.receiver.is_ready()
                && (self.db.is_down() || self.take_step_for_all(&step).await.is_err())
            {
                self.take_step_alone(step).await;
            }
        }
    }

    /// Decides again from the stored notice and fresh counts, since another replica may be ahead.
    async fn take_step_for_all(&mut self, proposed: &Step) -> Result<(), StoreError> {
        let mut row = self.shared.read(Key::verbatim(ID)).await?;
        self.told = row.state().cloned().unwrap_or_default();
        self.recount().await?;
        let (troubles, now) = (self.troubles(), self.db.now());
        let next = match self.told.step(&troubles, self.every, now) {
            Step::Reduce(reduced) => reduced,
            Step::Post if *proposed == Step::Post => {
                let claimed = Notice {
                    claimed_until: now + TIMEOUT * 2,
                    ..self.told.clone()
                };
                if !self.shared.replace(&mut row, claimed).await? {
                    return Ok(());
                }
                self.post(troubles).await;
                self.told.clone()
            }
            Step::Post | Step::Wait => return Ok(()),
        };
        self.told = next.clone();
        // If this fails, another replica may repeat the notice.
        let _ = self.shared.replace(&mut row, next).await;
        Ok(())
    }

    /// Without the store, each replica speaks for itself.
    async fn take_step_alone(&mut self, step: Step) {
        match step {
            Step::Wait => {}
            Step::Reduce(reduced) => self.told = reduced,
            Step::Post => self.post(self.troubles()).await,
        }
    }

    async fn post(&mut self, troubles: Troubles) {
        let text = text(self.namespace.as_deref(), &troubles);
        if !troubles.is_empty() && self.receiver.post(&text).await {
            (self.told.at, self.told.troubles) = (self.db.now(), troubles);
        }
    }

    /// Counts the sources that are in trouble, or were.
    async fn recount(&self) -> Result<(), StoreError> {
        let troubles = self.troubles();
        let named = troubles.keys().chain(self.told.troubles.keys());
        let names: BTreeSet<_> = named.filter_map(Trouble::source).collect();
        let contexts = self.contexts.iter();
        let named = Vec::from_iter(contexts.filter(|it| names.contains(it.source.name.as_str())));
        for contexts in named.chunks(MAX_CONCURRENT_COUNTS) {
            try_join_all(contexts.iter().map(|it| Indexes::of(&it.events).stats())).await?;
        }
        Ok(())
    }

    /// The troubles as they were last counted.
    fn troubles(&self) -> Troubles {
        let mut troubles =
            Troubles::from_iter(self.db.is_down().then_some((Trouble::StoreDown, 1)));
        for context in &self.contexts {
            let Some(stats) = Indexes::of(&context.events).last_stats() else {
                continue;
            };
            let count = |index| stats.on(index).count;
            let first_due = stats.queued_since();
            let has_stalled = first_due.is_some_and(|due| due + STALL.min(self.every) <= stats.now);
            let counts = [
                (
                    Trouble::Held as fn(String) -> Trouble,
                    count(StateIndex::NeedsReview),
                ),
                (Trouble::DeadLetters, stats.dead_letters()),
                (
                    Trouble::StalledQueue,
                    count(StateIndex::Queued) * u64::from(has_stalled),
                ),
            ];
            for (trouble, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                troubles.insert(trouble(context.source.name.clone()), count);
            }
        }
        troubles
    }
}
