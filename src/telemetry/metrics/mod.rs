//! Prometheus metrics. Every series exists from start-up, unless `compact` leaves it out, and no
//! label comes from a request.

mod compact;
mod families;
mod registrar;
mod source;
mod store;

pub use families::Metrics;
pub use source::{OpenState, OutcomeMetrics, SourceMetrics};
pub use store::{Operation, StoreMetrics};
