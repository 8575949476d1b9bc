//! One action on every event that matches, a page at a time.

use super::api::Api;
use super::filters::Filters;
use super::order::Clerk;
use super::terminal::Progress;
use crate::admin::wire::{State, Summary, Target};

pub async fn count(api: &Api, filters: &Filters, state: State) -> anyhow::Result<usize> {
    let mut pages = api.pages(filters.query(Some(state)));
    let mut count = 0;
    while let Some(page) = pages.next().await? {
        count += page.len();
    }
    Ok(count)
}

/// Acts on the matching events in these states. Gives whether every action was accepted.
pub async fn run(
    mut clerk: Clerk<'_>,
    filters: &Filters,
    states: &[State],
) -> anyhow::Result<bool> {
    let mut total = 0;
    for &state in states {
        total += count(clerk.api, filters, state).await?;
    }
    let finished = act(&mut clerk, filters, states, Progress::towards(total)).await;
    clerk.sum_up();
    finished.map(|()| clerk.refused_none())
}

/// This ends even if every replay fails again: a listing leaves out what was acted on since it began.
async fn act(
    clerk: &mut Clerk<'_>,
    filters: &Filters,
    states: &[State],
    mut progress: Progress,
) -> anyhow::Result<()> {
    for &state in states {
        let mut pages = clerk.api.pages(filters.query(Some(state)));
        while let Some(page) = pages.next().await? {
            for events in page.chunk_by(|a, b| a.source == b.source) {
                let Some(first) = events.first() else {
                    continue;
                };
                clerk
                    .submit(&first.source, events.iter().map(target).collect())
                    .await?;
                progress.reach(clerk.handled());
            }
        }
    }
    Ok(())
}

fn target(event: &Summary) -> Target {
    Target {
        key: event.key.clone(),
        expected_state: Some(event.state),
    }
}
