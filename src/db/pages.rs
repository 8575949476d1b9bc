//! Walks through an index a page at a time.

use super::{EventStore, Indexes, StateIndex};
use crate::model::Millis;
use crate::store::{IndexEntry, StoreError};

/// Entries of an index that are fetched at once.
pub const PAGE: usize = 256;

/// A position in an index.
#[derive(Clone)]
pub struct Pages {
    pub index: StateIndex,
    last: Option<IndexEntry>,
    is_at_end: bool,
}

impl Pages {
    pub fn of(index: StateIndex) -> Self {
        Self {
            index,
            last: None,
            is_at_end: false,
        }
    }

    /// Returns the next entries up to the score `until`. At the end, it gives any that came since.
    pub async fn next(
        &mut self,
        events: &EventStore,
        until: Option<Millis>,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let after = self.last.as_ref().map(|entry| (entry.score, &entry.key));
        let range = Indexes::of(events).range(self.index, after, until, PAGE);
        let entries = range.await?;
        self.is_at_end = entries.len() < PAGE;
        self.last = entries.last().cloned().or(self.last.take());
        Ok(entries)
    }

    /// Whether the page just read was the last.
    pub fn is_at_end(&self) -> bool {
        self.is_at_end
    }
}
