//! Reading and writing batch elements, one chunk at a time. An element points to its holder: the
//! last request that took it.

use std::collections::{BTreeSet, HashMap};

use tokio::time::Instant;

use crate::db::{EventStore, Versioned, cas};
use crate::model::Key;
use crate::rules::Event;
use crate::rules::batch::{self, Element, ElementStatus};
use crate::store::StoreError;

/// Elements that one request has at the store at once.
pub const CHUNK: usize = 128;

/// Elements, and their holders as they were just afterwards.
pub struct Snapshot {
    elements: Vec<Versioned<Element>>,
    pub holders: HashMap<Key, Versioned<Event>>,
}

impl Snapshot {
    pub fn statuses(&self) -> Vec<ElementStatus> {
        let holder = |row: &Versioned<Element>| self.holders.get(&row.state()?.batch)?.state();
        self.elements
            .iter()
            .map(holder)
            .map(ElementStatus::under)
            .collect()
    }
}

pub enum Taken {
    /// The elements that were new.
    New(Vec<Key>),
    /// None were taken, because this request has one of them and is unfinished.
    Busy(Key),
    /// None were taken, because the claim ran out first.
    TooLate,
}

pub struct Elements(EventStore);

impl Elements {
    pub fn new(events: &EventStore) -> Self {
        Self(events.clone())
    }

    /// Reads elements and then their holders, so that a holder which comes back to life in between
    /// changes a revision that `take` relies on. The request `own` counts as no holder.
    pub async fn snapshot(&self, keys: &[&Key], own: &Key) -> Result<Snapshot, StoreError> {
        let elements = self.read(keys).await?;
        let stored = elements.iter().filter_map(Versioned::state);
        let holders: BTreeSet<_> = stored.map(|element| &element.batch).collect();
        let others = holders.into_iter().filter(|key| *key != own);
        let reads = others.map(|key| self.read_holder(key.clone())).collect();
        let holders = self.0.in_bulk(reads).await?.into_iter().collect();
        Ok(Snapshot { elements, holders })
    }

    /// Points the new elements to the request `own`, whose claim lasts until `lease_end`.
    pub async fn take(
        &self,
        keys: &[&Key],
        own: &Key,
        lease_end: Instant,
    ) -> Result<Taken, StoreError> {
        let elements = self;
        let taken = cas::run(Take {
            elements,
            keys,
            own,
            lease_end,
        })
        .await?;
        Ok(taken.unwrap_or_else(|| Taken::Busy(own.clone())))
    }

    /// Points to `own` the elements that nobody has seen yet.
    pub async fn insert(&self, keys: &[&Key], own: &Key) -> Result<(), StoreError> {
        let absent = keys.iter().map(|&key| self.0.assume_absent(key.clone()));
        self.point_to(own, absent.collect()).await
    }

    /// Gives the elements of `own` a whole `ttl` again, and restores those that expired.
    pub async fn renew(&self, keys: &[&Key], own: &Key) -> Result<(), StoreError> {
        let mut rows = self.read(keys).await?;
        rows.retain(|row| row.state().is_none_or(|element| element.batch == *own));
        self.point_to(own, rows).await
    }

    /// Leaves alone any element that is not as `rows` shows it.
    async fn point_to(
        &self,
        own: &Key,
        mut rows: Vec<Versioned<Element>>,
    ) -> Result<(), StoreError> {
        let write = |row| self.0.replace(row, Element { batch: own.clone() });
        let writes = rows.iter_mut().map(write).collect();
        self.0.in_bulk(writes).await.map(drop)
    }

    async fn read(&self, keys: &[&Key]) -> Result<Vec<Versioned<Element>>, StoreError> {
        let keys: Vec<_> = keys.iter().copied().cloned().collect();
        self.0.read_many(keys).await
    }

    async fn read_holder(&self, key: Key) -> Result<(Key, Versioned<Event>), StoreError> {
        let row = self.0.read::<Event>(key.clone()).await?;
        if ElementStatus::under(row.state()) == ElementStatus::Stored {
            self.0.confirm(&row).await?;
        }
        Ok((key, row))
    }
}

/// The transaction behind `Elements::take`.
struct Take<'a> {
    elements: &'a Elements,
    keys: &'a [&'a Key],
    own: &'a Key,
    lease_end: Instant,
}

impl cas::Transaction for Take<'_> {
    type Output = Taken;

    async fn try_once(&mut self) -> Result<Option<Taken>, StoreError> {
        let events = &self.elements.0;
        let mut snapshot = self.elements.snapshot(self.keys, self.own).await?;
        // A later attempt stops only the writes that rest on reads from before it. It may have
        // completed `own` without these elements, which would then pass for delivered.
        if Instant::now() >= self.lease_end {
            return Ok(Some(Taken::TooLate));
        }
        let statuses = snapshot.statuses();
        let mut new = Vec::new();
        let mut writes = Vec::new();
        for (row, status) in snapshot.elements.iter_mut().zip(statuses) {
            match (status, row.state()) {
                (ElementStatus::Busy, Some(element)) => {
                    return Ok(Some(Taken::Busy(element.batch.clone())));
                }
                (ElementStatus::New, _) => new.push(row.key().clone()),
                _ => {}
            }
            if let Some(element) = batch::take(row.state(), status, self.own) {
                writes.push(events.replace(row, element));
            }
        }
        let are_written = events.in_bulk(writes).await?;
        Ok((!are_written.contains(&false)).then_some(Taken::New(new)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use super::*;
    use crate::db::Database;
    use crate::settings::{Capacity, Retention};
    use crate::store::memory::Memory;
    use crate::telemetry::Metrics;

    #[tokio::test(start_paused = true)]
    async fn an_owner_whose_lease_has_ended_takes_no_element() {
        let db = Database::new(Arc::new(Memory::default()), Metrics::new().unwrap().store);
        let capacity = Capacity {
            open_events: 0,
            stored_bytes: 0,
        };
        let elements = Elements::new(&db.event_store("s".into(), Retention::default(), capacity));
        let (key, own) = (Key::join(["element"]), Key::join(["batch"]));
        for (left, is_taken) in [(0, false), (1, true)] {
            let lease_end = Instant::now() + Duration::from_secs(left);
            elements.take(&[&key], &own, lease_end).await.unwrap();
            let rows = elements.read(&[&key]).await.unwrap();
            assert_eq!(rows[0].state().is_some(), is_taken);
        }
    }
}
