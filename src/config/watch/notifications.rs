//! Asks inotify about the files in some directories, wherever their symlinks lead.
//!
//! A watch on a directory covers all of its files, so the usual layouts take one or two watches.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, Event, Reader, WatchFlags};
use rustix::io::Errno;

use super::files::is_hidden;

const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE);
/// As many symlinks as Linux follows in one path.
const MAX_LINKS: u32 = 40;
/// As many events as Linux queues by default.
const MAX_EVENTS: usize = 16_384;
/// The least that Linux allows a user by default.
const DEFAULT_USER_WATCHES: usize = 8192;

type Watch = i32;

/// Dropping it gives all its watches back.
pub struct Notifications {
    inotify: OwnedFd,
    /// The directories in which every name matters.
    whole: HashSet<Watch>,
    /// For the others, the names that a symlink leads through.
    names: HashMap<Watch, HashSet<OsString>>,
}

impl Notifications {
    /// Covers every change after it returns, except to the paths of the directories themselves.
    pub fn of(directories: &[&Path]) -> io::Result<Self> {
        Self::within(directories, share_of_watches())
    }

    fn within(directories: &[&Path], max_watches: usize) -> io::Result<Self> {
        let mut walk = Walk {
            notifications: Self {
                inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
                whole: HashSet::new(),
                names: HashMap::new(),
            },
            watches: HashMap::new(),
            max_watches,
        };
        for directory in directories.iter().flat_map(fs::canonicalize) {
            walk.directory(&directory)?;
        }
        Ok(walk.notifications)
    }

    /// Whether a file may have changed since the last call. It does not wait.
    pub fn has_any(&self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = Reader::new(&self.inotify, &mut buffer);
        for _ in 0..MAX_EVENTS {
            match events.next() {
                Ok(event) if !self.matters(&event) => {}
                Err(Errno::AGAIN) => return false,
                _ => break,
            }
        }
        true
    }

    /// An event without a name is about the watched thing itself, or says that events were lost.
    fn matters(&self, event: &Event) -> bool {
        let names = self.names.get(&event.wd());
        let is_named = |name| names.is_some_and(|names| names.contains(OsStr::from_bytes(name)));
        self.whole.contains(&event.wd())
            || (event.file_name()).is_none_or(|name| is_named(name.to_bytes()))
    }
}

/// A quarter of the limit, because all of a user's programs share it, even across containers.
fn share_of_watches() -> usize {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
    limit.trim().parse().unwrap_or(DEFAULT_USER_WATCHES) / 4
}

/// Watches each directory before it looks inside, so that no change falls between the two.
struct Walk {
    notifications: Notifications,
    watches: HashMap<PathBuf, Watch>,
    max_watches: usize,
}

impl Walk {
    fn directory(&mut self, directory: &Path) -> io::Result<()> {
        let watch = self.watch(directory)?;
        self.notifications.whole.extend(watch);
        // What cannot be listed cannot be loaded either, and the load says why.
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        for name in entries.map(|entry| entry.file_name()) {
            let mut links_left = MAX_LINKS;
            if !is_hidden(&name)
                && let Some(file) = self.follow(directory, name.as_ref(), &mut links_left)?
                && file
                    .metadata()
                    .is_ok_and(|it| it.is_file() && it.nlink() > 1)
            {
                // A write through another hard link tells only that link's directory.
                self.watch(&file)?;
            }
        }
        Ok(())
    }

    /// Resolves a path as Linux does, and watches each name on the way. Returns where it ends, or
    /// `None` if it leads nowhere.
    fn follow(
        &mut self,
        from: &Path,
        path: &Path,
        links_left: &mut u32,
    ) -> io::Result<Option<PathBuf>> {
        let mut at = from.to_owned();
        for component in path.components() {
            match component {
                Component::RootDir => at.push(component),
                Component::ParentDir => drop(at.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => match self.step(&at, name, links_left)? {
                    Some(next) => at = next,
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(at))
    }

    fn step(
        &mut self,
        directory: &Path,
        name: &OsStr,
        links_left: &mut u32,
    ) -> io::Result<Option<PathBuf>> {
        let watch = self.watch(directory)?;
        let Notifications { whole, names, .. } = &mut self.notifications;
        if let Some(watch) = watch.filter(|watch| !whole.contains(watch)) {
            names.entry(watch).or_default().insert(name.into());
        }
        let path = directory.join(name);
        match fs::read_link(&path) {
            Ok(target) if *links_left > 0 => {
                *links_left -= 1;
                self.follow(directory, &target, links_left)
            }
            // It is there, and is no symlink.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(Some(path)),
            _ => Ok(None),
        }
    }

    /// Returns `None` for what has just been removed, which its own directory reports.
    fn watch(&mut self, path: &Path) -> io::Result<Option<Watch>> {
        const TOO_MANY: &str = "too few watches are left; raise fs.inotify.max_user_watches";
        if let Some(known) = self.watches.get(path) {
            return Ok(Some(*known));
        }
        if self.watches.len() >= self.max_watches {
            return Err(io::Error::other(TOO_MANY));
        }
        match inotify::add_watch(&self.notifications.inotify, path, CHANGES) {
            Ok(watch) => {
                self.watches.insert(path.into(), watch);
                Ok(Some(watch))
            }
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(Errno::NOSPC) => Err(io::Error::other(TOO_MANY)),
            Err(error) => Err(io::Error::other(format!("{}: {error}", path.display()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_kubernetes_volume_takes_two_watches_and_more_than_the_share_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let volume = folder.path();
        fs::create_dir(volume.join("..1")).unwrap();
        symlink("..1", volume.join("..data")).unwrap();
        for name in (0..50).map(|number| number.to_string()) {
            fs::write(volume.join("..1").join(&name), "secret").unwrap();
            symlink(format!("..data/{name}"), volume.join(name)).unwrap();
        }
        assert!(Notifications::within(&[volume], 2).is_ok());
        let error = Notifications::within(&[volume], 1).err().unwrap();
        assert!(error.to_string().contains("max_user_watches"));
    }
}
