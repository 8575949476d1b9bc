//! The services that get a source's events to its app. `pipeline` calls them in order.

mod attempt;
mod batches;
mod claims;
mod context;
mod elements;
mod forwarder;
mod line_notes;
mod lines;
mod lookup;
mod operator;
mod pending_writes;
mod poller;
mod record_locks;
mod records;
mod response_body;
mod settler;
mod stored_requests;
mod stored_response;
mod tasks;
mod waker;

pub use attempt::{Attempt, Exchange};
pub use batches::BatchCheck;
pub use claims::{Claim, ClaimError, ClaimRequest, ClaimResult, new_owner};
pub use context::{SourceContext, SourceParts};
pub use lines::{Turn, tickets_of};
pub use operator::operate;
pub use record_locks::LockSet;
pub use records::RecordRows;
pub use stored_response::restore_response;
pub use tasks::Tasks;
pub use waker::Run;
