//! Scans over the keys of a source's rows.

use std::collections::BTreeSet;

use super::EventStore;
use super::codec::Codec;
use super::stored::Stored;
use crate::model::Key;
use crate::rules::Event;
use crate::store::{Row, RowScan, Scan, Snapshot, StoreError, Table};
use crate::telemetry::Operation;

/// Says whether a scan should return an event's key.
pub type EventFilter<'a> = &'a (dyn Fn(&Key, &Event) -> bool + Sync);

/// The keys of one source's rows of one type. Only these lead to completed events.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    events: &'a EventStore,
    table: Table,
    filter: Option<EventFilter<'a>>,
}

impl<'a> Keys<'a> {
    pub fn of<S: Stored>(events: &'a EventStore) -> Self {
        Self {
            events,
            table: S::TABLE,
            filter: None,
        }
    }

    /// The keys of the events that pass a filter, and of those that a scan cannot show to it. The
    /// filter runs here and not in the store, which cannot decode, decrypt or fold Unicode.
    pub fn of_events_where(events: &'a EventStore, filter: EventFilter<'a>) -> Self {
        Self {
            events,
            table: Event::TABLE,
            filter: Some(filter),
        }
    }

    /// Takes one bounded step.
    pub async fn scan(self, from: Option<&str>) -> Result<Scan, StoreError> {
        let EventStore { db, source, .. } = self.events;
        let Some(filter) = self.filter else {
            let scan = db.store.scan(source, self.table, from);
            return db.measured(Operation::List, scan).await;
        };
        let scan = db.store.scan_rows(source, self.table, from);
        let RowScan { rows, cursor } = db.measured(Operation::List, scan).await?;
        let now = db.now();
        let if_wanted = |(key, row): (Key, Option<Row>)| {
            let mut event = self.events.assume_absent::<Event>(key);
            let loaded = event
                .load(Snapshot { row, now }, db)
                .ok()
                .and(event.state());
            let is_wanted = loaded.is_none_or(|state| filter(event.key(), state));
            is_wanted.then_some(event.row_key.key)
        };
        let keys = rows.into_iter().filter_map(if_wanted).collect();
        Ok(Scan { keys, cursor })
    }

    /// Returns some keys, if the first two steps find any.
    pub async fn sample(self) -> Result<Vec<Key>, StoreError> {
        let mut step = self.scan(None).await?;
        if let Some(next) = step.cursor.as_deref().filter(|_| step.keys.is_empty()) {
            step = self.scan(Some(next)).await?;
        }
        Ok(step.keys)
    }

    /// Returns the keys of an earlier step, which ended at `end`.
    pub async fn scan_again(
        self,
        from: Option<&str>,
        end: Option<&str>,
    ) -> Result<BTreeSet<Key>, StoreError> {
        let step = self.scan(from).await?;
        let mut keys = BTreeSet::from_iter(step.keys);
        // Keys that came or went have moved the step's end. Overshoot, then cut back to `end`.
        if step.cursor.as_deref() != end {
            if let Some(further) = &step.cursor {
                keys.extend(self.scan(Some(further)).await?.keys);
            }
            if end.is_some() {
                for later in self.scan(end).await?.keys {
                    keys.remove(&later);
                }
            }
        }
        Ok(keys)
    }
}
