//! Reading and updating the business records that events are about.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::waker::Waker;
use crate::db::{EventStore, Versioned};
use crate::model::{Key, Millis};
use crate::rules::record::{LineId, LockRequest, Record, Rule, Violation};
use crate::rules::{Event, Transition};
use crate::source::{EventFields, RecordRef, Source};
use crate::store::StoreError;
use crate::telemetry::{Operation, SourceMetrics};

pub type RecordRows = Vec<Versioned<Record>>;

/// One record, with the rule that names it and one event's request for its lock.
pub struct RecordLock<'a> {
    pub rule: &'a Rule,
    pub request: LockRequest,
    pub row: Versioned<Record>,
}

impl RecordLock<'_> {
    /// A copy of the record as it was read, to be changed and written back.
    pub fn draft(&self) -> Record {
        draft(self.row.state(), Some(self.rule))
    }
}

fn draft(stored: Option<&Record>, rule: Option<&Rule>) -> Record {
    let mut record = stored.cloned().unwrap_or_default();
    record.ttl = rule.map_or(record.ttl, |rule| rule.ttl);
    record
}

#[derive(Clone)]
pub struct Records {
    source: Arc<Source>,
    events: EventStore,
    waker: Waker,
    metrics: Arc<SourceMetrics>,
}

impl Records {
    pub(super) fn new(
        source: &Arc<Source>,
        events: &EventStore,
        waker: &Waker,
        metrics: &Arc<SourceMetrics>,
    ) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            waker: waker.clone(),
            metrics: metrics.clone(),
        }
    }

    pub async fn read(&self, keys: &[Key]) -> Result<RecordRows, StoreError> {
        try_join_all(keys.iter().map(|key| self.events.read(key.clone()))).await
    }

    /// Brings records up to date with an event that changed outside an attempt, before its `ttl`
    /// can hide how, and wakes their lines. If that fails, the worker's next visit does it.
    pub async fn sync_with(&self, key: &Key, record_keys: &[Key]) {
        for mut row in self.read(record_keys).await.unwrap_or_default() {
            // The event is read second, and speaks only for the record as it was before that.
            let seen = row.state().cloned();
            let Ok(event) = self.events.read::<Event>(key.clone()).await else {
                return;
            };
            let learn = |record: &mut Record| {
                if Some(&*record) == seen.as_ref() {
                    record.learn(key, event.state());
                }
            };
            if self.update(&mut row, None, learn).await.is_ok() {
                let _ = self.waker.wake(LineId::of(row.key())).await;
            }
        }
    }

    /// Finds the rule that would have stopped an observed copy, which went to the app at `started`.
    pub async fn observe(
        &self,
        key: &Key,
        fields: &EventFields,
        started: Millis,
        was_accepted: bool,
    ) -> Result<Option<Violation>, StoreError> {
        let event = Event {
            first_seen: started,
            ..Event::default()
        };
        let mut violation = None;
        for mut lock in self
            .locks_of(key, &event, fields, RecordRows::new())
            .await?
        {
            violation = violation.or(lock.rule.judge(&lock.draft(), &lock.request));
            self.count_if_unordered(&lock);
            if was_accepted {
                let now = self.events.now();
                let deliver = |record: &mut Record| record.deliver(&lock.request, started, now);
                self.update(&mut lock.row, Some(lock.rule), deliver).await?;
            }
        }
        Ok(violation)
    }

    /// The locks that an event needs. `rows` saves a read if they came along with another call.
    pub(super) async fn locks_of(
        &self,
        key: &Key,
        event: &Event,
        fields: &EventFields,
        mut rows: RecordRows,
    ) -> Result<Vec<RecordLock<'_>>, StoreError> {
        let keys = fields.record_keys();
        if !rows.iter().map(Versioned::key).eq(&keys) {
            rows = self.read(&keys).await?;
        }
        let lock = |(named, row): (&RecordRef, _)| {
            let request = LockRequest {
                record: named.record.clone(),
                event: key.clone(),
                owner: event.owner,
                arrived: event.first_seen,
                fields: named.fields.clone(),
            };
            let rule = &self.source.records.get(named.rule)?.rule;
            Some(RecordLock { rule, request, row })
        };
        Ok(fields
            .record_refs
            .iter()
            .zip(rows)
            .filter_map(lock)
            .collect())
    }

    /// Applies `change` to a record, and writes only if that changes something.
    pub(super) async fn update(
        &self,
        row: &mut Versioned<Record>,
        rule: Option<&Rule>,
        change: impl Fn(&mut Record) + Sync,
    ) -> Result<(), StoreError> {
        let decide = |stored: Option<&Record>, _, _| {
            let before = draft(stored, rule);
            let mut after = before.clone();
            change(&mut after);
            Transition::write_if((after != before).then_some(after))
        };
        self.events
            .update(Operation::Record, row, None, decide)
            .await
    }

    /// Counts an event that goes to the app although its version cannot be compared.
    pub(super) fn count_if_unordered(&self, lock: &RecordLock) {
        if lock.rule.on_stale.is_some() && !lock.draft().can_order(&lock.request) {
            self.metrics.unreadable_versions.inc();
        }
    }
}
