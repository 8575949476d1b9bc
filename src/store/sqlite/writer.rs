//! The one thread that touches the database. Calls that wait together share a transaction, and
//! so one sync; none is answered before that has been committed.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, Error, ErrorCode};
use tokio::sync::oneshot;

use super::tables::Tables;
use crate::model::Millis;
use crate::store::StoreError;

const MOST_CALLS: usize = 256;
/// A purge takes more rows than a batch can add, so it keeps up under any load.
const PURGE_ROWS: u16 = 1024;
const PURGE_TIME: Duration = Duration::from_millis(25);
/// Lets expired rows gather, so that each does not cost a sync of its own.
const PURGE_PAUSE: Duration = Duration::from_secs(1);

pub trait Job: Send {
    /// Runs again if the transaction is rolled back.
    fn run(&mut self, tables: &Tables) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, committed: Result<(), StoreError>);
}

pub type Answer<T> = oneshot::Receiver<Result<T, StoreError>>;

pub fn job<T: Send + 'static>(
    work: impl Fn(&Tables) -> rusqlite::Result<T> + Send + 'static,
) -> (Box<dyn Job>, Answer<T>) {
    let (reply, answer) = oneshot::channel();
    let job = Pending {
        work,
        result: None,
        reply,
    };
    (Box::new(job), answer)
}

struct Pending<F, T> {
    work: F,
    result: Option<T>,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<F: Fn(&Tables) -> rusqlite::Result<T> + Send, T: Send> Job for Pending<F, T> {
    fn run(&mut self, tables: &Tables) -> rusqlite::Result<()> {
        self.result = Some((self.work)(tables)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<(), StoreError>) {
        let Self { result, reply, .. } = *self;
        if let Some(answer) = committed.map(|()| result).transpose() {
            let _ = reply.send(answer);
        }
    }
}

/// When the thread last woke, or `None` while it sleeps.
pub type BusySince = Arc<Mutex<Option<Instant>>>;

pub struct Writer {
    db: Connection,
    busy_since: BusySince,
    next_expiry: Option<Millis>,
    no_purge_before: Instant,
}

impl Writer {
    pub fn new(db: Connection, busy_since: BusySince) -> Self {
        Self {
            db,
            busy_since,
            next_expiry: Some(Millis(0)),
            no_purge_before: Instant::now(),
        }
    }

    /// Returns once the queue is closed and empty.
    pub fn serve(mut self, queue: &Receiver<Box<dyn Job>>) {
        loop {
            *self.busy_since.lock() = None;
            let first = queue.recv_timeout(self.until_purge());
            *self.busy_since.lock() = Some(Instant::now());
            let changes = self.db.total_changes();
            match first {
                Ok(first) => {
                    let waiting = std::iter::once(first).chain(queue.try_iter());
                    self.run_batch(waiting.take(MOST_CALLS).collect());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let purging = self.until_purge().is_zero();
            if purging {
                self.purge();
            }
            if purging || self.db.total_changes() != changes {
                self.next_expiry = self.tables().next_expiry().unwrap_or(Some(Millis(0)));
            }
        }
    }

    pub fn run_batch(&self, mut batch: Vec<Box<dyn Job>>) {
        let together = self.transact(|tables| batch.iter_mut().try_for_each(|job| job.run(tables)));
        let Err(error) = together else {
            return batch.into_iter().for_each(|job| job.finish(Ok(())));
        };
        let first = classify(&error);
        if matches!(first, StoreError::Full(_)) {
            // An emptied log is written over from its start, which needs no new space.
            let _ = self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        // One by one, so that only the calls at fault fail.
        for mut job in batch {
            let alone = self.transact(|tables| job.run(tables));
            job.finish(alone.map_err(|error| match classify(&error) {
                StoreError::Full(_) if first.may_have_run() => first.clone(),
                error => error,
            }));
        }
    }

    fn until_purge(&self) -> Duration {
        let pause = (self.no_purge_before).saturating_duration_since(Instant::now());
        (self.next_expiry).map_or(Duration::MAX, |at| at.since(Millis::now()).max(pause))
    }

    /// A purge that fails is tried again: its rows are invisible meanwhile.
    fn purge(&mut self) {
        if self.transact(|tables| tables.purge(PURGE_ROWS, PURGE_TIME)) != Ok(false) {
            self.no_purge_before = Instant::now() + PURGE_PAUSE;
        }
    }

    /// A transaction that changes nothing writes and syncs nothing.
    fn transact<T>(
        &self,
        work: impl FnOnce(&Tables) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let tables = self.tables();
        let result = (tables.run("BEGIN", []))
            .and_then(|_| work(&tables))
            .and_then(|value| tables.run("COMMIT", []).map(|_| value));
        if !self.db.is_autocommit() {
            let _ = tables.run("ROLLBACK", []);
        }
        result
    }

    fn tables(&self) -> Tables<'_> {
        Tables {
            db: &self.db,
            now: Millis::now(),
        }
    }
}

fn classify(error: &Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full(
            "the disk that holds data_dir is full; free some space, or shorten a ttl".into(),
        ),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => StoreError::Unavailable(
            "another program has locked the store in data_dir; close that program".into(),
        ),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Unreadable(format!(
                "the store in data_dir is damaged ({error}); restore it from a backup"
            ))
        }
        // A commit whose sync failed may still be found in the log after a restart.
        Some(_) => StoreError::Unconfirmed(format!(
            "the embedded store failed ({error}); check the disk that holds data_dir"
        )),
    }
}
