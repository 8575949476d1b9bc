//! One action on every event that matches, a page at a time.

use jiff::Timestamp;

use super::api::Api;
use super::filters::Filters;
use super::order::Clerk;
use super::terminal::Progress;
use crate::admin::wire::{EventsQuery, State, Summary, Target};

/// What a query matched before anything was changed.
pub struct Census {
    query: EventsQuery,
    pub count: usize,
    /// On the store's clock. A replayed event that fails again is listed again, with a later time.
    last_change: Timestamp,
}

impl Census {
    pub async fn take(api: &Api, filters: &Filters, state: State) -> anyhow::Result<Self> {
        let query = filters.query(Some(state));
        let (mut count, mut last_change) = (0, Timestamp::MIN);
        let mut pages = api.pages(query.clone());
        while let Some(page) = pages.next().await? {
            count += page.len();
            last_change = page
                .iter()
                .map(|event| event.changed_at)
                .fold(last_change, Ord::max);
        }
        Ok(Self {
            query,
            count,
            last_change,
        })
    }
}

/// Acts on the matching events in these states. Gives whether every action was accepted.
pub async fn run(
    mut clerk: Clerk<'_>,
    filters: &Filters,
    states: &[State],
) -> anyhow::Result<bool> {
    let mut censuses = Vec::new();
    for &state in states {
        censuses.push(Census::take(clerk.api, filters, state).await?);
    }
    let finished = act(&mut clerk, censuses).await;
    clerk.sum_up();
    finished.map(|()| clerk.refused_none())
}

async fn act(clerk: &mut Clerk<'_>, censuses: Vec<Census>) -> anyhow::Result<()> {
    let mut progress = Progress::towards(censuses.iter().map(|census| census.count).sum());
    for census in censuses.into_iter().filter(|census| census.count > 0) {
        let mut pages = clerk.api.pages(census.query);
        while let Some(mut page) = pages.next().await? {
            page.retain(|event| event.changed_at <= census.last_change);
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
