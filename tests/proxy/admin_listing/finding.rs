//! Finding an event by what a person knows of it.

use serde_json::{Value, json};

use super::keys;
use crate::events::{command, events, fail, hold};
use crate::spool::spooling;
use crate::support::*;

on_both_stores!(
    any_element_of_a_batch_is_found,
    long_ids_and_other_spellings_are_found,
    an_event_is_shown_by_the_senders_own_id,
    a_list_of_the_senders_own_ids_is_reconciled,
    a_search_makes_no_call_for_each_completed_event,
);

const BATCHES: &str = "batch: { items: 'json:' }\nlabels: { order: 'json:/order' }";

fn find(gate: &Gate, text: &str) -> Vec<String> {
    let text: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
    keys(&gate.admin().list(&format!("limit=1&find={text}")))
}

/// A batch in which the element `NAME_N_x` has the order `N`.
fn orders(name: &str, numbers: std::ops::Range<u32>) -> Hook {
    let element = |n| json!({ "id": format!("{name}_{n}_x"), "order": format!("no{n}") });
    Hook::stripe_body(Value::from_iter(numbers.map(element)).to_string())
}

fn any_element_of_a_batch_is_found(store: Store) {
    let rig = Rig::new(store).admin().stripe(BATCHES);
    let gate = rig.start();
    gate.send(&orders("done", 1020..1060)).is(200, "forwarded");
    fail(&rig, &gate, &orders("open", 2000..2600));
    let batch_of = |element, state| {
        let event = gate.admin().wait_for_state("stripe", element, state);
        keys(&[event])
    };
    let done = batch_of("done_1042_x", "done");
    let open = batch_of("open_2000_x", "failed");

    // `done_105` is in ten elements, and none of them is in the `elements` label.
    for text in ["done_1042_x", "done_105", "no1042", "order=no1042"] {
        assert_eq!(find(&gate, text), done, "{text}");
    }
    for text in ["open_2599_x", "OPEN_259", "no2599"] {
        assert_eq!(find(&gate, text), open, "{text}");
    }
    events(&gate, "list --find no9999").never_shows("may not be exact");

    // Without its request, the batch has only as many orders as fit in a label.
    assert_eq!(
        gate.admin().act("resolve done", "stripe", &open[0])["ok"],
        true
    );
    assert_eq!(find(&gate, "open_259"), open);
    events(&gate, "list --find no2599")
        .complains("no events match")
        .complains("labels were too long");
}

fn long_ids_and_other_spellings_are_found(store: Store) {
    let rig = Rig::new(store)
        .admin()
        .stripe("labels: { name: 'header:X-Name' }");
    let gate = rig.start();
    let long = "a".repeat(300) + "end";
    fail(
        &rig,
        &gate,
        &Hook::stripe("evt_10").header("X-Name", "Zoe\u{308} Straße"),
    );
    fail(&rig, &gate, &Hook::stripe("evt_1"));
    fail(&rig, &gate, &Hook::stripe(&long));

    assert_eq!(find(&gate, "ZOË STRASSE"), ["evt_10"]);
    assert_eq!(find(&gate, "evt_1"), ["evt_1", "evt_10"]);
    assert_eq!(
        find(&gate, &long),
        keys(&[gate.admin().event("stripe", &long)])
    );
    events(&gate, "list --find aend").complains("over 256 bytes");
}

fn an_event_is_shown_by_the_senders_own_id(store: Store) {
    let rig = Rig::new(store).admin().source("github", "provider: github");
    let gate = rig.start();
    let long = "a".repeat(300);
    for id in ["guid-1", "guid-10", &long] {
        gate.send(&Hook::github(id)).is(200, "forwarded");
    }
    events(&gate, "show github guid-1")
        .exits(0)
        .prints("7~push~guid-1\n");
    events(&gate, &format!("show github {long}")).exits(0);

    hold(
        &rig,
        &gate,
        &Hook::github("guid-1").header("X-GitHub-Hook-ID", "8"),
    );
    events(&gate, "show github guid-1")
        .exits(1)
        .complains("7~push~guid-1 (done), 8~push~guid-1 (needs_review)");
    // It could be in the part of the long key that was not kept.
    events(&gate, "show github guid-2")
        .exits(1)
        .complains("the event may be there");
    // An action takes only a whole key.
    assert_eq!(gate.admin().act("forget", "github", "guid-10")["ok"], false);
}

fn a_list_of_the_senders_own_ids_is_reconciled(store: Store) {
    let rig = Rig::new(store).admin().source("github", "provider: github");
    let gate = rig.start();
    let with_ids = |words, ids| run(command(&gate, words).arg(rig.file("ids.txt", ids)));
    for id in ["guid-1", "guid-2", "50%"] {
        gate.send(&Hook::github(id)).is(200, "forwarded");
    }
    let to_another_hook = Hook::github("guid-2").header("X-GitHub-Hook-ID", "8");
    hold(&rig, &gate, &to_another_hook);

    with_ids("reconcile github", "guid-1\n50%\n")
        .exits(0)
        .prints("2 expected: 2 done");
    with_ids("reconcile github", "guid-1\nguid-2\nguid-3\n")
        .exits(1)
        .prints("needs_review  8~push~guid-2")
        .prints("never seen    guid-3")
        .prints("1 done, 1 open (1 needs_review), 0 skipped, 1 never seen");
    with_ids("replay --source github --keys", "guid-2\n")
        .exits(1)
        .complains("gives the whole key");

    // The id could be in the part of this key that is not kept.
    gate.send(&Hook::github(&"a".repeat(300)))
        .is(200, "forwarded");
    with_ids("reconcile github", "guid-3\n")
        .exits(1)
        .prints("not found     guid-3")
        .complains("not every key could be searched");
}

#[test]
fn a_spooled_event_is_shown_by_its_id_while_the_store_is_down() {
    let (rig, relay) = spooling("key: ['header:X-Shop', 'json:/id']");
    let rig = rig.admin();
    let gate = rig.start();
    relay.cut();
    gate.send(&Hook::stripe("evt_1").header("X-Shop", "north"))
        .is(200, "spooled");
    events(&gate, "show stripe evt_1").prints("north~evt_1");
    events(&gate, "show stripe evt_2")
        .exits(2)
        .never_shows("has no event");
}

fn a_search_makes_no_call_for_each_completed_event(store: Store) {
    let rig = Rig::new(store).admin().source("github", "provider: github");
    let gate = rig.start();
    let load = Load::of(&[&gate], Hook::github);
    load.advance(300);
    let ids = load.finish();
    gate.send(&Hook::github("Guid-*")).is(200, "forwarded");
    let reads = || {
        let query = "oncegate_store_duration_seconds_count operation=read";
        gate.metrics().get(query).unwrap_or(0.0)
    };
    let before = reads();
    assert_eq!(find(&gate, "UID-*"), ["7~push~Guid-*"]);
    assert_eq!(find(&gate, "*").len(), 1);
    assert!(reads() - before < 20.0, "{} reads", reads() - before);

    // The id alone leads to its event, ahead of all those that merely contain it.
    let id = ids.iter().rfind(|id| id.ends_with("_1")).unwrap();
    gate.send(&Hook::github(&format!("a_{id}")))
        .is(200, "forwarded");
    let found = find(&gate, id);
    assert_eq!(found[0], format!("7~push~{id}"));
    let containing = ids.iter().filter(|other| other.contains(id.as_str()));
    assert_eq!(found.len(), containing.count() + 1);
}
