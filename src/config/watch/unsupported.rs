//! Takes the place of `notifications.rs` on a system without inotify.

use std::io;
use std::path::Path;

pub enum Notifications {}

impl Notifications {
    pub fn of(_directories: &[&Path]) -> io::Result<Self> {
        Err(io::Error::other("only Linux has inotify"))
    }

    pub fn has_any(&self) -> bool {
        match *self {}
    }
}
