//! Takes a call to the server that holds its keys, through a Cluster's redirections.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use redis::FromRedisValue;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::cluster::Cluster;
use super::connection::{CallError, Redirect, TIMEOUT};
use super::keys::{Namespace, Partition, hash_slot};
use super::layout::Layout;
use super::node::Node;
use super::probe;
use super::script::Script;
use super::sentinel;
use super::server::SharedSettings;
use super::settings::Topology;
use crate::store::{Health, StoreError};

const PAUSE: Duration = Duration::from_millis(25);
/// This many redirections are followed without a pause, since a MOVED and then an ASK are the usual
/// way to a key.
const PROMPT_HOPS: u32 = 2;
/// This many names are nearly always enough to find one in any given hash slot.
const MARKERS_TRIED: u32 = 1 << 17;

/// The primaries behind the store: one, which Sentinel may move, or those of a Cluster.
pub enum Servers {
    One(Arc<Node>),
    Cluster(Arc<Cluster>),
}

/// One call's way to its server.
pub struct Route<'a> {
    pub node: Arc<Node>,
    /// Whether the node is only borrowing the key, while its slot moves there.
    asking: bool,
    cluster: Option<(&'a Cluster, u16)>,
    hops: u32,
    deadline: Option<Instant>,
}

impl Servers {
    pub fn start(settings: &SharedSettings, tasks: &mut JoinSet<()>) -> Self {
        match &settings.load().topology {
            Topology::Single(url) => Self::One(Node::at(url.0.addr().clone(), settings).into()),
            Topology::Sentinel(sentinels) => {
                let (master, primary_addr) = watch::channel(None);
                let count = sentinels.nodes.len();
                tasks.spawn(sentinel::follow(settings.clone(), count, master));
                Self::One(Node::following(primary_addr, settings).into())
            }
            Topology::Cluster(seeds) => {
                let cluster = Arc::new(Cluster::new(settings.clone()));
                let seeds = seeds.iter().map(|seed| seed.0.addr().clone());
                tasks.spawn(cluster.clone().maintain(seeds.collect()));
                Self::Cluster(cluster)
            }
        }
    }

    pub async fn route(&self, key: &[u8]) -> Result<Route<'_>, StoreError> {
        let (node, cluster) = match self {
            Self::One(node) => (node.clone(), None),
            Self::Cluster(cluster) => {
                let slot = hash_slot(key);
                (cluster.owner(slot).await?, Some((&**cluster, slot)))
            }
        };
        Ok(Route {
            node,
            asking: false,
            cluster,
            hops: 0,
            deadline: None,
        })
    }

    /// The layout of the server that has this partition.
    pub async fn layout(&self, partition: Partition<'_>) -> Result<Layout, StoreError> {
        let mut route = self.route(&partition.marker()).await?;
        loop {
            match route.node.link.session().await {
                Ok(session) => return Ok(session.layout),
                Err(error) => route.follow(error.into()).await?,
            }
        }
    }

    /// How many of these partitions, which are of one source, a script may touch.
    pub async fn partitions_per_script(
        &self,
        partitions: &[Partition<'_>],
    ) -> Result<usize, StoreError> {
        match partitions {
            [first, _, ..] => Ok(self.layout(*first).await?.partitions_per_script()),
            _ => Ok(1),
        }
    }

    /// Runs a script that either has one key or writes nothing. No other is safe in a moving slot.
    pub async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        keys: &[Vec<u8>],
        args: &[&[u8]],
    ) -> Result<T, StoreError> {
        let mut route = self.route(keys.first().map_or(&[], Vec::as_slice)).await?;
        loop {
            match route.node.link.run(script, keys, args, route.asking).await {
                Ok(reply) => return Ok(reply),
                Err(error) => route.follow(error).await?,
            }
        }
    }

    pub async fn blob(&self, name: &[u8]) -> Result<Option<Bytes>, StoreError> {
        let mut route = self.route(name).await?;
        loop {
            match route.node.blob(name, route.asking).await {
                Ok(blob) => return Ok(blob),
                Err(error) => route.follow(error).await?,
            }
        }
    }

    pub async fn stage(&self, name: &[u8], blob: &[u8]) -> Result<(), StoreError> {
        let mut route = self.route(name).await?;
        loop {
            let session = route.node.link.session().await?;
            match session.blobs.stage(name, blob, route.asking).await {
                Ok(()) => return Ok(()),
                Err(error) => route.follow(error).await?,
            }
        }
    }

    pub async fn health(&self, namespace: &Namespace) -> Result<Health, StoreError> {
        let cluster = match self {
            Self::One(node) => {
                return Ok(probe::health(&node.link, namespace, namespace.unowned(0)).await?);
            }
            Self::Cluster(cluster) => cluster,
        };
        let check = |node: Arc<Node>| async move {
            let is_local = |partition: &Partition| {
                let owner = cluster.known_owner(hash_slot(&partition.marker()));
                owner.is_some_and(|owner| Arc::ptr_eq(&owner, &node))
            };
            let mut partitions = (0..MARKERS_TRIED).map(|number| namespace.unowned(number));
            let local = partitions.find(is_local).unwrap_or(namespace.unowned(0));
            match probe::health(&node.link, namespace, local)
                .await
                .inspect_err(|_| cluster.refresh_slots())
            {
                Err(CallError::Redirect(_)) => Ok(Health::default()),
                health => health.map_err(StoreError::from),
            }
        };
        let shards = try_join_all(cluster.primaries().await?.into_iter().map(check)).await?;
        let eviction_policy = shards.into_iter().find_map(|shard| shard.eviction_policy);
        Ok(Health {
            eviction_policy,
            ..Health::default()
        })
    }
}

impl Route<'_> {
    /// Readies the next try, or gives the error that ends the call. Only a redirection is tried
    /// again, since it alone proves that nothing ran.
    pub async fn follow(&mut self, error: CallError) -> Result<(), StoreError> {
        let Some((cluster, slot)) = self.cluster else {
            return Err(error.into());
        };
        let CallError::Redirect(redirect) = error else {
            cluster.refresh_slots();
            return Err(error.into());
        };
        let now = Instant::now();
        if now > *self.deadline.get_or_insert(now + TIMEOUT) {
            return Err(StoreError::Unavailable(
                "a Cluster slot is being moved; if this lasts, run redis-cli --cluster check"
                    .into(),
            ));
        }
        self.hops += 1;
        if self.hops > PROMPT_HOPS || matches!(redirect, Redirect::TryAgain) {
            tokio::time::sleep(PAUSE).await;
        }
        self.asking = matches!(redirect, Redirect::Ask(_));
        self.node = match redirect {
            Redirect::Ask(address) => cluster.node(&address),
            Redirect::TryAgain => cluster.owner(slot).await?,
            Redirect::Moved(address) => {
                let owner = cluster.node(&address);
                cluster.moved(slot, &owner);
                owner
            }
        };
        Ok(())
    }
}
