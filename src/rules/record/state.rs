//! A business record and its lock. An event and its record cannot be written together. So an event
//! takes the lock before it is sent, and whoever comes next reads that event to learn how it ended.

use std::time::Duration;

use super::version::Version;
use super::violation::{Violation, ViolationKind};
use crate::model::{Key, Millis};
use crate::rules::Safeguard::{PendingEventsKeepTheirTurn, PendingValuesCountOnceDone};
use crate::rules::{Event, Owner, State};

/// What an event says about its record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordFields {
    pub version: Option<Version>,
    pub state: Option<String>,
    pub content: Option<[u8; 16]>,
}

/// One attempt's request for a record's lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockRequest {
    pub record: Key,
    pub event: Key,
    pub owner: Option<Owner>,
    pub arrived: Millis,
    pub fields: RecordFields,
}

/// What has been delivered about one business record, and which events are to come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The newest version, and the event that brought it.
    pub version: Option<(Version, Key)>,
    /// The latest state, and the event that brought it.
    pub state: Option<(String, Key)>,
    pub last: Option<Delivered>,
    /// The request that has the lock, and since when.
    pub pending: Option<(LockRequest, Millis)>,
    /// The next events in its line. They tell whoever releases the lock to wake the line, and keep
    /// an earlier release, which knows no tickets, from sending another event first.
    pub waiters: Vec<Waiter>,
    pub ttl: Option<Duration>,
}

/// The last event of a record that the app accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivered {
    pub event: Key,
    pub content: Option<[u8; 16]>,
    pub arrived: Millis,
    pub started: Millis,
    pub finished: Millis,
}

/// A queued event that waits for a record's lock. Only an earlier release gives it a version and a
/// time of arrival, since this list was its whole line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiter {
    pub event: Key,
    pub version: Option<Version>,
    pub arrived: Millis,
    /// Whether it has given way, and so sleeps until it is woken or its delay is over.
    pub has_yielded: bool,
}

impl Waiter {
    /// A waiter that an earlier release puts no other ahead of.
    fn next(event: &Key) -> Self {
        Self {
            event: event.clone(),
            version: None,
            arrived: Millis(0),
            has_yielded: true,
        }
    }

    /// Whether an earlier release listed it, so that it may have no ticket.
    pub fn needs_ticket(&self) -> bool {
        self.arrived != Millis(0)
    }
}

impl Record {
    /// Returns the event that has the lock.
    pub fn pending(&self) -> Option<&Key> {
        self.pending
            .as_ref()
            .map(|(lock_request, _)| &lock_request.event)
    }

    /// Returns the event that has the lock, unless this very request has it.
    pub fn rival_of(&self, lock_request: &LockRequest) -> Option<&Key> {
        let (pending, _) = self.pending.as_ref()?;
        (pending.owner != lock_request.owner).then_some(&pending.event)
    }

    /// Whether the line will be woken when the lock is released.
    pub fn is_awaited(&self) -> bool {
        let mut waiters = self.waiters.iter();
        waiters.any(|waiter| Some(&waiter.event) != self.pending())
    }

    pub fn set_next<'a>(&mut self, events: impl IntoIterator<Item = &'a Key>) {
        self.waiters = events.into_iter().map(Waiter::next).collect();
    }

    /// Updates the record from the present state of an event that has the lock or waits for it.
    /// Returns true if that event is still in the way.
    pub fn learn(&mut self, key: &Key, event: Option<&Event>) -> bool {
        let state = event.map(|event| event.state);
        let Some((lock_request, started)) = self
            .pending
            .take_if(|(lock_request, _)| lock_request.event == *key)
        else {
            let is_waiting = matches!(state, Some(State::Queued { .. } | State::InProgress { .. }));
            self.waiters
                .retain(|waiter| is_waiting || waiter.event != *key);
            return is_waiting;
        };
        let is_undecided = event.is_some_and(|event| match event.state {
            State::InProgress { .. } => event.owner == lock_request.owner,
            State::NeedsReview => !event.was_stopped_by_rule(),
            _ => false,
        });
        if is_undecided && PendingEventsKeepTheirTurn.holds() {
            self.pending = Some((lock_request, started));
        } else if let Some(done) =
            event.filter(|event| event.state == State::Done && PendingValuesCountOnceDone.holds())
        {
            self.deliver(&lock_request, started, done.written);
        }
        self.pending.is_some()
    }

    pub fn grant_lock(&mut self, lock_request: &LockRequest, now: Millis) {
        self.pending = Some((lock_request.clone(), now));
    }

    /// Releases the lock after an attempt that did not deliver. The event stays among the waiters
    /// if it `comes_back`.
    pub fn release(&mut self, lock_request: &LockRequest, comes_back: bool) {
        self.pending
            .take_if(|(pending, _)| pending.owner == lock_request.owner);
        if !comes_back {
            self.waiters
                .retain(|waiter| waiter.event != lock_request.event);
        }
    }

    /// Records that the app accepted the event. If the lock has passed on since, only its version
    /// counts.
    pub fn complete(&mut self, lock_request: &LockRequest, now: Millis) {
        match self
            .pending
            .take_if(|(pending, _)| pending.owner == lock_request.owner)
        {
            Some((_, started)) => self.deliver(lock_request, started, now),
            None => self.raise_version(lock_request),
        }
    }

    /// Releases the lock of an event that a rule stopped. An echo still raises the version, since
    /// it proves that the app has that content.
    pub fn set_aside(&mut self, lock_request: &LockRequest, violation: Option<&Violation>) {
        self.release(lock_request, false);
        if violation.is_some_and(|violation| {
            matches!(
                violation.finding,
                ViolationKind::Echo {
                    is_same_content: true,
                    ..
                }
            )
        }) {
            self.raise_version(lock_request);
        }
    }

    /// Makes the event the last one delivered.
    pub fn deliver(&mut self, lock_request: &LockRequest, started: Millis, finished: Millis) {
        let LockRequest { event, fields, .. } = lock_request;
        self.raise_version(lock_request);
        if let Some(state) = &fields.state {
            self.state = Some((state.clone(), event.clone()));
        }
        self.last = Some(Delivered {
            event: event.clone(),
            content: fields.content,
            arrived: lock_request.arrived,
            started,
            finished,
        });
        self.waiters.retain(|waiter| waiter.event != *event);
    }

    /// Whether the request has a version that can be compared with the record's.
    pub fn can_order(&self, lock_request: &LockRequest) -> bool {
        let newest = self.version.as_ref().map(|(newest, _)| newest);
        lock_request
            .fields
            .version
            .as_ref()
            .is_some_and(|version| newest.is_none_or(|newest| version.compare(newest).is_some()))
    }

    fn raise_version(&mut self, lock_request: &LockRequest) {
        let is_newest = |version: &&Version| {
            !self
                .version
                .as_ref()
                .is_some_and(|(newest, _)| version.is_older_than(newest))
        };
        if let Some(version) = lock_request.fields.version.as_ref().filter(is_newest) {
            self.version = Some((version.clone(), lock_request.event.clone()));
        }
    }
}
