//! Which faults a round has, and in which order.

use std::time::Duration;

use fastrand::Rng;

use crate::logs::Fault::{self, *};
use crate::logs::Millis;
use crate::setup::Setup;
use crate::store::Topology;

/// Longer than a store call may take.
pub const PAST_STORE_TIMEOUT: Millis = 2500;
/// Longer than the app's timeout and a lease's margin.
const PAST_LEASE: Millis = 8000;

/// Faults that overlap: each begins and ends within the one before it.
#[derive(Debug)]
pub struct Step {
    pub faults: Vec<Fault>,
    /// The target of those that hit a replica.
    pub replica: usize,
    pub lasting: Duration,
}

impl Step {
    pub fn new(faults: &[Fault], replica: usize, millis: Millis) -> Self {
        Self {
            faults: faults.into(),
            replica,
            lasting: Duration::from_millis(millis),
        }
    }
}

pub fn plan(setup: &Setup, long: bool, rng: &mut Rng) -> Vec<Step> {
    let replicas = setup.topology.replicas();
    let mut kinds = kinds(setup, long);
    if long {
        kinds.extend((0..4).map(|_| (mixture(rng), rng.u64(..PAST_STORE_TIMEOUT))));
    }
    let mut steps = Vec::new();
    for (mut faults, millis) in kinds {
        faults.retain(|fault| setup.topology.can_suffer(*fault));
        if !faults.is_empty() {
            steps.push(Step::new(&faults, rng.usize(..replicas), millis));
        }
    }
    rng.shuffle(&mut steps);
    interleave(steps, rollout(setup))
}

/// The short run gives every fault to the simplest set-up of each store, and a few to the others.
fn kinds(setup: &Setup, long: bool) -> Vec<(Vec<Fault>, Millis)> {
    let mut kinds = vec![
        (vec![CrashStore], 0),
        (vec![TwoPrimaries], 3000),
        (vec![SlowApp, Kill], 300),
        (vec![FailingApp, CutStore], 500),
        (vec![FullStore, PowerCut], 300),
        (vec![Reload], 300),
    ];
    if setup.topology == Topology::Embedded {
        kinds.extend([vec![PowerCut], vec![AbsentApp, PowerCut]].map(|it| (it, 0)));
    }
    let is_plain = !(setup.is_compact || setup.is_encrypted || setup.is_upgraded);
    if long || is_plain && setup.topology.is_one_server() {
        kinds.extend([
            (vec![FailingApp], 700),
            (vec![AppHangsUp], 300),
            (vec![AbsentApp], 700),
            (vec![Restart], 0),
            (vec![Pause], PAST_STORE_TIMEOUT),
            (vec![DelayStore], PAST_STORE_TIMEOUT),
            (vec![LoseStoreReplies], PAST_STORE_TIMEOUT),
            (vec![FullDisk, FullStore], 700),
        ]);
    }
    if long {
        kinds.extend([(vec![Kill], 0), (vec![SlowApp, Pause], PAST_LEASE)]);
    }
    kinds
}

/// One fault each of the app, a replica and the store.
fn mixture(rng: &mut Rng) -> Vec<Fault> {
    let mut faults = [
        &[SlowApp, FailingApp, AbsentApp, AppHangsUp][..],
        &[Kill, PowerCut, Pause, FullDisk],
        &[FullStore, CutStore, DelayStore],
    ]
    .map(|kinds| *rng.choice(kinds).unwrap());
    rng.shuffle(&mut faults);
    faults.into()
}

/// Changes that go through the replicas in order.
fn rollout(setup: &Setup) -> Vec<Step> {
    let each = |fault| (0..setup.topology.replicas()).map(move |it| Step::new(&[fault], it, 0));
    let mut steps = Vec::new();
    if setup.is_compact {
        steps.extend(each(ToggleCompact).chain(each(ToggleCompact)));
    }
    if setup.is_upgraded {
        steps.extend([Upgrade, RollBack].map(|fault| Step::new(&[fault], 0, 0)));
        steps.extend(each(Upgrade));
    }
    steps
}

/// Spreads the rollout evenly, so that the other faults meet replicas that differ.
fn interleave(mut steps: Vec<Step>, rollout: Vec<Step>) -> Vec<Step> {
    let (others, gaps) = (steps.len(), rollout.len() + 1);
    for (done, step) in rollout.into_iter().enumerate() {
        steps.insert(done + (done + 1) * others / gaps, step);
    }
    steps
}
