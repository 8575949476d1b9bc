//! The files that a configuration was read from, to tell when one of them changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The most files in a directory of secrets, since a change to one has them all read again.
const MAX_FILES: usize = 10_000;
const MAX_FILE_BYTES: u64 = 16 * 1024;

/// Files and directories, each with a digest of its contents or `None` if it was unreadable. Times
/// and inodes would mislead, because Kubernetes updates a file by swapping a symlink.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WatchedFiles {
    /// A file that changed between two reads is here twice, and so differs from any later look.
    files: BTreeSet<(PathBuf, Option<u64>)>,
    directories: Directories,
}

/// Directories of secrets, each with its digest and its number of files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Directories(BTreeSet<(PathBuf, Option<u64>, usize)>);

impl Directories {
    pub fn paths(&self) -> Vec<&Path> {
        self.0.iter().map(|(path, ..)| path.as_path()).collect()
    }

    pub fn file_count(&self) -> usize {
        self.0.iter().map(|(.., count)| count).sum()
    }

    fn read(&mut self, path: &Path) -> io::Result<Files> {
        let files = files_in(path);
        let count = files.as_ref().map_or(0, Files::len);
        self.0.insert((path.into(), digest(&files), count));
        files
    }
}

impl WatchedFiles {
    pub(in crate::config) fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let contents = fs::read(path);
        self.files.insert((path.into(), digest(&contents)));
        contents
    }

    /// Reads the name and contents of each file in a directory of secrets.
    pub(in crate::config) fn read_directory(&mut self, path: &Path) -> io::Result<Files> {
        self.directories.read(path)
    }

    /// Reads the same files again, for comparison.
    pub fn reread(&self) -> Self {
        let mut directories = Directories::default();
        for path in self.directories.paths() {
            // A failed read is recorded too, so its error can be dropped.
            drop(directories.read(path));
        }
        Self {
            directories,
            ..self.reread_files()
        }
    }

    /// As `reread`, but takes the directories to be unchanged.
    pub(super) fn reread_files(&self) -> Self {
        let reread = |(path, _): &(PathBuf, _)| (path.clone(), digest(&fs::read(path)));
        Self {
            files: self.files.iter().map(reread).collect(),
            directories: self.directories.clone(),
        }
    }

    pub(super) fn directories(&self) -> &Directories {
        &self.directories
    }

    /// Whether each file that both have read was the same for both. Directories do not count.
    pub fn agrees_on_files(&self, other: &Self) -> bool {
        self.files.iter().all(|(file, ours)| {
            let mut others = other.files.iter();
            others.all(|(its, theirs)| its != file || theirs == ours)
        })
    }
}

/// Each file's contents, or what is wrong with it and what to do.
type Files = BTreeMap<String, Result<Vec<u8>, String>>;

/// Whether a name in a directory of secrets is no tenant's, as with Kubernetes' `..data`.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn files_in(directory: &Path) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        let path = directory.join(&name);
        let metadata = path.metadata();
        if is_hidden(&name) || metadata.as_ref().is_ok_and(Metadata::is_dir) {
            continue;
        }
        if files.len() == MAX_FILES {
            return Err(io::Error::other(format!(
                "more than {MAX_FILES} files; split them between sources"
            )));
        }
        files.insert(name.to_string_lossy().into(), small_file(&path, metadata));
    }
    Ok(files)
}

fn small_file(path: &Path, metadata: io::Result<Metadata>) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("it cannot be read ({error}); mend it, or remove it");
    // Opening a pipe would wait for its writer.
    if !metadata.map_err(unreadable)?.is_file() {
        return Err("it is not a regular file; move it elsewhere".into());
    }
    let mut contents = Vec::new();
    let length = File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut contents))
        .map_err(unreadable)?;
    if length as u64 > MAX_FILE_BYTES {
        return Err("it is too large for a secret; move it elsewhere".into());
    }
    Ok(contents)
}

fn digest(contents: &io::Result<impl Hash>) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    contents.as_ref().ok()?.hash(&mut hasher);
    Some(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_being_written_disagrees_and_a_busy_directory_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config");
        let tenants = folder.path().join("tenants");
        fs::create_dir(&tenants).unwrap();
        fs::write(&config, "half").unwrap();
        let mut first = WatchedFiles::default();
        first.read(&config).unwrap();
        first.read_directory(&tenants).unwrap();

        fs::write(tenants.join("a"), "secret").unwrap();
        let second = first.reread();
        assert!(second != first && second.agrees_on_files(&first));
        fs::write(&config, "half and half").unwrap();
        assert!(!second.reread().agrees_on_files(&second));
    }
}
