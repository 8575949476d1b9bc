//! Sends whatever calls are waiting as one script, since most of a script's cost is starting it.
//! There is no timer: a lone call leaves at once, and others gather while it is away.

use redis::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::connection::TIMEOUT;
use super::keys::Namespace;
use super::link::Link;
use super::script::{CELLS, CELLS_WHEN_FULL};
use super::wire::{self, Answer, Op, Packed};
use crate::model::Millis;
use crate::store::{Slot, StoreError};

const QUEUE: usize = 16_384;
/// These two bound how long one script holds Redis up.
const MOST_CALLS: usize = 128;
const MOST_BYTES: usize = 512 * 1024;

pub struct Batcher(mpsc::Sender<Waiting>);

struct Waiting {
    slot: Slot,
    op: Op,
    since: Instant,
    reply: oneshot::Sender<Result<Answer, StoreError>>,
}

impl Batcher {
    /// The batcher, and the work that serves it.
    pub fn new(link: Link, namespace: Namespace) -> (Self, impl Future<Output = ()>) {
        let (sender, mut queue) = mpsc::channel(QUEUE);
        let serve = async move {
            let mut batch = Vec::new();
            while let Some(first) = queue.recv().await {
                tokio::task::yield_now().await;
                gather(first, &mut queue, &mut batch);
                if !batch.is_empty() {
                    let replies = send(&link, &namespace, &batch).await;
                    hand_out(replies, &mut batch);
                }
            }
        };
        (Self(sender), serve)
    }

    pub async fn call(&self, slot: &Slot, op: Op) -> Result<Answer, StoreError> {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting {
            slot: slot.clone(),
            op,
            since: Instant::now(),
            reply,
        };
        self.0.try_send(waiting).map_err(|_| behind())?;
        (answer.await).map_err(|_| StoreError::Unconfirmed("the store has shut down".into()))?
    }
}

fn gather(first: Waiting, queue: &mut mpsc::Receiver<Waiting>, batch: &mut Vec<Waiting>) {
    let now = Instant::now();
    let mut bytes = 0;
    for call in std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok())) {
        if now.duration_since(call.since) > TIMEOUT {
            let _ = call.reply.send(Err(behind()));
            continue;
        }
        bytes += call.op.size();
        batch.push(call);
        if batch.len() == MOST_CALLS || bytes >= MOST_BYTES {
            break;
        }
    }
}

async fn send(
    link: &Link,
    namespace: &Namespace,
    batch: &[Waiting],
) -> Result<(Vec<Value>, Millis), StoreError> {
    let calls = batch.iter().map(|call| (&call.slot, &call.op));
    let Packed { keys, calls, .. } = Packed::new(namespace, calls);
    // A full Redis refuses the plain script before it starts, so nothing runs twice.
    let reply = match link.run(&CELLS, &keys, &[&calls]).await {
        Err(StoreError::Full(_)) => link.run(&CELLS_WHEN_FULL, &keys, &[&calls, b"full"]).await,
        reply => reply,
    };
    let Value::Array(mut replies) = reply? else {
        return Err(wire::strange_reply());
    };
    match replies.pop() {
        Some(Value::Int(now)) if replies.len() == batch.len() => {
            Ok((replies, Millis(now.unsigned_abs())))
        }
        _ => Err(wire::strange_reply()),
    }
}

fn hand_out(replies: Result<(Vec<Value>, Millis), StoreError>, batch: &mut Vec<Waiting>) {
    match replies {
        Ok((replies, now)) => {
            for (call, reply) in batch.drain(..).zip(replies) {
                let _ = call.reply.send(wire::answer(reply, now));
            }
        }
        Err(error) => {
            for call in batch.drain(..) {
                let _ = call.reply.send(Err(error.clone()));
            }
        }
    }
}

fn behind() -> StoreError {
    StoreError::Unavailable("Redis is not keeping up; check its load and the network".into())
}
