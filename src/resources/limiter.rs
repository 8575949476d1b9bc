//! Limits how many requests are under way at once.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::adaptive::{RequestResult, Sample};
use super::permits::{Limit, Permits, Ticket};

/// What the limiters of one app's sources share.
pub struct PermitPool(Mutex<Permits>);

/// One source's handle on a pool. Its waiters are served in order of arrival.
pub struct Limiter {
    pool: Arc<PermitPool>,
    source: Arc<str>,
    /// Never held while the pool is being locked.
    limit: Mutex<Limit>,
}

/// The right to have one request under way, given back when it is dropped.
pub struct Permit {
    limiter: Arc<Limiter>,
    /// Set if it had to wait. Dropping it during that wait leaves the line.
    ticket: Option<Ticket>,
    /// `None` until the request is sent, and under a fixed limit.
    sample: Option<Sample>,
}

impl Default for PermitPool {
    fn default() -> Self {
        Self(Mutex::new(Permits::new(Instant::now())))
    }
}

impl Limiter {
    /// A limiter with a pool of its own.
    pub fn new(limit: Limit) -> Arc<Self> {
        Self::on(Arc::default(), "", limit)
    }

    pub fn on(pool: Arc<PermitPool>, source: &str, limit: Limit) -> Arc<Self> {
        Arc::new(Self {
            pool,
            source: source.into(),
            limit: Mutex::new(limit),
        })
    }

    pub fn limit(&self) -> usize {
        let (permits, limit) = self.lock();
        permits.value_of(limit)
    }

    pub fn set_limit(&self, limit: u32) {
        let (mut permits, _) = self.lock();
        *self.limit.lock() = Limit::Fixed(limit);
        permits.set_limit(&self.source, Limit::Fixed(limit));
    }

    pub fn try_acquire(self: &Arc<Self>) -> Option<Permit> {
        let (mut permits, limit) = self.lock();
        let is_taken = permits.try_take(&self.source, limit);
        is_taken.then(|| self.permit(None))
    }

    pub async fn acquire(self: &Arc<Self>) -> Permit {
        let (ticket, granted) = {
            let (mut permits, limit) = self.lock();
            if permits.try_take(&self.source, limit) {
                return self.permit(None);
            }
            permits.wait(&self.source, limit)
        };
        let permit = self.permit(Some(ticket));
        // The pool keeps the sender until it grants the permit.
        let _ = granted.await;
        permit
    }

    pub async fn acquire_by(self: &Arc<Self>, deadline: Instant) -> Option<Permit> {
        tokio::time::timeout_at(deadline, self.acquire()).await.ok()
    }

    /// The pool as of now, and this source's limit.
    fn lock(&self) -> (MutexGuard<'_, Permits>, Limit) {
        let mut permits = self.pool.0.lock();
        permits.adaptive.advance(Instant::now());
        (permits, *self.limit.lock())
    }

    fn permit(self: &Arc<Self>, ticket: Option<Ticket>) -> Permit {
        Permit {
            limiter: self.clone(),
            ticket,
            sample: None,
        }
    }
}

impl Permit {
    /// Starts the measurement that an adaptive limit learns from.
    pub fn note_sent(&mut self) {
        let limit = *self.limiter.limit.lock();
        if let (None, Limit::Adaptive { timeout, .. }) = (self.sample, limit) {
            let adaptive = &mut self.limiter.pool.0.lock().adaptive;
            self.sample = Some(adaptive.start_request(Instant::now(), timeout));
        }
    }

    pub fn note_success(&mut self) {
        self.note(RequestResult::Succeeded);
    }

    pub fn note_timeout(&mut self) {
        self.note(RequestResult::TimedOut);
    }

    fn note(&mut self, result: RequestResult) {
        if let Some(sample) = &mut self.sample {
            sample.result = result;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut permits = self.limiter.pool.0.lock();
        match self.sample {
            Some(sample) => permits.adaptive.end_request(Instant::now(), sample),
            None => permits.adaptive.advance(Instant::now()),
        }
        permits.release(&self.limiter.source, self.ticket);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    fn adaptive(is_exempt: bool) -> Limit {
        Limit::Adaptive {
            timeout: Duration::from_secs(60),
            is_exempt,
        }
    }

    /// As many permits as it gives at once, up to 100.
    fn drain(limiter: &Arc<Limiter>) -> Vec<Permit> {
        (0..100).map_while(|_| limiter.try_acquire()).collect()
    }

    #[test]
    fn each_source_has_a_reserve_and_all_reserves_have_a_bound() {
        let pool = Arc::<PermitPool>::default();
        let source = |n: usize| Limiter::on(pool.clone(), &n.to_string(), adaptive(false));
        for _ in 0..2 {
            let out: Vec<_> = (0..10).map(|n| drain(&source(n))).collect();
            let counts: Vec<_> = out.iter().map(Vec::len).collect();
            assert_eq!(counts, [8, 3, 3, 3, 3, 3, 3, 3, 3, 0]);
        }
    }

    #[test]
    fn an_exempt_source_never_waits_but_counts() {
        let pool = Arc::<PermitPool>::default();
        let exempt = drain(&Limiter::on(pool.clone(), "a", adaptive(true)));
        let other = drain(&Limiter::on(pool, "b", adaptive(false)));
        assert_eq!([exempt.len(), other.len()], [100, 3]);
    }

    #[test]
    fn a_free_permit_goes_to_the_source_that_holds_the_fewest() {
        let pool = Arc::<PermitPool>::default();
        let [busy, quiet] = ["a", "b"].map(|name| Limiter::on(pool.clone(), name, Limit::Fixed(2)));
        let mut out = drain(&busy);
        let mut waits = [&busy, &quiet].map(|limiter| Box::pin(limiter.acquire()));
        assert!(waits.iter_mut().all(|wait| wait.now_or_never().is_none()));
        out.pop();
        let granted = waits.each_mut().map(|wait| wait.now_or_never());
        assert!(matches!(granted, [None, Some(_)]));
    }

    #[test]
    fn a_waiter_that_gives_up_loses_no_permit() {
        let limiter = Limiter::new(Limit::Fixed(1));
        let out = drain(&limiter);
        let mut waits = [(); 3].map(|()| Box::pin(limiter.acquire()));
        assert!(waits.iter_mut().all(|wait| wait.now_or_never().is_none()));
        let [leaves_early, leaves_late, stays] = waits;
        drop(leaves_early);
        drop(out);
        drop(leaves_late);
        assert!(limiter.try_acquire().is_none());
        assert!(stays.now_or_never().is_some());
        assert_eq!(drain(&limiter).len(), 1);
    }

    #[test]
    fn a_limit_that_shrinks_counts_the_permits_that_are_out() {
        let limiter = Limiter::new(Limit::Fixed(3));
        let mut out = drain(&limiter);
        assert_eq!(out.len(), 3);
        limiter.set_limit(1);
        out.truncate(1);
        assert!(limiter.try_acquire().is_none());
        limiter.set_limit(2);
        out.extend(drain(&limiter));
        assert_eq!(out.len(), 2);
    }
}
