//! Storage of opaque bytes. A store offers compare-and-swap of a row together with its blob and its
//! index entry, timed by the store's own clock. It knows nothing of events or their states.

#[cfg(test)]
mod contract;
mod error;
mod interface;
#[cfg(test)]
pub mod memory;
#[cfg(feature = "mongodb")]
pub mod mongodb;
mod namespace;
mod open;
pub mod postgres;
pub mod redis;
mod settings;
pub mod sqlite;
mod types;

pub use error::StoreError;
pub use interface::{Call, Store};
pub use namespace::Namespace;
pub use open::open;
pub use settings::StoreSettings;
pub use types::{
    Blob, Health, Hints, IndexEntry, IndexId, IndexRef, IndexStats, Range, Revision, Row, RowKey,
    RowScan, Scan, Snapshot, SourceId, Stats, Swap, Table, Write,
};
