//! Extracts from a request the fields that the pipeline needs, such as its key and labels.

use std::collections::BTreeSet;

use http::header::AUTHORIZATION;
use sha2::{Digest, Sha256};

use super::label::{batch_label, label};
use super::{Batch, Exclusion, FilledAck, RecordRef, Source};
use crate::model::{Key, Request};
use crate::provider::View;
use crate::provider::batch::Span;
use crate::rules::{Caller, Labels};

/// The label that shows the first keys of a batch, and how many it shows.
pub const ELEMENTS_LABEL: &str = "elements";
const MAX_LABEL_ELEMENTS: usize = 16;

/// The values that a source's selectors find in one request.
#[derive(Default)]
pub struct EventFields {
    pub key: Option<Key>,
    /// A checksum of the body, which tells a true duplicate from another body under the same key.
    pub fingerprint: u32,
    /// Who may be given the stored response. It is set if the source has `repeat_response`.
    pub caller: Option<Caller>,
    /// The source's `ack`, if it repeats values of the request.
    pub ack: Option<FilledAck>,
    pub labels: Labels,
    /// The path and query with which to ask the app about this event.
    pub lookup: Option<String>,
    pub record_refs: Vec<RecordRef>,
    /// Whether a record rule applies although the request does not name its record.
    pub lacks_record_key: bool,
    /// Whether it is a signed test of the endpoint, and so no event.
    pub is_handshake: bool,
    /// What `require`, `only` or `drop` has against the request.
    pub exclusion: Option<Exclusion>,
    /// The position and key of each element. It is empty unless the source has `batch` and some
    /// element has a key.
    pub elements: Vec<(Span, Option<Key>)>,
}

/// The limit that a request exceeds once it is parsed.
#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error("the body inflates past limits.body")]
    Inflated,
    #[error("the batch has more than {0} elements, which is batch.max_items")]
    Elements(usize),
}

impl EventFields {
    /// The keys under which the request's records are stored.
    pub fn record_keys(&self) -> Vec<Key> {
        self.record_refs
            .iter()
            .map(|record_ref| record_ref.storage_key.clone())
            .collect()
    }

    /// The keys of the batch's elements, sorted and without repeats.
    pub fn element_keys(&self) -> Vec<&Key> {
        let keys: BTreeSet<_> = self
            .elements
            .iter()
            .filter_map(|(_, key)| key.as_ref())
            .collect();
        keys.into_iter().collect()
    }
}

impl Source {
    /// Extracts a request's fields. `limit` bounds the size of a decompressed body.
    pub fn extract(
        &self,
        request: &Request,
        tenant: Option<&[u8]>,
        limit: usize,
    ) -> Result<EventFields, TooLarge> {
        let view = View::of(request, limit).map_err(|_| TooLarge::Inflated)?;
        let spans = self
            .batch
            .as_ref()
            .map(|batch| split(batch, &view))
            .transpose()?;
        let elements = spans
            .iter()
            .flatten()
            .map(|span| view.element(span.clone()));
        let elements = Vec::from_iter(elements);
        let mut fields = match spans {
            Some(spans) => self.extract_batch(spans, &elements, tenant),
            None => EventFields {
                key: self.identity.key(&view, tenant),
                fingerprint: self.identity.fingerprint(&view),
                lookup: self
                    .lookup
                    .as_ref()
                    .and_then(|lookup| lookup.target.fill(&view)),
                ..EventFields::default()
            },
        };
        fields.exclusion = self.filters.exclusion(&view, &elements);
        fields.is_handshake = self
            .handshakes
            .iter()
            .any(|handshake| handshake.matches_signed(&view));
        fields.ack = self.ack.reads_request().then(|| self.ack.fill(&view));
        if self.repeat_response.is_some() {
            fields.caller = self.caller(&view);
        }
        for (position, rule) in self
            .records
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.applies_to(&view))
        {
            match rule.record_ref(position, &view, tenant) {
                Some(record_ref) => fields.record_refs.push(record_ref),
                None => fields.lacks_record_key = true,
            }
        }
        for (name, selector) in &self.labels {
            let values = elements.iter().take(fields.elements.len());
            let values = values.filter_map(|element| element.get(selector));
            let value = batch_label(values.map(|value| label(&value)))
                .or_else(|| view.get(selector).map(|value| label(&value)));
            fields
                .labels
                .extend(value.map(|value| (name.clone(), value)));
        }
        Ok(fields)
    }

    /// Extracts a stored request's fields with no limit on its size. It was within the limits when
    /// it came, and has to be delivered even if they have been lowered since.
    pub fn extract_stored(&self, request: &Request) -> EventFields {
        let tenant = self.verifier.tenant_of(request);
        self.extract(request, tenant.as_deref(), usize::MAX)
            .unwrap_or_default()
    }

    /// The fingerprint that an earlier release would have stored for a request that was accepted.
    pub fn earlier_fingerprint(&self, request: &Request) -> Option<u32> {
        let view = View::of(request, usize::MAX).ok()?;
        let of = |view: &View| self.identity.earlier_fingerprint(view);
        let Some(batch) = &self.batch else {
            return Some(of(&view));
        };
        let spans = split(batch, &view).ok()?.into_iter();
        Some(spans.fold(0, |sum, span| sum.wrapping_add(of(&view.element(span)))))
    }

    /// Returns the labels of each element of a stored batch, uncut.
    pub fn labels_of_elements(&self, request: &Request) -> Labels {
        let (Some(batch), Ok(view)) = (&self.batch, View::of(request, usize::MAX)) else {
            return Labels::new();
        };
        let mut labels = Labels::new();
        for span in split(batch, &view).unwrap_or_default() {
            let element = view.element(span);
            labels.extend(self.labels.iter().filter_map(|(name, selector)| {
                let value = element.get(selector)?;
                Some((name.clone(), String::from_utf8_lossy(&value).into_owned()))
            }));
        }
        labels
    }

    /// A hash of the body and the `Authorization` headers, which together identify a caller.
    fn caller(&self, view: &View) -> Option<Caller> {
        let mut hash = Sha256::new_with_prefix(self.identity.content_hash(view));
        for value in view.request().headers.get_all(AUTHORIZATION) {
            hash.update(value);
            hash.update(b"\n");
        }
        hash.finalize().first_chunk().copied().map(Caller)
    }

    fn extract_batch(
        &self,
        spans: Vec<Span>,
        elements: &[View],
        tenant: Option<&[u8]>,
    ) -> EventFields {
        let mut fields = EventFields::default();
        for (span, element) in spans.into_iter().zip(elements) {
            // The fingerprints are summed, because a retry may bring the elements in another order.
            fields.fingerprint = fields
                .fingerprint
                .wrapping_add(self.identity.fingerprint(element));
            fields
                .elements
                .push((span, self.identity.key(element, tenant)));
        }
        let keys = fields.element_keys();
        if keys.is_empty() {
            return EventFields::default();
        }
        let is_fully_keyed = fields.elements.iter().all(|(_, key)| key.is_some());
        let key = if is_fully_keyed {
            Key::of_batch(&keys)
        } else {
            Key::generate()
        };
        let first_keys: Vec<_> = keys
            .iter()
            .take(MAX_LABEL_ELEMENTS)
            .map(|key| key.as_str())
            .collect();
        let labels = vec![(
            ELEMENTS_LABEL.into(),
            label(first_keys.join(" ").as_bytes()),
        )];
        EventFields {
            key: Some(key),
            labels,
            ..fields
        }
    }
}

/// The span of each element. A request that is no batch counts as one element.
fn split(batch: &Batch, view: &View) -> Result<Vec<Span>, TooLarge> {
    let mut conditions = batch.when.iter();
    let spans = match conditions.all(|condition| condition.holds(view.request(), view)) {
        true => batch
            .items
            .split(view, batch.max_items)
            .map_err(|_| TooLarge::Elements(batch.max_items))?,
        false => None,
    };
    Ok(spans.unwrap_or_else(|| Vec::from_iter(Some(0..view.body().len()))))
}
