//! Chooses what the senders send: half of it new, and half of it copies.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use crate::event::{Event, RUN, Request};
use crate::source::Source;

const LONGEST_BATCH: usize = 4;

/// A source's share of the deliveries, in parts.
pub type Mix = fn(Source) -> usize;

pub struct Traffic {
    /// Each source once for each of its parts.
    sources: Vec<Source>,
    /// The index of each source's next new event.
    next: [AtomicUsize; Source::ALL.len()],
}

impl Traffic {
    pub fn of(mix: Mix) -> Self {
        Self {
            sources: Source::ALL.map(|it| vec![it; mix(it)]).concat(),
            next: Default::default(),
        }
    }

    /// A new request, a copy that races the first delivery, or a copy of any earlier event. The
    /// copy of a batch is grouped anew, and may take in events that are yet to be sent.
    pub fn choose(&self, rng: &mut Rng) -> Request {
        let source = *rng.choice(&self.sources).unwrap();
        let longest = if source.has_batches() {
            LONGEST_BATCH
        } else {
            1
        };
        let length = rng.usize(1..=longest);
        let from = |index| Request {
            first: Event { source, index },
            length: length.min(RUN - index % RUN),
        };
        let next = &self.next[source as usize];
        let copy = match (rng.u8(..4), next.load(Relaxed)) {
            (0 | 1, _) | (_, 0) => None,
            (2, sent) => Some(from(sent - 1)),
            (_, sent) => Some(from(rng.usize(..sent))),
        };
        match copy {
            Some(copy) if copy.first.may_be_copied() => copy,
            Some(copy) => from(copy.first.index - RUN),
            None => from(next.update(Relaxed, Relaxed, |index| index + from(index).length)),
        }
    }
}
