//! Certificates and keys, from PEM files.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, Der, PrivateKeyDer, TrustAnchor};
use rustls::{Error, RootCertStore, ServerConfig};
use serde_json::json;

use super::diagnostic::{Diagnostics, Problems};
use super::environment::Environment;
use super::node::Node;
use super::watch::WatchedFiles;
use crate::settings::{OptionalClientAuth, trust};
use crate::source::Source;

/// Reads the listener's TLS settings, and the certificate that it presents.
pub fn listener(
    node: &Node,
    sources: &[Source],
    environment: &Environment,
) -> Option<(Arc<ServerConfig>, CertificateDer<'static>)> {
    node.section(|tls| {
        let chain = tls.require("cert", "name the PEM file that holds the certificate and its chain");
        let key = tls.require("key", "name the PEM file that holds the private key");
        let chain = chain.and_then(|node| certificates(&node, environment));
        let key = key.and_then(|node| private_key(&node, environment));
        let chain = chain?;
        let key = key?;
        let own = chain.first()?.clone();
        let config = ServerConfig::builder_with_provider(trust::provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_client_cert_verifier(client_auth(sources)).with_single_cert(chain, key));
        let mut config = node.accept(config.map_err(|error| match error {
            Error::InconsistentKeys(_) => "the key does not belong to the first certificate in cert; use a matching pair, with the chain after it".into(),
            other => format!("cannot use this certificate and key: {other}"),
        }))?;
        config.alpn_protocols = ["h2", "http/1.1", "http/1.0"].map(Vec::from).into();
        Some((config.into(), own))
    })
}

/// Loads the TLS settings of a listener that has no configuration file, with the files to watch.
pub fn load_tls(cert: &str, key: &str) -> (Result<Arc<ServerConfig>, Problems>, WatchedFiles) {
    let tree = json!({ "cert": cert, "key": key });
    let (environment, diagnostics) = (Environment::default(), Diagnostics::default());
    let loaded = listener(&Node::root(&tree, &diagnostics), &[], &environment);
    let config = loaded.map(|(config, _)| config);
    (
        config.ok_or_else(|| Problems(diagnostics.problems.take())),
        environment.watched.take(),
    )
}

/// Asks clients for a certificate only if some source needs one.
fn client_auth(sources: &[Source]) -> Arc<OptionalClientAuth> {
    let all = sources
        .iter()
        .flat_map(|source| source.access.authorities());
    let distinct = BTreeSet::from_iter(all.map(|name| name.as_ref().to_vec()));
    let authorities = distinct.into_iter().map(Into::into).collect();
    OptionalClientAuth::new(authorities).into()
}

pub fn roots(node: &Node, environment: &Environment) -> Option<RootCertStore> {
    let certificates = certificates(node, environment);
    if environment.is_elsewhere() {
        return Some(stand_in_roots());
    }
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates?) {
        (0, _) => {
            node.refuse("none of its certificates can be read; name the PEM file of the authority")
        }
        _ => Some(roots),
    }
}

/// An authority with no key, which certifies nobody.
fn stand_in_roots() -> RootCertStore {
    RootCertStore::from_iter([TrustAnchor {
        subject: Der::from_slice(&[]),
        subject_public_key_info: Der::from_slice(&[]),
        name_constraints: None,
    }])
}

/// Reads a PEM file as UTF-8, with no byte order mark.
pub fn pem(node: &Node, environment: &Environment) -> Option<Vec<u8>> {
    // Reporting the missing file would print the key.
    if node.text()?.contains("-----BEGIN") {
        return node.refuse("expected the path of a PEM file, not its contents");
    }
    let bytes = environment.file(node)?;
    Some(
        encoding_rs::UTF_8
            .decode(&bytes)
            .0
            .into_owned()
            .into_bytes(),
    )
}

pub fn certificates(
    node: &Node,
    environment: &Environment,
) -> Option<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(&pem(node, environment)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Some(certificates),
        _ => node.refuse("expected a PEM file with a whole BEGIN CERTIFICATE block"),
    }
}

pub fn private_key(node: &Node, environment: &Environment) -> Option<PrivateKeyDer<'static>> {
    let key = PrivateKeyDer::from_pem_slice(&pem(node, environment)?);
    node.accept(key.map_err(|_| "expected a PEM file with a private key that has no passphrase"))
}
