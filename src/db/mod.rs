//! Typed events, elements and records on top of a store's bytes: their encoding, their indexes,
//! the limits on what is stored, and the compare-and-swap loop.

mod arrivals;
pub mod cas;
mod changes;
mod clock;
pub mod codec;
mod database;
mod event_store;
mod failure_log;
mod hints;
mod indexes;
mod keys;
mod pages;
mod problems;
mod requests;
mod state_index;
mod storable;
pub mod stored;
mod tickets;
mod usage;
mod versioned;

pub use database::Database;
pub use event_store::EventStore;
pub use indexes::Indexes;
pub use keys::Keys;
pub use pages::{PAGE, Pages};
pub use requests::{Reencryption, Requests};
pub use state_index::{FOREVER, SourceStats, StateIndex};
pub use storable::StorableRequest;
pub use tickets::Tickets;
pub use versioned::Versioned;
