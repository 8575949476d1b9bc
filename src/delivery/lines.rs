//! Joining a record's line, leaving it, and finding whose turn it is.
//!
//! An event and its tickets cannot be written together. So the event comes first, a ticket counts
//! only while its event says so, and whoever finds one that does not removes it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::time::sleep;

use super::line_notes::LineNotes;
use crate::db::{EventStore, Tickets, Versioned};
use crate::model::{Key, Millis};
use crate::rules::Safeguard::EventsWaitInLine;
use crate::rules::record::{LineId, Record, Ticket};
use crate::rules::{Event, State, lifecycle};
use crate::source::{EventFields, Source};
use crate::store::StoreError;

/// Tickets of a line that are read at once.
pub(super) const LINE_PAGE: usize = 64;
/// How many pages of tickets that no longer count one call removes.
const MAX_STALE_PAGES: usize = 64;

#[derive(Clone)]
pub struct Lines {
    source: Arc<Source>,
    events: EventStore,
    pub notes: Arc<LineNotes>,
}

/// An event in a line, as it was read.
pub struct InLine {
    pub ticket: Ticket,
    pub row: Versioned<Event>,
}

/// Where an event stands in the lines of its records.
#[derive(Default)]
pub struct Turn {
    /// An event that has to go first.
    pub behind: Option<Key>,
    /// Its tickets that are first in their lines.
    pub tickets: Vec<Ticket>,
}

impl Lines {
    pub(super) fn new(source: &Arc<Source>, events: &EventStore) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            notes: Arc::default(),
        }
    }

    /// Whether a new event would probably have to wait in line.
    pub fn is_busy(&self, fields: &EventFields) -> bool {
        let mut records = fields.record_refs.iter();
        records.any(|it| self.notes.is_busy(LineId::of(&it.storage_key)))
    }

    /// Puts a queued event in its lines. Whatever the store takes after this has returned goes
    /// behind it, unless its version is lower.
    pub async fn join(
        &self,
        key: &Key,
        event: &Event,
        fields: &EventFields,
        since: Millis,
    ) -> Result<(), StoreError> {
        let mut tickets = tickets_of(key, fields, since);
        tickets.retain(|it| event.is_stored_and_acked() && self.has_place(it, event));
        let added = self.add(&tickets, lifecycle::is_parked(event)).await?;
        if added.is_some_and(|now| now <= since) {
            // The next event must not get the same time.
            sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    }

    /// Adds tickets, and returns the store's time if there were any.
    pub(super) async fn add(
        &self,
        tickets: &[Ticket],
        is_parked: bool,
    ) -> Result<Option<Millis>, StoreError> {
        let inserts = tickets
            .iter()
            .map(|it| Tickets::of(&self.events).insert(it));
        let times = try_join_all(inserts).await?;
        for ticket in tickets {
            self.notes.note_added(ticket);
            if is_parked {
                self.notes.check_soon(ticket.line);
            }
        }
        Ok(times.into_iter().min())
    }

    /// Removes the tickets that the event, as it now is, has no use for. If that fails, the next
    /// look at the line does it.
    pub async fn leave(&self, tickets: &[Ticket], event: &Event) {
        let spent = tickets.iter().filter(|it| !self.has_place(it, event));
        join_all(spent.map(|it| Tickets::of(&self.events).remove(it))).await;
    }

    fn has_place(&self, ticket: &Ticket, event: &Event) -> bool {
        let is_ruled = |it: &Key| LineId::of(it) == ticket.line && self.has_rule_for(it);
        lifecycle::has_place_in(ticket.line, event, self.events.now())
            && (event.state != State::NeedsReview || event.records.iter().any(is_ruled))
    }

    /// False if a reload has removed the record's rule. A held event then keeps none waiting.
    pub(super) fn has_rule_for(&self, record: &Key) -> bool {
        let mut names = self.source.records.iter().map(|it| &it.rule.name);
        names.any(|name| record.parts().next() == Some(Key::join([name]).as_str()))
    }

    /// Finds whether an event may go, given the tickets that it would hold. It need not have them.
    pub async fn turn(&self, own: &[Ticket]) -> Result<Turn, StoreError> {
        let firsts = try_join_all(own.iter().map(|own| self.first_up_to(own))).await?;
        let is_own = |ticket: &Ticket| own.iter().any(|own| own.event == ticket.event);
        let firsts = firsts.into_iter().flatten();
        let (tickets, ahead): (Vec<_>, Vec<_>) = firsts.partition(is_own);
        let ahead = ahead
            .into_iter()
            .next()
            .filter(|_| EventsWaitInLine.holds());
        Ok(Turn {
            behind: ahead.map(|ticket| ticket.event),
            tickets,
        })
    }

    /// The line's first ticket, if that is this event's or ahead of it.
    async fn first_up_to(&self, own: &Ticket) -> Result<Option<Ticket>, StoreError> {
        let matters = |first: &Ticket| first.event == own.event || first < own;
        let first = Tickets::of(&self.events).first(own.line, 1).await?.pop();
        let first = match first.filter(matters) {
            Some(other) if other.event != own.event => {
                let front = self.front(own.line, 1).await?;
                front.into_iter().next().map(|first| first.ticket)
            }
            first => first,
        };
        Ok(first.filter(matters))
    }

    /// Returns the first events of a line: at least one if it has any, and often `limit`.
    pub(super) async fn front(
        &self,
        line: LineId,
        mut limit: usize,
    ) -> Result<Vec<InLine>, StoreError> {
        for _ in 0..MAX_STALE_PAGES {
            let tickets = Tickets::of(&self.events).first(line, limit).await?;
            let is_whole_line = tickets.len() < limit;
            let mut valid = self.keep_valid(tickets).await?.into_iter();
            if let Some(first) = valid.next() {
                self.notes.set_busy(line, true);
                let readable = valid.map_while(Result::ok);
                return Ok([first?].into_iter().chain(readable).collect());
            }
            if is_whole_line {
                self.notes.set_busy(line, false);
                return Ok(Vec::new());
            }
            limit = LINE_PAGE;
        }
        self.notes.check_soon(line);
        Err(StoreError::Unavailable(
            "thousands of events have left a record's line, and are still being cleared".into(),
        ))
    }

    /// Reads the events of these tickets, and removes the tickets that no longer count. An event
    /// that cannot be decoded keeps its place.
    pub async fn keep_valid(
        &self,
        tickets: Vec<Ticket>,
    ) -> Result<Vec<Result<InLine, StoreError>>, StoreError> {
        let events = &self.events;
        let keys = tickets.iter().map(|it| it.event.clone()).collect();
        let rows = events.read_each::<Event>(keys).await?;
        let (mut valid, mut spent) = (Vec::new(), Vec::new());
        for (ticket, row) in tickets.into_iter().zip(rows) {
            let has_place = |it: &Event| self.has_place(&ticket, it);
            match row {
                Ok(row) if !row.state().is_some_and(has_place) => spent.push(ticket),
                row => valid.push(row.map(|row| InLine { ticket, row })),
            }
        }
        try_join_all(spent.iter().map(|it| Tickets::of(events).remove(it))).await?;
        Ok(valid)
    }

    /// Parks a queued event whose turn has not come. Its tickets go first, as it was acknowledged.
    pub async fn park(
        &self,
        mut row: Versioned<Event>,
        fields: &EventFields,
        since: Millis,
        behind: Key,
    ) -> Result<(), StoreError> {
        let Some(stored) = row.state() else {
            return Ok(());
        };
        let event = lifecycle::in_line(stored, since, fields.record_keys());
        let parked = lifecycle::park(event, behind, self.events.now());
        let tickets = tickets_of(row.key(), fields, since);
        self.add(&tickets, false).await?;
        self.events.replace(&mut row, parked).await?;
        for ticket in tickets {
            self.notes.check_soon(ticket.line);
        }
        Ok(())
    }

    /// Gives tickets to the waiters that an earlier release listed in these records. True if there
    /// were any.
    pub async fn adopt_waiters(
        &self,
        rows: Vec<&mut Versioned<Record>>,
    ) -> Result<bool, StoreError> {
        let mut were_any = false;
        for row in rows {
            let Some(record) = row.state() else { continue };
            let listed = record.waiters.iter().filter(|it| it.needs_ticket());
            let tickets = Vec::from_iter(
                listed.map(|it| Ticket::new(row.key(), it.version.as_ref(), it.arrived, &it.event)),
            );
            if !tickets.is_empty() {
                were_any = true;
                let mut adopted = record.clone();
                adopted.set_next(record.waiters.first().map(|first| &first.event));
                self.add(&tickets, false).await?;
                self.events.replace(row, adopted).await?;
            }
        }
        Ok(were_any)
    }
}

/// The tickets that an event would hold.
pub fn tickets_of(key: &Key, fields: &EventFields, since: Millis) -> Vec<Ticket> {
    let records = fields.record_refs.iter();
    records
        .map(|it| Ticket::new(&it.storage_key, it.fields.version.as_ref(), since, key))
        .collect()
}
