//! A replica of any build of oncegate, with a disk of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{
    Connection, OPERATOR_TOKEN, Port, Process, eventually, eventually_some, oncegate, run,
};

pub struct Replica {
    process: Mutex<Process>,
    command: Mutex<Command>,
    pub port: Port,
    metrics: Port,
    admin: Port,
    _dir: TempDir,
}

impl Replica {
    pub fn start(binary: &Path, settings: &str) -> Self {
        let [port, metrics, admin] = [(); 3].map(|()| Port::reserve());
        let dir = TempDir::new().unwrap();
        let config = dir.path().join("oncegate.yaml");
        let tokens = format!("{{ ops: {{ secret: {OPERATOR_TOKEN}, role: operator }} }}");
        let own = format!(
            "listen: '{port}'\nmetrics: {{ listen: '{metrics}' }}\n\
             admin: {{ listen: '{admin}', tokens: {tokens} }}\ndata_dir: {:?}\n",
            dir.path().join("data")
        );
        fs::write(&config, own + settings).unwrap();
        // With the signal ignored, a write past the file size limit fails as on a full disk.
        let mut command = Command::new("sh");
        command.args(["-c", r#"trap "" XFSZ; exec "$0" serve --config "$1""#]);
        command.arg(binary).arg(config);
        for (name, _) in oncegate(&[]).get_envs() {
            command.env_remove(name);
        }
        let replica = Self {
            process: Mutex::new(Process::spawn(&mut command)),
            command: Mutex::new(command),
            port,
            metrics,
            admin,
            _dir: dir,
        };
        replica.wait_until_ready();
        replica
    }

    pub fn kill(&self) {
        let process = self.process.lock();
        assert!(process.is_running(), "a replica exited by itself");
        process.kill();
    }

    pub fn revive(&self) {
        *self.process.lock() = Process::spawn(&mut self.command.lock());
        self.wait_until_ready();
    }

    pub fn signal(&self, name: &str) {
        self.process.lock().signal(name);
    }

    /// In bytes, or `unlimited`. It holds for the log as for the spool.
    pub fn limit_files(&self, size: &str) {
        let id = self.process.lock().id().to_string();
        run(Command::new("prlimit").args(["--pid", &id, &format!("--fsize={size}:")])).exits(0);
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

    fn wait_until_ready(&self) {
        eventually("oncegate is ready", || {
            assert!(self.process.lock().is_running(), "oncegate exited");
            Connection::get(self.metrics.address, "/readyz").is_ok_and(|it| it.status() == 200)
        });
    }
}
