//! The field of a packed row: its whole key, in fewer bits.
//!
//! Each part of the key starts with three bits that name its alphabet. A UUID then has its 32
//! digits. Any other part has seven bits of length, and then its characters.

use crate::model::Key;

/// The longest field or entry. With a longer one, Redis would give up the compact form of the hash.
pub const MAX_LENGTH: usize = 64;
const SEPARATOR: u8 = b'~';
const KIND_BITS: u32 = 3;
const LENGTH_BITS: u32 = 7;
const UUID_DASHES: [usize; 4] = [8, 13, 18, 23];
const UUID_LENGTH: usize = 36;
/// The kind that follows those in `ALPHABETS`.
const UUID: u8 = 4;

const HEX: Alphabet = Alphabet::Listed(b"0123456789abcdef");
/// A part takes the first of these that has all its characters.
const ALPHABETS: [Alphabet; 4] = [
    HEX,
    Alphabet::Listed(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"),
    Alphabet::LowBits(7),
    Alphabet::LowBits(8),
];

#[derive(Clone, Copy)]
enum Alphabet {
    Listed(&'static [u8]),
    LowBits(u32),
}

impl Alphabet {
    fn bits(self) -> u32 {
        match self {
            Self::Listed(letters) => letters.len().ilog2(),
            Self::LowBits(bits) => bits,
        }
    }

    fn code(self, letter: u8) -> Option<u8> {
        match self {
            Self::Listed(letters) => Some(letters.iter().position(|&it| it == letter)? as u8),
            Self::LowBits(bits) => (u32::from(letter) >> bits == 0).then_some(letter),
        }
    }

    fn letter(self, code: u8) -> Option<u8> {
        match self {
            Self::Listed(letters) => letters.get(usize::from(code)).copied(),
            Self::LowBits(_) => Some(code),
        }
    }
}

/// Returns `None` if the key is too long to be packed.
pub fn encode(key: &Key) -> Option<Vec<u8>> {
    let mut field = BitWriter::default();
    for part in key.as_str().as_bytes().split(|&byte| byte == SEPARATOR) {
        if is_uuid(part) {
            field.put(UUID, KIND_BITS);
            field.put_text(part, HEX);
            continue;
        }
        let has_all = |alphabet: Alphabet| part.iter().all(|&it| alphabet.code(it).is_some());
        let (kind, alphabet) = (0..).zip(ALPHABETS).find(|&(_, it)| has_all(it))?;
        field.put(kind, KIND_BITS);
        field.put(i8::try_from(part.len()).ok()?.unsigned_abs(), LENGTH_BITS);
        field.put_text(part, alphabet);
    }
    Some(field.finish()).filter(|field| field.len() <= MAX_LENGTH)
}

/// Returns `None` for anything but the field of a key, such as a bucket's summary.
pub fn decode(field: &[u8]) -> Option<Key> {
    let mut field = BitReader::of(field);
    let mut text = Vec::with_capacity(2 * MAX_LENGTH);
    loop {
        let kind = field.take(KIND_BITS)?;
        let (alphabet, length) = match kind {
            UUID => (HEX, UUID_LENGTH),
            _ => (
                *ALPHABETS.get(usize::from(kind))?,
                field.take(LENGTH_BITS)?.into(),
            ),
        };
        for at in 0..length {
            text.push(match kind == UUID && UUID_DASHES.contains(&at) {
                true => b'-',
                false => alphabet.letter(field.take(alphabet.bits())?)?,
            });
        }
        if field.is_at_padding() {
            return str::from_utf8(&text).ok().map(Key::verbatim);
        }
        text.push(SEPARATOR);
    }
}

fn is_uuid(part: &[u8]) -> bool {
    let fits = |(at, &letter)| match UUID_DASHES.contains(&at) {
        true => letter == b'-',
        false => HEX.code(letter).is_some(),
    };
    part.len() == UUID_LENGTH && part.iter().enumerate().all(fits)
}

#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    pending: u32,
    pending_bits: u32,
}

impl BitWriter {
    fn put(&mut self, code: u8, bits: u32) {
        self.pending = self.pending << bits | u32::from(code);
        self.pending_bits += bits;
        if self.pending_bits >= 8 {
            self.pending_bits -= 8;
            self.bytes.push((self.pending >> self.pending_bits) as u8);
        }
    }

    /// Leaves out what the alphabet lacks, which can only be the dashes of a UUID.
    fn put_text(&mut self, text: &[u8], alphabet: Alphabet) {
        self.bytes.reserve(MAX_LENGTH);
        for code in text.iter().filter_map(|&letter| alphabet.code(letter)) {
            self.put(code, alphabet.bits());
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.put(0, 7);
        self.bytes
    }
}

struct BitReader<'a> {
    bytes: &'a [u8],
    pending: u32,
    pending_bits: u32,
}

impl<'a> BitReader<'a> {
    fn of(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            pending: 0,
            pending_bits: 0,
        }
    }

    fn take(&mut self, bits: u32) -> Option<u8> {
        if self.pending_bits < bits {
            self.pending = self.pending << 8 | u32::from(*self.bytes.split_off_first()?);
            self.pending_bits += 8;
        }
        self.pending_bits -= bits;
        Some((self.pending >> self.pending_bits & ((1 << bits) - 1)) as u8)
    }

    /// A part takes at least ten bits, so it cannot hide in the last byte.
    fn is_at_padding(&self) -> bool {
        self.bytes.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A_UUID: &str = "72d3162e-cc78-11e3-81ab-000000000001";

    #[test]
    fn every_key_comes_back_from_its_field() {
        let mut rng = fastrand::Rng::with_seed(1);
        let upper = A_UUID.to_uppercase();
        let pieces = [A_UUID, &upper, "0", "f", "Z", "-", ".", "}", "ÿ", "~", "~"];
        let mut packed = 0;
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(..7))
                .map(|_| rng.choice(pieces).unwrap())
                .collect();
            let key = Key::verbatim(&text);
            if let Some(field) = encode(&key) {
                assert!((2..=MAX_LENGTH).contains(&field.len()));
                assert_eq!(decode(&field), Some(key));
                packed += 1;
            }
        }
        assert!(packed > 15_000, "{packed}");
        assert_eq!(decode(b"#"), None);
    }

    #[test]
    fn the_usual_keys_are_short() {
        for (text, length) in [
            (A_UUID.to_owned(), Some(17)),
            (format!("292430182~issues~{A_UUID}"), Some(28)),
            ("Z".repeat(36), Some(29)),
            (".".repeat(36), Some(33)),
            (format!("{A_UUID}~{}", "f".repeat(64)), Some(50)),
            ("Z".repeat(84), None),
            ("0".repeat(256), None),
        ] {
            let field = encode(&Key::verbatim(&text));
            assert_eq!(field.map(|field| field.len()), length, "{text}");
        }
    }
}
