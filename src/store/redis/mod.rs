//! The shared store: one Redis server, 7.0 or later.

mod batch;
mod bulk;
mod connection;
mod keys;
mod link;
mod script;
mod settings;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use arc_swap::ArcSwap;
use bytes::Bytes;
use redis::{InfoDict, cmd};
use tokio::task::JoinSet;

use self::batch::Batcher;
use self::connection::unreadable;
use self::keys::{Namespace, PARTITIONS};
use self::link::Link;
use self::script::{CENSUS, PROBE, RANGE, SCOPES};
pub use self::settings::{Settings, Url};
use self::wire::{Answer, Op, strange_reply};
use super::{
    Blob, Call, Census, Health, Kind, List, Listed, Listing, Range, Revision, Scan, Scope, Slot,
    Snapshot, Store, StoreError, Swap, Tally, Write,
};
use crate::model::Millis;

/// Lua copies and hashes every byte that it is given, and Redis serves nobody meanwhile.
const LARGEST_INLINE_BLOB: usize = 64 * 1024;
const SCAN_STEP: usize = 1000;

pub struct Redis {
    namespace: Namespace,
    server: Arc<ArcSwap<redis::ConnectionInfo>>,
    link: Link,
    batcher: Batcher,
    /// Ended on drop.
    _tasks: JoinSet<()>,
}

impl Redis {
    /// Connects in the background, so it starts while Redis is down.
    pub fn start(settings: Settings) -> Self {
        let link = Link::default();
        let (batcher, serve) = Batcher::new(link.clone(), settings.namespace.clone());
        let mut tasks = JoinSet::new();
        let server = Arc::new(ArcSwap::from_pointee(settings.server()));
        tasks.spawn(link.clone().maintain(server.clone()));
        tasks.spawn(serve);
        Self {
            namespace: settings.namespace,
            server,
            link,
            batcher,
            _tasks: tasks,
        }
    }

    /// Takes new credentials for the same store. They apply from the next connection.
    pub fn reconfigure(&self, settings: Settings) {
        self.server.store(Arc::new(settings.server()));
    }

    async fn call(&self, slot: &Slot, op: Op) -> Result<Answer, StoreError> {
        self.link.session().await?;
        self.batcher.call(slot, op).await
    }

    async fn swap_now(
        &self,
        slot: &Slot,
        write: Write,
        stage: Option<Vec<u8>>,
    ) -> Result<Swap, StoreError> {
        match self.call(slot, Op::Swap(write, stage)).await? {
            Answer::Done(stamp) => Ok(Swap::Written { stamp }),
            Answer::Found(snapshot) => Ok(Swap::Conflict(snapshot)),
            Answer::NotListed => Err(strange_reply()),
        }
    }

    /// Looks first, so that a duplicate uploads nothing.
    async fn swap_staged(
        &self,
        slot: &Slot,
        write: Write,
        blob: Bytes,
    ) -> Result<Swap, StoreError> {
        let snapshot = self.read(slot).await?;
        if snapshot.cell.as_ref().map(|cell| cell.revision) != write.expect {
            return Ok(Swap::Conflict(snapshot));
        }
        let stage = self.namespace.partition_of(slot).fresh_stage();
        self.link.session().await?.bulk.stage(&stage, &blob).await?;
        let swap = self.swap_now(slot, write, Some(stage.clone())).await;
        if !matches!(swap, Ok(Swap::Written { .. })) {
            // Only to free the memory sooner: the stage expires anyway.
            let _ = self.link.ask::<()>(cmd("UNLINK").arg(&stage)).await;
        }
        swap
    }
}

impl Store for Redis {
    fn read<'a>(&'a self, slot: &'a Slot) -> Call<'a, Snapshot> {
        Box::pin(async move {
            match self.call(slot, Op::Read).await? {
                Answer::Found(snapshot) => Ok(snapshot),
                Answer::Done(_) | Answer::NotListed => Err(strange_reply()),
            }
        })
    }

    fn swap<'a>(&'a self, slot: &'a Slot, mut write: Write) -> Call<'a, Swap> {
        match &mut write.blob {
            Blob::Put(blob) if blob.len() > LARGEST_INLINE_BLOB => {
                let blob = std::mem::take(blob);
                Box::pin(self.swap_staged(slot, write, blob))
            }
            _ => Box::pin(self.swap_now(slot, write, None)),
        }
    }

    fn blob<'a>(&'a self, slot: &'a Slot) -> Call<'a, Option<Bytes>> {
        Box::pin(async move {
            let name = self.namespace.partition_of(slot).blob(slot);
            self.link.session().await?.bulk.get(&name).await
        })
    }

    /// On one server, whatever can be read is as durable as it will get.
    fn confirm<'a>(&'a self, _: &'a Slot) -> Call<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    fn unlist<'a>(
        &'a self,
        slot: &'a Slot,
        expect: Option<Revision>,
        listing: Listing,
    ) -> Call<'a, bool> {
        Box::pin(async move {
            let answer = self.call(slot, Op::Unlist(expect, listing)).await?;
            Ok(matches!(answer, Answer::Done(_)))
        })
    }

    fn range<'a>(&'a self, range: Range<'a>) -> Call<'a, Vec<Listed>> {
        Box::pin(async move {
            let lists: Vec<_> = (self.namespace.partitions(range.scope))
                .map(|partition| partition.list(range.list))
                .collect();
            let text = |number: u64| number.to_string().into_bytes();
            let mut args = vec![text(range.limit as u64), text(range.until.0)];
            if let Some((score, key)) = range.after {
                args.extend([text(score.0), keys::past_members_of(key)]);
            }
            let args: Vec<_> = args.iter().map(Vec::as_slice).collect();
            let mut found: Vec<(Vec<u8>, f64)> = self.link.run(&RANGE, &lists, &args).await?;
            found.sort_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(&b.0)));
            (found.iter().take(range.limit))
                .map(|(member, score)| {
                    let (key, weight) = keys::parse_member(member).ok_or_else(unreadable)?;
                    let score = Millis(*score as u64);
                    Ok(Listed { score, key, weight })
                })
                .collect()
        })
    }

    fn census<'a>(&'a self, scope: &'a Scope, lists: &'a [List]) -> Call<'a, Census> {
        Box::pin(async move {
            let names: Vec<_> = (lists.iter())
                .flat_map(|&list| {
                    (self.namespace.partitions(scope))
                        .flat_map(move |partition| [partition.list(list), partition.weight(list)])
                })
                .collect();
            let (now, parts): (u64, Vec<(usize, u64, u64, f64)>) =
                self.link.run(&CENSUS, &names, &[]).await?;
            let mut tallies = vec![Tally::default(); lists.len()];
            for (place, count, weight, lowest) in parts {
                let tally = tallies.get_mut(place / PARTITIONS as usize);
                let tally = tally.ok_or_else(strange_reply)?;
                let lowest = Millis(lowest as u64);
                tally.count += count;
                tally.weight = tally.weight.saturating_add(weight);
                tally.lowest = Some(tally.lowest.map_or(lowest, |known| known.min(lowest)));
            }
            let now = Millis(now);
            Ok(Census { tallies, now })
        })
    }

    fn scan<'a>(&'a self, scope: &'a Scope, kind: Kind, cursor: Option<&'a str>) -> Call<'a, Scan> {
        Box::pin(async move {
            let cursor: u64 = cursor.and_then(|text| text.parse().ok()).unwrap_or(0);
            let pattern = self.namespace.pattern(scope, kind);
            let mut scan = cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(pattern);
            scan.arg("COUNT").arg(SCAN_STEP);
            let (next, names): (u64, Vec<Vec<u8>>) = self.link.ask(&scan).await?;
            let keys = names.iter().filter_map(|name| keys::key_in(name, kind));
            Ok(Scan {
                keys: keys.collect(),
                cursor: (next != 0).then(|| next.to_string()),
            })
        })
    }

    fn scopes<'a>(&'a self, in_use: &'a [Scope]) -> Call<'a, Vec<Scope>> {
        Box::pin(async move {
            let set = [self.namespace.scopes()];
            let in_use: Vec<_> = in_use.iter().map(|scope| scope.as_bytes()).collect();
            let mut all: Vec<String> = self.link.run(&SCOPES, &set, &in_use).await?;
            all.sort_unstable();
            Ok(all.into_iter().map(Scope::from).collect())
        })
    }

    fn health(&self) -> Call<'_, Health> {
        Box::pin(async move {
            self.link.run::<()>(&PROBE, &[], &[]).await?;
            // INFO may be denied too, and the store works without it.
            let memory = self.link.ask::<InfoDict>(cmd("INFO").arg("memory")).await;
            let policy = (memory.ok()).and_then(|memory| memory.get("maxmemory_policy"));
            Ok(Health {
                evicting: policy.filter(|policy| policy != "noeviction"),
            })
        })
    }
}
