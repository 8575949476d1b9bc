//! A private certificate authority, made with the `openssl` command.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::process::run;

const NEW_CERTIFICATE: &str =
    "req -x509 -config openssl.cnf -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
const EXTENSIONS: &str = "
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical,CA:TRUE
keyUsage = keyCertSign
[leaf]
basicConstraints = critical,CA:FALSE
extendedKeyUsage = serverAuth,clientAuth
subjectAltName = DNS:localhost,IP:127.0.0.1
";

pub struct Pki {
    /// The authority's certificate, as PEM.
    pub ca: PathBuf,
    dir: TempDir,
}

/// Two PEM files, which last as long as their `Pki`.
pub struct Identity {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Pki {
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("openssl.cnf"), EXTENSIONS).unwrap();
        let ca = dir.path().join("ca.crt");
        let pki = Self { ca, dir };
        pki.certify("ca", "-extensions authority");
        pki
    }

    /// For a server at `localhost` or `127.0.0.1`, or for a client.
    pub fn issue(&self, name: &str) -> Identity {
        self.certify(name, "-extensions leaf -CA ca.crt -CAkey ca.key")
    }

    fn certify(&self, name: &str, options: &str) -> Identity {
        let words = format!(
            "{NEW_CERTIFICATE} {options} -subj /CN={name} -out {name}.crt -keyout {name}.key"
        );
        let mut openssl = Command::new("openssl");
        run(openssl.current_dir(&self.dir).args(words.split(' '))).exits(0);
        let file = |ending| self.dir.path().join(format!("{name}.{ending}"));
        Identity {
            cert: file("crt"),
            key: file("key"),
        }
    }
}
