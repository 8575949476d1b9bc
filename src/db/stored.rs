//! How the store treats each type of row: its expiry, its index, and whether a full store takes it.

use std::time::Duration;

use super::codec::Codec;
use super::state_index::StateIndex;
use crate::model::Millis;
use crate::rules::batch::Element;
use crate::rules::notice::Notice;
use crate::rules::record::Record;
use crate::rules::{Event, State};
use crate::settings::Retention;
use crate::telemetry::Operation;

/// A value that `EventStore` can keep in a row.
pub trait Stored: Codec + Clone + Send + Sync {
    /// The operation under which metrics count calls on these rows, if not that of the caller.
    const COUNTED_AS: Option<Operation> = None;

    /// How long it lives; `None` is forever.
    fn lifetime(&self, retention: Retention) -> Option<Duration>;

    /// Whether writing it finishes work, and so should succeed even in a full store.
    fn is_allowed_when_full(&self, before: Option<&Self>) -> bool;

    /// Whether this write finishes it, so that only an operator would write it again.
    fn is_final(&self, _before: Option<&Self>) -> bool {
        false
    }

    /// Returns the index that lists it, and its score there.
    fn index(&self, _retention: Retention, _now: Millis) -> Option<(StateIndex, Millis)> {
        None
    }

    /// Returns the size of the request in the row's blob, if there is one.
    fn request_size(&self) -> Option<u32> {
        None
    }

    /// Takes the store's time of the write, which is not part of the value.
    fn set_written_at(&mut self, _written: Millis) {}
}

impl Stored for Element {
    fn lifetime(&self, retention: Retention) -> Option<Duration> {
        retention.ttl
    }

    /// Its request has been let in, and cannot be delivered without this write.
    fn is_allowed_when_full(&self, _before: Option<&Self>) -> bool {
        true
    }
}

impl Stored for Record {
    const COUNTED_AS: Option<Operation> = Some(Operation::Record);

    /// An event that needs review keeps the lock, so a locked record never expires.
    fn lifetime(&self, _retention: Retention) -> Option<Duration> {
        self.ttl.filter(|_| self.pending().is_none())
    }

    /// Its event has been let in, and cannot be delivered without this write.
    fn is_allowed_when_full(&self, _before: Option<&Self>) -> bool {
        true
    }
}

impl Stored for Notice {
    const COUNTED_AS: Option<Operation> = Some(Operation::List);

    fn lifetime(&self, retention: Retention) -> Option<Duration> {
        retention.ttl
    }

    /// People most need telling when the store is full.
    fn is_allowed_when_full(&self, _before: Option<&Self>) -> bool {
        true
    }
}

impl Stored for Event {
    fn lifetime(&self, retention: Retention) -> Option<Duration> {
        self.time_to_live(retention)
    }

    /// Settling and draining the queue are how a full store gets its room back.
    fn is_allowed_when_full(&self, before: Option<&Self>) -> bool {
        let is_open = |event: &Self| matches!(event.state, State::NeedsReview | State::Failed);
        before.is_some_and(|before| {
            before.owner.is_some()
                || before.request.is_some()
                || is_open(before) && self.request.is_none()
        }) && !matches!(
            (before.map(|b| b.state), self.state),
            (Some(State::Failed), State::InProgress { .. })
        )
    }

    /// A scan could miss a done event that the store moved, so only its completion counts.
    fn is_final(&self, before: Option<&Self>) -> bool {
        let is_done = |event: &Self| event.state == State::Done;
        is_done(self) && self.request.is_none() && !before.is_some_and(is_done)
    }

    fn index(&self, retention: Retention, now: Millis) -> Option<(StateIndex, Millis)> {
        StateIndex::of(self, retention, now)
    }

    fn request_size(&self) -> Option<u32> {
        self.request
    }

    fn set_written_at(&mut self, written: Millis) {
        self.written = written;
    }
}
