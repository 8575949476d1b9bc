//! Lists events a page at a time. A listing goes through the stages in order, and within a stage
//! through the sources.

mod filter;
mod guess;
mod search;
mod steps;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use self::filter::{Filter, Tally};
use self::search::{Verdict, is_stored_batch};
use self::steps::Step;
use super::cursor::{Cursor, Position};
use super::describe;
use super::error::Error;
use super::locate::{self, LocatedEvent};
use super::service::{Admin, MAX_CONCURRENT_READS};
use super::wire::{self, EventsQuery, State, Summary};
use crate::db::{Indexes, Keys, StateIndex};
use crate::delivery::SourceContext;
use crate::model::Key;
use crate::rules::Event;
use crate::rules::batch::Element;
use crate::store::StoreError;

const DEFAULT_LIMIT: usize = 100;
/// The most work for one page, counted in events read.
const BUDGET: usize = 2000;
/// What one request for keys takes from the budget, even if it returns none.
const STEP_COST: usize = 20;
/// How many rows of a scan cost as much to screen as one event does to read.
const ROWS_PER_COST: usize = 16;
/// How many bytes of a stored request cost as much to search as one event.
const BYTES_PER_COST: usize = 4096;
/// The most events that a cursor remembers, so that it fits in a URL.
const MAX_REMEMBERED: usize = 128;

const UNSORTED: &str = "the events that are being retried could not be put in a fixed order, as \
    there are thousands or one is unreadable, so some may be listed twice or missed";
const MANY_BATCHES: &str = "so many batches match that some may be listed twice";
const UNREADABLE: &str = "an event could not be read and is left out; the log names it";

/// A place in which a listing looks for events.
#[derive(Clone, Copy)]
enum Stage {
    /// The event or element whose whole key is the text of the search, or can be guessed from it.
    Exact,
    /// An index in which an event keeps its place.
    Fixed(State, StateIndex),
    /// Indexes in which each attempt moves an event.
    Moving(State, &'static [StateIndex]),
    Spool,
    /// A scan of all keys, since completed events are in no index.
    Scan,
    /// A scan of the keys of elements, for the batches that no longer have their request.
    Elements,
}

/// A retried event goes back and forth between these. The queue comes twice, so that one which
/// returns to it between two reads is not missed.
const UNDER_WAY: [StateIndex; 3] = [
    StateIndex::Queued,
    StateIndex::InProgress,
    StateIndex::Queued,
];

const STAGES: [Stage; 10] = [
    Stage::Exact,
    Stage::Fixed(State::NeedsReview, StateIndex::NeedsReview),
    Stage::Fixed(State::Failed, StateIndex::Abandoned),
    Stage::Moving(State::Failed, &[StateIndex::Refused]),
    Stage::Spool,
    Stage::Moving(State::Queued, &UNDER_WAY),
    Stage::Moving(State::InProgress, &[StateIndex::InProgress]),
    Stage::Fixed(State::Skipped, StateIndex::Skipped),
    Stage::Scan,
    Stage::Elements,
];

impl Stage {
    /// Whether it lists events in this state.
    fn takes(self, state: State) -> bool {
        match self {
            Self::Exact | Self::Elements => state != State::Spooled,
            Self::Moving(State::Queued, _) => matches!(state, State::Queued | State::InProgress),
            Self::Fixed(own, _) | Self::Moving(own, _) => state == own,
            Self::Spool => state == State::Spooled,
            Self::Scan => state == State::Done,
        }
    }

    fn applies_to(self, query: &EventsQuery) -> bool {
        match (self, query.state) {
            (Self::Exact | Self::Elements, _) if query.find.is_none() => false,
            // Without a state to filter by, the stage of the queue has listed these.
            (Self::Moving(State::InProgress, _), None) => false,
            (Self::Moving(own, _), Some(wanted)) => own == wanted,
            (_, wanted) => wanted.is_none_or(|wanted| self.takes(wanted)),
        }
    }
}

/// Collects the events of one page.
struct PageBuilder<'a> {
    query: &'a EventsQuery,
    filter: Filter<'a>,
    limit: usize,
    budget: usize,
    /// Whether the page has an exact match, which should not wait for a long scan.
    is_urgent: bool,
    /// As in `Cursor`.
    listed: Vec<u64>,
    events: Vec<Summary>,
    caveats: BTreeSet<String>,
}

pub async fn events(admin: &Admin, query: &EventsQuery) -> Result<wire::Events, Error> {
    let contexts = match &query.source {
        Some(name) => std::slice::from_ref(admin.context(name)?),
        None => &admin.contexts,
    };
    let cursor = query.cursor.as_deref().map(Cursor::decode).transpose()?;
    let mut builder = PageBuilder::new(query, cursor.as_ref())?;
    let began = match (builder.filter.began, contexts.first()) {
        (Some(began), _) => began,
        // The spool can be listed while the store is down.
        (None, Some(context)) if query.state != Some(State::Spooled) => {
            Indexes::of(&context.events).stats().await?.now
        }
        (None, _) => admin.db.now(),
    };
    let stages = STAGES.into_iter().enumerate();
    for (number, stage) in stages.filter(|(_, stage)| stage.applies_to(query)) {
        let passed = contexts.iter().take_while(|context| {
            let here = (number, &context.source.name);
            cursor
                .as_ref()
                .is_some_and(|it| here < (it.stage, &it.source))
        });
        let (_, remaining) = contexts.split_at(passed.count());
        for group in remaining.chunks(MAX_CONCURRENT_READS) {
            for context in worth_walking(group, stage).await {
                let here = (number, &context.source.name);
                let from = match &cursor {
                    Some(cursor) if here == (cursor.stage, &cursor.source) => {
                        cursor.position.clone()
                    }
                    _ => Position::Start,
                };
                if let Some(position) = builder.walk(context, stage, from).await? {
                    let cursor = Cursor {
                        began,
                        stage: number,
                        source: context.source.name.clone(),
                        position,
                        listed: builder.listed.clone(),
                    };
                    return Ok(builder.page(Some(cursor)));
                }
            }
        }
    }
    Ok(builder.page(None))
}

/// Leaves out the sources that have nothing in a stage's indexes. It asks about all at once, so
/// that idle sources cost neither a round trip each nor any of the page's budget.
async fn worth_walking(group: &[Arc<SourceContext>], stage: Stage) -> Vec<&SourceContext> {
    if let [only] = group {
        return vec![only];
    }
    let answers = join_all(group.iter().map(|context| is_empty(context, stage))).await;
    let answered = group.iter().zip(answers);
    Vec::from_iter(answered.filter_map(|(context, is_empty)| (!is_empty).then_some(&**context)))
}

async fn is_empty(context: &SourceContext, stage: Stage) -> bool {
    match (stage, &context.spool) {
        (Stage::Fixed(_, index), _) => steps::are_empty(&context.events, &[index]).await,
        (Stage::Moving(_, indexes), _) => steps::are_empty(&context.events, indexes).await,
        (Stage::Spool, Some(spool)) => steps::are_empty(spool, &[StateIndex::Queued]).await,
        (Stage::Spool, None) => true,
        (Stage::Exact | Stage::Scan | Stage::Elements, _) => false,
    }
}

impl<'a> PageBuilder<'a> {
    fn new(query: &'a EventsQuery, cursor: Option<&Cursor>) -> Result<Self, Error> {
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=wire::MAX_EVENTS).contains(&limit) {
            return Err(Error::Invalid(format!(
                "limit must be from 1 to {}",
                wire::MAX_EVENTS
            )));
        }
        if query.state == Some(State::Forgotten) {
            return Err(Error::Invalid(
                "forgotten events are not listed; ask for one by its key".into(),
            ));
        }
        Ok(Self {
            query,
            filter: Filter::new(query, cursor.map(|cursor| cursor.began)),
            limit,
            budget: BUDGET,
            is_urgent: false,
            listed: cursor.map_or_else(Vec::new, |cursor| cursor.listed.clone()),
            events: Vec::new(),
            caveats: BTreeSet::new(),
        })
    }

    fn page(self, next: Option<Cursor>) -> wire::Events {
        wire::Events {
            events: self.events,
            next: next.as_ref().map(Cursor::encode),
            caveats: self.caveats,
        }
    }

    fn is_full(&self) -> bool {
        self.events.len() >= self.limit || self.budget == 0
    }

    /// Adds the events of one stage. Returns the position at which the page filled up, or `None` at
    /// the end of the stage.
    async fn walk(
        &mut self,
        context: &SourceContext,
        stage: Stage,
        mut position: Position,
    ) -> Result<Option<Position>, StoreError> {
        if matches!(stage, Stage::Elements) && context.source.batch.is_none() {
            return Ok(None);
        }
        while !self.is_full() {
            let step = self.step(context, stage, &position).await?;
            match (self.add(context, stage, &step.keys).await?, step.next) {
                (Some(stopped), _) => return Ok(Some(stopped)),
                (None, Some(next)) => position = next,
                (None, None) => return Ok(None),
            }
        }
        Ok(Some(position))
    }

    async fn step(
        &mut self,
        context: &SourceContext,
        stage: Stage,
        position: &Position,
    ) -> Result<Step, StoreError> {
        self.spend(STEP_COST);
        let events = &context.events;
        match (stage, &context.spool) {
            (Stage::Exact, _) => {
                // What is listed is remembered, so this step can start again on the next page.
                let keys = self.exact_keys(context).await?.into_iter();
                let keys = keys.map(|key| (key, Position::Start)).collect();
                Ok(Step { keys, next: None })
            }
            (Stage::Fixed(_, index), _) => steps::of_indexes(events, &[index], position).await,
            (Stage::Moving(_, indexes), _) => {
                if let Some(step) = steps::by_age(events, indexes, position).await? {
                    return Ok(step);
                }
                self.caveats.insert(UNSORTED.into());
                steps::of_indexes(events, indexes, position).await
            }
            (Stage::Spool, Some(spool)) => {
                steps::of_indexes(spool, &[StateIndex::Queued], position).await
            }
            (Stage::Spool, None) => Ok(Step::default()),
            (Stage::Scan, _) if self.filter.is_selective() => self.screen(context, position).await,
            (Stage::Scan, _) => steps::of_scan(Keys::of::<Event>(events), position).await,
            (Stage::Elements, _) => {
                let mut step = steps::of_scan(Keys::of::<Element>(events), position).await?;
                step.keys.retain(|(key, _)| {
                    let needle = self.filter.needle.as_ref();
                    let verdict = needle.map(|needle| needle.judge_key(key));
                    verdict.is_some_and(|verdict| self.accept(verdict))
                });
                Ok(step)
            }
        }
    }

    async fn exact_keys(&mut self, context: &SourceContext) -> Result<Vec<Key>, StoreError> {
        let Some(needle) = &self.filter.needle else {
            return Ok(Vec::new());
        };
        let mut keys = needle.as_keys();
        if context.source.has_compound_keys() && self.listed.len() < MAX_REMEMBERED / 2 {
            let table = match context.source.batch {
                Some(_) => Keys::of::<Element>(&context.events),
                None => Keys::of::<Event>(&context.events),
            };
            keys.extend(needle.as_part_of_keys_like(&table.sample().await?));
            self.spend(STEP_COST);
        }
        Ok(keys)
    }

    /// Takes a step of the scan that brings the rows along, so that few need a read of their own.
    async fn screen(
        &mut self,
        context: &SourceContext,
        position: &Position,
    ) -> Result<Step, StoreError> {
        let tally = Mutex::default();
        let screen = |key: &_, event: &_| self.filter.screen(&context.source, key, event, &tally);
        let keys = Keys::of_events_where(&context.events, &screen);
        let step = steps::of_scan(keys, position).await?;
        let Tally { rows, caveats } = tally.into_inner();
        self.spend(rows / if self.is_urgent { 1 } else { ROWS_PER_COST });
        self.caveats.extend(caveats.into_iter().map(Into::into));
        Ok(step)
    }

    /// Adds the events of these keys. Returns the position at which the page filled up, if keys
    /// were left over.
    async fn add(
        &mut self,
        context: &SourceContext,
        stage: Stage,
        keys: &[(Key, Position)],
    ) -> Result<Option<Position>, StoreError> {
        let mut passed: Option<&Position> = None;
        for chunk in keys.chunks(MAX_CONCURRENT_READS) {
            let reads = chunk.iter().map(|(key, _)| read(context, stage, key));
            for (found, (_, past)) in join_all(reads).await.into_iter().zip(chunk) {
                if passed.is_some() && self.is_full() {
                    return Ok(passed.cloned());
                }
                match found {
                    Ok(Some(found)) => self.offer(stage, &found).await?,
                    Ok(None) => {}
                    // One bad value must not hide the events behind it.
                    Err(StoreError::Unreadable(error)) => {
                        let source = &context.source.name;
                        tracing::warn!(source, error, "an event is left out of a listing");
                        self.caveats.insert(UNREADABLE.into());
                    }
                    Err(error) => return Err(error),
                }
                self.spend(1);
                passed = Some(past);
            }
        }
        Ok(None)
    }

    /// Adds an event, if the query asks for it and no other stage lists it.
    async fn offer(&mut self, stage: Stage, found: &LocatedEvent<'_>) -> Result<(), StoreError> {
        let was_listed = !self.listed.is_empty() && self.listed.contains(&digest(found));
        if was_listed || !stage.takes(found.state) || !self.passes_filters(found) {
            return Ok(());
        }
        let is_wanted = match stage {
            Stage::Exact => true,
            Stage::Elements => !is_stored_batch(found) && !self.matches_search(found).await?,
            _ => self.matches_search(found).await?,
        };
        if !is_wanted {
            return Ok(());
        }
        match stage {
            Stage::Elements if self.listed.len() >= MAX_REMEMBERED => {
                self.caveats.insert(MANY_BATCHES.into());
            }
            Stage::Exact | Stage::Elements => self.listed.push(digest(found)),
            _ => {}
        }
        self.is_urgent |= matches!(stage, Stage::Exact);
        self.events.push(describe::summary(found));
        Ok(())
    }

    fn passes_filters(&self, found: &LocatedEvent) -> bool {
        found.state != State::Forgotten
            && self.query.state.is_none_or(|state| state == found.state)
            && self.filter.is_in_period(&found.event)
    }

    async fn matches_search(&mut self, found: &LocatedEvent<'_>) -> Result<bool, StoreError> {
        let Some(needle) = &self.filter.needle else {
            return Ok(true);
        };
        let verdict = needle.judge(found).await?;
        if let Some(size) = found.event.request.filter(|_| is_stored_batch(found)) {
            self.spend(1 + size as usize / BYTES_PER_COST);
        }
        Ok(self.accept(verdict))
    }

    /// Returns whether the verdict is a match, and notes any doubt for the reader.
    fn accept(&mut self, verdict: Verdict) -> bool {
        if let Verdict::Unsure(caveat) = verdict {
            self.caveats.insert(caveat.into());
        }
        matches!(verdict, Verdict::Match)
    }

    fn spend(&mut self, cost: usize) {
        self.budget = self.budget.saturating_sub(cost);
    }
}

async fn read<'a>(
    context: &'a SourceContext,
    stage: Stage,
    key: &Key,
) -> Result<Option<LocatedEvent<'a>>, StoreError> {
    let key = key.clone();
    match stage {
        Stage::Exact => locate::event_or_batch(context, key).await,
        Stage::Spool => locate::in_spool(context, key).await,
        Stage::Elements => locate::batch_of(context, key).await,
        _ => locate::in_store(context, key).await,
    }
}

fn digest(found: &LocatedEvent) -> u64 {
    let is_spooled = found.state == State::Spooled;
    let source = &found.context.source.name;
    let hash = Sha256::digest(format!("{source} {is_spooled} {}", found.row.key()));
    hash.first_chunk().copied().map_or(0, u64::from_le_bytes)
}
