//! oncegate: a reverse proxy that makes webhooks arrive once.

mod config;
mod model;
mod provider;
mod store;

fn main() {}
