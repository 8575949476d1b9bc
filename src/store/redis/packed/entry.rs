//! The entry of a packed row.
//!
//! | Bits | What they hold |
//! |---|---|
//! | 4 | 0 if the whole value follows, or else the shape of a short one |
//! | 44 | The time of the write |
//! | 3 | The unit of the time to live |
//! | 13 | How many of that unit |
//!
//! These eight bytes also serve as the row's revision.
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
const TIME_BITS: u32 = 44;
/// In milliseconds. The unit after these means forever.
const TTL_UNITS: [u64; 6] = [1, 50, 1000, 60_000, 3_600_000, 86_400_000];
const TTL_COUNT_BITS: u32 = 13;

/// What `packed.lua` needs to make an entry.
pub struct Draft {
    pub shape: u8,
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
        if !write.is_final || !stands_alone || HEADER + write.value.len() > MAX_LENGTH {
            return None;
        }
        let whole = || (WHOLE, write.value.to_vec(), 0);
        let (shape, body, time) = shorten(&write.value).unwrap_or_else(whole);
        Some(Self {
            shape,
            ttl: encode_ttl(write.ttl)?,
            body,
            time,
        })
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
        let shape_and_time = fields.try_get_uint(6).ok()?;
        let written_at = Millis(shape_and_time % (1 << TIME_BITS));
        let ttl = decode_ttl(fields.try_get_u16().ok()?);
        let value = match (shape_and_time >> TIME_BITS) as u8 {
            WHOLE => Bytes::copy_from_slice(body),
            shape => restore(shape, body, written_at)?,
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

/// Returns the shape, the four bytes and the time.
fn shorten(value: &[u8]) -> Option<(u8, Vec<u8>, u64)> {
    let &[2, a, b, c, d, ref varint @ .., 1, flag @ (0 | 1)] = value else {
        return None;
    };
    let add = |time: u64, byte: &u8| time << 7 | u64::from(byte & 0x7f);
    let time = varint.iter().rev().fold(0, add);
    (*varint == to_varint(time)).then(|| (1 + flag, vec![a, b, c, d], time))
}

fn restore(shape: u8, short: &[u8], written_at: Millis) -> Option<Bytes> {
    let (1 | 2, &[a, b, c, d, ref age @ ..]) = (shape, short) else {
        return None;
    };
    let width = Some(age.len()).filter(|width| matches!(width, 1..=6))?;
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
