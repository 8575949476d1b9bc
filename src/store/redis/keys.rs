//! The names of keys and index members. They are part of the stored format.
//!
//! Everything about one row starts with `namespace:{source:partition}`, and so shares a Cluster
//! slot. What follows tells the parts apart:
//!
//! | Part | Ending |
//! |---|---|
//! | row | the table's letter, then the key |
//! | blob | the table's letter in upper case, then the key |
//! | index | `#`, then the index's letter |
//! | an index's byte count | `+`, then the index's letter |
//! | directory of packed rows | `=`, then the table's letter |
//! | bucket of packed rows | `=`, the table's letter, then the bucket's number |
//! | blob on its way in, or a probe's key | `!`, then a random number |
//! | what a wait for durability writes | `~` |
//! | never written | `?` |

use data_encoding::HEXLOWER;

use crate::model::Key;
pub use crate::store::Namespace;
use crate::store::{IndexId, RowKey, Table};

pub const PARTITIONS: u32 = 16;
pub const HASH_SLOTS: u16 = 16_384;

/// In a longer key, UUIDs are packed into bytes, or a completed event would fall into the
/// allocator's next size class.
const MAX_PLAIN: usize = 40;
/// Starts a packed UUID. This byte is never part of UTF-8.
const UUID_MARK: u8 = 0xFF;
/// Stands for `}` where that would end the hash tag. This byte is never part of UTF-8 either.
const BRACE_MARK: u8 = 0xFE;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];
const UUID_LENGTH: usize = 36;

pub const INDEX_MARK: u8 = b'#';
pub const BYTE_COUNT_MARK: u8 = b'+';
pub const PACKED_MARK: u8 = b'=';

/// Where a server takes a name's hash tag to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagEnd {
    FirstBrace,
    /// Redis Enterprise's standard rule, under which no name may hold a second `}`.
    LastBrace,
}

/// The keys that share one hash tag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Partition<'a> {
    number: u32,
    source: &'a str,
    namespace: &'a str,
    tag_end: TagEnd,
}

impl Namespace {
    pub fn partition_of<'a>(&'a self, row_key: &'a RowKey) -> Partition<'a> {
        self.partition_of_group(&row_key.source, row_key.group())
    }

    pub fn partition_of_group<'a>(&'a self, source: &'a str, group: &str) -> Partition<'a> {
        self.partition(source, crc32fast::hash(group.as_bytes()) % PARTITIONS)
    }

    pub fn partitions<'a>(&'a self, source: &'a str) -> impl Iterator<Item = Partition<'a>> {
        (0..PARTITIONS).map(|number| self.partition(source, number))
    }

    pub fn partition<'a>(&'a self, source: &'a str, number: u32) -> Partition<'a> {
        Partition {
            namespace: &self.0,
            source,
            number,
            tag_end: TagEnd::FirstBrace,
        }
    }

    /// The name of the set of registered sources.
    pub fn sources(&self) -> Vec<u8> {
        format!("{}:scopes", self.0).into()
    }

    /// The name of the sorted set that says when each source last changed.
    pub fn hints(&self) -> Vec<u8> {
        format!("{}:hints", self.0).into()
    }

    /// A partition of no source, for probes. The numbers spread these over the hash slots.
    pub fn unowned(&self, number: u32) -> Partition<'_> {
        self.partition("", number)
    }

    pub fn any_partition(&self) -> Partition<'_> {
        self.unowned(fastrand::u32(..))
    }

    /// Partitions of no source, always the same, whose tags differ enough for any hash to part them.
    pub fn scattered(&self) -> impl Iterator<Item = Partition<'_>> {
        (0..=u8::MAX).map(|seed| self.unowned(crc32fast::hash(&[seed])))
    }

    /// A SCAN pattern that matches every row of the table, and a few other names that `key_in`
    /// turns down.
    pub fn pattern(&self, source: &str, table: Table) -> String {
        format!("{}:{{{source}:*}}{}*", self.0, char::from(table.0))
    }
}

impl Partition<'_> {
    /// The same partition, naming its rows and blobs for a server with this rule.
    pub fn with(self, tag_end: TagEnd) -> Self {
        Self { tag_end, ..self }
    }

    /// A SCAN pattern that matches this partition's rows of the table.
    pub fn pattern(self, table: Table) -> String {
        String::from_utf8_lossy(&self.name(&[table.0, b'*'])).into_owned()
    }

    pub fn number(self) -> u32 {
        self.number
    }

    pub fn row(self, row_key: &RowKey) -> Vec<u8> {
        owned(|name| self.write_row(name, row_key))
    }

    pub fn blob(self, row_key: &RowKey) -> Vec<u8> {
        owned(|name| self.write_blob(name, row_key))
    }

    pub fn index(self, index: IndexId) -> Vec<u8> {
        self.name(&[INDEX_MARK, index.0])
    }

    pub fn byte_counter(self, index: IndexId) -> Vec<u8> {
        self.name(&[BYTE_COUNT_MARK, index.0])
    }

    pub fn directory(self, table: Table) -> Vec<u8> {
        self.name(&[PACKED_MARK, table.0])
    }

    pub fn bucket(self, table: Table, number: u32) -> Vec<u8> {
        owned(|name| self.write_bucket(name, table, number))
    }

    pub fn marker(self) -> Vec<u8> {
        self.name(b"~")
    }

    pub fn never_written(self) -> Vec<u8> {
        owned(|name| self.write_never_written(name))
    }

    pub fn fresh_stage(self) -> Vec<u8> {
        self.name(format!("!{:032x}", fastrand::u128(..)).as_bytes())
    }

    pub fn write_row(self, out: &mut Vec<u8>, row_key: &RowKey) {
        self.write_name(out, &[row_key.table.0]);
        push_compact(out, row_key.key.as_str().as_bytes(), self.tag_end);
    }

    pub fn write_blob(self, out: &mut Vec<u8>, row_key: &RowKey) {
        self.write_name(out, &[row_key.table.0.to_ascii_uppercase()]);
        push_compact(out, row_key.key.as_str().as_bytes(), self.tag_end);
    }

    pub fn write_bucket(self, out: &mut Vec<u8>, table: Table, number: u32) {
        self.write_name(out, &[PACKED_MARK, table.0]);
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }

    pub fn write_never_written(self, out: &mut Vec<u8>) {
        self.write_name(out, b"?");
    }

    pub fn write_name(self, out: &mut Vec<u8>, ending: &[u8]) {
        let mut digits = itoa::Buffer::new();
        let number = digits.format(self.number);
        for part in [self.namespace, ":{", self.source, ":", number, "}"] {
            out.extend_from_slice(part.as_bytes());
        }
        out.extend_from_slice(ending);
    }

    fn name(self, ending: &[u8]) -> Vec<u8> {
        owned(|name| self.write_name(name, ending))
    }
}

fn owned(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut name = Vec::with_capacity(96);
    write(&mut name);
    name
}

/// Where a Cluster puts one of these names: by the XMODEM CRC-16 of its tag, or else of it all.
pub fn hash_slot(name: &[u8]) -> u16 {
    let mut parts = name.split(|byte| matches!(byte, b'{' | b'}'));
    let shift = |crc: u16, _| (crc << 1) ^ ((crc >> 15) * 0x1021);
    let add = |crc: u16, &byte| (0..8).fold(crc ^ (u16::from(byte) << 8), shift);
    parts.nth(1).unwrap_or(name).iter().fold(0, add) % HASH_SLOTS
}

/// Returns the key in a Redis name, if that is the name of a row of this table.
pub fn key_in(name: &[u8], table: Table) -> Option<Key> {
    let ending = name.splitn(2, |&byte| byte == b'}').nth(1)?;
    let mut rest = ending.strip_prefix(&[table.0])?;
    let mut text = Vec::new();
    while let Some((&byte, tail)) = rest.split_first() {
        rest = tail;
        if byte != UUID_MARK {
            text.push(if byte == BRACE_MARK { b'}' } else { byte });
            continue;
        }
        for digits in UUID_GROUPS {
            text.extend(HEXLOWER.encode(rest.split_off(..digits / 2)?).bytes());
            text.push(b'-');
        }
        text.pop();
    }
    str::from_utf8(&text).ok().map(Key::verbatim)
}

fn push_compact(name: &mut Vec<u8>, key: &[u8], tag_end: TagEnd) {
    let ends_tag = |byte: &u8| tag_end == TagEnd::LastBrace && *byte == b'}';
    let escaped = |byte: &u8| if ends_tag(byte) { BRACE_MARK } else { *byte };
    let mut rest = key;
    while let Some((text, after)) = rest.split_first_chunk().filter(|_| key.len() > MAX_PLAIN) {
        if let Some(uuid) = parse_uuid(text).filter(|uuid| !uuid.iter().any(ends_tag)) {
            name.push(UUID_MARK);
            name.extend_from_slice(&uuid);
            rest = after;
        } else {
            name.extend(rest.split_off_first().map(escaped));
        }
    }
    name.extend(rest.iter().map(escaped));
}

fn parse_uuid(text: &[u8; UUID_LENGTH]) -> Option<[u8; 16]> {
    if [text[8], text[13], text[18], text[23]] != [b'-'; 4] {
        return None;
    }
    let mut digits = [0; 32];
    let mut uuid = [0; 16];
    digits[..8].copy_from_slice(&text[..8]);
    digits[8..12].copy_from_slice(&text[9..13]);
    digits[12..16].copy_from_slice(&text[14..18]);
    digits[16..20].copy_from_slice(&text[19..23]);
    digits[20..].copy_from_slice(&text[24..]);
    HEXLOWER.decode_mut(&digits, &mut uuid).ok()?;
    Some(uuid)
}

/// What follows the key in a sorted-set member: a zero byte and the byte count, so that members sort
/// as their keys do.
pub fn member_suffix(bytes: u32) -> [u8; 5] {
    let [a, b, c, d] = bytes.to_be_bytes();
    [0, a, b, c, d]
}

/// A bound that sorts after every member of this key, and before those of any later key.
pub fn past_members_of(key: &Key) -> Vec<u8> {
    [key.as_str().as_bytes(), &[1]].concat()
}

pub fn parse_member(member: &[u8]) -> Option<(Key, u32)> {
    let (key, bytes) = member.split_last_chunk()?;
    let key = str::from_utf8(key.strip_suffix(&[0])?).ok()?;
    Some((Key::verbatim(key), u32::from_be_bytes(*bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::contract::row_key;

    const UUID: &str = "72d3162e-cc78-11e3-81ab-000000000001";

    fn row_name(key: &str) -> Vec<u8> {
        let at = row_key(key);
        Namespace("app".into()).partition_of(&at).row(&at)
    }

    #[test]
    fn the_names_are_pinned() {
        // The CRC-32 of this key is the standard's check value, 0xCBF43926.
        let namespace = Namespace("app".into());
        let at = row_key("123456789");
        let partition = namespace.partition_of(&at);
        assert_eq!(partition.row(&at), b"app:{shop:6}e123456789");
        assert_eq!(partition.blob(&at), b"app:{shop:6}E123456789");
        assert_eq!(partition.index(IndexId(b'q')), b"app:{shop:6}#q");
        assert_eq!(partition.byte_counter(IndexId(b'q')), b"app:{shop:6}+q");
        assert_eq!(partition.directory(at.table), b"app:{shop:6}=e");
        assert_eq!(partition.bucket(at.table, 12), b"app:{shop:6}=e12");
        assert_eq!(&member_suffix(258), b"\0\0\0\x01\x02");
        assert!(row_name(&format!("abc~{UUID}")).ends_with(UUID.as_bytes()));
        let packed = b"}eabcd~\xff\x72\xd3\x16\x2e\xcc\x78\x11\xe3\x81\xab\0\0\0\0\0\x01";
        assert!(row_name(&format!("abcd~{UUID}")).ends_with(packed));
    }

    #[test]
    fn a_hash_slot_comes_from_the_tag_alone() {
        // The check value in the Cluster specification.
        assert_eq!(hash_slot(b"123456789"), 0x31C3);
        assert_eq!(hash_slot(b"app:{123456789}e{x}"), 0x31C3);
    }

    #[test]
    fn every_key_comes_back_from_its_name() {
        let mut rng = fastrand::Rng::with_seed(1);
        let upper = UUID.to_uppercase();
        let marks = "ffffffff-ffff-ffff-ffff-ffffffff7dff";
        let pieces = [UUID, &upper, marks, "72d3162e-", "a", "-", "}", "ÿ", "~"];
        for _ in 0..5_000 {
            let key: String = (0..rng.usize(..6))
                .map(|_| rng.choice(pieces).unwrap())
                .collect();
            assert_eq!(key_in(&row_name(&key), Table(b'e')).unwrap().as_str(), key);
            let (namespace, at) = (Namespace("app".into()), row_key(&key));
            let escaped = namespace.partition_of(&at).with(TagEnd::LastBrace).row(&at);
            assert_eq!(escaped.iter().filter(|&&byte| byte == b'}').count(), 1);
            assert_eq!(key_in(&escaped, Table(b'e')), Some(at.key));
        }
    }
}
