//! The indexes through which unfinished work is found.

use std::time::Duration;

use strum::{EnumCount, VariantArray};

use crate::model::Millis;
use crate::rules::{Event, State};
use crate::settings::Retention;
use crate::store::{IndexId, IndexStats};

/// The lifetime that scores an event which never expires, so that it sorts after those that do.
pub const FOREVER: Duration = Duration::from_secs(200 * 365 * 86_400);

/// An index of the events in one state. Completed events are mostly in none, because an entry would nearly
/// double their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub enum StateIndex {
    /// Claimed events, by the end of their lease.
    InProgress,
    /// Queued events, by when they are due. Parked events come first, grouped by their line.
    Queued,
    /// Held events, by when they were first seen.
    NeedsReview,
    /// Dead letters that were acknowledged and so never expire, by when they were first seen.
    Abandoned,
    /// The other dead letters, by when they expire.
    Refused,
    /// Skipped events, by when they expire.
    Skipped,
    /// Completed events whose request is to go after `request_ttl`, by when they expire.
    Kept,
}

impl StateIndex {
    /// Returns the name of the index in the store. These letters never change.
    pub(super) const fn id(self) -> IndexId {
        IndexId(match self {
            Self::InProgress => b'p',
            Self::Queued => b'q',
            Self::NeedsReview => b'n',
            Self::Abandoned => b'a',
            Self::Refused => b'f',
            Self::Skipped => b's',
            Self::Kept => b'k',
        })
    }

    /// Returns the index of an event that is written `now`, and its score there.
    pub fn of(event: &Event, retention: Retention, now: Millis) -> Option<(Self, Millis)> {
        let expiry = now + event.time_to_live(retention).unwrap_or(FOREVER);
        match event.state {
            State::Done if event.request.is_some() && retention.request_ttl.is_some() => {
                Some((Self::Kept, expiry))
            }
            State::Forgotten | State::Done => None,
            State::InProgress { lease } => Some((Self::InProgress, now + lease)),
            State::Queued { due } => Some((Self::Queued, due)),
            State::NeedsReview => Some((Self::NeedsReview, event.first_seen)),
            State::Failed if event.acknowledged => Some((Self::Abandoned, event.first_seen)),
            State::Failed => Some((Self::Refused, expiry)),
            State::Skipped => Some((Self::Skipped, expiry)),
        }
    }
}

/// The counts of one source's indexes, and the store's time when they were read.
#[derive(Clone, Debug, Default)]
pub struct SourceStats {
    /// The lowest score of the queue is that of an event which is not parked.
    pub(super) indexes: Vec<IndexStats>,
    pub has_tickets: bool,
    pub has_parked: bool,
    /// When the oldest event at the front of a line with parked events came.
    pub(super) parked_since: Option<Millis>,
    pub now: Millis,
}

impl SourceStats {
    pub fn on(&self, index: StateIndex) -> IndexStats {
        self.indexes
            .get(index as usize)
            .copied()
            .unwrap_or_default()
    }

    /// The same counts at a later time.
    pub fn at(self, now: Millis) -> Self {
        Self { now, ..self }
    }

    /// Whether the time has come for the first entry.
    pub fn is_due(&self, index: StateIndex) -> bool {
        self.on(index)
            .min_score
            .is_some_and(|score| score <= self.now)
    }

    /// Since when the queue has had an event that is due, or that waits only for its turn.
    pub fn queued_since(&self) -> Option<Millis> {
        let first_due = self.on(StateIndex::Queued).min_score;
        first_due.into_iter().chain(self.parked_since).min()
    }

    /// Events in the state `failed`, which two indexes share.
    pub fn dead_letters(&self) -> u64 {
        self.on(StateIndex::Abandoned).count + self.on(StateIndex::Refused).count
    }

    /// Open events that no attempt is busy with.
    pub fn waiting(&self) -> u64 {
        let indexes = [
            StateIndex::Queued,
            StateIndex::NeedsReview,
            StateIndex::Abandoned,
            StateIndex::Refused,
        ];
        indexes.into_iter().map(|index| self.on(index).count).sum()
    }

    /// The bytes that count against `limits.stored`.
    pub fn bytes(&self) -> u64 {
        let all: u64 = self.indexes.iter().map(|index| index.bytes).sum();
        all - self.on(StateIndex::Kept).bytes
    }
}
