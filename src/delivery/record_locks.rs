//! Locking an event's business records while it is at the app, so that each has one event at a time.

use std::sync::Arc;

use futures_util::future::{join_all, try_join, try_join_all};
use tokio::time::Instant;

use super::claims::Claim;
use super::lines::{Lines, tickets_of};
use super::poller::Poller;
use super::records::{RecordLock, RecordRows, Records};
use super::waker::Waker;
use crate::db::{EventStore, cas};
use crate::model::Key;
use crate::rules::record::{LineId, Record, Ticket, Violation};
use crate::rules::{AttemptResult, Event, NotSentReason, OnAppError, OnUnknown, lifecycle};
use crate::source::{EventFields, Source};
use crate::store::StoreError;

/// The locks that one attempt asked for. It must release them, whether or not it got them.
#[must_use]
pub struct LockSet<'a> {
    locks: Vec<RecordLock<'a>>,
    event: Event,
    /// What it would hold in its records' lines.
    tickets: Vec<Ticket>,
    /// The event that is ahead of it in a line.
    behind: Option<Key>,
    /// Whether the records were read during this attempt.
    is_fresh: bool,
    /// Whether it comes from the queue, whose worker has found that its turn has come.
    is_late: bool,
}

enum Verdict {
    Granted,
    Behind(Key),
    RuleViolated(Violation),
}

pub struct RecordLocks {
    source: Arc<Source>,
    events: EventStore,
    records: Records,
    lines: Lines,
    waker: Waker,
}

impl RecordLocks {
    pub(super) fn new(
        source: &Arc<Source>,
        events: &EventStore,
        records: &Records,
        lines: &Lines,
        waker: &Waker,
    ) -> Self {
        Self {
            source: source.clone(),
            events: events.clone(),
            records: records.clone(),
            lines: lines.clone(),
            waker: waker.clone(),
        }
    }

    /// The locks that a claimed event needs, none of them taken yet.
    pub async fn prepare(
        &self,
        claim: &Claim,
        fields: &EventFields,
        rows: RecordRows,
    ) -> Result<LockSet<'_>, AttemptResult> {
        let key = claim.row.key();
        let event = claim.row.state().cloned().unwrap_or_default();
        let tickets = tickets_of(key, fields, lifecycle::in_line_since(&event));
        let is_late = claim.is_late;
        let locks = self.records.locks_of(key, &event, fields, rows);
        let unchecked = if is_late { &[] } else { tickets.as_slice() };
        let (locks, turn) = try_join(locks, self.lines.turn(unchecked))
            .await
            .map_err(store_failed)?;
        Ok(LockSet {
            locks,
            event,
            tickets,
            behind: turn.behind,
            is_fresh: !is_late,
            is_late,
        })
    }

    /// Takes all the locks or none, and holds none while it waits. The error says why the event is
    /// not to be sent.
    pub async fn acquire(
        &self,
        set: &mut LockSet<'_>,
        claim: &mut Claim,
        wait_until: Instant,
    ) -> Result<(), AttemptResult> {
        let mut poller = Poller::until(wait_until);
        loop {
            let rows = set.locks.iter_mut().map(|lock| &mut lock.row).collect();
            let has_adopted = self.lines.adopt_waiters(rows).await;
            if has_adopted.map_err(store_failed)? {
                self.check_lines(set).await.map_err(store_failed)?;
            }
            let verdict = cas::run(Acquire { locks: self, set }).await;
            let behind = match verdict.map_err(store_failed)? {
                Some(Verdict::Granted) => return Ok(()),
                Some(Verdict::RuleViolated(violation)) => {
                    return Err(AttemptResult::RuleViolated(Box::new(violation)));
                }
                Some(Verdict::Behind(event)) => Some(event),
                None => None,
            };
            // Events that wait for one record must leave the app to the others.
            claim.permit = None;
            if behind.is_none() || !poller.wait().await {
                return Err(AttemptResult::NotSent(NotSentReason::RecordBusy { behind }));
            }
            self.refresh(set).await.map_err(store_failed)?;
            self.check_lines(set).await.map_err(store_failed)?;
        }
    }

    async fn refresh(&self, set: &mut LockSet<'_>) -> Result<(), StoreError> {
        let rows = set.locks.iter_mut().map(|lock| &mut lock.row);
        let reads = Vec::from_iter(rows.map(|row| self.events.refresh(row)));
        try_join_all(reads).await?;
        set.is_fresh = true;
        Ok(())
    }

    async fn check_lines(&self, set: &mut LockSet<'_>) -> Result<(), StoreError> {
        set.behind = self.lines.turn(&set.tickets).await?.behind;
        Ok(())
    }

    /// Tells the records how the attempt ended. If that fails, the next event at a record reads
    /// this one itself. After a late delivery, it is the worker that moves the lines on.
    pub async fn release(&self, set: LockSet<'_>, result: &AttemptResult) {
        let policy = &self.source.policy;
        let is_late = set.is_late;
        let stays_queued =
            set.event.is_stored_and_acked() || policy.on_app_error == OnAppError::Queue;
        let comes_back = stays_queued && lifecycle::keeps_its_place(&set.event, result, policy);
        if comes_back {
            // If this fails, the event gets its tickets when it is next due or its line is empty.
            let _ = self.lines.add(&set.tickets, !is_late).await;
        }
        let release = async |mut lock: RecordLock| {
            if result.is_success() {
                self.records.count_if_unordered(&lock);
            }
            let change = |record: &mut Record| match result {
                AttemptResult::Unknown(_) if policy.on_unknown == OnUnknown::Hold => {}
                AttemptResult::RuleViolated(_) => {}
                _ if result.is_success() => record.complete(&lock.request, self.events.now()),
                _ => record.release(&lock.request, comes_back),
            };
            let updated = self.records.update(&mut lock.row, Some(lock.rule), change);
            if updated.await.is_err() {
                return;
            }
            if is_late {
                self.lines.notes.keep_record(lock.row);
            } else if lock.draft().is_awaited() && lock.draft().pending().is_none() {
                let _ = self.waker.wake(LineId::of(lock.row.key())).await;
            }
        };
        join_all(set.locks.into_iter().map(release)).await;
    }
}

fn store_failed(_: StoreError) -> AttemptResult {
    AttemptResult::NotSent(NotSentReason::StoreFailed)
}

/// One try at all of an event's locks. Its verdict holds once every record is written.
struct Acquire<'a, 'b> {
    locks: &'a RecordLocks,
    set: &'a mut LockSet<'b>,
}

impl cas::Transaction for Acquire<'_, '_> {
    type Output = Verdict;

    async fn try_once(&mut self) -> Result<Option<Verdict>, StoreError> {
        let RecordLocks { events, lines, .. } = self.locks;
        let mut drafts: Vec<_> = self.set.locks.iter().map(RecordLock::draft).collect();
        let mut blocker = None;
        for (lock, draft) in self.set.locks.iter().zip(&mut drafts) {
            if let Some(rival) = draft.rival_of(&lock.request).cloned()
                && draft.learn(&rival, events.read(rival.clone()).await?.state())
            {
                blocker = blocker.or(Some(rival));
            }
        }
        let blocker = blocker.or_else(|| self.set.behind.clone());
        let verdict = blocker.map_or_else(|| judge(self.set, &drafts), Verdict::Behind);
        if matches!(verdict, Verdict::RuleViolated(_)) && !self.set.is_fresh {
            // This verdict may write nothing, and then no conflict would show an old reading.
            return self.locks.refresh(self.set).await.map(|()| None);
        }
        let is_late = self.set.is_late;
        let mut writes = Vec::new();
        for (lock, mut draft) in self.set.locks.iter_mut().zip(drafts) {
            let request = &lock.request;
            match &verdict {
                Verdict::Granted => {
                    draft.grant_lock(request, events.now());
                    if is_late {
                        let next = lines.notes.next(LineId::of(lock.row.key()));
                        draft.set_next([&request.event].into_iter().chain(&next));
                    }
                }
                Verdict::RuleViolated(violation) => {
                    draft.set_aside(
                        request,
                        Some(violation).filter(|v| v.rule == lock.rule.name),
                    );
                }
                Verdict::Behind(_) => draft.release(request, is_late),
            }
            if draft != lock.draft() {
                writes.push(events.replace(&mut lock.row, draft));
            }
        }
        let are_written = try_join_all(writes).await?;
        Ok((!are_written.contains(&false)).then_some(verdict))
    }
}

/// The verdict on an event that nothing is ahead of.
fn judge(set: &LockSet, records: &[Record]) -> Verdict {
    let mut locks = set.locks.iter().zip(records);
    let violation = locks.find_map(|(lock, record)| lock.rule.judge(record, &lock.request));
    violation
        .filter(|_| !set.event.bypasses_rules)
        .map_or(Verdict::Granted, Verdict::RuleViolated)
}
