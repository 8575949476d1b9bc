//! A record's line: the queued events that are about it, in the order in which they are to go.
//!
//! Each has a ticket, which the store keeps sorted. An event whose turn has not come is *parked*:
//! it stays queued, but its due time names its line, and no worker looks at such times.

use std::fmt;

use sha2::{Digest, Sha256};

use super::version::Version;
use crate::model::{Key, Millis};

/// A due time before this one, which is in 1987, marks a parked event. To 0.1.0 it is simply due,
/// so a rollback strands none.
pub const PARKED_BEFORE: Millis = Millis(1 << 39);

/// The rank of an event that has no version. It sorts after those of all versions.
const NO_VERSION: &str = "z";

/// Names a record's line by a hash, which is an odd number that every store can use as a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineId(u64);

impl LineId {
    const BITS: u32 = 52;
    pub const MAX_SCORE: Millis = Millis(1 << Self::BITS);

    pub fn of(record: &Key) -> Self {
        let hash = Sha256::digest(record.as_str());
        let hash = hash.first_chunk().copied().map_or(0, u64::from_be_bytes);
        Self((hash >> (u64::BITS - Self::BITS)) | 1)
    }

    /// The score that all of its tickets share.
    pub fn score(self) -> Millis {
        Millis(self.0)
    }

    /// The due time that all of its parked events share. It is odd too.
    pub fn parked_due(self) -> Millis {
        Millis((self.0 >> (Self::BITS - PARKED_BEFORE.0.ilog2())) | 1)
    }
}

/// The first word of its tickets' keys.
impl fmt::Display for LineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:013x}", self.0)
    }
}

/// An event's place in a line: lowest version first, and then oldest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub line: LineId,
    rank: String,
    pub since: Millis,
    pub event: Key,
}

impl Ticket {
    pub fn new(record: &Key, version: Option<&Version>, since: Millis, event: &Key) -> Self {
        let rank = version.and_then(Version::sortable);
        Self {
            line: LineId::of(record),
            rank: rank.unwrap_or_else(|| NO_VERSION.into()),
            since,
            event: event.clone(),
        }
    }

    /// Whether this ticket's event may belong behind `first`, which is from another of its lines.
    /// Its version in that line is not known here, and it may have given up its ticket there.
    pub fn may_follow(&self, first: &Self) -> bool {
        let is_younger = (self.since, &self.event) > (first.since, &first.event);
        self.event != first.event && (is_younger || first.rank != NO_VERSION)
    }

    /// The whole ticket as text that sorts as tickets do. It is part of the stored format.
    pub fn to_key(&self) -> Key {
        let (line, since) = (self.line, self.since.0);
        let text = format!("{line} {} {since:012x} {}", self.rank, self.event);
        Key::verbatim(&text)
    }

    pub fn from_key(key: &Key) -> Option<Self> {
        let mut parts = key.as_str().splitn(4, ' ');
        let number = |text| u64::from_str_radix(text, 16).ok();
        Some(Self {
            line: LineId(number(parts.next()?)?),
            rank: parts.next()?.into(),
            since: Millis(number(parts.next()?)?),
            event: Key::verbatim(parts.next()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticket(version: &str, since: u64, event: &str) -> Ticket {
        let version = Version::read(version.as_bytes());
        let (record, event) = (Key::join(["orders", "7"]), Key::verbatim(event));
        Ticket::new(&record, version.as_ref(), Millis(since), &event)
    }

    #[test]
    fn the_format_is_pinned() {
        let pinned = ticket("10.5", 255, "evt 1");
        assert_eq!(
            pinned.to_key().as_str(),
            "3705414a9486b 38000000000000002105 0000000000ff evt 1"
        );
        assert_eq!(pinned.line.parked_due(), Millis(118_155_683_147));
        assert_eq!(Ticket::from_key(&pinned.to_key()), Some(pinned));
    }

    #[test]
    fn tickets_and_their_keys_sort_by_version_and_then_by_age() {
        let line = [
            ticket("-1.25", 9, "z"),
            ticket("-1.2", 8, "y"),
            ticket("1.2", 15, "x"),
            ticket("1.20", 16, "w"),
            ticket("1.201", 1, "v"),
            ticket("2026-01-01T00:00:00Z", 1, "u"),
            ticket("none", 0, "t"),
        ];
        assert!(line.is_sorted() && line.iter().map(Ticket::to_key).is_sorted());
    }
}
