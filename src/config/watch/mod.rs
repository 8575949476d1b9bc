//! Tells when a file that a configuration was read from has changed.

mod files;
#[cfg(target_os = "linux")]
mod notifications;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod notifications;
mod watcher;

pub use files::WatchedFiles;
pub use watcher::Watcher;
