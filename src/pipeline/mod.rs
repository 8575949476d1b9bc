//! A webhook's way through oncegate, with one file for each phase. Start at `Pipeline::run`.

mod access;
mod admission;
mod authenticate;
mod claim;
mod classify;
mod disposition;
mod filter;
mod forward;
mod identify;
mod late;
mod phases;
mod read;
mod respond;
mod response_table;
mod route;
mod settle;
mod webhook;

pub use disposition::{Disposition, Rejection};
pub use late::{Loaded, deliver_queued, enqueue_spooled, load_queued};
pub use phases::{Handled, Pipeline};
pub use read::Inbound;
pub use respond::{EVENT_HEADER, OUTCOME_HEADER, respond_without_source};
