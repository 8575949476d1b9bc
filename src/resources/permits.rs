//! Shares one limit among sources. Pure: the caller brings the time and the lock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::adaptive::AdaptiveLimit;

/// A source may pass an adaptive limit until it has this many, so that no other can lock it out.
const RESERVED_PER_SOURCE: usize = 3;
/// The bound on such permits in all, or a burst over hundreds of sources would meet no limit.
const MAX_RESERVED: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Fixed(u32),
    /// The limit is as many requests as the app finishes well within `timeout`.
    Adaptive {
        timeout: Duration,
        /// The source's requests count towards the limit, but never wait for it.
        is_exempt: bool,
    },
}

impl Limit {
    pub fn fixed(self) -> Option<u32> {
        match self {
            Self::Fixed(limit) => Some(limit),
            Self::Adaptive { .. } => None,
        }
    }
}

/// A waiter's place in the order of arrival.
pub type Ticket = u64;

/// The permits that are out, and who waits for one.
pub struct Permits {
    pub adaptive: AdaptiveLimit,
    out: usize,
    /// The part of `out` that was granted from the reserve.
    reserved: usize,
    /// The usage of each source that holds or awaits a permit.
    sources: BTreeMap<Arc<str>, Usage>,
    last_ticket: Ticket,
}

struct Usage {
    limit: Limit,
    out: usize,
    reserved: usize,
    waiters: BTreeMap<Ticket, oneshot::Sender<()>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Grant {
    Ordinary,
    Reserved,
}

impl Permits {
    pub fn new(now: Instant) -> Self {
        Self {
            adaptive: AdaptiveLimit::new(now),
            out: 0,
            reserved: 0,
            sources: BTreeMap::new(),
            last_ticket: 0,
        }
    }

    /// The number that `limit` now stands for.
    pub fn value_of(&self, limit: Limit) -> usize {
        match limit {
            Limit::Fixed(limit) => limit as usize,
            Limit::Adaptive { timeout, .. } => self.adaptive.limit(timeout),
        }
    }

    /// Passes no waiter, since whoever can have a permit has been given one.
    pub fn try_take(&mut self, source: &Arc<str>, limit: Limit) -> bool {
        let held = self.sources.get(source).map_or(0, |usage| usage.out);
        let grant = self.grant_for(held, limit);
        grant.map(|grant| self.take(source, limit, grant)).is_some()
    }

    /// The receiver hears when the waiter has its permit.
    pub fn wait(&mut self, source: &Arc<str>, limit: Limit) -> (Ticket, oneshot::Receiver<()>) {
        let (sender, receiver) = oneshot::channel();
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.usage(source, limit).waiters.insert(ticket, sender);
        (ticket, receiver)
    }

    /// Gives a permit back, or leaves the line if `ticket` is still waiting.
    pub fn release(&mut self, source: &str, ticket: Option<Ticket>) {
        let Some(usage) = self.sources.get_mut(source) else {
            return;
        };
        let waiter = ticket.and_then(|ticket| usage.waiters.remove(&ticket));
        if waiter.is_none() {
            let reserved = usage.reserved.min(1);
            usage.out -= 1;
            usage.reserved -= reserved;
            self.out -= 1;
            self.reserved -= reserved;
        }
        if usage.out == 0 && usage.waiters.is_empty() {
            self.sources.remove(source);
        }
        self.serve_waiters();
    }

    pub fn set_limit(&mut self, source: &str, limit: Limit) {
        if let Some(usage) = self.sources.get_mut(source) {
            usage.limit = limit;
        }
        self.serve_waiters();
    }

    /// The source that holds the fewest goes first, and among equals the longest wait.
    fn serve_waiters(&mut self) {
        loop {
            let candidates = self.sources.iter().filter_map(|(source, usage)| {
                let (ticket, _) = usage.waiters.first_key_value()?;
                let grant = self.grant_for(usage.out, usage.limit)?;
                Some(((usage.out, *ticket), source, usage.limit, grant))
            });
            let Some((_, source, limit, grant)) = candidates.min_by_key(|(rank, ..)| *rank) else {
                return;
            };
            let usage = self.take(&source.clone(), limit, grant);
            if let Some((_, waiter)) = usage.waiters.pop_first() {
                // A waiter that has just given up is about to release it.
                let _ = waiter.send(());
            }
        }
    }

    /// What a source that holds `held` permits can have now.
    fn grant_for(&self, held: usize, limit: Limit) -> Option<Grant> {
        let value = self.value_of(limit);
        let has_reserve = held < RESERVED_PER_SOURCE.min(value) && self.reserved < MAX_RESERVED;
        match limit {
            _ if self.out < value => Some(Grant::Ordinary),
            Limit::Adaptive { is_exempt, .. } if is_exempt => Some(Grant::Ordinary),
            Limit::Adaptive { .. } if has_reserve => Some(Grant::Reserved),
            _ => None,
        }
    }

    fn take(&mut self, source: &Arc<str>, limit: Limit, grant: Grant) -> &mut Usage {
        let reserved = usize::from(grant == Grant::Reserved);
        self.out += 1;
        self.reserved += reserved;
        let usage = self.usage(source, limit);
        usage.out += 1;
        usage.reserved += reserved;
        usage
    }

    fn usage(&mut self, source: &Arc<str>, limit: Limit) -> &mut Usage {
        let usage = self.sources.entry(source.clone()).or_insert(Usage {
            limit,
            out: 0,
            reserved: 0,
            waiters: BTreeMap::new(),
        });
        usage.limit = limit;
        usage
    }
}
