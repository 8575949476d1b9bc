//! Counts the open events of each source, and of ids that no source has any more.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::service::{Admin, MAX_CONCURRENT_READS};
use super::wire::{self, Counts, Orphan, State, StoreHealth};
use crate::db::{Database, EventStore, Indexes, SourceStats, StateIndex};
use crate::delivery::SourceContext;
use crate::model::Key;
use crate::settings::{Capacity, Retention};
use crate::store::{SourceId, StoreError};

/// Returns each source with its open events. It answers during a store outage too, since that is
/// when people ask.
pub async fn list(admin: &Admin) -> wire::Sources {
    list_with_stats(admin).await.0
}

/// Also returns the counts of each source's indexes, or none if the store is down. A source costs
/// one call.
pub(super) async fn list_with_stats(admin: &Admin) -> (wire::Sources, Vec<SourceStats>) {
    let sources = Vec::from_iter(admin.contexts.iter().map(|context| source(context)));
    let sources = stream::iter(sources).buffered(MAX_CONCURRENT_READS);
    let mut sources: Vec<_> = sources.collect().await;
    let from_store = async {
        let health = admin.db.health().await?;
        let all_stats = count_all(&admin.contexts).await?;
        Ok::<_, StoreError>((health, all_stats, orphans(admin).await?))
    };
    let (error, (health, all_stats, orphans)) = match from_store.await {
        Ok(seen) => (None, seen),
        Err(error) => (Some(error.to_string()), Default::default()),
    };
    for (source, stats) in sources.iter_mut().zip(&all_stats) {
        source.open.extend(counts(stats));
    }
    let store = StoreHealth {
        up: error.is_none(),
        error,
        evicting: health.eviction_policy,
    };
    let listed = wire::Sources {
        store,
        sources,
        orphans,
    };
    (listed, all_stats)
}

/// Counts the indexes of each source, in their order.
async fn count_all(contexts: &[Arc<SourceContext>]) -> Result<Vec<SourceStats>, StoreError> {
    let counts = Vec::from_iter(contexts.iter().map(|it| Indexes::of(&it.events).stats()));
    let counts = stream::iter(counts).buffered(MAX_CONCURRENT_READS);
    counts.try_collect().await
}

/// Returns the ids that have open events and no source. It also registers this replica's ids, so
/// that they are found once their sources are gone.
pub async fn orphans(admin: &Admin) -> Result<Vec<Orphan>, StoreError> {
    let in_use = admin.ids();
    let mut unused = BTreeSet::from_iter(admin.db.register_sources(&in_use).await?);
    if let Some(spool) = &admin.spool {
        unused.extend(spool.register_sources(&in_use).await?);
    }
    for id in &in_use {
        unused.remove(id);
    }
    let counted = Vec::from_iter(unused.into_iter().map(|id| orphan(admin, id)));
    let counted = stream::iter(counted).buffered(MAX_CONCURRENT_READS);
    let mut orphans: Vec<Orphan> = counted.try_collect().await?;
    orphans.retain(|orphan| orphan.open.values().any(|count| *count > 0));
    Ok(orphans)
}

async fn orphan(admin: &Admin, id: SourceId) -> Result<Orphan, StoreError> {
    let events_in =
        |db: &Arc<Database>| db.event_store(id.clone(), Retention::default(), Capacity::NONE);
    let mut open = orphan_counts(&events_in(&admin.db)).await?;
    if let Some(spool) = &admin.spool {
        let stats = Indexes::of(&events_in(spool)).stats().await?;
        open.insert(State::Spooled, stats.on(StateIndex::Queued).count);
    }
    let id = id.to_string();
    Ok(Orphan { id, open })
}

async fn source(context: &SourceContext) -> wire::Source {
    let spooled = match &context.spool {
        Some(spool) => Indexes::of(spool)
            .stats()
            .await
            .ok()
            .map(|stats| stats.on(StateIndex::Queued).count),
        None => Some(0),
    };
    wire::Source {
        name: context.source.name.clone(),
        id: context.source.id.to_string(),
        provider: context.source.provider.clone(),
        mode: context.source.mode.to_string(),
        open: Counts::from_iter(spooled.map(|count| (State::Spooled, count))),
    }
}

fn counts(stats: &SourceStats) -> Counts {
    let on = |index| stats.on(index).count;
    Counts::from([
        (State::NeedsReview, on(StateIndex::NeedsReview)),
        (State::Failed, stats.dead_letters()),
        (State::Queued, on(StateIndex::Queued)),
        (State::InProgress, on(StateIndex::InProgress)),
    ])
}

/// Counts an orphan's open events. Nothing sweeps its indexes, so its dead letters all count until
/// the last has expired.
async fn orphan_counts(events: &EventStore) -> Result<Counts, StoreError> {
    let stats = Indexes::of(events).stats().await?;
    let mut open = counts(&stats);
    let from_now = Some((stats.now, &Key::verbatim("")));
    if Indexes::of(events)
        .range(StateIndex::Refused, from_now, None, 1)
        .await?
        .is_empty()
    {
        open.insert(State::Failed, stats.on(StateIndex::Abandoned).count);
    }
    Ok(open)
}
