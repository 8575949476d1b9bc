//! The layout of `store.compact`, which is part of the stored format.
//!
//! A key with an expiry costs Redis over a hundred bytes, and a field of a small hash costs four.
//! So a final row gives up its key, and becomes an *entry* in a hash called a *bucket*. While the
//! row has a key again, that key is what counts.
//!
//! Each partition of a table has a *directory*, which holds its *size*: the number of its buckets.
//! They grow and shrink one at a time by linear hashing, so that they stay well filled at any scale.
//! Scripts must declare their keys, so a replica names a bucket by the size that it last saw. If
//! that is the wrong bucket, the script runs nothing of that call, and says what the size is now.
//!
//! Each entry has its own expiry. Writes to a bucket purge it, and Redis expires a bucket with its
//! last entry and a directory with its last bucket. So memory comes back with no replica running.

pub(super) mod directory;
pub(super) mod entry;
pub mod field;
pub(super) mod read;
