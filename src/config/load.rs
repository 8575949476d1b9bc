//! Loads a whole configuration.

use std::sync::Arc;

use serde_json::Value;

use super::diagnostic::{Diagnostic, Diagnostics, Problems};
use super::environment::Environment;
use super::layers::Layers;
use super::node::{Node, Section};
use super::process::{self, Process};
use super::upstream::UpstreamSection;
use super::watch::WatchedFiles;
use super::{admin, encryption, notify, source, tls};
use crate::settings::{AdminSettings, BodyLimits, Keyring, NotifySettings};
use crate::source::{PassSettings, Source};

/// A validated configuration.
pub struct Config {
    pub process: Process,
    pub admin: AdminSettings,
    pub notify: Option<NotifySettings>,
    pub keyring: Keyring,
    pub limits: BodyLimits,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    /// The certificate that `tls` presents.
    pub certificate: Option<rustls::pki_types::CertificateDer<'static>>,
    pub pass: Option<PassSettings>,
    pub sources: Vec<Source>,
    pub warnings: Vec<Diagnostic>,
}

impl Config {
    pub fn load(layers: &Layers) -> Result<Self, Problems> {
        Self::load_and_watch(layers).0
    }

    /// Loads the configuration, and returns the files that it read even if it is invalid, so that a
    /// correction is noticed.
    pub fn load_and_watch(layers: &Layers) -> (Result<Self, Problems>, WatchedFiles) {
        let environment = Environment::beside(layers.file.as_deref());
        let tree = layers.merge(&environment).map_err(Problems::without_key);
        (
            tree.and_then(|tree| Self::read(&tree, &environment)),
            environment.watched.take(),
        )
    }

    /// Loads settings that the program itself has made, with no file and no variables.
    pub fn from_tree(tree: &Value) -> Result<Self, Problems> {
        Self::read(tree, &Environment::default())
    }

    pub(super) fn read(tree: &Value, environment: &Environment) -> Result<Self, Problems> {
        let diagnostics = Diagnostics::default();
        let config = Node::root(tree, &diagnostics).section(|root| read_root(root, environment));
        let mut problems = diagnostics.problems.take();
        problems.dedup();
        match config {
            Some(config) if problems.is_empty() => Ok(Self {
                warnings: diagnostics.warnings.take(),
                ..config
            }),
            _ => Err(Problems(problems)),
        }
    }
}

fn read_root(root: &Section, environment: &Environment) -> Option<Config> {
    let (server, limits) = process::limits(root);
    let admin = admin::read(root, environment);
    let notify = notify::read(root, environment);
    let keyring = encryption::read(root, environment);
    let process = process::read(root, server, &admin, environment);
    let upstream = UpstreamSection::default().overlaid_by(root, environment);
    let pass = upstream.pass(root, server.connections);
    let sources = source::read_all(root, environment, upstream);
    let listener =
        |node: &Node| tls::listener(node, sources.as_deref().unwrap_or_default(), environment);
    let (tls, certificate) = root.read("tls", listener).unzip();
    let sources = sources?;
    if let Some(slow) = sources
        .iter()
        .find(|source| source.upstream.timeout > process.shutdown.drain)
    {
        root.at("shutdown").warn(format!(
            "drain is shorter than the upstream.timeout of {}, so a restart can leave events needing review",
            slow.name
        ));
    }
    Some(Config {
        process,
        admin,
        notify,
        keyring,
        limits,
        tls,
        certificate,
        pass,
        sources,
        warnings: Vec::new(),
    })
}
