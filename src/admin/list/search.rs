//! Decides whether an event has the text that someone is looking for.

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::guess;
use crate::admin::locate::{self, LocatedEvent};
use crate::db::Requests;
use crate::model::Key;
use crate::resources::cpu;
use crate::rules::{Event, Labels};
use crate::source::{ELEMENTS_LABEL, Source, may_be_cut};
use crate::store::StoreError;

const SHORTENED_KEY: &str = "some keys are over 256 bytes, and only their first 128 were \
    searched; search for the start of such an id, or for all of it";
const CUT_LABEL: &str = "some labels were too long to keep whole, and only their start was \
    searched; search for the event's id, or for the id of an element of its batch";
const ENCRYPTED_LABELS: &str = "some labels are encrypted with a key that this replica lacks, and \
    were not searched; put that key back in encryption.keys";
const UNREADABLE_BATCH: &str = "the request of a batch could not be read, so not all of its \
    elements were searched";

/// The text of a search.
#[derive(Clone)]
pub struct Needle {
    typed: String,
    folded: String,
}

pub enum Verdict {
    Match,
    NoMatch,
    /// What is stored does not match, but it is not all that the sender wrote.
    Unsure(&'static str),
}

impl Needle {
    pub fn new(typed: &str) -> Self {
        Self {
            typed: typed.into(),
            folded: fold(typed),
        }
    }

    /// The keys that the text may be the whole of.
    pub fn as_keys(&self) -> Vec<Key> {
        locate::candidate_keys(&self.typed)
    }

    /// The keys that the text may be one part of, if they are like these.
    pub fn as_part_of_keys_like(&self, sample: &[Key]) -> Vec<Key> {
        guess::keys_with_id(&self.typed, sample)
    }

    pub fn judge_key(&self, key: &Key) -> Verdict {
        let text = key.as_str();
        let is_decoded_match = || self.is_in(&percent_decode_str(text).decode_utf8_lossy());
        if self.is_in(text) || text.contains('%') && is_decoded_match() {
            Verdict::Match
        } else if !key.is_shortened() {
            Verdict::NoMatch
        } else if key.has_part(&self.typed) {
            Verdict::Match
        } else {
            Verdict::Unsure(SHORTENED_KEY)
        }
    }

    /// Judges an event by its key and labels, and a batch also by its stored request.
    pub async fn judge(&self, found: &LocatedEvent<'_>) -> Result<Verdict, StoreError> {
        match self.judge_row(&found.context.source, found.row.key(), &found.event) {
            Some(verdict) => Ok(verdict),
            None => self.judge_request(found).await,
        }
    }

    /// Returns `None` if only the event's stored request can tell.
    pub fn judge_row(&self, source: &Source, key: &Key, event: &Event) -> Option<Verdict> {
        let by_key = self.judge_key(key);
        if matches!(by_key, Verdict::Match) || self.is_in_labels(&event.labels) {
            return Some(Verdict::Match);
        }
        if event.sealed.is_some() {
            return Some(Verdict::Unsure(ENCRYPTED_LABELS));
        }
        if source.batch.is_some() && event.request.is_some() {
            return None;
        }
        // The keys that the `elements` label leaves out have rows of their own.
        let is_cut = |(name, value): &(String, String)| name != ELEMENTS_LABEL && may_be_cut(value);
        Some(match event.labels.iter().any(is_cut) {
            true => Verdict::Unsure(CUT_LABEL),
            false => by_key,
        })
    }

    async fn judge_request(&self, found: &LocatedEvent<'_>) -> Result<Verdict, StoreError> {
        let request = match Requests::of(found.events).read(&found.row).await {
            Err(error) if error.is_undecodable() => {
                return Ok(Verdict::Unsure(UNREADABLE_BATCH));
            }
            read => read?.0,
        };
        let (needle, source) = (self.clone(), found.context.source.clone());
        let judge = move |request| {
            if needle.is_in_labels(&source.labels_of_elements(&request)) {
                return Verdict::Match;
            }
            let mut verdict = Verdict::NoMatch;
            for key in source.extract_stored(&request).element_keys() {
                match needle.judge_key(key) {
                    Verdict::Match => return Verdict::Match,
                    Verdict::NoMatch => {}
                    unsure @ Verdict::Unsure(_) => verdict = unsure,
                }
            }
            verdict
        };
        Ok(cpu::run(cpu::is_costly(&request), move || judge(request)).await)
    }

    fn is_in_labels(&self, labels: &Labels) -> bool {
        labels.iter().any(|(name, value)| {
            // A batch's label has the values of all its elements, with spaces between.
            let named = |value| self.is_in(&format!("{name}={value}"));
            match self.folded.contains('=') {
                true => named(value.as_str()) || value.split(' ').skip(1).any(named),
                false => self.is_in(value),
            }
        })
    }

    fn is_in(&self, text: &str) -> bool {
        fold(text).contains(&self.folded)
    }
}

/// Whether searching an event means reading its request.
pub fn is_stored_batch(found: &LocatedEvent) -> bool {
    found.context.source.batch.is_some() && found.event.request.is_some()
}

/// Gives the same text for every case and Unicode normalisation of a name. Going through upper case
/// joins `ß` with `ss` and `ς` with `σ`.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let letters = text.nfkd().flat_map(char::to_lowercase);
    let letters = letters.flat_map(char::to_uppercase);
    let lower: String = letters.flat_map(char::to_lowercase).collect();
    // The Turkish `İ` leaves its dot behind.
    lower.replace("i\u{307}", "i").nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_fold_alike() {
        for (one, other) in [
            ("Zoë", "ZOE\u{308}"),
            ("Straße", "STRASSE"),
            ("ΟΔΟΣ", "οδος"),
            ("İzmir", "izmir"),
            ("ＡＢ１", "ab1"),
        ] {
            assert_eq!(fold(one), fold(other));
        }
        assert!(!fold("Zoë").contains("zoe"));
    }
}
