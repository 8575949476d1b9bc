use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A body beyond this size leaves an eighth of the budget to ordinary ones.
pub(super) const LARGE: usize = 1 << 20;

/// The bytes of webhook bodies in memory, and of their HTTP/2 streams.
#[derive(Default)]
pub struct Budget(AtomicUsize);

impl Budget {
    pub fn used(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub(super) fn share(self: &Arc<Self>) -> Share {
        Share {
            budget: self.clone(),
            bytes: 0,
        }
    }
}

/// One request's part, given back when it is dropped.
pub struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Share {
    pub(super) fn grow_to(&mut self, bytes: usize, limit: usize) -> bool {
        let more = bytes.saturating_sub(self.bytes);
        let ceiling = if bytes > LARGE {
            (limit - limit / 8).max(bytes.min(limit))
        } else {
            limit
        };
        let fits = |used: usize| used.checked_add(more).filter(|total| *total <= ceiling);
        let has_grown = self.budget.0.fetch_update(Relaxed, Relaxed, fits).is_ok();
        self.bytes += if has_grown { more } else { 0 };
        has_grown
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}
