//! Looks for changes without reading thousands of tenants' files each time.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::files::{Directories, WatchedFiles};
use super::notifications::Notifications;

/// How many tenants' files an idle process reads in a second. Up to this many are always read.
const FILES_PER_SECOND: usize = 100;
/// The longest time for which a change that leaves no sign can go unseen.
const MAX_UNREAD: Duration = Duration::from_secs(60);

/// Reads single files at every look. It reads directories only after a sign of change, and now and
/// then without one, since some file systems send no notifications.
#[derive(Default)]
pub struct Watcher {
    last: Option<Reading>,
}

/// One reading of the directories.
struct Reading {
    directories: Directories,
    /// When to read them again, even without a sign.
    expires: Instant,
    /// It dates from before the reading. Without it, every look reads.
    signs: io::Result<Signs>,
}

impl Watcher {
    /// Returns the files of a load as they are now, for comparison.
    pub fn look(&mut self, loaded: &WatchedFiles, now: Instant) -> WatchedFiles {
        let count = loaded.directories().file_count();
        let last = self.last.take();
        if count <= FILES_PER_SECOND {
            return loaded.reread();
        }
        let signs = match last {
            // A change that is not loaded yet may still be going on, so it is read again.
            Some(last) if last.is_quiet(loaded.directories()) => {
                if now < last.expires {
                    self.last = Some(last);
                    return loaded.reread_files();
                }
                last.signs
            }
            Some(last) if last.signs.is_err() && now < last.expires => {
                self.last = Some(last);
                return loaded.reread();
            }
            last => {
                // This gives the old watches back before new ones are taken.
                let has_warned = last.is_some_and(|last| last.signs.is_err());
                Signs::of(loaded.directories()).inspect_err(|error| {
                    if !has_warned {
                        tracing::warn!(
                            %error,
                            "cannot use inotify; every tenant's file is read each second, which costs more CPU"
                        );
                    }
                })
            }
        };
        let look = loaded.reread();
        let unread = Duration::from_secs((count / FILES_PER_SECOND) as u64);
        self.last = Some(Reading {
            directories: look.directories().clone(),
            expires: now + unread.min(MAX_UNREAD),
            signs,
        });
        look
    }
}

impl Reading {
    /// Whether it found what was loaded, and nothing has happened since.
    fn is_quiet(&self, loaded: &Directories) -> bool {
        let is_quiet = |signs: &Signs| signs.stamps == stamps(loaded) && !signs.files.has_any();
        self.directories == *loaded && self.signs.as_ref().is_ok_and(is_quiet)
    }
}

/// The cheap ways to learn that directories may have changed.
struct Signs {
    stamps: Vec<Option<Stamp>>,
    files: Notifications,
}

impl Signs {
    fn of(directories: &Directories) -> io::Result<Self> {
        Ok(Self {
            stamps: stamps(directories),
            files: Notifications::of(&directories.paths())?,
        })
    }
}

/// A directory's identity and times. On any file system, these change when a name in it comes or
/// goes, and when its path leads elsewhere.
type Stamp = ([u64; 2], [i64; 4]);

fn stamps(directories: &Directories) -> Vec<Option<Stamp>> {
    let stamp = |path: &Path| {
        let it = path.metadata().ok()?;
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        Some(([it.dev(), it.ino()], times))
    };
    directories.paths().into_iter().map(stamp).collect()
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A watcher at rest. Its clock stands still, so only a sign makes it read.
    struct Scene {
        root: tempfile::TempDir,
        watcher: Watcher,
        loaded: WatchedFiles,
        now: Instant,
    }

    impl Scene {
        /// `shops` leads to 300 plain files, and to one of each kind of link.
        fn new() -> Self {
            let root = tempfile::tempdir().unwrap();
            let at = |name: &str| root.path().join(name);
            let files = [
                "one/..1/k8s",
                "one/..2/k8s",
                "two/0",
                "vault/1/far",
                "vault/2/far",
            ];
            let plain = (0..300).map(|number| format!("one/{number}"));
            for name in plain.chain(files.map(String::from)) {
                fs::create_dir_all(at(&name).parent().unwrap()).unwrap();
                fs::write(at(&name), &name).unwrap();
            }
            for (link, target) in [
                ("shops", "one".into()),
                ("one/..data", "..1".into()),
                ("one/k8s", "..data/k8s".into()),
                ("vault/current", "1".into()),
                ("one/far", at("vault/current/far")),
                ("one/dangling", "../vault/late/secret".into()),
                ("one/loop", "loop".into()),
            ] {
                symlink::<std::path::PathBuf, _>(target, at(link)).unwrap();
            }
            fs::hard_link(at("one/1"), at("hard")).unwrap();
            fs::write(at("config"), "old").unwrap();
            let mut loaded = WatchedFiles::default();
            loaded.read(&at("config")).unwrap();
            loaded.read_directory(&at("shops")).unwrap();
            let mut scene = Self {
                root,
                watcher: Watcher::default(),
                loaded,
                now: Instant::now(),
            };
            assert!(!scene.sees_change());
            scene
        }

        fn sees_change(&mut self) -> bool {
            self.watcher.look(&self.loaded, self.now) != self.loaded
        }

        fn run(&self, script: &str) {
            let mut shell = std::process::Command::new("sh");
            let ran = shell.args(["-ec", script]).current_dir(&self.root).status();
            assert!(ran.unwrap().success(), "{script}");
        }
    }

    /// Writes through a hard link that is newer than the watches, of which inotify says nothing.
    const SILENT_WRITE: &str = "ln one/7 silent; echo new > silent";

    #[test]
    fn each_way_to_change_a_file_shows_at_the_next_look() {
        let mut scene = Scene::new();
        for script in [
            "echo new > config",
            "echo new > shops/0",
            "echo newer > draft; mv draft shops/0",
            "echo new > shops/added",
            "rm shops/2",
            "mv shops/3 away",
            "echo new > hard",
            "echo new > one/..1/k8s",
            "ln -s ..2 one/..next; mv -T one/..next one/..data",
            "echo newer > one/..2/k8s",
            "echo new > vault/1/far",
            "echo newer > vault/1/draft; mv vault/1/draft vault/1/far",
            "ln -sfn 2 vault/current",
            "echo new > vault/2/far",
            "mkdir vault/late; echo new > vault/late/secret",
            "mv vault moved",
            "cp -a one copy; echo other > copy/0; ln -sfn copy shops",
            "echo newest > copy/0",
            "ln -sfn two shops",
        ] {
            scene.run(script);
            assert!(scene.sees_change() && scene.sees_change(), "{script}");
            scene.loaded = scene.loaded.reread();
            assert!(!scene.sees_change(), "{script}");
        }
    }

    #[test]
    fn a_change_without_a_sign_shows_after_a_second_for_each_hundred_files() {
        let mut scene = Scene::new();
        scene.run(SILENT_WRITE);
        scene.run("echo noise > vault/log; echo noise > vault/1/other");
        scene.now += Duration::from_secs(2);
        assert!(!scene.sees_change());
        scene.now += Duration::from_secs(1);
        assert!(scene.sees_change());

        // The next look must not pass a half-written file for one at rest.
        let half = scene.loaded.reread();
        scene.run("echo more >> silent");
        assert_ne!(scene.watcher.look(&scene.loaded, scene.now), half);
    }

    #[test]
    fn a_load_that_is_ahead_of_the_watcher_is_no_change() {
        let mut scene = Scene::new();
        scene.run(SILENT_WRITE);
        scene.loaded = scene.loaded.reread();
        assert!(!scene.sees_change());
    }

    #[test]
    fn without_inotify_every_look_reads() {
        let mut scene = Scene::new();
        scene.watcher.last.as_mut().unwrap().signs = Err(io::ErrorKind::Unsupported.into());
        assert!(!scene.sees_change());
        scene.run(SILENT_WRITE);
        assert!(scene.sees_change());
    }
}
