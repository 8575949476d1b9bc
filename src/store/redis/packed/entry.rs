//! The entry of a packed row.
//!
//! | Bytes | What they hold |
//! |---|---|
//! | 6 | The time of the write |
//! | 2 | The time to live: three bits for a unit, and thirteen for how many |
//! | 1 | 0 if the whole value follows, or else the shape of a short one |
//!
//! The first eight bytes serve as the row's revision.
//!
//! Nearly every final value is 2, any four bytes, a recent time as a varint, 1, and then 0 or 1. Its
//! short form is the four bytes, and then the time of the write less that time. `packed.lua` adds
//! that difference, since only it knows the store's time.

use std::time::Duration;

use bytes::{Buf, Bytes};

use super::field::MAX_LENGTH;
use crate::model::Millis;
use crate::store::{Blob, Revision, Row, Write};

const HEADER: usize = 8;
const WHOLE: u8 = 0;
/// In milliseconds. The unit after these means forever.
const TTL_UNITS: [u64; 5] = [1, 1000, 60_000, 3_600_000, 86_400_000];
const TTL_COUNT_BITS: u32 = 13;

/// What `packed.lua` needs to make an entry.
pub struct Draft {
    pub ttl: u16,
    pub body: Vec<u8>,
    /// The time in a short value.
    pub time: u64,
}

impl Draft {
    /// Returns `None` unless the write leaves a final row that is small and stands alone.
    pub fn of(write: &Write) -> Option<Self> {
        let stands_alone =
            write.add_entry.is_none() && matches!(write.blob, Blob::None | Blob::Drop);
        if !write.is_final || !stands_alone || HEADER + 1 + write.value.len() > MAX_LENGTH {
            return None;
        }
        let whole = || ([&[WHOLE], &write.value[..]].concat(), 0);
        let (body, time) = shorten(&write.value).unwrap_or_else(whole);
        let ttl = encode_ttl(write.ttl)?;
        Some(Self { ttl, body, time })
    }
}

/// A row as it was read from a bucket.
pub struct Entry {
    pub row: Row,
    expiry: Option<Millis>,
}

impl Entry {
    pub fn decode(entry: &[u8]) -> Option<Self> {
        let (header, body) = entry.split_first_chunk::<HEADER>()?;
        let mut fields = header.as_slice();
        let written_at = Millis(fields.try_get_uint(6).ok()?);
        let ttl = decode_ttl(fields.try_get_u16().ok()?);
        let value = match body {
            [WHOLE, value @ ..] => Bytes::copy_from_slice(value),
            short => restore(short, written_at)?,
        };
        Some(Self {
            expiry: ttl.map(|ttl| written_at + ttl),
            row: Row {
                revision: Revision(*header),
                written_at,
                value,
            },
        })
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.expiry.is_none_or(|expiry| expiry > now)
    }
}

fn shorten(value: &[u8]) -> Option<(Vec<u8>, u64)> {
    let &[2, a, b, c, d, ref varint @ .., 1, flag @ (0 | 1)] = value else {
        return None;
    };
    let add = |time: u64, byte: &u8| time << 7 | u64::from(byte & 0x7f);
    let time = varint.iter().rev().fold(0, add);
    (*varint == to_varint(time)).then(|| (vec![1 + flag, a, b, c, d], time))
}

fn restore(short: &[u8], written_at: Millis) -> Option<Bytes> {
    let &[shape @ (1 | 2), a, b, c, d, ref age @ ..] = short else {
        return None;
    };
    let width = Some(age.len()).filter(|width| matches!(width, 2 | 4 | 6))?;
    let age = { age }.try_get_int(width).ok()?;
    let time = to_varint(written_at.0.checked_add_signed(-age)?);
    Some(
        [&[2, a, b, c, d], &time[..], &[1, shape - 1]]
            .concat()
            .into(),
    )
}

fn to_varint(time: u64) -> [u8; 6] {
    std::array::from_fn(|at| (time >> (7 * at)) as u8 & 0x7f | u8::from(at < 5) << 7)
}

/// Rounds up, by less than a hundredth. Returns `None` for more than 22 years.
fn encode_ttl(ttl: Option<Duration>) -> Option<u16> {
    let Some(ttl) = ttl else {
        return Some((TTL_UNITS.len() as u16) << TTL_COUNT_BITS);
    };
    (0..).zip(TTL_UNITS).find_map(|(number, unit): (u16, u64)| {
        let count = ttl.as_millis().max(1).div_ceil(unit.into());
        (count >> TTL_COUNT_BITS == 0).then_some(number << TTL_COUNT_BITS | count as u16)
    })
}

fn decode_ttl(code: u16) -> Option<Duration> {
    let unit = TTL_UNITS.get(usize::from(code >> TTL_COUNT_BITS))?;
    let count = u64::from(code) % (1 << TTL_COUNT_BITS);
    Some(Duration::from_millis(count * unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ttl_is_never_shortened_and_the_usual_ones_are_exact() {
        let kept = |ttl| decode_ttl(encode_ttl(ttl).unwrap());
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let ttl = Duration::from_millis(1 + (rng.u64(..1 << 39) >> rng.u32(..39)));
            assert!((ttl..=ttl.mul_f64(1.01)).contains(&kept(Some(ttl)).unwrap()));
        }
        for text in ["1500ms", "90s", "36h", "7d", "30d", "400d"] {
            let ttl = humantime::parse_duration(text).ok();
            assert_eq!(kept(ttl), ttl);
        }
        assert_eq!(kept(None), None);
        assert_eq!(encode_ttl(Some(Duration::MAX)), None);
    }
}
