//! The elements of a batch: looking them up, and taking them before the request is sent.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::Lane;
use super::claim::Patience;
use crate::ledger::Page;
use crate::model::{Key, Millis, Request};
use crate::provider::{View, batch::keep_only};
use crate::rules::batch::{self, Element, Standing};
use crate::rules::{Ending, Event, Obstacle};
use crate::source::{Contents, OnPartial};
use crate::store::StoreError;

/// Elements that are in the store's hands at once.
const CHUNK: usize = 128;
const MOST_RACES: usize = 8;

pub enum Survey {
    /// This very request came before, and is settled.
    Same(Event),
    /// Every element would get 200 alone. This is the least finished request among their holders.
    AllKnown(Event),
    /// Some element was still in another request when the time ran out.
    Busy,
    Open,
}

/// Elements, and the requests that they pointed to when they were read.
struct Lookup {
    elements: Vec<Page<Element>>,
    holders: HashMap<Key, Page<Event>>,
}

impl Lookup {
    fn holder(&self, element: &Page<Element>) -> Option<&Event> {
        self.holders.get(&element.state()?.batch)?.state()
    }

    fn standings(&self) -> Vec<Standing> {
        self.elements
            .iter()
            .map(|element| Standing::under(self.holder(element)))
            .collect()
    }
}

impl Lane {
    /// Looks without claiming, so it may wait until `until` for other requests to end.
    pub async fn survey(
        &self,
        own: &Key,
        contents: &Contents,
        until: Instant,
    ) -> Result<Survey, StoreError> {
        match self.book.read::<Event>(own.clone()).await?.into_state() {
            Some(event) if event.is_settled() => return Ok(Survey::Same(event)),
            // This very request is under way or stored, which the event's own rules cover.
            event if Standing::under(event.as_ref()) != Standing::New => return Ok(Survey::Open),
            _ => {}
        }
        let (keys, mut patience) = (contents.element_keys(), Patience::new(until));
        let mut is_all_known = contents.elements.iter().all(|(_, key)| key.is_some());
        let mut least_finished: Option<Event> = None;
        for chunk in keys.chunks(CHUNK) {
            let mut lookup = self.look_up(chunk, own).await?;
            while lookup.standings().contains(&Standing::Busy) {
                if !patience.wait().await {
                    return Ok(Survey::Busy);
                }
                lookup = self.look_up(chunk, own).await?;
            }
            is_all_known &= lookup.standings().into_iter().all(Standing::is_known);
            let holders = lookup.holders.into_values().filter_map(Page::into_state);
            least_finished = holders.chain(least_finished).min_by_key(Event::is_settled);
        }
        Ok(least_finished
            .filter(|_| is_all_known)
            .map_or(Survey::Open, Survey::AllKnown))
    }

    /// Takes the new elements for the claimed request `own`. Gives the request to send in its
    /// place, if elements were cut out, or else why nothing is to be sent.
    pub(super) async fn take_elements(
        &self,
        own: &Key,
        request: &Request,
        contents: &Contents,
    ) -> Result<Option<Request>, Ending> {
        let mut taken = HashSet::new();
        for chunk in contents.element_keys().chunks(CHUNK) {
            match self.take_chunk(chunk, own).await {
                Ok(Ok(keys)) => taken.extend(keys),
                Ok(Err(rival)) => {
                    return Err(Ending::NotSent(Obstacle::SharesElements { with: rival }));
                }
                Err(_) => return Err(Ending::NotSent(Obstacle::StoreFailed)),
            }
        }
        let are_new = batch::are_new(contents.elements.iter().map(|(_, key)| key.as_ref()), taken);
        let new = are_new.iter().filter(|is_new| **is_new).count() as u64;
        let known = are_new.len() as u64 - new;
        if new == 0 {
            return Err(Ending::Redundant);
        }
        let is_filtered = known > 0
            && self
                .source
                .batch
                .as_ref()
                .is_some_and(|b| b.on_partial == OnPartial::Filter);
        let filtered = is_filtered
            .then(|| self.without_known(request, contents, &are_new))
            .flatten();
        self.metrics.elements.new.inc_by(new);
        match filtered {
            Some(_) => self.metrics.elements.filtered.inc_by(known),
            None => self.metrics.elements.repeated.inc_by(known),
        }
        Ok(filtered)
    }

    /// `None` if it cannot be signed again, as after a secret was retired. It then goes whole.
    fn without_known(
        &self,
        request: &Request,
        contents: &Contents,
        are_new: &[bool],
    ) -> Option<Request> {
        let view = View::of(request, usize::MAX).ok()?;
        let spans = contents.elements.iter().map(|(span, _)| span.clone());
        let body = keep_only(view.body(), spans.zip(are_new.iter().copied()));
        self.source
            .verifier
            .with_body(request, body.into(), Millis::now())
    }

    /// The keys that were taken, or the request that is busy with one of them.
    async fn take_chunk(
        &self,
        keys: &[&Key],
        own: &Key,
    ) -> Result<Result<Vec<Key>, Key>, StoreError> {
        for _ in 0..MOST_RACES {
            let lookup = self.look_up(keys, own).await?;
            let mut elements: Vec<_> = lookup
                .standings()
                .into_iter()
                .zip(lookup.elements)
                .collect();
            let busy = elements
                .iter()
                .find(|(standing, _)| *standing == Standing::Busy);
            if let Some(element) = busy.and_then(|(_, page)| page.state()) {
                return Ok(Err(element.batch.clone()));
            }
            let writes = elements.iter_mut().filter_map(|(standing, page)| {
                let element = batch::take(page.state(), *standing, own)?;
                Some(self.book.replace(page, element))
            });
            if try_join_all(writes)
                .await?
                .into_iter()
                .all(|is_written| is_written)
            {
                let taken = elements
                    .iter()
                    .filter(|(standing, _)| *standing == Standing::New);
                return Ok(Ok(taken.map(|(_, page)| page.key().clone()).collect()));
            }
        }
        Ok(Err(own.clone()))
    }

    /// Points the elements that nobody has seen yet to a request that is stored or delivered, so
    /// that they are known in any other grouping. If this fails, its delivery takes them.
    pub async fn introduce_elements(
        &self,
        own: &Key,
        contents: &Contents,
    ) -> Result<(), StoreError> {
        for chunk in contents.element_keys().chunks(CHUNK) {
            let mut pages: Vec<_> = chunk
                .iter()
                .map(|&key| self.book.page(key.clone()))
                .collect();
            try_join_all(
                pages
                    .iter_mut()
                    .map(|page| self.book.replace(page, Element { batch: own.clone() })),
            )
            .await?;
        }
        Ok(())
    }

    /// Holders are read after their elements, so that a holder which comes back to life in
    /// between changes a revision that the taker relies on. `own` counts as no holder.
    async fn look_up(&self, keys: &[&Key], own: &Key) -> Result<Lookup, StoreError> {
        let elements = try_join_all(
            keys.iter()
                .map(|&key| self.book.read::<Element>(key.clone())),
        )
        .await?;
        let batches: BTreeSet<_> = elements
            .iter()
            .filter_map(Page::state)
            .map(|element| &element.batch)
            .collect();
        let others = batches.into_iter().filter(|key| *key != own);
        let reads: Vec<_> = others.map(|key| self.read_holder(key.clone())).collect();
        let holders = try_join_all(reads).await?.into_iter().collect();
        Ok(Lookup { elements, holders })
    }

    async fn read_holder(&self, key: Key) -> Result<(Key, Page<Event>), StoreError> {
        let page = self.book.read::<Event>(key.clone()).await?;
        if Standing::under(page.state()) == Standing::Promised {
            self.book.confirm(&page).await?;
        }
        Ok((key, page))
    }
}
