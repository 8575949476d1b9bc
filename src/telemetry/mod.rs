//! Metrics and logs.

pub mod log;
mod metrics;
mod sink;

pub use metrics::{Metrics, OpenState, Operation, OutcomeMetrics, SourceMetrics, StoreMetrics};
