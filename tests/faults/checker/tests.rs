//! Logs made by hand: each kind of finding, beside the nearest history that is allowed.

use super::Finding::*;
use super::*;
use crate::event::Request;
use crate::logs::Answer::{self, *};
use crate::logs::Fault::*;
use crate::logs::Reason::{self, *};
use crate::logs::State::*;
use crate::logs::{Arrival, Delivery, Hold, Millis, Window};
use crate::source::Source::*;

/// When the first event is sent, to the first replica.
const T: Millis = 100_000;
/// When a lease from `T` has run out and is swept.
const SWEPT: Millis = T + 7500;

/// Builds the logs of one source. Each step is about the request that `on` last named.
#[derive(Clone)]
struct Script {
    logs: Logs,
    request: Request,
}

fn on(source: Source) -> Script {
    Script {
        logs: Logs::default(),
        request: Event { source, index: 0 }.into(),
    }
}

impl Script {
    fn on(mut self, index: usize, length: usize) -> Self {
        (self.request.first.index, self.request.length) = (index, length);
        self
    }

    /// The event at this place in the first record.
    fn nth(self, place: usize) -> Self {
        self.on(4 * place, 1)
    }

    fn sent(mut self, at: Millis, outcome: &'static str) -> Self {
        self.logs.deliveries.push(Delivery {
            request: self.request,
            replica: 0,
            sent: at,
            ended: at + 10,
            outcome,
            is_acknowledged: !matches!(outcome, "unanswered" | "app_error"),
        });
        self
    }

    fn arrived(mut self, at: Millis, took: Millis, answer: Answer) -> Self {
        self.logs.arrivals.push(Arrival {
            events: self.request.events().collect(),
            replica: 0,
            at,
            until: at + took,
            answer,
        });
        self
    }

    fn ends(mut self, state: State) -> Self {
        let states = self.request.events().map(|event| (event, state));
        self.logs.stored.states.extend(states);
        self
    }

    fn kept(mut self) -> Self {
        self.logs.stored.kept.extend(self.request.events());
        self
    }

    fn done(self, at: Millis) -> Self {
        self.arrived(at, 0, Accept).ends(Done)
    }

    fn forwarded(self, at: Millis) -> Self {
        self.sent(at, "forwarded").done(at)
    }

    fn held(mut self, at: Millis, reason: Reason) -> Self {
        self.logs.stored.holds.push(Hold {
            events: self.request.events().collect(),
            reason,
            at,
            not_before: T,
        });
        self.ends(Held).kept()
    }

    fn fault(mut self, fault: Fault, replica: usize, began: Millis, lasting: Millis) -> Self {
        self.logs.faults.push(Window {
            fault,
            replica,
            began,
            ended: began + lasting,
        });
        self
    }

    #[track_caller]
    fn finds(&self, expected: &[Finding]) {
        let found = check(&self.logs).findings;
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.0)), expected);
    }

    #[track_caller]
    fn blames(&self, cause: Cause) {
        self.finds(&[]);
        let Verdict { held, repeated, .. } = check(&self.logs);
        let causes = Vec::from_iter(held.into_iter().chain(repeated));
        assert_eq!(causes, [(cause, 1)]);
    }
}

#[test]
fn a_lost_event_is_found() {
    on(Proxy).sent(T, "unanswered").finds(&[]);
    let queued = || on(Inbox).sent(T, "queued");
    let refused = || queued().arrived(T, 0, Refuse(500));
    queued().finds(&[Lost]);
    refused().done(T + 1).finds(&[]);
    refused().ends(Failed).kept().finds(&[]);
    refused().ends(Failed).finds(&[Lost]);
    refused().ends(Held).finds(&[Lost]);
    refused().ends(Done).finds(&[FalselyDone]);
    refused().ends(Skipped).finds(&[NeedlesslySkipped]);
}

#[test]
fn a_repeat_is_found_even_if_the_app_refused_it() {
    for answer in [Accept, Refuse(500)] {
        let twice = on(Proxy).forwarded(T).arrived(T + 1, 0, answer);
        twice.fault(CutStore, 0, T, 500).finds(&[Repeated]);
    }
}

#[test]
fn a_repeat_that_waits_to_happen_is_found() {
    let accepted = || on(Proxy).sent(T, "forwarded").arrived(T, 0, Accept);
    accepted().finds(&[Unguarded]);
    accepted().ends(Failed).kept().finds(&[Unguarded]);
}

#[test]
fn unfinished_work_is_found() {
    let mut queued = on(Inbox).sent(T, "queued").ends(Unfinished);
    queued.finds(&[Unsettled]);
    queued.logs.stored.unfinished = 1;
    queued.done(T).finds(&[Unsettled]);
}

#[test]
fn an_altered_or_unsent_event_is_found() {
    on(Proxy).done(T).finds(&[Invented]);
    for script in [on(Proxy).on(5, 1), on(BatchFilter).on(5, 3)] {
        let (mut script, body) = (script.clone().forwarded(T), script.request.body());
        script.logs.arrivals[0].events = Event::all_in(body.as_bytes());
        script.finds(&[]);
        let mut altered = script.arrived(T, 0, Accept);
        altered.logs.arrivals[1].events = Event::all_in(body.replacen('x', "y", 1).as_bytes());
        altered.finds(&[Invented]);
    }
}

#[test]
fn the_app_explains_a_hold_only_by_what_it_did_to_that_event() {
    let held = |took, answer, reason| {
        let sent = on(Proxy).sent(T, "held").arrived(T, took, answer);
        let script = sent.held(T + 2000, reason).fault(SlowApp, 0, T, 3000);
        script.fault(AppHangsUp, 0, T, 3000)
    };
    held(2200, Accept, TimedOut).blames(Cause::Fault(SlowApp));
    held(600, Accept, TimedOut).finds(&[NeedlesslyHeld]);
    held(0, AcceptAndHangUp, ConnectionBroke).blames(Cause::Fault(AppHangsUp));
    held(0, Accept, ConnectionBroke).finds(&[NeedlesslyHeld]);
    held(2200, Accept, Other).finds(&[NeedlesslyHeld]);
}

#[test]
fn a_crash_explains_a_hold_only_on_that_replica_at_that_time() {
    let sent = on(Proxy).sent(T, "unanswered");
    for attempt in [sent.clone(), sent.arrived(T, 0, Accept)] {
        let held = || attempt.clone().held(SWEPT, LeaseExpired);
        held().finds(&[NeedlesslyHeld]);
        for fault in [Kill, PowerCut] {
            held()
                .fault(fault, 0, T + 5, 200)
                .blames(Cause::Fault(fault));
            for (replica, began) in [(1, T + 5), (0, T - 300), (0, T + 1500)] {
                held()
                    .fault(fault, replica, began, 200)
                    .finds(&[NeedlesslyHeld]);
            }
        }
        // The result waited in memory for the store.
        let waiting = || held().fault(CutStore, 1, T, 2000);
        waiting()
            .fault(Kill, 0, T + 1500, 200)
            .blames(Cause::Fault(Kill));
        held()
            .fault(TwoPrimaries, 1, T, 3000)
            .blames(Cause::Fault(TwoPrimaries));
    }
}

#[test]
fn a_crash_explains_a_late_delivery_only_if_the_lease_fits() {
    let held = |at| {
        on(Inbox)
            .sent(T, "queued")
            .held(at, LeaseExpired)
            .fault(Kill, 2, T + 5000, 200)
    };
    held(SWEPT + 5000).blames(Cause::Fault(Kill));
    held(SWEPT + 2000).blames(Cause::Fault(Kill));
    held(SWEPT).finds(&[NeedlesslyHeld]);
    held(SWEPT + 20_000).finds(&[NeedlesslyHeld]);
}

#[test]
fn a_pause_explains_a_timeout_only_on_that_replica() {
    let held = || {
        on(Proxy)
            .sent(T, "unanswered")
            .arrived(T, 0, Accept)
            .held(T + 2600, TimedOut)
    };
    held().fault(Pause, 0, T, 2500).blames(Cause::Fault(Pause));
    held().fault(Pause, 1, T, 2500).finds(&[NeedlesslyHeld]);
}

#[test]
fn faults_that_cause_no_doubt_explain_no_hold() {
    let gentle = [
        AbsentApp,
        FailingApp,
        Restart,
        Reload,
        ToggleCompact,
        Upgrade,
        RollBack,
    ];
    let outages = [
        FullDisk,
        FullStore,
        CutStore,
        DelayStore,
        LoseStoreReplies,
        CrashStore,
    ];
    for fault in gentle.into_iter().chain(outages) {
        for reason in [TimedOut, ConnectionBroke, LeaseExpired, Rule] {
            let held = on(Inbox).sent(T, "queued").held(SWEPT, reason);
            held.fault(fault, 0, T, 8000).finds(&[NeedlesslyHeld]);
        }
    }
}

#[test]
fn forward_repeats_only_while_that_replica_lacks_its_store() {
    let twice = |outcome| {
        on(Forward)
            .forwarded(T)
            .sent(T + 9000, outcome)
            .done(T + 9000)
    };
    twice("unguarded")
        .fault(CutStore, 1, T + 8000, 2000)
        .blames(Cause::Fault(CutStore));
    twice("unguarded").finds(&[Repeated]);
    twice("unguarded")
        .fault(CutStore, 1, T, 2000)
        .finds(&[Repeated]);
    twice("unguarded")
        .fault(Pause, 1, T + 8000, 2000)
        .finds(&[Repeated]);
    twice("unguarded")
        .fault(Restart, 0, T + 8000, 2000)
        .finds(&[Repeated]);
    twice("forwarded")
        .fault(CutStore, 1, T + 8000, 2000)
        .finds(&[Repeated]);
}

#[test]
fn forward_records_its_results_once_the_store_is_back() {
    let unguarded = || {
        on(Forward)
            .sent(T, "unguarded")
            .arrived(T, 0, Accept)
            .fault(CutStore, 0, T, 2000)
    };
    unguarded().finds(&[Unguarded]);
    unguarded().fault(Kill, 0, T + 1500, 200).finds(&[]);
    unguarded()
        .fault(Kill, 1, T + 1500, 200)
        .finds(&[Unguarded]);
    unguarded()
        .forwarded(T + 2100)
        .blames(Cause::Fault(CutStore));
    unguarded().forwarded(T + 9000).finds(&[Repeated]);
}

#[test]
fn only_a_partial_batch_under_forward_repeats_an_element() {
    let first = |source| on(source).on(0, 2).forwarded(T);
    first(BatchForward)
        .on(1, 2)
        .forwarded(T + 50)
        .blames(Cause::PartialBatch);
    first(BatchFilter)
        .on(1, 2)
        .forwarded(T + 50)
        .finds(&[Repeated]);
    first(BatchForward)
        .on(1, 1)
        .forwarded(T + 50)
        .finds(&[Repeated]);
    first(BatchForward)
        .forwarded(T + 50)
        .finds(&[Repeated, Repeated]);
}

#[test]
fn an_element_that_is_cut_out_by_mistake_is_found() {
    let sent = on(BatchFilter).on(0, 2).sent(T, "forwarded").ends(Done);
    sent.on(0, 1).done(T).finds(&[FalselyDone]);
}

#[test]
fn a_record_has_one_event_at_the_app_at_a_time() {
    let busy = || {
        on(Ordered)
            .sent(T, "queued")
            .arrived(T, 300, Accept)
            .ends(Done)
    };
    busy().nth(1).forwarded(T + 300).finds(&[]);
    busy().on(1, 1).forwarded(T + 100).finds(&[]);
    busy().nth(1).forwarded(T + 100).finds(&[Overlapped]);
}

#[test]
fn a_records_queue_keeps_its_order() {
    let both = |source| on(source).sent(T, "queued").nth(1).sent(T + 500, "queued");
    both(Ordered)
        .nth(0)
        .done(T + 600)
        .nth(1)
        .done(T + 700)
        .finds(&[]);
    both(Ordered)
        .done(T + 600)
        .nth(0)
        .done(T + 700)
        .finds(&[Overtaken]);
    both(Versioned)
        .done(T + 600)
        .nth(0)
        .ends(Skipped)
        .finds(&[Overtaken]);
    let refused = both(Ordered).nth(0).arrived(T + 550, 0, Refuse(500));
    refused.nth(1).done(T + 600).nth(0).done(T + 700).finds(&[]);

    let passed = |source| both(source).done(T + 600).nth(0);
    let (versioned, ordered) = (
        || passed(Versioned).ends(Skipped),
        || passed(Ordered).done(T + 700),
    );
    versioned().fault(CutStore, 0, T, 100).finds(&[]);
    versioned()
        .fault(CutStore, 0, T + 200, 100)
        .finds(&[Overtaken]);
    ordered().fault(CutStore, 0, T, 100).finds(&[Overtaken]);
    ordered().fault(Upgrade, 0, T + 200, 100).finds(&[]);
    ordered()
        .fault(Upgrade, 0, T - 200, 100)
        .finds(&[Overtaken]);
}

#[test]
fn only_a_stale_version_is_skipped_and_it_always_is() {
    let newer = || on(Versioned).nth(1).forwarded(T);
    newer()
        .nth(0)
        .sent(T + 50, "stale")
        .ends(Skipped)
        .finds(&[]);
    newer().nth(0).forwarded(T + 50).finds(&[RuleBroken]);
    newer()
        .nth(2)
        .sent(T + 50, "stale")
        .ends(Skipped)
        .finds(&[NeedlesslySkipped]);
}

#[test]
fn only_a_forbidden_transition_is_held_and_it_always_is() {
    let then = |place| on(Transitions).forwarded(T).nth(place);
    then(4).forwarded(T + 50).finds(&[]);
    then(8).forwarded(T + 50).finds(&[RuleBroken]);
    then(8)
        .sent(T + 50, "held")
        .held(T + 50, Rule)
        .blames(Cause::RecordRule);
    then(4)
        .sent(T + 50, "held")
        .held(T + 50, Rule)
        .finds(&[NeedlesslyHeld]);
}
