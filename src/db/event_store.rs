//! Reads and conditional writes of one source's rows.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::cas;
use super::codec::{Cipher, Codec};
use super::database::{Database, LocalState};
use super::state_index::StateIndex;
use super::storable::StorableRequest;
use super::stored::Stored;
use super::versioned::Versioned;
use crate::model::{Key, Millis};
use crate::rules::lifecycle::RequestSize;
use crate::rules::record::PARKED_BEFORE;
use crate::rules::{Event, Transition};
use crate::settings::{Capacity, Retention};
use crate::store::{Blob, IndexRef, Revision, Row, RowKey, SourceId, StoreError, Swap, Write};
use crate::telemetry::Operation;

/// The size above which reading first is cheaper than uploading a request that may be a duplicate.
const LARGE_REQUEST: u32 = 64 * 1024;

/// A handle to one source's events, batch elements and records.
#[derive(Clone)]
pub struct EventStore {
    pub(super) db: Arc<Database>,
    pub(super) source: SourceId,
    pub(super) retention: Retention,
    capacity: Capacity,
    pub(super) local: Arc<LocalState>,
}

impl Database {
    /// Returns a handle to one source's rows.
    pub fn event_store(
        self: &Arc<Self>,
        source: SourceId,
        retention: Retention,
        capacity: Capacity,
    ) -> EventStore {
        EventStore {
            db: self.clone(),
            local: self.local_state(&source),
            source,
            retention,
            capacity,
        }
    }
}

impl EventStore {
    pub fn database(&self) -> &Database {
        &self.db
    }

    pub fn now(&self) -> Millis {
        self.db.now()
    }

    /// Returns the time, made later than any given before so that the queue keeps the order of
    /// arrival.
    pub fn next_arrival(&self) -> Millis {
        self.local.arrivals.next(self.now())
    }

    /// Says that the queue may have an event that is due. Queueing one here does so by itself.
    pub fn wake_queue(&self) {
        self.local.arrivals.queued.notify_one();
    }

    /// Completes when the queue has been woken since the last call.
    pub async fn queue_woken(&self) {
        self.local.arrivals.queued.notified().await;
    }

    /// Returns when the store will drop the event, if ever.
    pub fn expiry(&self, event: &Event) -> Option<Millis> {
        event
            .lifetime(self.retention)
            .map(|ttl| event.written + ttl)
    }

    /// Guesses that a row is absent, which saves a read before its first write.
    pub fn assume_absent<S: Stored>(&self, key: Key) -> Versioned<S> {
        let row_key = RowKey {
            source: self.source.clone(),
            table: S::TABLE,
            key,
        };
        Versioned {
            row_key,
            revision: None,
            state: None,
            read_at: None,
        }
    }

    pub async fn read<S: Stored>(&self, key: Key) -> Result<Versioned<S>, StoreError> {
        let mut row = self.assume_absent(key);
        self.refresh(&mut row).await?;
        Ok(row)
    }

    /// Reads many rows in one store call, in the order of the keys. It takes a permit as `in_bulk`
    /// does, so it must not be called from within that.
    pub async fn read_many<S: Stored>(
        &self,
        keys: Vec<Key>,
    ) -> Result<Vec<Versioned<S>>, StoreError> {
        self.read_each(keys).await?.into_iter().collect()
    }

    /// As `read_many`, but a row that cannot be decoded does not hide the others.
    pub async fn read_each<S: Stored>(
        &self,
        keys: Vec<Key>,
    ) -> Result<Vec<Result<Versioned<S>, StoreError>>, StoreError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let db = &self.db;
        let rows: Vec<_> = keys
            .into_iter()
            .map(|key| self.assume_absent(key))
            .collect();
        let row_keys: Vec<_> = rows.iter().map(|row| row.row_key.clone()).collect();
        let _permit = db.bulk_calls.acquire().await;
        let operation = S::COUNTED_AS.unwrap_or(Operation::Read);
        let snapshots = db
            .measured(operation, db.store.read_many(&row_keys))
            .await?;
        let load = |(mut row, snapshot): (Versioned<S>, _)| {
            let loaded = row.load(snapshot, db).map(|()| row);
            loaded.inspect_err(|_| db.metrics.count_error(Operation::Read))
        };
        Ok(rows.into_iter().zip(snapshots).map(load).collect())
    }

    /// Reads the row again.
    pub async fn refresh<S: Stored>(&self, row: &mut Versioned<S>) -> Result<(), StoreError> {
        let db = &self.db;
        let snapshot = db
            .measured(
                S::COUNTED_AS.unwrap_or(Operation::Read),
                db.store.read(&row.row_key),
            )
            .await?;
        row.load(snapshot, db)
            .inspect_err(|_| db.metrics.count_error(Operation::Read))
    }

    /// Writes what `decide` makes of the row, and asks again whenever another writer came first.
    /// Afterwards `row` is as the decision left it.
    pub async fn update<S: Stored, T: Send>(
        &self,
        operation: Operation,
        row: &mut Versioned<S>,
        request: Option<StorableRequest<'_>>,
        decide: impl Fn(Option<&S>, RequestSize, Millis) -> Transition<S, T> + Send,
    ) -> Result<T, StoreError> {
        let update = Update {
            events: self,
            operation,
            row: &mut *row,
            request,
            decide,
        };
        cas::run(update).await?.ok_or_else(|| {
            self.db.metrics.count_error(operation);
            StoreError::Unavailable(format!("too many writers at once on {}", row.key()))
        })
    }

    /// Makes many calls at once. Only a few such groups run together, so that batches cannot fill
    /// the store's queue and make a healthy store look failed to everyone else.
    pub async fn in_bulk<T>(
        &self,
        calls: Vec<impl Future<Output = Result<T, StoreError>>>,
    ) -> Result<Vec<T>, StoreError> {
        let _permit = self.db.bulk_calls.acquire().await;
        try_join_all(calls).await
    }

    /// Tries once to replace the row, for a decision that rests on several rows. Returns false on a
    /// conflict.
    pub async fn replace<S: Stored>(
        &self,
        row: &mut Versioned<S>,
        state: S,
    ) -> Result<bool, StoreError> {
        self.swap(S::COUNTED_AS.unwrap_or(Operation::Claim), row, state, None)
            .await
    }

    /// Rewrites the row unchanged, so that an unconfirmed write against its revision has either
    /// landed by now or never will.
    pub async fn fence(&self, row: &mut Versioned<Event>) -> Result<(), StoreError> {
        let unchanged = row.state.clone().unwrap_or_default();
        self.swap(Operation::Settle, row, unchanged, None)
            .await
            .map(drop)
    }

    /// Waits until an event that was read as acknowledged or settled is as durable as a confirmed
    /// write.
    pub async fn confirm(&self, row: &Versioned<Event>) -> Result<(), StoreError> {
        self.confirm_event(row, |event| {
            event.is_stored_and_acked() || event.is_settled()
        })
        .await
    }

    /// Waits until something that was read of an event is as durable as a confirmed write.
    pub async fn confirm_event(
        &self,
        row: &Versioned<Event>,
        holds: impl Fn(&Event) -> bool,
    ) -> Result<(), StoreError> {
        self.confirm_that(&row.row_key, |stored| {
            Event::decode(&stored.value).is_some_and(|event| holds(&event))
        })
        .await
    }

    async fn confirm_that(
        &self,
        row_key: &RowKey,
        holds: impl Fn(&Row) -> bool,
    ) -> Result<(), StoreError> {
        match self
            .db
            .measured(Operation::Read, self.db.store.read_durable(row_key))
            .await?
        {
            Some(durable) if !holds(&durable) => Err(StoreError::lost_write()),
            _ => Ok(()),
        }
    }

    /// Returns true if the state was written. Otherwise `row` becomes what the store has.
    pub(super) async fn swap<S: Stored>(
        &self,
        operation: Operation,
        row: &mut Versioned<S>,
        mut state: S,
        upload: Option<StorableRequest<'_>>,
    ) -> Result<bool, StoreError> {
        let db = &self.db;
        let write = self.plan(row, &state, upload)?;
        let _reservation = upload.map(|request| self.local.usage.reserve(request.size()));
        let revision = write.revision;
        let added = write.add_entry.map(|(index_ref, _)| index_ref);
        let is_parked = write.add_entry.is_some_and(|(_, due)| due < PARKED_BEFORE);
        let is_indexed = added.or(write.remove_entry).is_some();
        let swap = db.measured(operation, db.store.swap(&row.row_key, write));
        let swap = match is_indexed {
            true => self.changing_indexes(swap).await,
            false => swap.await,
        };
        let written_at = match swap? {
            Swap::Written { written_at } => written_at,
            Swap::Conflict(snapshot) => match &snapshot.row {
                // The store ran the write, lost the reply and ran it again.
                Some(stored) if stored.revision == revision => {
                    self.confirm_that(&row.row_key, |durable| durable.revision == revision)
                        .await?;
                    stored.written_at
                }
                _ => {
                    row.load(snapshot, db)
                        .inspect_err(|_| db.metrics.count_error(operation))?;
                    return Ok(false);
                }
            },
        };
        if let Some(entry) = added {
            if upload.is_some() {
                self.local.usage.add(entry);
            }
            if entry.index == StateIndex::Queued.id() && !is_parked {
                self.wake_queue();
            }
        }
        state.set_written_at(written_at);
        row.revision = Some(revision);
        row.state = Some(state);
        row.read_at = None;
        Ok(true)
    }

    /// Builds the write that takes the row, its blob and its index entry to `state`.
    fn plan<S: Stored>(
        &self,
        row: &Versioned<S>,
        state: &S,
        upload: Option<StorableRequest>,
    ) -> Result<Write, StoreError> {
        let now = self.now();
        let cipher = Cipher {
            keyring: &self.db.keyring.load(),
            row_key: &row.row_key,
        };
        let entry = |state: &S| {
            let (index, score) = state.index(self.retention, now)?;
            Some((
                IndexRef {
                    index: index.id(),
                    bytes: state.request_size().unwrap_or(0),
                },
                score,
            ))
        };
        Ok(Write {
            expected: row.revision,
            revision: Revision(fastrand::u64(..).to_le_bytes()),
            value: state.seal(cipher)?,
            ttl: state.lifetime(self.retention),
            blob: match (
                upload,
                row.state().and_then(S::request_size),
                state.request_size(),
            ) {
                (Some(request), ..) => Blob::Put(cipher.seal_request(request.encode())?),
                (None, _, Some(_)) => Blob::Keep,
                (None, Some(_), None) => Blob::Drop,
                (None, None, None) => Blob::None,
            },
            remove_entry: row.state().and_then(entry).map(|(index_ref, _)| index_ref),
            add_entry: entry(state),
            allow_when_full: state.is_allowed_when_full(row.state()),
            is_final: state.is_final(row.state()),
        })
    }

    /// Records this source in the store, so that its events can be found after it leaves the
    /// configuration.
    pub async fn note_in_use(&self) -> Result<(), StoreError> {
        self.db
            .register_sources(std::slice::from_ref(&self.source))
            .await
            .map(drop)
    }
}

/// The transaction behind `EventStore::update`.
struct Update<'a, S, F> {
    events: &'a EventStore,
    operation: Operation,
    row: &'a mut Versioned<S>,
    request: Option<StorableRequest<'a>>,
    decide: F,
}

impl<S, T, F> cas::Transaction for Update<'_, S, F>
where
    S: Stored,
    T: Send,
    F: Fn(Option<&S>, RequestSize, Millis) -> Transition<S, T> + Send,
{
    type Output = T;

    /// A write checks its own assumption, but a decision to write nothing needs a fresh read.
    async fn try_once(&mut self) -> Result<Option<T>, StoreError> {
        let events = self.events;
        let row = &mut *self.row;
        let read_at = row.read_at.take();
        let size = self.request.map(StorableRequest::size);
        let size_if_room =
            size.filter(|size| events.local.usage.has_room_for(*size, events.capacity));
        let now = read_at.unwrap_or_else(|| events.now());
        let transition = (self.decide)(row.state(), size_if_room, now);
        let upload = self.request.filter(|_| transition.stores_request);
        let is_costly_guess =
            row.revision.is_none() && upload.is_some() && size > Some(LARGE_REQUEST);
        let is_done = match transition.write {
            None if read_at.is_some() => true,
            Some(state) if read_at.is_some() || !is_costly_guess => {
                events.swap(self.operation, row, state, upload).await?
            }
            _ => events.refresh(row).await.map(|()| false)?,
        };
        Ok(is_done.then_some(transition.then))
    }
}
