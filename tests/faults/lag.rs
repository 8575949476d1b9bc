//! A failover to a Redis replica that has missed every write, with and without `durability`.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use crate::checker::{self, Finding};
use crate::event::Event;
use crate::evidence::Evidence;
use crate::logs::{Delivery, Fault, Logs, Window, now};
use crate::report::say;
use crate::senders::Client;
use crate::source::Source;
use crate::support::{Engine, Relay, eventually};
use crate::world::World;
use crate::{operator, options, setup};

const EVENTS_OF_EACH_MODE: usize = 100;
const SENDERS: usize = 20;

#[test]
#[ignore = "`tests/run faults` runs it"]
fn without_durability_a_lagging_replica_loses_and_repeats_events() {
    let (_, findings) = fail_over(false);
    assert!(findings.contains_key(&Finding::Lost));
    assert!(findings.contains_key(&Finding::Repeated));
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn with_durability_a_lagging_replica_loses_and_repeats_nothing() {
    assert_eq!(fail_over(true), (0, BTreeMap::new()));
}

/// How many events were acknowledged during the lag, and what the checker found in the end.
fn fail_over(durable: bool) -> (usize, BTreeMap<Finding, u64>) {
    let (primary, heir) = (Engine::Redis.start(&[]), Engine::Redis.start(&[]));
    let link = Relay::to(primary.port.address);
    heir.call::<()>(&["REPLICAOF", "127.0.0.1", &link.port.number().to_string()]);
    heir.wait_until_in_sync();
    let mut store = format!("url: '{}'", primary.url());
    if durable {
        store += ", durability: { replicas: 1, timeout: 1s }";
    }
    let (evidence, binary) = (Evidence::new("lag"), options::binary());
    let store = |_| Some(store.clone());
    let world = World::start(&setup::REDIS, store, &binary, evidence.folder(), 0);
    let [before, proxied] = [0, 1].map(|nth| events(Source::Proxy, nth));
    let inboxed = events(Source::Inbox, 0);
    let mut deliveries = send(&world, &before, true);
    primary.call::<()>(&["SET", "caught-up", "1"]);
    eventually("the heir has caught up", || {
        heir.call(&["EXISTS", "caught-up"])
    });

    let began = now();
    link.cut();
    let mut lagging = send(&world, &proxied, !durable);
    // Keeps the inbox's events in the store alone.
    world.app.close();
    lagging.extend(send(&world, &inboxed, !durable));
    let mut unacknowledged = [&proxied[..], &inboxed].concat();
    for delivery in lagging.iter().filter(|it| it.is_acknowledged) {
        unacknowledged.retain(|event| *event != delivery.request.first);
    }
    deliveries.extend(lagging);
    let acknowledged = 2 * EVENTS_OF_EACH_MODE - unacknowledged.len();

    // The heir takes over the address, as behind a managed service's endpoint.
    primary.kill();
    heir.call::<()>(&["REPLICAOF", "NO", "ONE"]);
    heir.call::<()>(&["CONFIG", "SET", "port", &primary.port.number().to_string()]);
    let _new_replica = Engine::Redis.replica_of(&primary);
    world.app.open();
    let ended = now();
    deliveries.extend(send(&world, &unacknowledged, true));
    deliveries.extend(send(&world, &[before, proxied].concat(), true));

    let logs = Logs {
        stored: operator::settle(&world, &deliveries, ended, Duration::from_secs(120)),
        arrivals: world.app.log(),
        deliveries,
        faults: vec![Window {
            fault: Fault::CrashStore,
            replica: 0,
            began,
            ended,
        }],
    };
    let findings = checker::check(&logs).counts();
    say(format!(
        "Lag, durability {durable}: {acknowledged} acknowledged during the lag; found {findings:?}"
    ));
    (acknowledged, findings)
}

/// The `nth` lot of a source's events.
fn events(source: Source, nth: usize) -> Vec<Event> {
    let indexes = (nth * EVENTS_OF_EACH_MODE..).take(EVENTS_OF_EACH_MODE);
    indexes.map(|index| Event { source, index }).collect()
}

fn send(world: &World, events: &[Event], until_acknowledged: bool) -> Vec<Delivery> {
    let addresses = &world.addresses();
    let send_share = move |sender| {
        let mut client = Client::to(addresses);
        for &event in events.iter().skip(sender).step_by(SENDERS) {
            eventually("the event is acknowledged", || {
                client.deliver(event.into(), sender) || !until_acknowledged
            });
        }
        client.log
    };
    thread::scope(|scope| {
        let senders = Vec::from_iter((0..SENDERS).map(|it| scope.spawn(move || send_share(it))));
        senders
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    })
}
