//! Which events a query asks for, as far as their rows can tell.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;

use super::search::{Needle, Verdict};
use crate::admin::describe;
use crate::admin::wire::EventsQuery;
use crate::model::{Key, Millis};
use crate::rules::{self, Event, Note};
use crate::source::Source;

/// How far a replica's estimate of the store's time may be off.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

pub struct Filter<'a> {
    query: &'a EventsQuery,
    pub needle: Option<Needle>,
    /// When the first page was made, if this is a later one.
    pub began: Option<Millis>,
}

/// What a filter learnt from the rows of a scan.
#[derive(Default)]
pub struct Tally {
    pub rows: usize,
    pub caveats: BTreeSet<&'static str>,
}

impl<'a> Filter<'a> {
    pub fn new(query: &'a EventsQuery, began: Option<Millis>) -> Self {
        let needle = query.find.as_deref().map(Needle::new);
        Self {
            query,
            needle,
            began,
        }
    }

    /// Whether it may turn down most completed events.
    pub fn is_selective(&self) -> bool {
        self.needle.is_some() || self.query.since.is_some() || self.query.until.is_some()
    }

    pub fn is_in_period(&self, event: &Event) -> bool {
        // Newer events are left out, so that a listing ends even if it is acted on between pages.
        let is_newer_than = |began: Millis| {
            let mut entries = event.history.entries().iter();
            event.first_seen > began + CLOCK_SLACK
                || entries.any(|it| it.at > began && matches!(it.note, Note::Operator { .. }))
        };
        let first_seen = || describe::instant(event.first_seen);
        self.query.since.is_none_or(|since| first_seen() >= since)
            && self.query.until.is_none_or(|until| first_seen() < until)
            && !self.began.is_some_and(is_newer_than)
    }

    /// Whether the scan for completed events should take a closer look at this one.
    pub fn screen(&self, source: &Source, key: &Key, event: &Event, tally: &Mutex<Tally>) -> bool {
        let mut tally = tally.lock();
        tally.rows += 1;
        if event.state != rules::State::Done || !self.is_in_period(event) {
            return false;
        }
        let needle = self.needle.as_ref();
        match needle.and_then(|needle| needle.judge_row(source, key, event)) {
            None | Some(Verdict::Match) => true,
            Some(Verdict::NoMatch) => false,
            Some(Verdict::Unsure(caveat)) => {
                tally.caveats.insert(caveat);
                false
            }
        }
    }
}
