//! The state machine for one event, from its claim to its settlement.

mod claim;
mod conclusion;
mod lookup;
mod queue;
mod retention;
mod settle;
#[cfg(test)]
mod tests;
mod turn;

pub use claim::{ClaimDecision, DeliveryMeta, Intent, RequestSize, claim, claim_queued};
pub use conclusion::RetryHints;
pub use lookup::{LookupResult, begin_lookup, end_lookup, next_lookup};
pub use queue::{ARRIVALS_RUN_AHEAD, MAX_BUSY_STREAK, due_now, restore_queued};
pub use retention::expire_request;
pub use settle::{AttemptReport, record_unclaimed, settle, supersede, sweep};
pub use turn::{has_place_in, in_line, in_line_since, is_parked, keeps_its_place, park, wake};
