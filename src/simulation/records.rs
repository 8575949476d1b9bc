//! Runs in which the events are updates to a few business records, each with a version.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::checks::{stored, violation};
use super::store::LONG_PAUSE;
use super::world::{EVENTS, World, event_store_on, key};
use crate::db::Indexes;
use crate::model::Key;
use crate::rules::operator::{Action, Command, Resolution};
use crate::rules::record::Record;
use crate::rules::{Event, State};

pub const RECORDS: usize = 2;

/// Neighbours are swapped, so that many arrive out of order.
pub fn version_of(event: usize) -> usize {
    event ^ 6
}

/// A record's events never overlap, and an older one never follows a newer one.
pub async fn check_order(world: &World, event: usize) {
    let row = stored(world, event).await;
    let is_sibling = |other: usize| other % RECORDS == event % RECORDS;
    if world
        .findings
        .lock()
        .at_the_app
        .iter()
        .copied()
        .any(is_sibling)
    {
        violation(world, event, "overlaps another event of its record", &row);
    }
    let acted = world
        .findings
        .lock()
        .arrivals
        .iter()
        .filter(|send| send.has_acted)
        .map(|send| send.event)
        .collect::<Vec<_>>();
    if acted
        .into_iter()
        .any(|other| is_sibling(other) && version_of(other) > version_of(event))
    {
        violation(world, event, "would overwrite a newer version", &row);
    }
    if world.has_backlog {
        let is_earlier =
            |other: &usize| is_sibling(*other) && version_of(*other) < version_of(event);
        let mut waiting = world.findings.lock().acknowledged.clone();
        for arrival in &world.findings.lock().arrivals {
            waiting.remove(&arrival.event);
        }
        if let Some(earlier) = waiting.into_iter().find(is_earlier) {
            violation(world, event, &format!("overtook event {earlier}"), &row);
        }
        world.findings.lock().reached.insert("backlog".into());
    }
}

/// Starts the app once every event is in the store, and every replica has had time to notice.
pub async fn start_app_behind_backlog(world: &World) {
    for spool in world.disks.iter().map(event_store_on) {
        while Indexes::of(&spool).stats().await.unwrap().waiting() > 0 {
            sleep(Duration::from_secs(1)).await;
        }
    }
    sleep(Duration::from_millis(2 * LONG_PAUSE)).await;
    world.is_app_down.store(false, Relaxed);
}

/// Settles held events by what the app's log says, which frees their records.
pub async fn review(world: Arc<World>) {
    for event in (0..EVENTS).cycle() {
        sleep(Duration::from_millis(100)).await;
        let Some(context) = world.live_context() else {
            return;
        };
        note_a_crash_between_writes(&world, event % RECORDS).await;
        let row = stored(&world, event).await;
        let Some(held) = row.state().filter(|held| held.state == State::NeedsReview) else {
            continue;
        };
        let has_acted = world
            .findings
            .lock()
            .arrivals
            .iter()
            .any(|send| send.event == event && send.has_acted);
        let action = match (has_acted, held.request) {
            (true, _) => Action::Resolve(Resolution::Done),
            (false, Some(_)) => Action::Replay,
            (false, None) => Action::Resolve(Resolution::Failed),
        };
        let command = Command {
            action,
            by: "ops".into(),
            reason: String::new(),
            expected_state: Some("needs_review".into()),
            expected_version: None,
            erases_undelivered: false,
        };

        // Any slower, and the event could have had another attempt since the look at the log.
        let _ = timeout(
            Duration::from_millis(50),
            crate::delivery::operate(&context, key(event), &command, false),
        )
        .await;
    }
}

async fn note_a_crash_between_writes(world: &World, record: usize) {
    let record = world
        .truth
        .read::<Record>(Key::join(["r".into(), record.to_string()]))
        .await
        .unwrap();
    if let Some(pending) = record.state().and_then(Record::pending) {
        let event = world
            .truth
            .read::<Event>(pending.clone())
            .await
            .unwrap()
            .into_state();
        if event.is_some_and(|event| {
            event.state == State::Done && world.truth.now().since(event.written).as_secs() > 1
        }) {
            world
                .findings
                .lock()
                .reached
                .insert("done, and still pending".into());
        }
    }
}
