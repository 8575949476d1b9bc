//! One primary, with its own queue, so that a dead shard holds up no other.

use std::sync::Arc;

use bytes::Bytes;
use redis::ConnectionAddr;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::batch::Batcher;
use super::connection::CallError;
use super::link::{Link, PrimaryAddr};
use super::script::LENGTH;
use super::server::SharedSettings;
use super::session::Session;
use super::wire::{Op, OpResult};
use crate::store::{RowKey, Snapshot, StoreError};

/// A download is tried this often, because a blob may change between its two commands, or the
/// second may reach another server.
const BLOB_TRIES: usize = 3;

/// The link to a primary, and the batcher that feeds it.
pub struct Node {
    pub link: Link,
    batcher: Batcher,
    settings: SharedSettings,
    /// The tasks of the link and the batcher. Dropping the set ends them.
    _tasks: JoinSet<()>,
}

impl Node {
    pub fn at(address: ConnectionAddr, settings: &SharedSettings) -> Self {
        Self::following(watch::channel(Some(Ok(address))).1, settings)
    }

    pub fn following(
        primary_addr: watch::Receiver<PrimaryAddr>,
        settings: &SharedSettings,
    ) -> Self {
        let link = Link::default();
        let (batcher, serve) = Batcher::new(link.clone(), &settings.load());
        let mut tasks = JoinSet::new();
        tasks.spawn(link.clone().maintain(primary_addr, settings.clone()));
        tasks.spawn(serve);
        Self {
            link,
            batcher,
            settings: Arc::clone(settings),
            _tasks: tasks,
        }
    }

    /// Runs an operation, and once more if the server closes the connection meanwhile, as it does
    /// when a token expires.
    pub async fn call(&self, row_key: &RowKey, op: Op) -> Result<OpResult, CallError> {
        let session = self.link.session().await?;
        match self.call_in(&session, row_key, op.clone()).await {
            Err(CallError::Final(error)) if error.may_have_run() && session.is_closed() => {
                let repeat = Box::pin(self.repeat(row_key, op)).await;
                repeat.ok_or(error.into())
            }
            answer => answer,
        }
    }

    /// Repeats an operation that may have run, which the revision check makes safe. Returns `None`
    /// if the doubt remains, since a row that another has changed does not show who came first.
    /// A packed row has lost its revision, and is known by its value.
    async fn repeat(&self, row_key: &RowKey, op: Op) -> Option<OpResult> {
        let session = self.link.session().await.ok()?;
        match (self.call_in(&session, row_key, op.clone()).await.ok()?, op) {
            (answer @ OpResult::Done(_), _) | (answer, Op::Read | Op::ReadDurable) => Some(answer),
            (OpResult::Found(Snapshot { row: Some(row), .. }), Op::Swap(write, _))
                if row.revision == write.revision || write.is_final && row.value == write.value =>
            {
                let settings = self.settings.load_full();
                let marker = settings.namespace.partition_of(row_key).marker();
                self.link.make_durable(&session, marker).await.ok()?;
                Some(OpResult::Done(row.written_at))
            }
            _ => None,
        }
    }

    /// The wait for durability comes after the batch, which is then free to serve others.
    async fn call_in(
        &self,
        session: &Arc<Session>,
        row_key: &RowKey,
        op: Op,
    ) -> Result<OpResult, CallError> {
        let is_durable_read = matches!(op, Op::ReadDurable);
        let answer = self.batcher.call(row_key, op).await?;
        if session.waiter.is_some() && (is_durable_read || matches!(answer, OpResult::Done(_))) {
            let marker = self
                .settings
                .load()
                .namespace
                .partition_of(row_key)
                .marker();
            // Boxed, so that the future of every other call stays small.
            Box::pin(self.link.make_durable(session, marker)).await?;
        }
        Ok(answer)
    }

    /// Downloads a blob. Only the connection that reads rows may call a blob missing, and only in a
    /// script, which a replica refuses.
    pub async fn blob(&self, name: &[u8], asking: bool) -> Result<Option<Bytes>, CallError> {
        let keys = [name.to_vec()];
        for _ in 0..BLOB_TRIES {
            let Some(length) = self.link.run(&LENGTH, &keys, &[], asking).await? else {
                return Ok(None);
            };
            let session = self.link.session().await?;
            if let Some(blob) = session.blobs.get(name, length, asking).await? {
                return Ok(Some(blob));
            }
        }
        Err(CallError::Final(StoreError::Unavailable(
            "two connections to Redis disagree about a stored request; \
             unless a failover is under way, point store.url at the one primary"
                .into(),
        )))
    }
}
