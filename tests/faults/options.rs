//! What the person who starts a run can choose. `docs/faults.md` lists the variables.

use std::env;
use std::path::{Path, PathBuf};

use crate::setup::{self, Setup};

pub fn seed() -> u64 {
    number("FAULTS_SEED").unwrap_or(1)
}

pub fn deliveries() -> Option<u64> {
    number("FAULTS_DELIVERIES")
}

pub fn seconds() -> Option<u64> {
    number("FAULTS_SECONDS")
}

pub fn binary() -> PathBuf {
    path("FAULTS_BINARY").unwrap_or(env!("CARGO_BIN_EXE_oncegate").into())
}

pub fn old_binary() -> PathBuf {
    let binary = path("FAULTS_OLD_BINARY").unwrap_or(target().join("e0c3a1e/oncegate"));
    assert!(
        binary.exists(),
        "there is no {binary:?}; `tests/run upgrade` builds the first release"
    );
    binary
}

/// The folder for a long run's results, and for the evidence of rounds that fail.
pub fn results() -> PathBuf {
    path("FAULTS_RESULTS").unwrap_or(target().join("faults"))
}

pub fn setups() -> Vec<Setup> {
    let Ok(names) = env::var("FAULTS_SETUPS") else {
        return setup::ALL.into();
    };
    let find = |name| {
        let known = Vec::from_iter(setup::ALL.iter().map(|it| it.name));
        let found = setup::ALL.iter().find(|it| it.name == name);
        *found.unwrap_or_else(|| panic!("FAULTS_SETUPS names {name:?}, but has to be of {known:?}"))
    };
    names.split(',').map(find).collect()
}

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

fn number(name: &str) -> Option<u64> {
    let number = env::var(name).ok()?.parse();
    Some(number.unwrap_or_else(|_| panic!("{name} must be a whole number, in digits alone")))
}
