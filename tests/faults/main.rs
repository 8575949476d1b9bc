//! The fault run: replicas under load while their world breaks. See `docs/faults.md`.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::string_slice,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

#[allow(unused_macros, reason = "the toolkit offers more than this crate uses")]
#[path = "../proxy/support/mod.rs"]
mod support;

mod app;
mod checker;
mod disk;
mod event;
mod evidence;
mod lag;
mod logs;
mod long;
#[cfg(feature = "mongodb")]
mod mongo;
mod operator;
mod options;
mod partition;
mod plan;
mod planted;
mod postgres;
mod replica;
mod report;
mod round;
mod senders;
mod settings;
mod setup;
mod short;
mod source;
mod store;
mod stored;
mod traffic;
mod world;
