//! Which primary of a Cluster owns each hash slot.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use redis::{ConnectionAddr, Value, cmd, from_redis_value_ref};
use tokio::sync::{Notify, watch};

use super::connection::{Connection, Failure, TIMEOUT, beside};
use super::keys::HASH_SLOTS;
use super::node::Node;
use super::server::{Current, Server};
use crate::store::StoreError;

const INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

pub struct Cluster {
    settings: Current,
    routes: Mutex<Routes>,
    /// `None` until the seeds have been tried, and an error until one has answered.
    discovery: watch::Sender<Option<Result<(), StoreError>>>,
    doubt: Notify,
}

#[derive(Default)]
struct Routes {
    /// By hash slot.
    owners: Vec<Option<Arc<Node>>>,
    /// By address.
    nodes: HashMap<String, Arc<Node>>,
}

/// One entry of CLUSTER SLOTS.
struct Span {
    slots: std::ops::RangeInclusive<usize>,
    /// The primary, then its replicas.
    servers: Vec<ConnectionAddr>,
}

impl Cluster {
    pub fn new(settings: Current) -> Self {
        Self {
            settings,
            routes: Mutex::default(),
            discovery: watch::Sender::default(),
            doubt: Notify::new(),
        }
    }

    pub async fn owner(&self, hash_slot: u16) -> Result<Arc<Node>, StoreError> {
        if let Some(owner) = self.known_owner(hash_slot) {
            return Ok(owner);
        }
        let mut discovery = self.discovery.subscribe();
        let first_try = (discovery.wait_for(Option::is_some).await).map(|tried| tried.clone());
        first_try.ok().flatten().transpose()?;
        self.known_owner(hash_slot).ok_or_else(uncovered)
    }

    pub fn known_owner(&self, hash_slot: u16) -> Option<Arc<Node>> {
        let routes = self.routes.lock();
        routes.owners.get(usize::from(hash_slot))?.clone()
    }

    /// Every primary that owns a slot. Fails unless every slot has one.
    pub async fn primaries(&self) -> Result<Vec<Arc<Node>>, StoreError> {
        self.owner(0).await?;
        let mut primaries = Vec::new();
        for owner in &self.routes.lock().owners {
            let owner = owner.as_ref().ok_or_else(uncovered)?;
            if !primaries.iter().any(|known| Arc::ptr_eq(known, owner)) {
                primaries.push(owner.clone());
            }
        }
        Ok(primaries)
    }

    pub fn node(&self, address: &ConnectionAddr) -> Arc<Node> {
        let mut routes = self.routes.lock();
        let node = routes.nodes.entry(address.to_string());
        let start = || Arc::new(Node::at(address.clone(), &self.settings));
        node.or_insert_with(start).clone()
    }

    pub fn moved(&self, hash_slot: u16, owner: &Arc<Node>) {
        if let Some(known) = self.routes.lock().owners.get_mut(usize::from(hash_slot)) {
            *known = Some(owner.clone());
        }
        self.doubt();
    }

    /// Gets a second opinion on the map soon.
    pub fn doubt(&self) {
        self.doubt.notify_one();
    }

    /// Keeps the map fresh from any server that was ever a seed or is now a member. A doubt
    /// changes the informant, since one that is cut off would repeat its stale map for ever.
    pub async fn maintain(self: Arc<Self>, seeds: Vec<ConnectionAddr>) {
        let (mut informants, mut turn, mut connection) = (seeds.clone(), 0, None);
        loop {
            let Some(informant) = informants.get(turn % informants.len().max(1)) else {
                return;
            };
            match self.survey(informant, &mut connection).await {
                Ok(spans) => {
                    self.adopt(&spans);
                    let members = spans.into_iter().flat_map(|span| span.servers);
                    informants = members.chain(seeds.iter().cloned()).collect();
                    informants.sort_by_cached_key(ToString::to_string);
                    informants.dedup();
                    tokio::time::sleep(SHORTEST_INTERVAL).await;
                    if (tokio::time::timeout(INTERVAL, self.doubt.notified()).await).is_err() {
                        continue;
                    }
                }
                Err(error) => {
                    let undiscovered = !matches!(*self.discovery.borrow(), Some(Ok(())));
                    if undiscovered && turn + 1 >= seeds.len() {
                        self.discovery.send_replace(Some(Err(error)));
                    }
                    tokio::time::sleep(SHORTEST_INTERVAL).await;
                }
            }
            (turn, connection) = (turn + 1, None);
        }
    }

    /// A kept connection is used even if `informant` is by now another server.
    async fn survey(
        &self,
        informant: &ConnectionAddr,
        kept: &mut Option<(ConnectionAddr, Connection)>,
    ) -> Result<Vec<Span>, StoreError> {
        let (address, connection) = match kept {
            Some(kept) => kept,
            None => {
                let (address, settings) = (informant.clone(), self.settings.clone());
                let server = Server { address, settings };
                let connection = server.open().await.map_err(unsurveyed)?;
                kept.insert((server.address, connection))
            }
        };
        let entries: Vec<Vec<Value>> =
            (connection.ask(cmd("CLUSTER").arg("SLOTS"), TIMEOUT).await).map_err(unsurveyed)?;
        let spans = entries.iter().map(|entry| Span::parse(entry, address));
        let spans: Option<Vec<_>> = spans.collect();
        (spans.filter(|spans| !spans.is_empty())).ok_or_else(uncovered)
    }

    fn adopt(&self, spans: &[Span]) {
        let mut fresh = Routes {
            owners: vec![None; usize::from(HASH_SLOTS)],
            nodes: HashMap::new(),
        };
        for span in spans {
            let owners = fresh.owners.get_mut(span.slots.clone());
            if let Some((primary, owners)) = span.servers.first().zip(owners) {
                let node = self.node(primary);
                owners.fill(Some(node.clone()));
                fresh.nodes.insert(primary.to_string(), node);
            }
        }
        *self.routes.lock() = fresh;
        self.discovery.send_replace(Some(Ok(())));
    }
}

impl Span {
    fn parse(entry: &[Value], informant: &ConnectionAddr) -> Option<Self> {
        let ([first, last], servers) = entry.split_first_chunk()?;
        let address = |server: &Value| {
            let [host, port] = server.as_sequence()?.first_chunk()?;
            let host: Option<String> = from_redis_value_ref(host).ok()?;
            let port = from_redis_value_ref(port).ok()?;
            Some(beside(informant, &host.unwrap_or_default(), port))
        };
        Some(Self {
            slots: from_redis_value_ref(first).ok()?..=from_redis_value_ref(last).ok()?,
            servers: servers.iter().map(address).collect::<Option<_>>()?,
        })
    }
}

fn unsurveyed(failure: Failure) -> StoreError {
    if failure.to_string().contains("cluster support disabled") {
        return StoreError::Unsuitable(
            "this Redis is not a Cluster; use store.url in place of store.cluster".into(),
        );
    }
    failure.without_effect()
}

fn uncovered() -> StoreError {
    StoreError::Unavailable(
        "some of the Cluster's slots have no server; run redis-cli --cluster check".into(),
    )
}
