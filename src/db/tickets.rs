//! The tickets of all of a source's lines. They are the entries of one index, which sorts them, so
//! that joining or leaving a line is one small write however long the line is.

use std::time::Duration;

use bytes::Bytes;

use super::EventStore;
use crate::model::{Key, Millis};
use crate::rules::record::{LineId, Ticket};
use crate::store::{
    Blob, IndexId, IndexRef, Range, Revision, RowKey, StoreError, Swap, Table, Write,
};
use crate::telemetry::Operation;

pub(super) const INDEX: IndexId = IndexId(b'l');
const ENTRY: IndexRef = IndexRef {
    index: INDEX,
    bytes: 0,
};
/// An entry can only be added along with a row. That row holds nothing, so it expires at once.
const ROW_TTL: Duration = Duration::from_millis(1);
const ROW_REVISION: Revision = Revision([1; 8]);

/// One source's tickets.
#[derive(Clone, Copy)]
pub struct Tickets<'a>(&'a EventStore);

impl<'a> Tickets<'a> {
    pub fn of(events: &'a EventStore) -> Self {
        Self(events)
    }

    /// Adds a ticket, unless it is there already. Returns the store's time.
    pub async fn insert(self, ticket: &Ticket) -> Result<Millis, StoreError> {
        let write = Write {
            expected: None,
            revision: ROW_REVISION,
            value: Bytes::new(),
            ttl: Some(ROW_TTL),
            blob: Blob::None,
            remove_entry: None,
            add_entry: Some((ENTRY, ticket.line.score())),
            allow_when_full: true,
            is_final: false,
        };
        let (db, row_key) = (&self.0.db, self.row_key(ticket));
        let swap = db.measured(Operation::Record, db.store.swap(&row_key, write));
        Ok(match self.0.changing_indexes(swap).await? {
            Swap::Written { written_at } => written_at,
            Swap::Conflict(snapshot) => snapshot.now,
        })
    }

    /// Removes a ticket. If it was added this very moment, its row has yet to expire.
    pub async fn remove(self, ticket: &Ticket) -> Result<(), StoreError> {
        let (db, row_key) = (&self.0.db, self.row_key(ticket));
        for row in [None, Some(ROW_REVISION), None] {
            let call = db.store.remove_entry(&row_key, row, ENTRY);
            if db.measured(Operation::Record, call).await? {
                break;
            }
        }
        Ok(())
    }

    /// Returns the first tickets of a line.
    pub async fn first(self, line: LineId, limit: usize) -> Result<Vec<Ticket>, StoreError> {
        // No line has the score before, and starting there spares the store a search among equals.
        let before = (Millis(line.score().0 - 1), &Key::verbatim(""));
        let group = line.to_string();
        self.range(Some(before), line.score(), limit, Some(&group))
            .await
    }

    /// Returns tickets of any line.
    pub async fn after(
        self,
        last: Option<&Ticket>,
        limit: usize,
    ) -> Result<Vec<Ticket>, StoreError> {
        let last = last.map(|ticket| (ticket.line.score(), ticket.to_key()));
        let after = last.as_ref().map(|(score, key)| (*score, key));
        self.range(after, LineId::MAX_SCORE, limit, None).await
    }

    async fn range(
        self,
        after: Option<(Millis, &Key)>,
        until: Millis,
        limit: usize,
        group: Option<&str>,
    ) -> Result<Vec<Ticket>, StoreError> {
        let range = Range {
            source: &self.0.source,
            index: INDEX,
            after,
            until,
            limit,
            group,
        };
        let db = &self.0.db;
        let entries = db.measured(Operation::List, db.store.range(range)).await?;
        let keys = entries.iter().map(|entry| &entry.key);
        Ok(keys.filter_map(Ticket::from_key).collect())
    }

    fn row_key(self, ticket: &Ticket) -> RowKey {
        RowKey {
            source: self.0.source.clone(),
            table: Table::GROUPED,
            key: ticket.to_key(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::db::Database;
    use crate::settings::{Capacity, Retention};
    use crate::store::memory::Memory;
    use crate::telemetry::Metrics;

    #[tokio::test(start_paused = true)]
    async fn a_ticket_can_be_removed_at_once() {
        let db = Database::new(Arc::new(Memory::default()), Metrics::new().unwrap().store);
        let capacity = Capacity {
            open_events: 0,
            stored_bytes: 0,
        };
        let events = db.event_store("s".into(), Retention::default(), capacity);
        let tickets = Tickets::of(&events);
        let ticket = Ticket::new(&Key::join(["r"]), None, Millis(1), &Key::join(["e"]));
        tickets.insert(&ticket).await.unwrap();
        assert_eq!(tickets.first(ticket.line, 2).await.unwrap().len(), 1);
        tickets.remove(&ticket).await.unwrap();
        assert_eq!(tickets.first(ticket.line, 2).await.unwrap(), []);
    }
}
