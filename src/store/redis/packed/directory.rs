//! Which bucket has a field. `packed.lua` does the same sums.

use std::collections::HashMap;

use parking_lot::Mutex;
use sha1::{Digest, Sha1};

use crate::store::redis::keys::Partition;
use crate::store::{RowKey, SourceId, Table};

/// The number of a directory's buckets. It is zero if there is no directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size(pub u32);

/// The hash of a field. It is SHA-1, because that is what Lua has.
pub fn hash(field: &[u8]) -> u32 {
    let digest = Sha1::digest(field);
    digest.first_chunk().copied().map_or(0, u32::from_be_bytes)
}

impl Size {
    /// Reads a directory: its size, then when its last entry expires.
    pub fn of(directory: &[u8]) -> Option<Self> {
        let [a, b, c, d, ..] = <[u8; 10]>::try_from(directory).ok()?;
        Some(Self(u32::from_be_bytes([a, b, c, d])))
    }

    pub fn bucket_of(self, hash: u32) -> u32 {
        hash & self.mask_for(hash)
    }

    /// The two buckets of the next split, and then those of the next merge. Each parent comes first.
    pub fn resized_buckets(self) -> [u32; 4] {
        let parent = |child: u32| child - child.checked_ilog2().map_or(0, |bit| 1 << bit);
        let last = self.0.saturating_sub(1);
        [parent(self.0), self.0, parent(last), last]
    }

    /// Returns the bucket at a position of a scan, and the position after it. A position is a hash
    /// with its bits reversed. A bucket is then one run of positions, which a resize only divides or
    /// joins, so a scan misses nothing.
    pub fn bucket_at(self, position: u32) -> (u32, Option<u32>) {
        let hash = position.reverse_bits();
        let mask = self.mask_for(hash);
        let next = (position | !mask.reverse_bits()).checked_add(1);
        (hash & mask, next)
    }

    /// The low bits that are the number of this hash's bucket.
    fn mask_for(self, hash: u32) -> u32 {
        let last = self.0.saturating_sub(1);
        let wide = u32::MAX.checked_shr(last.leading_zeros()).unwrap_or(0);
        let narrow = wide >> 1;
        let is_split = (hash & narrow) + (wide - narrow) <= last;
        if is_split { wide } else { narrow }
    }
}

/// The sizes of directories as a replica last saw them. A wrong one only costs a round trip.
#[derive(Default)]
pub struct KnownSizes(Mutex<HashMap<(SourceId, Table, u32), Size>>);

impl KnownSizes {
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn get(&self, partition: Partition, row_key: &RowKey) -> Size {
        let id = (row_key.source.clone(), row_key.table, partition.number());
        self.0.lock().get(&id).copied().unwrap_or_default()
    }

    pub fn set(&self, partition: Partition, row_key: &RowKey, size: Size) {
        let id = (row_key.source.clone(), row_key.table, partition.number());
        match size {
            Size(0) => self.0.lock().remove(&id),
            _ => self.0.lock().insert(id, size),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resize_moves_fields_only_between_its_two_buckets() {
        for size in 1..70 {
            let [parent, child, ..] = Size(size).resized_buckets();
            assert_eq!(Size(size + 1).resized_buckets()[2..], [parent, child]);
            for hash in (0..256).chain([u32::MAX]) {
                let (before, after) = (Size(size).bucket_of(hash), Size(size + 1).bucket_of(hash));
                assert!(before < size);
                assert!(before == after || (before, after) == (parent, child));
            }
        }
    }

    #[test]
    fn a_scan_visits_each_bucket_once() {
        for size in 1..70 {
            let (mut seen, mut position) = (Vec::new(), Some(0));
            while let Some((bucket, next)) = position.map(|at| Size(size).bucket_at(at)) {
                seen.push(bucket);
                position = next;
            }
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(0..size));
        }
    }
}
