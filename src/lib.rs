//! oncegate: a reverse proxy that makes webhooks arrive once.
//!
//! This library is not a stable API. It exists for the `oncegate` binary, its benchmarks and its
//! fuzz targets, and any release may change it. `docs/architecture.md` maps the modules.

mod admin;

pub mod cli;
mod config;
mod db;
mod delivery;
mod fetch;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod kubernetes;
mod message;
mod model;
mod notify;
mod pipeline;
mod provider;
mod proxy;
mod resources;
mod rules;
mod runtime;
mod server;
mod settings;
#[cfg(test)]
mod simulation;
mod source;
mod store;
mod tcp;
mod telemetry;
mod upstream;
mod worker;
