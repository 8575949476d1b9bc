//! The files that a configuration was read from, to tell when one of them changes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Every one is read again at each look for a change.
const MOST_FILES: usize = 10_000;
const LARGEST_FILE: u64 = 16 * 1024;

/// Compares contents, because Kubernetes swaps a symlink and leaves times and inodes misleading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs(Vec<(Input, Option<u64>)>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Input {
    File(PathBuf),
    Directory(PathBuf),
}

impl Inputs {
    pub(super) fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(Input::File(path.to_owned()), fs::read(path))
    }

    /// The name and contents of each file in a directory of secrets.
    pub(super) fn read_directory(&mut self, path: &Path) -> io::Result<Files> {
        self.note(Input::Directory(path.to_owned()), files_in(path))
    }

    /// The same files, as they are now.
    pub fn look_again(&self) -> Self {
        let mut now = Self::default();
        for (input, _) in &self.0 {
            // What cannot be read is noted as such.
            match input {
                Input::File(path) => drop(now.read(path)),
                Input::Directory(path) => drop(now.read_directory(path)),
            }
        }
        now
    }

    fn note<T: Hash>(&mut self, input: Input, contents: io::Result<T>) -> io::Result<T> {
        self.0.push((input, contents.as_ref().ok().map(digest)));
        contents
    }
}

type Files = BTreeMap<String, Vec<u8>>;

/// Leaves out directories, broken links and hidden names such as Kubernetes' `..data`.
fn files_in(directory: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let (name, path) = (
            entry.file_name().to_string_lossy().into_owned(),
            entry.path(),
        );
        if name.starts_with('.') || !path.is_file() {
            continue;
        }
        let refuse = |problem: &dyn Display| io::Error::other(format!("{name:?}: {problem}"));
        if files.len() == MOST_FILES {
            return Err(io::Error::other(format!(
                "more than {MOST_FILES} files; split them between sources"
            )));
        }
        if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
            return Err(refuse(&"too large for a secret; move it elsewhere"));
        }
        let contents = fs::read(&path).map_err(|error| refuse(&error))?;
        files.insert(name, contents);
    }
    Ok(files)
}

fn digest(contents: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    hasher.finish()
}
