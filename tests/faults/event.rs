//! An event is a source and an index. Everything else about it follows from those.

use crate::source::Source;

/// A source's events take turns among this many records.
const RECORDS_AT_ONCE: usize = 4;
const EVENTS_OF_A_RECORD: usize = 16;
/// Runs of this many events are alike in whether they get copies. No request spans two runs.
pub const RUN: usize = 8;

const BATCH_START: &str = r#"{"events":["#;
const BATCH_END: &str = "]}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub source: Source,
    pub index: usize,
}

impl Event {
    /// Unique among all sources.
    fn number(self) -> usize {
        self.index * Source::ALL.len() + self.source as usize
    }

    fn with_number(number: usize) -> Self {
        Self {
            source: Source::ALL[number % Source::ALL.len()],
            index: number / Source::ALL.len(),
        }
    }

    /// One in three is a UUID, which a store may pack.
    pub fn key(self) -> String {
        match (self.number(), self.index % 3) {
            (number, 0) => format!("5f3a09c1-77d2-4b1e-9c40-{number:012}"),
            (number, _) => format!("evt_{number}"),
        }
    }

    pub fn with_key(key: &str) -> Option<Self> {
        let (_, number) = key.rsplit_once(['-', '_'])?;
        Some(Self::with_number(number.parse().ok()?)).filter(|event| event.key() == key)
    }

    pub fn record(self) -> usize {
        let lot = self.index / (RECORDS_AT_ONCE * EVENTS_OF_A_RECORD);
        lot * RECORDS_AT_ONCE + self.index % RECORDS_AT_ONCE
    }

    /// Its place among its record's events, in the order of sending.
    fn place(self) -> usize {
        self.index / RECORDS_AT_ONCE % EVENTS_OF_A_RECORD
    }

    /// A record's seventh and eighth events are sent the wrong way round.
    pub fn version(self) -> usize {
        match self.place() {
            6 => 7,
            7 => 6,
            place => place,
        }
    }

    /// Rises from 0 to 3, but one record in four has an event that goes back to the start.
    pub fn stage(self) -> usize {
        match (self.place(), self.record() % 4) {
            (9, 0) => 0,
            (place, _) => place / 4,
        }
    }

    pub fn json(self) -> String {
        format!(
            r#"{{"id":"{}","record":{},"version":{},"stage":"s{}","padding":"{}"}}"#,
            self.key(),
            self.record(),
            self.version(),
            self.stage(),
            "x".repeat(self.number() % 500)
        )
    }

    /// The events in a body. None unless every byte is as a sender wrote it.
    pub fn all_in(body: &[u8]) -> Vec<Self> {
        let text = str::from_utf8(body).unwrap_or_default();
        let keys = text.split(r#"{"id":""#).skip(1);
        let events = keys.filter_map(|rest| Self::with_key(rest.split_once('"')?.0));
        let events = Vec::from_iter(events);
        match !events.is_empty() && body_of(&events) == text {
            true => events,
            false => Vec::new(),
        }
    }

    /// Half of each source's events get no copies, since a copy would make up for a loss.
    pub fn may_be_copied(self) -> bool {
        (self.index / RUN).is_multiple_of(2)
    }
}

fn body_of(events: &[Event]) -> String {
    let elements = Vec::from_iter(events.iter().map(|event| event.json())).join(",");
    match events[0].source.has_batches() {
        true => [BATCH_START, &elements, BATCH_END].concat(),
        false => elements,
    }
}

/// What a sender sends: one event, or a batch of consecutive ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub first: Event,
    pub length: usize,
}

impl Request {
    pub fn events(self) -> impl Iterator<Item = Event> {
        let Event { source, index } = self.first;
        (index..index + self.length).map(move |index| Event { source, index })
    }

    pub fn body(self) -> String {
        body_of(&Vec::from_iter(self.events()))
    }

    /// Some requests are never retried, so that oncegate has to settle them unprompted.
    pub fn is_retried(self) -> bool {
        !self.first.index.is_multiple_of(13)
    }
}

impl From<Event> for Request {
    fn from(first: Event) -> Self {
        Self { first, length: 1 }
    }
}
