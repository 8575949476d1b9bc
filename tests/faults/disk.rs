//! A disk that loses every unsynced write when the power goes. It needs no privilege.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::NamedTempFile;

use crate::support::run;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/disk.c");

/// The library that a replica must preload. `disk.c` says what it does.
pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let draft = NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-Werror"]);
    run(compiler.arg(SOURCE).arg("-o").arg(&draft)).exits(0);
    // Another run may be using the last one.
    let library = folder.join("faults-disk.so");
    draft.persist(&library).unwrap();
    library
});

/// Leaves in a dead replica's `data_dir` only what was synced.
pub fn lose_unsynced_writes(data_dir: &Path) {
    let files = fs::read_dir(data_dir).unwrap().map(|it| it.unwrap().path());
    let (copies, originals): (Vec<_>, Vec<_>) =
        files.partition(|file| file.extension().is_some_and(|it| it == "synced"));
    for file in originals {
        fs::remove_file(file).unwrap();
    }
    for copy in copies {
        fs::copy(&copy, copy.with_extension("")).unwrap();
    }
}
