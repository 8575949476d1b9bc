//! The work that no sender is waiting for: late delivery, sweeping, lookups, and emptying the spool.

mod batches;
mod counts;
mod deliver;
mod follow;
pub mod hints;
mod lines;
mod lookups;
mod pace;
mod pause;
mod queue;
mod repair;
mod retention;
mod run;
mod schedule;
mod spool;
mod sweep;
mod unreadable;

pub use run::run;
pub use schedule::Schedule;
