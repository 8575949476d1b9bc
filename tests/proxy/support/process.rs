//! Child processes that die with their test and explain its failure.

use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::wait::eventually_some;

const LINES_SHOWN: usize = 30;

pub struct Process {
    name: String,
    child: Mutex<Child>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let name = command.get_program().display().to_string();
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {name} (tests/run installs it): {error}"));
        Self {
            name,
            child: Mutex::new(child),
            stdout,
            stderr,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// By name, such as `TERM`, `HUP`, `STOP` or `CONT`.
    #[track_caller]
    pub fn signal(&self, name: &str) {
        // Once a child is reaped, its id may be another process's.
        assert!(self.is_running(), "{} has exited", self.name);
        let kill = format!("kill -s {name} {}", self.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn kill(&self) {
        let mut child = self.child.lock();
        let _ = child.kill();
        let _ = child.wait();
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&self) -> ExitStatus {
        eventually_some(&format!("{} exits", self.name), || {
            self.child.lock().try_wait().unwrap()
        })
    }

    pub fn stdout(&self) -> String {
        text(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        text(&self.stderr)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        // The test runner shows this only for a test that fails.
        let output = self.stdout() + &self.stderr();
        let lines: Vec<_> = output.lines().collect();
        eprintln!("--- the last output of {} ({})", self.name, self.id());
        for line in &lines[lines.len().saturating_sub(LINES_SHOWN)..] {
            eprintln!("{line:.400}");
        }
    }
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// The binary under test, free of the settings in the developer's own environment.
pub fn oncegate(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oncegate"));
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("ONCEGATE_") {
            command.env_remove(name);
        }
    }
    command.args(args);
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    let process = Process::spawn(command);
    let code = process.wait().code();
    Finished {
        code,
        stdout: process.stdout(),
        stderr: process.stderr(),
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        assert!(matches!(self.code, Some(1 | 2)), "{self:#?}");
        self
    }

    /// Asserts that stdout has this text.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// Asserts that stderr has this text.
    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn never_shows(&self, text: &str) -> &Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in {self:#?}"
        );
        self
    }
}
