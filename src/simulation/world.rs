//! One run: senders that retry, three replicas that crash, one store and one app.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::app::Arrival;
use super::faults::{Faults, sleep_up_to};
use super::records::{self, RECORDS, version_of};
use super::replica::Replica;
use super::{checks, operator};
use crate::db::Indexes;
use crate::db::{Database, EventStore};
use crate::delivery::SourceContext;
use crate::message::Peer;
use crate::model::Key;
use crate::pipeline::{Handled, OUTCOME_HEADER, Pipeline};
use crate::settings::{Capacity, Retention};
use crate::store::memory::Memory;
use crate::store::{RowKey, Table};
use crate::telemetry::Metrics;

pub const EVENTS: usize = 24;
const TTL: Duration = Duration::from_secs(3600);
const TIME_OF_FAULTS: Duration = Duration::from_secs(40);
const TIME_TO_RECOVER: Duration = Duration::from_secs(60);

const PEER: Peer = Peer {
    ip: IpAddr::V4(Ipv4Addr::LOCALHOST),
    uses_tls: false,
    certificates: None,
};

pub struct World {
    pub settings: Value,
    pub store: Arc<Memory>,
    /// A replica of the store, which reads sometimes reach.
    pub lagging: Arc<Memory>,
    /// The store of each replica's spool, which outlives a crash.
    pub disks: [Arc<Memory>; 3],
    /// The events as they really are, read with no faults in the way.
    pub truth: EventStore,
    pub faults: Arc<Faults>,
    pub findings: Mutex<Findings>,
    /// Whether the app is down until every event is queued, and then refuses none. They must then
    /// come in their exact order.
    pub has_backlog: bool,
    pub is_app_down: AtomicBool,
    /// The app's longest pause in milliseconds. If it is quick, events are read ahead.
    pub app_pause: u64,
    replicas: Mutex<Vec<Replica>>,
}

#[derive(Default)]
pub struct Findings {
    pub violations: Vec<String>,
    pub arrivals: Vec<Arrival>,
    pub acknowledged: BTreeSet<usize>,
    /// An operator may have chosen that the app is not to get these.
    pub set_aside: BTreeSet<usize>,
    /// The store lost their requests, which they must show by staying open.
    pub evicted: BTreeSet<usize>,
    /// Events that the app is working on.
    pub at_the_app: Vec<usize>,
    pub reached: BTreeSet<String>,
}

pub fn events_in(body: &[u8]) -> Vec<usize> {
    let id = |event: &Value| event["id"].as_u64().unwrap() as usize;
    let body: Value = serde_json::from_slice(body).unwrap();
    body.as_array()
        .map_or_else(|| vec![id(&body)], |events| events.iter().map(id).collect())
}

pub fn key(event: usize) -> Key {
    Key::join([event.to_string()])
}

pub fn event_store_on(store: &Arc<Memory>) -> EventStore {
    let db = Database::new(store.clone(), Metrics::new().unwrap().store);
    db.event_store(
        "s".into(),
        Retention::for_ttl(TTL),
        Capacity {
            open_events: 0,
            stored_bytes: 0,
        },
    )
}

fn one_of(choices: &[&'static str]) -> &'static str {
    choices[fastrand::usize(..choices.len())]
}

impl World {
    fn new() -> Arc<Self> {
        let mut source = json!({
            "path": "/", "signature": "none", "key": ["json:/id"], "ttl": "1h", "wait": "2s",
            "on_unknown": one_of(&["hold", "hold", "retry"]),
            "on_app_error": one_of(&["relay", "queue"]),
            "mode": one_of(&["proxy", "proxy", "inbox"]),
            "on_store_error": one_of(&["reject", "spool"]),
            "keep_requests": fastrand::bool(),
            "delivery": { "attempts": 3 },
            "limits": { "open_events": one_of(&["3", "1000", "1000"]) },
        });
        if fastrand::u8(..4) == 0 {
            source["batch"] = json!({ "items": "json:", "on_partial": "filter" });
        } else if fastrand::u8(..3) == 0 {
            source["records"] = json!({ "r": { "key": "json:/record", "version": "json:/version", "on_stale": "skip" } });
            source["on_unknown"] = "hold".into();
        }
        let has_backlog = source.get("records").is_some() && fastrand::bool();
        if has_backlog {
            source["mode"] = "inbox".into();
            source["limits"]["open_events"] = "1000".into();
            if fastrand::bool() {
                source["records"]["shared"] = json!({ "key": "json:/shop" });
            }
        }
        let store = Arc::new(Memory::default());

        Arc::new(Self {
            settings: json!({ "upstream": { "url": "http://app", "timeout": "2s", "concurrency": one_of(&["1", "8"]) }, "sources": { "s": source } }),
            truth: event_store_on(&store),
            lagging: Arc::default(),
            disks: Default::default(),
            store,
            faults: Arc::default(),
            findings: Mutex::default(),
            has_backlog,
            is_app_down: has_backlog.into(),
            app_pause: [1000, 1000, 5][fastrand::usize(..3)],
            replicas: Mutex::default(),
        })
    }

    pub async fn run() -> Findings {
        let world = Self::new();
        Indexes::of(&world.truth).stats().await.unwrap();
        for index in 0..3 {
            let replica = Replica::start(&world, index).await;
            world.replicas.lock().push(replica);
        }
        // Two senders for each event, as when a retry overtakes the first copy.
        let senders = (0..EVENTS * 2).map(|n| tokio::spawn(world.clone().keep_sending(n / 2)));
        let senders: Vec<_> = senders.collect();
        if world.has("records") {
            tokio::spawn(records::review(world.clone()));
        } else if !world.has("batch") && fastrand::bool() {
            tokio::spawn(operator::work(world.clone()));
        }
        tokio::spawn(world.clone().lag_and_evict());
        world.crash_now_and_then().await;
        if world.has_backlog {
            while !senders.iter().all(|sender| sender.is_finished()) {
                world.crash_now_and_then().await;
            }
            records::start_app_behind_backlog(&world).await;
            world.crash_now_and_then().await;
        }
        world.faults.end();
        join_all(senders).await.into_iter().for_each(Result::unwrap);
        sleep(TIME_TO_RECOVER).await;
        checks::everything_has_settled(&world).await;

        world
            .replicas
            .lock()
            .drain(..)
            .for_each(|replica| replica.crash());
        sleep(TTL * 2).await;
        checks::nothing_acknowledged_is_lost(&world).await;
        std::mem::take(&mut world.findings.lock())
    }

    pub fn is_set(&self, name: &str, value: &str) -> bool {
        self.settings["sources"]["s"][name] == value
    }

    pub fn has(&self, name: &str) -> bool {
        self.settings["sources"]["s"].get(name).is_some()
    }

    /// `None` once the run is over.
    pub fn live_context(&self) -> Option<Arc<SourceContext>> {
        fastrand::choice(self.replicas.lock().iter()).map(|replica| replica.context.clone())
    }

    fn live_pipeline(&self) -> Arc<Pipeline> {
        let replicas = self.replicas.lock();
        fastrand::choice(replicas.iter()).unwrap().pipeline.clone()
    }

    async fn crash_now_and_then(self: &Arc<Self>) {
        let end = Instant::now() + TIME_OF_FAULTS;
        while Instant::now() < end {
            sleep_up_to(6000).await;
            let index = fastrand::usize(..3);
            let successor = Replica::start(self, index).await;
            std::mem::replace(&mut self.replicas.lock()[index], successor).crash();
        }
    }

    async fn lag_and_evict(self: Arc<Self>) {
        while !self.faults.are_over() {
            self.lagging.catch_up_with(&self.store);
            let event = fastrand::usize(..EVENTS);
            let row_key = RowKey {
                source: "s".into(),
                table: Table(b'e'),
                key: key(event),
            };
            // A record would rightly wait for its lost event, and so never settle.
            if !self.has("records") && self.store.evict_blob(&row_key).is_some() {
                self.findings.lock().evicted.insert(event);
            }
            sleep_up_to(4000).await;
        }
    }

    /// A batch groups the event with other neighbours each time.
    fn body(&self, event: usize) -> Bytes {
        let one = |event: usize| json!({ "id": event, "shop": 1, "record": event % RECORDS, "version": version_of(event) });
        let neighbours = (event.saturating_sub(2)..event + 3)
            .filter(|other| *other == event || fastrand::u8(..3) == 0);
        match self.has("batch") {
            true => Value::from_iter(neighbours.map(one)),
            false => one(event),
        }
        .to_string()
        .into()
    }

    /// Like a real sender, it stops at the first 2xx, and some give up sooner.
    async fn keep_sending(self: Arc<Self>, event: usize) {
        sleep(Duration::from_secs(event as u64)).await;
        for _ in 0..fastrand::usize(1..12) {
            sleep_up_to(3000).await;
            let pipeline = self.live_pipeline();
            let body = self.body(event);
            let request = http::Request::post("/").header("host", "app");
            let request = request.body(body.clone().into()).unwrap();
            let handled = timeout(Duration::from_secs(5), pipeline.handle(request, PEER)).await;
            let Ok(Handled::Responded(response)) = handled else {
                continue;
            };
            let outcome = response.headers()[OUTCOME_HEADER].to_str().unwrap();
            let mut findings = self.findings.lock();
            findings.reached.insert(outcome.into());
            if response.status().is_success() {
                findings.acknowledged.extend(events_in(&body));
                return;
            }
        }
    }
}
