//! A replica of any build of oncegate, with a disk of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::disk;
use crate::support::{
    Connection, OPERATOR_TOKEN, Port, Process, eventually, eventually_some, oncegate, run,
};

pub struct Replica {
    process: Option<Process>,
    pub binary: PathBuf,
    /// Whether its disk only pretends to sync, from the next start on.
    pub ignores_syncs: bool,
    pub port: Port,
    metrics: Port,
    admin: Port,
    log: PathBuf,
    dir: TempDir,
}

impl Replica {
    /// One that is yet to be configured and started.
    pub fn new(binary: &Path, log: PathBuf) -> Self {
        let [port, metrics, admin] = [(); 3].map(|()| Port::reserve());
        Self {
            process: None,
            binary: binary.into(),
            ignores_syncs: false,
            port,
            metrics,
            admin,
            log,
            dir: TempDir::new().unwrap(),
        }
    }

    pub fn configure(&self, settings: &str) {
        let (port, metrics, admin) = (&self.port, &self.metrics, &self.admin);
        let tokens = format!("{{ ops: {{ secret: {OPERATOR_TOKEN}, role: operator }} }}");
        let own = format!(
            "listen: '{port}'\nmetrics: {{ listen: '{metrics}' }}\n\
             admin: {{ listen: '{admin}', tokens: {tokens} }}\ndata_dir: {:?}\n",
            self.data_dir()
        );
        let draft = self.dir.path().join("draft");
        fs::write(&draft, own + settings).unwrap();
        fs::rename(draft, self.config()).unwrap();
    }

    pub fn start(&mut self) {
        // With the signal ignored, a write past the file size limit fails as on a full disk.
        let script = r#"trap "" XFSZ; LD_PRELOAD=$3 exec "$0" serve --config "$1" >>"$2" 2>&1"#;
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command.args([&self.binary, &self.config(), &self.log, &disk::LIBRARY]);
        for (name, _) in oncegate(&[]).get_envs() {
            command.env_remove(name);
        }
        command.envs(self.ignores_syncs.then_some(("SYNCS_DO_NOTHING", "1")));
        self.process = Some(Process::spawn(&mut command));
        eventually("oncegate is ready", || {
            self.running();
            Connection::get(self.metrics.address, "/readyz").is_ok_and(|it| it.status() == 200)
        });
    }

    pub fn stop(&mut self) {
        self.signal("TERM");
        let status = self.process.take().unwrap().wait();
        assert!(status.success(), "a replica stopped with {status}");
    }

    pub fn kill(&mut self) {
        self.running().kill();
        self.process = None;
    }

    pub fn cut_power(&mut self) {
        let libraries = fs::read_to_string(format!("/proc/{}/maps", self.running().id()));
        assert!(
            libraries.unwrap().contains("faults-disk.so"),
            "a power cut needs an oncegate that is linked dynamically"
        );
        self.kill();
        disk::lose_unsynced_writes(&self.data_dir());
    }

    pub fn signal(&self, name: &str) {
        self.running().signal(name);
    }

    pub fn assert_reloaded(&self) {
        let metrics = Connection::get(self.metrics.address, "/metrics").unwrap();
        assert!(metrics.text().contains("config_reload_successful 1"));
    }

    /// It holds for the log as for the databases, and ends with the process.
    pub fn set_disk_full(&self, full: bool) {
        if let Some(process) = &self.process {
            let limit = if full {
                "--fsize=0:"
            } else {
                "--fsize=unlimited:"
            };
            run(Command::new("prlimit").args(["--pid", &process.id().to_string(), limit])).exits(0);
        }
    }

    /// Asks the admin API, and again after each 503.
    pub fn ask(&self, method: &str, target: &str, body: &str) -> Value {
        let request = format!(
            "{method} {target} HTTP/1.1\r\nHost: admin\r\n\
             Authorization: Bearer {OPERATOR_TOKEN}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let answer = eventually_some("the admin API's answer is not 503", || {
            let answer = Connection::exchange(self.admin.address, request.as_bytes());
            Some(answer.expect("the admin API answers")).filter(|it| it.status() != 503)
        });
        assert_eq!(answer.status(), 200, "{target}: {answer:?}");
        answer.json()
    }

    fn running(&self) -> &Process {
        let process = self.process.as_ref().filter(|it| it.is_running());
        process.unwrap_or_else(|| panic!("a replica exited by itself; see {:?}", self.log))
    }

    fn config(&self) -> PathBuf {
        self.dir.path().join("oncegate.yaml")
    }

    fn data_dir(&self) -> PathBuf {
        self.dir.path().join("data")
    }
}
