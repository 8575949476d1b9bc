//! Listeners and their limits.

mod connection;
mod linger;
mod listener;
mod status;

pub use listener::{Limits, Listener};
pub use status::{Readiness, status};
