//! The files that a configuration was read from, to tell when one of them changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Compares contents, because Kubernetes swaps a symlink and leaves times and inodes misleading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs(Vec<(PathBuf, Option<u64>)>);

impl Inputs {
    pub(super) fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = fs::read(path);
        self.0
            .push((path.to_owned(), bytes.as_ref().ok().map(digest)));
        bytes
    }

    /// The same files, as they are now.
    pub fn look_again(&self) -> Self {
        let look =
            |(path, _): &(PathBuf, _)| (path.clone(), fs::read(path).as_ref().ok().map(digest));
        Self(self.0.iter().map(look).collect())
    }
}

fn digest(contents: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    hasher.finish()
}
