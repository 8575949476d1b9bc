//! Range queries, counts and clean-up of a source's indexes.

use std::time::Duration;

use strum::VariantArray;
use tokio::time::Instant;

use super::state_index::FOREVER;
use super::stored::Stored;
use super::{EventStore, SourceStats, StateIndex, Versioned, tickets};
use crate::model::{Key, Millis};
use crate::rules::Event;
use crate::rules::record::PARKED_BEFORE;
use crate::store::{IndexEntry, IndexRef, Range, StoreError};
use crate::telemetry::Operation;

/// One source's indexes of unfinished events.
#[derive(Clone, Copy)]
pub struct Indexes<'a>(&'a EventStore);

impl<'a> Indexes<'a> {
    pub fn of(events: &'a EventStore) -> Self {
        Self(events)
    }

    /// Returns the entries of an index up to the score `until`, in order.
    pub async fn range(
        self,
        index: StateIndex,
        after: Option<(Millis, &Key)>,
        until: Option<Millis>,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let until = until.unwrap_or_else(|| self.0.now() + FOREVER + FOREVER);
        let range = Range {
            source: &self.0.source,
            index: index.id(),
            after,
            until,
            limit,
            group: None,
        };
        self.0
            .db
            .measured(Operation::List, self.0.db.store.range(range))
            .await
    }

    /// Returns queued entries that are not parked, up to the score `until`, in order.
    pub async fn range_queued(
        self,
        after: Option<(Millis, &Key)>,
        until: Option<Millis>,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let past_parked = (PARKED_BEFORE, &Key::verbatim(""));
        let after = after.or(Some(past_parked));
        self.range(StateIndex::Queued, after, until, limit).await
    }

    /// As `range_queued`, for this replica to deliver.
    pub async fn reserve_queued(
        self,
        after: Option<(Millis, &Key)>,
        until: Millis,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let past_parked = (PARKED_BEFORE, &Key::verbatim(""));
        let range = Range {
            source: &self.0.source,
            index: StateIndex::Queued.id(),
            after: after.or(Some(past_parked)),
            until,
            limit,
            group: None,
        };
        let db = &self.0.db;
        db.measured(Operation::List, db.store.reserve(range)).await
    }

    /// Returns parked entries, from the line after the one whose events are due at `last`.
    pub async fn range_parked(
        self,
        last: Millis,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let after = Some((Millis(last.0 + 1), &Key::verbatim("")));
        let until = Some(PARKED_BEFORE);
        self.range(StateIndex::Queued, after, until, limit).await
    }

    /// Notes when the oldest event at the front of a line came, for the next count.
    pub fn set_parked_since(self, since: Option<Millis>) {
        if std::mem::replace(&mut *self.0.local.parked_since.lock(), since) != since {
            self.0.db.recount(std::slice::from_ref(&self.0.source));
        }
    }

    /// Removes an entry whose event, as `row` has it, does not belong in the index because it
    /// expired or was evicted. Returns true to the one replica that removed it.
    pub async fn remove_stale(
        self,
        index: StateIndex,
        entry: &IndexEntry,
        row: &Versioned<Event>,
    ) -> Result<bool, StoreError> {
        let belongs = |event: &Event| {
            event
                .index(self.0.retention, self.0.now())
                .is_some_and(|(own, _)| own == index)
                && event.request.unwrap_or(0) == entry.bytes
        };
        if row.state().is_some_and(belongs) {
            return Ok(false);
        }
        let index_ref = IndexRef {
            index: index.id(),
            bytes: entry.bytes,
        };
        let call = self
            .0
            .db
            .store
            .remove_entry(&row.row_key, row.revision, index_ref);
        let call = self.0.db.measured(Operation::Sweep, call);
        self.0.changing_indexes(call).await
    }

    /// Counts every index, which also brings the usage estimate and the clock up to date.
    pub async fn stats(self) -> Result<SourceStats, StoreError> {
        let db = &self.0.db;
        let ids: Vec<_> = StateIndex::VARIANTS
            .iter()
            .map(|index| index.id())
            .chain([tickets::INDEX])
            .collect();
        let added_before = self.0.local.usage.added();
        let asked_at = Instant::now();
        let mut counted = db
            .measured(Operation::List, db.store.stats(&self.0.source, &ids))
            .await?;
        db.clock.set(counted.now, asked_at);
        let has_tickets = counted.indexes.pop().is_some_and(|it| it.count > 0);
        let queue = counted.indexes.get_mut(StateIndex::Queued as usize);
        let queue = queue.filter(|it| it.min_score.is_some_and(|due| due < PARKED_BEFORE));
        let has_parked = queue.is_some();
        if let Some(queue) = queue {
            let first = self.range_queued(None, None, 1).await?;
            queue.min_score = first.first().map(|entry| entry.score);
        }
        let stats = SourceStats {
            indexes: counted.indexes,
            has_tickets,
            has_parked,
            parked_since: self.0.local.parked_since.lock().filter(|_| has_parked),
            now: counted.now,
        };
        self.0.local.usage.reset(&stats, added_before);
        *self.0.local.last_stats.lock() = Some(stats.clone());
        Ok(stats)
    }

    /// The counts as this replica last read them, if it has.
    pub fn last_stats(self) -> Option<SourceStats> {
        self.0.local.last_stats.lock().clone()
    }

    /// Returns how long the first event has been in an index or, for the queue, how long it has
    /// been due or waiting for its turn.
    pub fn oldest(self, stats: &SourceStats, index: StateIndex, lease: Duration) -> Duration {
        let never_expires = stats.on(index).min_score > Some(stats.now + FOREVER * 3 / 4);
        let ttl = self.0.retention.ttl.filter(|_| !never_expires);
        let ahead = match index {
            StateIndex::InProgress => lease,
            StateIndex::Refused | StateIndex::Skipped | StateIndex::Kept => ttl.unwrap_or(FOREVER),
            StateIndex::Queued | StateIndex::NeedsReview | StateIndex::Abandoned => Duration::ZERO,
        };
        let first = match index {
            StateIndex::Queued => stats.queued_since(),
            _ => stats.on(index).min_score,
        };
        first.map_or(Duration::ZERO, |score| stats.now.since(score.before(ahead)))
    }
}
