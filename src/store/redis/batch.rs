//! Sends whatever calls are waiting as one script, since most of a script's cost is starting it.
//! A lone call leaves at once, and others gather while it is away. If Redis is distant, they leave
//! before it is back.
//! A sharded store takes one script for each partition, and these leave together.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::connection::CallError;
use super::keys::Namespace;
use super::layout::Layout;
use super::link::Link;
use super::packed::directory::Size;
use super::probe;
use super::script::ROWS;
use super::session::Session;
use super::settings::Settings;
use super::wire::{self, Op, OpResult, Packing, Replies, Request};
use crate::store::{RowKey, StoreError};

const QUEUE_CAPACITY: usize = 16_384;
/// How long a call may wait its turn while Redis answers those ahead of it. Our own backlog is no
/// outage, and a real one fails every waiting call at once.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// This and `MAX_BYTES` bound how long one script holds Redis up.
const MAX_CALLS: usize = 128;
const MAX_BYTES: usize = 512 * 1024;
/// Redis is distant once `SLOW_STREAK` scripts in a row have taken this long.
const SLOW: Duration = Duration::from_millis(3);
const SLOW_STREAK: u32 = 8;
/// The most batches on their way to a distant Redis. Any more would each be too small to be cheap.
const MAX_AWAY: usize = 16;
/// How often a call is sent while resizes keep moving its bucket. Twice is nearly always enough.
const MAX_ROUNDS: usize = 16;

/// The queue of calls for one primary.
pub struct Batcher(mpsc::Sender<QueuedCall>);

struct QueuedCall {
    row_key: RowKey,
    op: Op,
    since: Instant,
    reply: oneshot::Sender<Result<OpResult, CallError>>,
}

impl Batcher {
    /// Returns the batcher, and the future that serves it.
    pub fn new(link: Link, settings: &Settings) -> (Self, impl Future<Output = ()> + use<>) {
        let (sender, queue) = mpsc::channel(QUEUE_CAPACITY);
        (Self(sender), serve(link, settings.namespace.clone(), queue))
    }

    pub async fn call(&self, row_key: &RowKey, op: Op) -> Result<OpResult, CallError> {
        let (reply, answer) = oneshot::channel();
        let waiting = QueuedCall {
            row_key: row_key.clone(),
            op,
            since: Instant::now(),
            reply,
        };
        if let Err(full) = self.0.try_send(waiting) {
            let queued = Box::pin(self.0.send_timeout(full.into_inner(), MAX_WAIT));
            queued.await.map_err(|_| backlog_error())?;
        }
        answer
            .await
            .map_err(|_| StoreError::Unconfirmed("the store has shut down".into()))?
    }
}

/// The size of a batch, or of all that are away.
#[derive(Clone, Copy, Default)]
struct Load {
    calls: usize,
    bytes: usize,
}

impl Load {
    fn is_full(self) -> bool {
        self.calls >= MAX_CALLS || self.bytes >= MAX_BYTES
    }
}

/// A batch follows others only while they add up to less than a full one, since a backlog must wait
/// here and not at Redis, where it would time out.
async fn serve(link: Link, namespace: Namespace, mut queue: mpsc::Receiver<QueuedCall>) {
    let (mut batches, mut away) = (FuturesUnordered::new(), Load::default());
    let mut slow_streak = 0_u32;
    loop {
        let may_follow = slow_streak >= SLOW_STREAK && batches.len() < MAX_AWAY && !away.is_full();
        let may_send = batches.is_empty() || may_follow;
        tokio::select! {
            biased;
            Some((Load { calls, bytes }, took)) = batches.next() => {
                (away.calls, away.bytes) = (away.calls - calls, away.bytes - bytes);
                slow_streak = if took >= SLOW { slow_streak.saturating_add(1) } else { 0 };
            }
            first = queue.recv(), if may_send => {
                let Some(first) = first else { return };
                tokio::task::yield_now().await;
                let (batch, load) = gather(first, &mut queue);
                (away.calls, away.bytes) = (away.calls + load.calls, away.bytes + load.bytes);
                let (sending, sent_at) = (dispatch(&link, &namespace, batch), Instant::now());
                batches.push(sending.map(move |()| (load, sent_at.elapsed())));
            }
        }
    }
}

fn gather(first: QueuedCall, queue: &mut mpsc::Receiver<QueuedCall>) -> (Vec<QueuedCall>, Load) {
    let now = Instant::now();
    let mut batch = Vec::with_capacity(MAX_CALLS.min(1 + queue.len()));
    let mut load = Load::default();
    for call in std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok())) {
        if now.duration_since(call.since) > MAX_WAIT {
            let _ = call.reply.send(Err(backlog_error().into()));
            continue;
        }
        load.calls += 1;
        load.bytes += call.op.size();
        batch.push(call);
        if load.is_full() {
            break;
        }
    }
    (batch, load)
}

async fn dispatch(link: &Link, namespace: &Namespace, mut batch: Vec<QueuedCall>) {
    match link.session().await {
        Ok(session) if session.layout == Layout::Whole => {
            send(link, &session, namespace, &mut batch).await;
        }
        Ok(session) => send_by_partition(link, &session, namespace, &mut batch).await,
        Err(error) => fail(&error.into(), &mut batch),
    }
}

async fn send_by_partition(
    link: &Link,
    session: &Arc<Session>,
    namespace: &Namespace,
    batch: &mut Vec<QueuedCall>,
) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for call in batch.drain(..) {
        let number = namespace.partition_of(&call.row_key).number();
        let tag = (call.row_key.source.clone(), number);
        groups.entry(tag).or_default().push(call);
    }
    let scripts = groups.values_mut();
    join_all(scripts.map(|calls| send(link, session, namespace, calls))).await;
}

/// Answers every call of the batch.
async fn send(
    link: &Link,
    session: &Arc<Session>,
    namespace: &Namespace,
    batch: &mut Vec<QueuedCall>,
) {
    for _ in 0..MAX_ROUNDS {
        if batch.is_empty() {
            return;
        }
        match run_script(link, session, namespace, batch).await {
            Ok(replies) => answer(replies, session, namespace, batch),
            Err(error) => return fail(&error, batch),
        }
    }
    fail(&backlog_error().into(), batch);
}

/// Runs one script, whose last key never exists. The script tries that key to learn whether Redis
/// is full. It also makes both ends of a moving slot refuse the script whole, where otherwise it
/// could fail halfway on an index that it had just emptied.
async fn run_script(
    link: &Link,
    session: &Arc<Session>,
    namespace: &Namespace,
    batch: &[QueuedCall],
) -> Result<Replies, CallError> {
    let first = batch.first().ok_or_else(wire::malformed_reply)?;
    let home = namespace.partition_of(&first.row_key);
    let packing = Packing {
        is_on: probe::may_pack(link, session, home).await,
        known_sizes: Some(&session.known_sizes).filter(|known| !known.is_empty()),
    };
    let calls = batch.iter().map(|call| (&call.row_key, &call.op));
    let mut request = Request::new(namespace, session.layout.tag_end(), Some(packing), calls);
    request.keys.add(|name| home.write_never_written(name));
    let (keys, args) = (request.keys.names(), request.args());
    let reply = link.run_in(session, &ROWS, &keys, &args, false).await?;
    Ok(Replies::parse(reply, batch.len())?)
}

/// Leaves in the batch the calls that must be sent again, to the buckets that are now known.
fn answer(replies: Replies, session: &Session, namespace: &Namespace, batch: &mut Vec<QueuedCall>) {
    for (number, size) in replies.sizes {
        if let Some(QueuedCall { row_key, .. }) = batch.get(number) {
            let partition = namespace.partition_of(row_key);
            session.known_sizes.set(partition, row_key, Size(size));
        }
    }
    let mut misplaced = Vec::new();
    for (call, value) in batch.drain(..).zip(replies.values) {
        if wire::is_misplaced(&value) {
            misplaced.push(call);
        } else {
            let answer = wire::answer(value, replies.now);
            let _ = call.reply.send(answer.map_err(CallError::from));
        }
    }
    batch.append(&mut misplaced);
}

fn fail(error: &CallError, batch: &mut Vec<QueuedCall>) {
    for call in batch.drain(..) {
        let _ = call.reply.send(Err(error.clone()));
    }
}

fn backlog_error() -> StoreError {
    StoreError::Unavailable("Redis is not keeping up; check its load and the network".into())
}
