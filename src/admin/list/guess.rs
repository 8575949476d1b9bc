//! Guesses an event's whole key from the sender's own id, so that it is found without a scan. The
//! other parts of a key, such as a shop and a topic, mostly repeat from one event to the next.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use percent_encoding::percent_decode_str;

use crate::model::Key;

const MAX_GUESSES: usize = 32;

/// Puts `id` in the place of the part that varies most in a sample of keys. The likeliest come first.
pub fn keys_with_id(id: &str, sample: &[Key]) -> Vec<Key> {
    let whole = sample.iter().filter(|key| !key.is_shortened());
    let keys: Vec<Vec<&str>> = whole.map(|key| key.parts().collect()).collect();
    let variety = |&place: &usize| {
        let values = keys.iter().filter_map(|parts| parts.get(place));
        values.collect::<HashSet<_>>().len()
    };
    let places = 0..keys.iter().map(Vec::len).max().unwrap_or(0);
    let Some(place) = places.max_by_key(variety) else {
        return Vec::new();
    };

    let mut counts = BTreeMap::<_, usize>::new();
    for parts in keys.iter().filter(|parts| parts.len() > 1) {
        let part = |(at, &part)| match at == place {
            true => Cow::from(id.as_bytes()),
            false => percent_decode_str(part).into(),
        };
        if place < parts.len() {
            let key = Key::join(parts.iter().enumerate().map(part));
            *counts.entry(key).or_default() += 1;
        }
    }
    let mut guesses = Vec::from_iter(counts);
    guesses.sort_by_key(|&(_, count)| Reverse(count));
    let guesses = guesses.into_iter().map(|(key, _)| key);
    guesses.take(MAX_GUESSES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_takes_the_place_of_the_part_that_varies() {
        let sample = [
            Key::join(["a~b", "1", "paid"]),
            Key::join(["a~b", "2", "sent"]),
            Key::join(["a~b", "3", "sent"]),
            Key::generate(),
        ];
        let guesses = ["sent", "paid"].map(|topic| Key::join(["a~b", "50%", topic]));
        assert_eq!(keys_with_id("50%", &sample), guesses);
        assert_eq!(keys_with_id("1", &[Key::join(["2"])]), []);
        assert_eq!(keys_with_id("1", &[]), []);
    }
}
