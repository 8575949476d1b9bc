//! A failover to a Redis replica that has missed every write, with and without `durability`.

use std::collections::BTreeMap;
use std::thread;

use parking_lot::Mutex;

use crate::checker::{self, Sent, Violation};
use crate::event::Event;
use crate::options::Options;
use crate::report::say;
use crate::senders::Client;
use crate::support::{Engine, Relay, eventually};
use crate::world::World;

const EVENTS_OF_EACH_MODE: usize = 100;
const SENDERS: usize = 20;

#[test]
#[ignore = "`tests/run faults` runs it"]
fn without_durability_a_lagging_replica_loses_and_repeats_events() {
    let (_, violations) = fail_over(false);
    assert!(violations.contains_key(&Violation::Lost));
    assert!(violations.contains_key(&Violation::Repeated));
}

#[test]
#[ignore = "`tests/run faults` runs it"]
fn with_durability_a_lagging_replica_loses_and_repeats_nothing() {
    assert_eq!(fail_over(true), (0, BTreeMap::new()));
}

/// How many events were acknowledged during the lag, and what the checker found in the end.
fn fail_over(durable: bool) -> (usize, BTreeMap<Violation, usize>) {
    let (primary, heir) = (Engine::Redis.start(&[]), Engine::Redis.start(&[]));
    let link = Relay::to(primary.port.address);
    heir.call::<()>(&["REPLICAOF", "127.0.0.1", &link.port.number().to_string()]);
    heir.wait_until_in_sync();
    let mut store = format!("url: '{}'", primary.url());
    if durable {
        store += ", durability: { replicas: 1, timeout: 1s }";
    }
    let options = Options::from_environment();
    let world = World::start(&store, &options.binary, options.seed);
    let log = Mutex::new(Sent::default());
    let [before, proxied] = [0, 1].map(|nth| events("proxy", nth));
    let inboxed = events("inbox", 0);
    send(&world, &before, true, &log);
    primary.call::<()>(&["SET", "caught-up", "1"]);
    eventually("the heir has caught up", || {
        heir.call(&["EXISTS", "caught-up"])
    });

    link.cut();
    send(&world, &proxied, !durable, &log);
    // Keeps the inbox's events in the store alone.
    world.app.close();
    send(&world, &inboxed, !durable, &log);
    let mut unacknowledged = [&proxied[..], &inboxed].concat();
    unacknowledged.retain(|event| !log.lock().acknowledged[event]);
    let acknowledged = 2 * EVENTS_OF_EACH_MODE - unacknowledged.len();

    // The heir takes over the address, as behind a managed service's endpoint.
    primary.kill();
    heir.call::<()>(&["REPLICAOF", "NO", "ONE"]);
    heir.call::<()>(&["CONFIG", "SET", "port", &primary.port.number().to_string()]);
    let _new_replica = Engine::Redis.replica_of(&primary);
    world.app.open();
    send(&world, &unacknowledged, true, &log);
    send(&world, &[before, proxied].concat(), true, &log);

    let violations = checker::count(&checker::check(&world.logs(log.into_inner())));
    say(&format!(
        "Lag, durability {durable}: {acknowledged} acknowledged during the lag; found {violations:?}"
    ));
    (acknowledged, violations)
}

/// The `nth` lot of a source's events.
fn events(source: &str, nth: usize) -> Vec<Event> {
    let all = (0..).map(Event).filter(|event| event.source() == source);
    let lot = all.skip(nth * EVENTS_OF_EACH_MODE);
    lot.take(EVENTS_OF_EACH_MODE).collect()
}

fn send(world: &World, events: &[Event], until_acknowledged: bool, log: &Mutex<Sent>) {
    thread::scope(|scope| {
        for sender in 0..SENDERS {
            let mut client = Client::to(&world.addresses());
            scope.spawn(move || {
                for event in events.iter().skip(sender).step_by(SENDERS) {
                    eventually("the event is acknowledged", || {
                        client.deliver(*event, sender, log) || !until_acknowledged
                    });
                }
            });
        }
    });
}
