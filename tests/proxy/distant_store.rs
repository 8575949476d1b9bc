//! With a distant store, events are read ahead of their slots, but never claimed ahead.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::inbox::{enqueue, inbox};
use crate::support::*;

const ANSWERED: usize = 40;
const AT_THE_APP: usize = 3;

#[test]
fn only_the_events_at_the_app_are_claimed() {
    for limit in ["delivery", "upstream"] {
        let rig = inbox(Store::Redis).stripe(&format!("{limit}: {{ concurrency: {AT_THE_APP} }}"));
        let relay = Relay::to(rig.redis().port.address);
        let rig = rig.with(&format!("store: {{ url: 'redis://{}' }}", relay.port));
        rig.app.stop();
        let gate = rig.start();
        let ids = enqueue(&gate, 100);
        relay.delay_replies(Duration::from_millis(20));
        let answered = AtomicUsize::new(0);
        rig.app
            .hold_if(move |_| answered.fetch_add(1, SeqCst) >= ANSWERED);
        rig.app.restart();
        rig.app.wait_for(ANSWERED + AT_THE_APP);
        gate.wait_for_metric(
            "oncegate_late_deliveries_total outcome=forwarded",
            ANSWERED as u32,
        );
        assert_eq!([rig.app.count() - ANSWERED, claimed(&rig)], [AT_THE_APP; 2]);

        // Those that were read ahead stay in the queue.
        gate.process.signal("TERM");
        gate.wait_for_log("draining");
        rig.app.release();
        gate.wait_for_log("stopped");
        assert_eq!(claimed(&rig), 0);
        relay.heal();
        let _next = rig.start();
        rig.app.wait_for(ids.len());
        rig.app.assert_saw_once(&ids);
    }
}

/// Asks Redis itself, since the gauge lags.
fn claimed(rig: &Rig) -> usize {
    let indexes: Vec<String> = rig.redis().call(&["KEYS", "*#p"]);
    let count = |index: &String| rig.redis().call::<usize>(&["ZCARD", index]);
    indexes.iter().map(count).sum()
}
