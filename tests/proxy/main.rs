//! Scenarios that drive the real binary over sockets, one topic a file. Start with `support::Rig`.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

#[macro_use]
mod support;

mod access;
mod acks;
mod admin;
mod admin_listing;
mod answers;
mod app_load;
mod backlog;
mod bad_input;
mod batches;
mod capacity;
mod cli;
mod compact;
mod config;
mod console;
mod credentials;
mod delivery;
mod distant_store;
mod encryption;
mod erasure;
mod events;
mod fidelity;
mod filters;
mod flood;
mod full_disk;
mod handshakes;
mod handshakes_by_post;
mod idle;
mod inbox;
mod inject;
mod injector;
mod key_conflicts;
mod keys;
mod limits;
mod lookup;
mod mongodb_server;
mod notify;
mod observe;
mod odd_apps;
mod outage;
mod pace;
mod pass;
mod postgres_server;
mod presets;
mod protocols;
mod reconcile;
mod records;
mod records_echo;
mod records_lines;
mod records_turns;
mod redis_failover;
mod redis_rented;
mod redis_replicas;
mod redis_server;
mod reloading;
mod repeats;
mod retention;
mod routing;
mod selectors;
mod send;
mod shutdown;
mod signatures;
mod spellings;
mod spool;
mod stored_format;
mod telemetry;
mod tenant_files;
mod tenants;
mod unknown;
mod unreadable;
