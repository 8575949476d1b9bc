//! What the person who starts a run can choose.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

pub struct Options {
    pub seed: u64,
    /// The least for each topology. Without it, the run is the short one.
    pub deliveries: Option<u64>,
    pub binary: PathBuf,
}

impl Options {
    pub fn from_environment() -> Self {
        let binary = env::var_os("FAULTS_BINARY");
        Self {
            seed: number("FAULTS_SEED").unwrap_or(1),
            deliveries: number("FAULTS_DELIVERIES"),
            binary: binary.map_or(env!("CARGO_BIN_EXE_oncegate").into(), PathBuf::from),
        }
    }

    pub fn is_long(&self) -> bool {
        self.deliveries.is_some()
    }

    pub fn senders(&self) -> usize {
        if self.is_long() { 48 } else { 8 }
    }

    /// The short run leaves the machine enough to elect a new primary in good time.
    pub fn pause_between_deliveries(&self) -> Duration {
        Duration::from_millis(if self.is_long() { 0 } else { 30 })
    }

    pub fn events_between_faults(&self) -> usize {
        if self.is_long() { 2000 } else { 30 }
    }
}

fn number(name: &str) -> Option<u64> {
    let number = env::var(name).ok()?.parse();
    Some(number.unwrap_or_else(|_| panic!("{name} must be a whole number, in digits alone")))
}
