//! The `store` section for Redis.

use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::CertifiedKey;

use super::common;
use crate::config::environment::Environment;
use crate::config::node::{Node, Section};
use crate::config::tls;
use crate::settings::{StoreTrust, trust};
use crate::store::redis::{Durability, Login, Sentinels, Settings, Tls, Topology, Url};

const DEFAULT_DURABILITY_TIMEOUT: Duration = Duration::from_secs(2);
/// The highest `durability.timeout`. A sender waits for the store twice, and few wait long.
const MAX_DURABILITY_TIMEOUT: Duration = Duration::from_secs(10);

pub fn read(store: &Section, environment: &Environment) -> Option<Settings> {
    let topology = topology(store, environment);
    let namespace = common::namespace(store);
    let urls = topology.as_ref().map(Topology::urls);
    let login = match &topology {
        Some(Topology::Sentinel(_)) => login(store, Some(&[]), environment),
        _ => login(store, urls, environment),
    };
    let tls = read_tls(store, urls.unwrap_or_default(), environment);
    let durability = store.read("durability", durability);
    let compact = store.read("compact", Node::flag).unwrap_or(false);
    Some(Settings {
        topology: topology?,
        namespace: namespace?,
        login,
        tls,
        durability,
        compact,
    })
}

fn topology(store: &Section, environment: &Environment) -> Option<Topology> {
    match ["url", "cluster", "sentinel"].map(|name| store.get(name)) {
        [Some(url), None, None] => url.parse().map(Topology::Single),
        [None, Some(seeds), None] => members(&seeds).map(Topology::Cluster),
        [None, None, Some(sentinel)] => sentinels(&sentinel, environment).map(Topology::Sentinel),
        [None, None, None] => store.at("url").refuse(
            "missing; write one such as redis://127.0.0.1:6379, or `cluster` or `sentinel`, \
             or leave `store` out for the embedded store",
        ),
        _ => store
            .node
            .refuse("keep only one of `url`, `cluster` and `sentinel`"),
    }
}

fn sentinels(node: &Node, environment: &Environment) -> Option<Sentinels> {
    node.section(|sentinel| {
        let master = sentinel.require("master", "give the name that the sentinels monitor");
        let nodes = sentinel.require("nodes", "list URLs such as redis://127.0.0.1:26379");
        let nodes = nodes.and_then(|nodes| members(&nodes));
        Some(Sentinels {
            login: login(sentinel, nodes.as_deref(), environment),
            master: master?.text()?,
            nodes: nodes?,
        })
    })
}

fn members(node: &Node) -> Option<Vec<Url>> {
    let urls = node.list(|url| match url.parse::<Url>()? {
        parsed if parsed.has_database() => {
            url.refuse("only database 0 can be used here; drop the number, and rely on `namespace`")
        }
        parsed => Some(parsed),
    })?;
    match urls.first().map(Url::is_tls) {
        None => node.refuse("empty; list at least one URL"),
        Some(tls) if urls.iter().all(|url| url.is_tls() == tls) => Some(urls),
        Some(_) => node.refuse("use redis:// for all of them, or rediss:// for all"),
    }
}

/// Reads `username` and `password`. Credentials in `urls` count too, and `None` means that the URLs
/// were invalid.
fn login(section: &Section, urls: Option<&[Url]>, environment: &Environment) -> Login {
    let username = section.read("username", Node::text);
    let password = section.get("password");
    // The client logs in only when it has a password, and would run as the default user.
    if let Some(urls) = urls.filter(|_| password.is_none())
        && !urls.iter().any(Url::has_password)
        && (username.is_some() || urls.iter().any(Url::has_username))
    {
        section
            .at("password")
            .problem("missing; a username needs its password");
    }
    let password = password.and_then(|password| environment.secret(&password));
    Login { username, password }
}

/// Returns `None` also if the URLs do not ask for TLS.
fn read_tls(store: &Section, urls: &[Url], environment: &Environment) -> Option<Tls> {
    let [ca, cert, key, name] = ["ca", "cert", "key", "tls_name"].map(|name| store.get(name));
    let is_tls = urls.iter().all(Url::is_tls);
    if let Some(unused) = [&ca, &cert, &key, &name].into_iter().flatten().next()
        && !is_tls
    {
        unused.problem("has no effect without TLS; write rediss:// in place of redis://");
    }
    let identity = match (cert, key) {
        (Some(cert), Some(key)) => client_identity(&cert, &key, environment),
        (Some(_), None) => store.at("key").refuse("missing; `cert` needs its key"),
        (None, Some(_)) => store
            .at("cert")
            .refuse("missing; `key` needs its certificate"),
        (None, None) => None,
    };
    let listed = ca.and_then(|ca| chain(&ca, environment));
    let name = name.and_then(|name| {
        let parsed = ServerName::try_from(name.text()?);
        name.accept(parsed.map_err(|_| "expected a host name such as redis.example.com"))
    });
    if !is_tls {
        return None;
    }
    // These servers are already trusted to say where the others are.
    let hosts = urls.iter().filter_map(Url::tls_name);
    let is_alias = |host: &ServerName| name.is_none() && matches!(host, ServerName::DnsName(_));
    let trust = StoreTrust::new(listed.unwrap_or_default(), hosts.filter(is_alias).collect());
    let client = store.node.accept(trust.into_client(identity))?;
    Some(Tls { client, name })
}

fn chain(node: &Node, environment: &Environment) -> Option<Vec<CertificateDer<'static>>> {
    let pem = tls::pem(node, environment)?;
    match CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if !chain.is_empty() => Some(chain),
        _ => node.refuse("expected a PEM file with BEGIN CERTIFICATE in it"),
    }
}

fn client_identity(cert: &Node, key: &Node, environment: &Environment) -> Option<CertifiedKey> {
    let (chain, pem) = chain(cert, environment).zip(tls::pem(key, environment))?;
    let parsed = PrivateKeyDer::from_pem_slice(&pem);
    let parsed = key.accept(parsed.map_err(|_| "expected a PEM private key with no passphrase"))?;
    let pair = CertifiedKey::from_der(chain, parsed, &trust::provider());
    key.accept(pair.map_err(|error| format!("cannot be used with `cert` ({error})")))
}

/// Reads `durability`, and returns `None` also if it asks for nothing.
fn durability(node: &Node) -> Option<Durability> {
    node.section(|durability| {
        let replicas = durability.read("replicas", |count| count.parse_as("a whole number"));
        let timeout = durability.read("timeout", |timeout| match timeout.positive_duration()? {
            span if span > MAX_DURABILITY_TIMEOUT => timeout.refuse("must be at most 10s"),
            span => Some(span),
        });
        let durability = Durability {
            replicas: replicas.unwrap_or(0),
            fsync: durability.read("fsync", Node::flag).unwrap_or(false),
            timeout: timeout.unwrap_or(DEFAULT_DURABILITY_TIMEOUT),
        };
        (durability.replicas > 0 || durability.fsync).then_some(durability)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::config::diagnostic::Diagnostics;

    fn load(value: &Value) -> (Option<Settings>, Vec<String>) {
        let diagnostics = Diagnostics::default();
        let settings =
            Node::root(value, &diagnostics).section(|store| read(store, &Environment::default()));
        let problems = diagnostics.problems.take();
        (settings, problems.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn settings_are_shown_without_secrets() {
        let url = "redis://me:hunter2@127.0.0.1:7000/3";
        let (settings, problems) =
            load(&json!({ "url": url, "namespace": "shop", "password": "hunter3" }));
        assert_eq!(problems, [""; 0]);
        let settings = settings.unwrap();
        let shown = "redis://127.0.0.1:7000/3, namespace shop";
        assert_eq!(settings.to_string(), shown);
        assert!(!format!("{settings:?}").contains("hunter"));
    }

    #[test]
    fn a_key_pasted_in_place_of_its_path_is_not_shown() {
        let pasted = "-----BEGIN PRIVATE KEY-----\nhunter2";
        for name in ["ca", "cert", "key"] {
            let mut store =
                json!({ "url": "rediss://b", "namespace": "a", "cert": "a.crt", "key": "a.key" });
            store[name] = pasted.into();
            let problems = load(&store).1.join("\n");
            assert!(
                problems.contains(&format!("{name}: expected the path")),
                "{problems}"
            );
            assert!(!problems.contains("hunter2"), "{problems}");
        }
    }

    #[test]
    fn each_mistake_is_named_by_its_key() {
        let url = "redis://127.0.0.1";
        for (store, key) in [
            (json!({ "url": url }), "namespace"),
            (json!({ "namespace": "a" }), "url"),
            (
                json!({ "url": url, "cluster": [url], "namespace": "a" }),
                "keep only one",
            ),
            (json!({ "cluster": [], "namespace": "a" }), "cluster"),
            (
                json!({ "cluster": [url, "rediss://b"], "namespace": "a" }),
                "cluster",
            ),
            (
                json!({ "cluster": ["redis://b/1"], "namespace": "a" }),
                "cluster[0]",
            ),
            (
                json!({ "sentinel": { "nodes": [url] }, "namespace": "a" }),
                "sentinel.master",
            ),
            (
                json!({ "url": "rediss://b/#insecure", "namespace": "a" }),
                "url",
            ),
            (
                json!({ "url": "rediss://b", "namespace": "a", "ca": "Cargo.toml" }),
                "ca",
            ),
            (
                json!({ "url": "rediss://b", "namespace": "a", "cert": "a.crt" }),
                "key",
            ),
            (
                json!({ "url": url, "namespace": "a", "durability": { "timeout": "0s" } }),
                "durability.timeout",
            ),
            (json!({ "url": url, "namespace": "a{b}" }), "namespace"),
            (
                json!({ "url": url, "namespace": "a", "tls_name": "b" }),
                "tls_name",
            ),
            (
                json!({ "url": "rediss://b", "namespace": "a", "tls_name": "b:6379" }),
                "tls_name",
            ),
            (
                json!({ "url": "http://:hunter2@127.0.0.1", "namespace": "a" }),
                "url",
            ),
            (
                json!({ "url": url, "namespace": "a", "username": "me" }),
                "password",
            ),
            (
                json!({ "url": url, "namespace": "a", "pasword": "hunter2" }),
                "pasword",
            ),
        ] {
            let problems = load(&store).1;
            assert_eq!(problems.len(), 1, "{problems:?}");
            assert!(problems[0].starts_with(key) && !problems[0].contains("hunter2"));
        }
    }
}
