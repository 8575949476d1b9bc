//! Listeners and their limits.

mod linger;
mod listener;
mod status;

pub use listener::{Limits, Listener};
pub use status::{Readiness, status};
