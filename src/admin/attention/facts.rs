//! Reads what `concerns` decides from.

use std::collections::BTreeSet;

use futures_util::future::try_join3;
use futures_util::{StreamExt, stream};

use super::concerns::{Facts, SourceFacts};
use crate::admin::service::{Admin, MAX_CONCURRENT_READS};
use crate::admin::sources;
use crate::db::{Indexes, SourceStats, StateIndex};
use crate::delivery::SourceContext;
use crate::model::{Key, Millis};
use crate::rules::Event;
use crate::store::StoreError;
use crate::telemetry::Problems;

/// A sample reads many rows, so fewer run at once than other reads.
const MAX_CONCURRENT_SAMPLES: usize = 16;

/// It answers during a store outage too. An idle source costs no call but its count.
pub async fn gather(admin: &Admin) -> Facts {
    let (status, all_stats) = sources::list_with_stats(admin).await;
    let is_store_up = status.store.up;
    let (problems, mut error) = problems(admin, is_store_up).await;
    let counted = Vec::from_iter(admin.contexts.iter().zip(&all_stats));
    let samples = Vec::from_iter(counted.iter().map(|(it, stats)| sample_queue(it, stats)));
    let samples = stream::iter(samples).buffered(MAX_CONCURRENT_SAMPLES);
    let samples: Vec<_> = samples.collect().await;
    let mut sources = Vec::new();
    for ((context, stats), sample) in counted.into_iter().zip(samples) {
        let sample = sample.map_err(|failed| error = Some(failed));
        let capacity = context.source.capacity;
        let lease = context.source.policy.lease;
        sources.push(SourceFacts {
            sample: sample.unwrap_or_default(),
            overdue: Indexes::of(&context.events).oldest(stats, StateIndex::Queued, lease),
            is_at_limit: stats.waiting() >= capacity.open_events.max(1)
                || stats.bytes() >= capacity.stored_bytes.max(1),
        });
    }
    let room = match is_store_up {
        true => admin.db.check_room().await,
        false => Ok(()),
    };
    Facts {
        status,
        sources,
        problems,
        errors: error.into_iter().chain(room.err()).collect(),
    }
}

/// Returns the problems of all replicas. Without the store, they are those that this replica has
/// not shared yet.
pub async fn problems(admin: &Admin, is_store_up: bool) -> (Problems, Option<StoreError>) {
    let unshared = admin.activity.unshared().await;
    let shared = match is_store_up {
        true => admin.db.problems().await,
        false => Ok(Problems::default()),
    };
    let error = shared.as_ref().err().cloned();
    let mut problems = shared.unwrap_or_default();
    problems.merge(unshared.clone());
    (problems.still_current(Millis::now()), error)
}

/// Reads some events from each place where one that keeps failing can be: at the head of the
/// queue, at the app, and waiting for its next attempt behind a backlog that is due.
async fn sample_queue(
    context: &SourceContext,
    stats: &SourceStats,
) -> Result<Vec<Event>, StoreError> {
    use StateIndex::{InProgress, Queued};
    if stats.on(Queued).count + stats.on(InProgress).count == 0 {
        return Ok(Vec::new());
    }
    let indexes = Indexes::of(&context.events);
    let not_yet_due = Some((stats.now, &Key::verbatim("")));
    let (head, at_app, waiting) = try_join3(
        indexes.range_queued(None, None, MAX_CONCURRENT_READS),
        indexes.range(InProgress, None, None, MAX_CONCURRENT_READS),
        indexes.range_queued(not_yet_due, None, MAX_CONCURRENT_READS),
    )
    .await?;
    let entries = [head, at_app, waiting].into_iter().flatten();
    let keys = BTreeSet::from_iter(entries.map(|entry| entry.key));
    let rows = context.events.read_many(Vec::from_iter(keys)).await?;
    Ok(Vec::from_iter(
        rows.into_iter().filter_map(|row| row.into_state()),
    ))
}
