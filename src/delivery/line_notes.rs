//! What this replica remembers of a source's lines. It only saves store calls: a note that is
//! missing or wrong delays an event, and never changes the order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::db::Versioned;
use crate::model::Key;
use crate::rules::record::{LineId, Record, Ticket};

const MAX_LINES: usize = 4096;
const MAX_RUNS: usize = 256;
/// How long a line counts as busy after it was last seen so.
const BUSY_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct LineNotes {
    notes: Mutex<Notes>,
    has_unchecked: Notify,
}

#[derive(Default)]
struct Notes {
    /// When each line was last seen with an event in it.
    busy: BTreeMap<LineId, Instant>,
    /// The lines in which an event was parked that may be the first.
    unchecked: BTreeSet<LineId>,
    runs: BTreeMap<LineId, RunNotes>,
}

#[derive(Default)]
struct RunNotes {
    /// The lowest ticket that was added here since the run last read its line.
    lowest_added: Option<Ticket>,
    next: Option<Key>,
    /// The record as the run's last event left it.
    record: Option<Versioned<Record>>,
}

/// Says that one task is delivering a line's events one after another, until it is dropped.
pub struct RunGuard {
    notes: Arc<LineNotes>,
    pub line: LineId,
}

impl LineNotes {
    pub fn is_busy(&self, line: LineId) -> bool {
        let notes = self.notes.lock();
        let seen = notes.busy.get(&line);
        seen.is_some_and(|seen| seen.elapsed() < BUSY_FOR)
    }

    pub(super) fn set_busy(&self, line: LineId, is_busy: bool) {
        let busy = &mut self.notes.lock().busy;
        if !is_busy {
            busy.remove(&line);
        } else if busy.insert(line, Instant::now()).is_none() && busy.len() > MAX_LINES {
            busy.clear();
        }
    }

    pub(super) fn note_added(&self, ticket: &Ticket) {
        self.set_busy(ticket.line, true);
        self.with_run(ticket.line, |run| {
            run.lowest_added = run.lowest_added.iter().chain([ticket]).min().cloned();
        });
    }

    /// Asks that the line's first event be woken soon, if it is parked.
    pub fn check_soon(&self, line: LineId) {
        let unchecked = &mut self.notes.lock().unchecked;
        if unchecked.len() < MAX_LINES {
            unchecked.insert(line);
            self.has_unchecked.notify_one();
        }
    }

    /// Waits for lines to check. Those that have a run are left until it ends.
    pub async fn unchecked(&self) -> Vec<LineId> {
        loop {
            self.has_unchecked.notified().await;
            let Notes {
                unchecked, runs, ..
            } = &mut *self.notes.lock();
            let free = unchecked.extract_if(.., |line| !runs.contains_key(line));
            let lines = Vec::from_iter(free);
            if !lines.is_empty() {
                return lines;
            }
        }
    }

    /// `None` if the line has a run already, or there are too many.
    pub(super) fn start_run(self: &Arc<Self>, line: LineId) -> Option<RunGuard> {
        let runs = &mut self.notes.lock().runs;
        (runs.len() < MAX_RUNS && !runs.contains_key(&line)).then(|| {
            runs.insert(line, RunNotes::default());
            let notes = self.clone();
            RunGuard { notes, line }
        })
    }

    pub(super) fn has_run(&self, line: LineId) -> bool {
        self.notes.lock().runs.contains_key(&line)
    }

    /// The event that is to follow the one that the line's run is delivering.
    pub(super) fn next(&self, line: LineId) -> Option<Key> {
        self.with_run(line, |run| run.next.clone()).flatten()
    }

    pub(super) fn keep_record(&self, row: Versioned<Record>) {
        self.with_run(LineId::of(row.key()), |run| run.record = Some(row));
    }

    /// The record as its line's run last saw it.
    pub fn take_record(&self, record: &Key) -> Option<Versioned<Record>> {
        let kept = self.with_run(LineId::of(record), |run| run.record.take());
        kept.flatten()
    }

    fn with_run<T>(&self, line: LineId, work: impl FnOnce(&mut RunNotes) -> T) -> Option<T> {
        self.notes.lock().runs.get_mut(&line).map(work)
    }
}

impl RunGuard {
    /// Says that the line is about to be read, which shows all that has been added to it.
    pub(super) fn note_reading(&self) {
        self.notes.notes.lock().unchecked.remove(&self.line);
        self.notes
            .with_run(self.line, |run| run.lowest_added = None);
    }

    /// Whether a ticket has been added ahead of this one since the line was read.
    pub(super) fn is_overtaken(&self, ticket: &Ticket) -> bool {
        let is_ahead = |run: &mut RunNotes| run.lowest_added.as_ref().is_some_and(|it| it < ticket);
        self.notes.with_run(self.line, is_ahead) == Some(true)
    }

    pub(super) fn set_next(&self, next: Option<Key>) {
        self.notes.with_run(self.line, |run| run.next = next);
    }
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        self.notes.notes.lock().runs.remove(&self.line);
        self.notes.has_unchecked.notify_one();
    }
}
