//! Checks event keys, and the Redis names and index members that hold them.

use percent_encoding::percent_decode_str;

use crate::model::Key;
use crate::store::redis::keys::{Namespace, key_in, member_suffix, parse_member};
use crate::store::redis::packed::field;
use crate::store::{RowKey, Table};

const EVENTS: Table = Table(b'e');

/// Reads the input as a key's parts with commas between them, as a Redis name, as a packed field
/// and as an index member. Returns whether the parts were short enough to stay readable in the key.
pub fn check(input: &[u8]) -> bool {
    if let Some(key) = key_in(input, EVENTS) {
        survives_its_redis_name(key);
    }
    if let Some(key) = field::decode(input) {
        survives_its_redis_name(key);
    }
    if let Some((key, size)) = parse_member(input) {
        assert_eq!(
            [key.as_str().as_bytes(), &member_suffix(size)].concat(),
            input
        );
    }

    let parts: Vec<_> = input.split(|byte| *byte == b',').collect();
    let key = Key::join(&parts);
    let text = key.as_str();
    assert!(text.len() <= 256 && !text.starts_with('@') && !text.contains(char::is_control));
    let is_hashed = text.contains("%%");
    let unescape = |part| Vec::from_iter(percent_decode_str(part));
    assert!(is_hashed || Vec::from_iter(text.split('~').map(unescape)) == parts);
    survives_its_redis_name(key);
    !is_hashed
}

fn survives_its_redis_name(key: Key) {
    if let Some(field) = field::encode(&key) {
        assert_eq!(field::decode(&field).as_ref(), Some(&key));
    }
    let row = RowKey {
        source: "shop".into(),
        table: EVENTS,
        key,
    };
    let name = Namespace("app".into()).partition_of(&row).row(&row);
    assert_eq!(key_in(&name, EVENTS), Some(row.key));
}
