//! Starts a source's background loops.

use std::sync::Arc;

use tokio::sync::watch;

use super::schedule::Schedule;
use super::{batches, counts, lines, lookups, queue, retention, spool, sweep};
use crate::db::SourceStats;
use crate::delivery::SourceContext;

/// Runs until it is dropped. Deliveries under way are tasks of their own, and finish regardless.
pub async fn run(context: Arc<SourceContext>, schedule: Arc<Schedule>) {
    let limits = &context.source.delivery_limits;
    schedule
        .pace
        .set_limits(limits.concurrency, limits.interval);
    let (publish, latest) = watch::channel(SourceStats::default());
    let queue = queue::run(context.clone(), schedule.clone());
    tokio::join!(
        counts::run(&context, publish),
        context.tasks.app_is_stopping.run_until_cancelled(queue),
        lines::run(&context, latest.clone()),
        sweep::run(&context, latest.clone()),
        lookups::run(&context, latest.clone()),
        retention::run(&context, latest.clone()),
        spool::run(&context, &schedule),
        batches::run(&context, &schedule, latest),
    );
}
