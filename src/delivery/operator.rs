//! Carrying out an operator's command on one event.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::context::SourceContext;
use crate::db::Versioned;
use crate::model::{Key, Millis};
use crate::rules::operator::{self, Action, Applied, Command, CommandError};
use crate::rules::{Event, State, Version, lifecycle};
use crate::store::StoreError;
use crate::telemetry::Operation;

/// How long to go on asking whether an unconfirmed write landed, while the operator waits.
const RECOVERY_TIME: Duration = Duration::from_secs(2);
const RECOVERY_PAUSE: Duration = Duration::from_millis(200);

/// What a command did, or why it does not apply.
pub type CommandResult = Result<Applied, CommandError>;

/// Applies a command, then brings the event's records and elements up to date. A dry run writes
/// nothing.
pub async fn operate(
    context: &SourceContext,
    key: Key,
    command: &Command,
    is_dry_run: bool,
) -> Result<CommandResult, StoreError> {
    let events = &context.events;
    let is_replay = command.action == Action::Replay;
    let place_in_queue = (is_replay && !is_dry_run).then(|| events.next_arrival());
    let mut row = events.read::<Event>(key).await?;
    if is_dry_run {
        let policy = &context.source.policy;
        return Ok(operator::act(row.state(), command, policy, events.now()).then);
    }
    let record_keys = row
        .state()
        .map_or_else(Vec::new, |event| event.records.clone());
    // Read first, since resolving an event drops its request.
    let fields = match context.source.batch.is_some() || is_replay && !record_keys.is_empty() {
        true => context.stored_requests.read_fields(events, &row).await.ok(),
        false => None,
    };
    let result = match write(context, &mut row, command, place_in_queue).await {
        Err(doubt) if doubt.may_have_run() => recover(context, &mut row, command, place_in_queue)
            .await
            .ok_or(doubt)?,
        result => result?,
    };
    // A repeat does the rest too, since the first try may have ended at its write.
    if let Ok(Applied { event, .. }) = &result {
        let is_queued = matches!(event.state, State::Queued { .. });
        match &fields {
            Some(fields) if is_queued => {
                // If this fails, it is due, and so joins its lines when it is picked up.
                let since = lifecycle::in_line_since(event);
                let _ = context.lines.join(row.key(), event, fields, since).await;
            }
            Some(fields) if event.is_settled() => {
                // If this fails, the elements are remembered for a shorter time.
                let _ = context.batches.renew(row.key(), fields).await;
            }
            _ => {}
        }
        context.records.sync_with(row.key(), &record_keys).await;
        if is_queued {
            events.wake_queue();
        }
    }
    Ok(result)
}

async fn write(
    context: &SourceContext,
    row: &mut Versioned<Event>,
    command: &Command,
    place_in_queue: Option<Millis>,
) -> Result<CommandResult, StoreError> {
    let events = &context.events;
    let decide = |stored: Option<&Event>, _, now| {
        let now = place_in_queue.unwrap_or(now);
        operator::act(stored, command, &context.source.policy, now)
    };
    let result = events.update(Operation::Operate, row, None, decide).await?;
    if result.as_ref().is_ok_and(|applied| applied.is_repeat) {
        events
            .confirm_event(row, |event| command.has_acted_on(event))
            .await?;
    }
    Ok(result)
}

/// Repeats a command whose write was not confirmed, bound to the version that the write was meant
/// for. It then either finds that write or takes its place. `None` means that the doubt remains.
async fn recover(
    context: &SourceContext,
    row: &mut Versioned<Event>,
    command: &Command,
    place_in_queue: Option<Millis>,
) -> Option<CommandResult> {
    let bound = Command {
        expected_version: command.expected_version.or(row.state().map(Version::of)),
        ..command.clone()
    };
    let deadline = Instant::now() + RECOVERY_TIME;
    while Instant::now() < deadline {
        if let Ok(result) = write(context, row, &bound, place_in_queue).await {
            // To the operator, this is still the first try.
            return Some(result.map(|applied| Applied {
                is_repeat: false,
                ..applied
            }));
        }
        sleep(RECOVERY_PAUSE).await;
    }
    None
}
