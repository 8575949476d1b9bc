//! The ways in which a listing gets its next keys.

use std::collections::BTreeSet;

use crate::admin::cursor::Position;
use crate::db::{EventStore, Indexes, Keys, StateIndex};
use crate::model::Key;
use crate::rules::Event;
use crate::store::StoreError;

const INDEX_STEP: usize = 256;
/// The most events that one page reads in order to sort them by age.
const MAX_SORTED: usize = 4096;

/// Keys to read, each with the position just past it, and the position of the next step.
#[derive(Default)]
pub struct Step {
    pub keys: Vec<(Key, Position)>,
    pub next: Option<Position>,
}

/// Takes the next entries of some indexes, in the order of their scores.
pub async fn of_indexes(
    events: &EventStore,
    indexes: &[StateIndex],
    position: &Position,
) -> Result<Step, StoreError> {
    let after = match position {
        Position::After(score, key) => Some((*score, key)),
        _ => None,
    };
    let mut entries = BTreeSet::new();
    for &index in indexes {
        let range = Indexes::of(events).range(index, after, None, INDEX_STEP);
        entries.extend(range.await?.into_iter().map(|it| (it.score, it.key)));
    }
    let with_position = |(score, key): (_, Key)| (key.clone(), Position::After(score, key));
    let keys = Vec::from_iter(entries.into_iter().take(INDEX_STEP).map(with_position));
    let next = keys.get(INDEX_STEP - 1).map(|(_, past)| past.clone());
    Ok(Step { keys, next })
}

/// Whether these indexes, read in this order, have no entry. After a failed read it says no, and
/// leaves the error for a step to report.
pub async fn are_empty(events: &EventStore, indexes: &[StateIndex]) -> bool {
    for &index in indexes {
        let first = Indexes::of(events).range(index, None, None, 1).await;
        if !first.is_ok_and(|entries| entries.is_empty()) {
            return false;
        }
    }
    true
}

/// Takes all the remaining events of some indexes, oldest first. Unlike the order of an index, this
/// one does not change with each attempt. Returns `None` if the events cannot be sorted.
pub async fn by_age(
    events: &EventStore,
    indexes: &[StateIndex],
    position: &Position,
) -> Result<Option<Step>, StoreError> {
    let after = match position {
        Position::Start => None,
        Position::Younger(first_seen, key) => Some((*first_seen, key.clone())),
        _ => return Ok(None),
    };
    let Some(keys) = all_keys(events, indexes).await? else {
        return Ok(None);
    };
    let mut sorted = BTreeSet::new();
    for chunk in Vec::from_iter(keys).chunks(INDEX_STEP) {
        let rows = match events.read_many::<Event>(chunk.to_vec()).await {
            Err(StoreError::Unreadable(_)) => return Ok(None),
            rows => rows?,
        };
        let rows = rows.iter();
        sorted.extend(rows.filter_map(|row| Some((row.state()?.first_seen, row.key().clone()))));
    }
    sorted.retain(|entry| Some(entry) > after.as_ref());
    let with_position = |(seen, key): (_, Key)| (key.clone(), Position::Younger(seen, key));
    Ok(Some(Step {
        keys: sorted.into_iter().map(with_position).collect(),
        next: None,
    }))
}

async fn all_keys(
    events: &EventStore,
    indexes: &[StateIndex],
) -> Result<Option<BTreeSet<Key>>, StoreError> {
    let mut keys = BTreeSet::new();
    for &index in indexes {
        let mut next = Some(Position::Start);
        let mut steps = 0..=MAX_SORTED / INDEX_STEP;
        while let Some(position) = next {
            let step = of_indexes(events, &[index], &position).await?;
            keys.extend(step.keys.into_iter().map(|(key, _)| key));
            if keys.len() > MAX_SORTED || steps.next().is_none() {
                return Ok(None);
            }
            next = step.next;
        }
    }
    Ok(Some(keys))
}

/// Takes the next keys of a scan.
pub async fn of_scan(table: Keys<'_>, position: &Position) -> Result<Step, StoreError> {
    let (from, end, keys) = match position {
        Position::Within { from, end, after } => {
            let mut keys = table.scan_again(from.as_deref(), end.as_deref()).await?;
            keys.retain(|key| key > after);
            (from.clone(), end.clone(), keys)
        }
        Position::Step(from) => {
            let scan = table.scan(Some(from)).await?;
            (
                Some(from.clone()),
                scan.cursor,
                BTreeSet::from_iter(scan.keys),
            )
        }
        Position::Start | Position::After(..) | Position::Younger(..) => {
            let scan = table.scan(None).await?;
            (None, scan.cursor, BTreeSet::from_iter(scan.keys))
        }
    };
    let with_position = |key: Key| {
        let from = from.clone();
        let end = end.clone();
        let after = key.clone();
        (key, Position::Within { from, end, after })
    };
    Ok(Step {
        keys: keys.into_iter().map(with_position).collect(),
        next: end.map(Position::Step),
    })
}
