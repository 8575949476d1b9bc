//! The state machine for a business record, and the rules about its events.

mod line;
mod rule;
mod state;
mod version;
mod violation;

pub use line::{LineId, PARKED_BEFORE, Ticket};
pub use rule::{Compare, Echo, OnStale, Rule};
pub use state::{Delivered, LockRequest, Record, RecordFields, Waiter};
pub use version::Version;
pub use violation::{Violation, ViolationKind};
