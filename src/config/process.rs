//! The settings that are not about any one source.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use http::uri::PathAndQuery;
use tracing::Level;

use super::environment::Environment;
use super::node::{Node, Section};
use super::{store, traces};
use crate::settings::AdminSettings;
use crate::settings::BodyLimits;
use crate::settings::ListenerLimits;
use crate::settings::TraceSettings;
use crate::store::StoreSettings;

pub const DEFAULT_DATA_DIR: &str = "oncegate-data";
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(600);

pub struct Process {
    pub listen: SocketAddr,
    /// The path on `listen` that answers as `/readyz` does.
    pub health_path: Option<String>,
    pub metrics_listen: SocketAddr,
    pub compact_metrics: bool,
    /// The admin listener's address, which is `None` with neither tokens nor a proxy.
    pub admin_listen: Option<SocketAddr>,
    pub server: ListenerLimits,
    pub data_dir: PathBuf,
    pub store: StoreSettings,
    /// How often an idle replica asks the store what the others have done.
    pub poll_interval: Duration,
    pub shutdown: Shutdown,
    pub log_level: Level,
    pub tracing: Option<TraceSettings>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shutdown {
    pub delay: Duration,
    pub drain: Duration,
}

impl Process {
    /// Returns the keys that differ in `new` and that a reload cannot apply.
    pub fn changes_that_need_a_restart(&self, new: &Self) -> Vec<&'static str> {
        // Taking the last token away must not wait for a restart.
        let is_same_admin = new.admin_listen.is_none() || new.admin_listen == self.admin_listen;
        let is_same_collector = match (&self.tracing, &new.tracing) {
            (Some(old), Some(new)) => old.is_same_collector(new),
            (old, new) => old.is_none() && new.is_none(),
        };
        let comparisons = [
            ("listen", self.listen == new.listen),
            ("metrics.listen", self.metrics_listen == new.metrics_listen),
            (
                "metrics.compact",
                self.compact_metrics == new.compact_metrics,
            ),
            (
                "limits.connections",
                self.server.connections == new.server.connections,
            ),
            (
                "limits.header_timeout",
                self.server.header_timeout == new.server.header_timeout,
            ),
            (
                "limits.idle_timeout",
                self.server.idle_timeout == new.server.idle_timeout,
            ),
            ("admin.listen (or turning admin on)", is_same_admin),
            ("data_dir", self.data_dir == new.data_dir),
            ("store", self.store.is_same_store(&new.store)),
            (
                "store.poll_interval",
                self.poll_interval == new.poll_interval,
            ),
            ("log.level", self.log_level == new.log_level),
            ("tracing.endpoint", is_same_collector),
        ];
        comparisons
            .into_iter()
            .filter(|(_, is_same)| !is_same)
            .map(|(key, _)| key)
            .collect()
    }
}

pub fn read(
    root: &Section,
    server: ListenerLimits,
    admin: &AdminSettings,
    environment: &Environment,
) -> Process {
    let everywhere = |port| SocketAddr::from((Ipv4Addr::UNSPECIFIED, port));
    let listen = root.read("listen", address).unwrap_or(everywhere(8080));
    let (metrics_listen, compact_metrics) = root.within("metrics", |metrics| {
        let listen = metrics.read("listen", address).unwrap_or(everywhere(9090));
        (listen, metrics.read("compact", Node::flag).unwrap_or(false))
    });
    if listen.port() == metrics_listen.port()
        && listen.port() != 0
        && listen.ip() == metrics_listen.ip()
    {
        root.at("metrics")
            .problem("listen is the address that webhooks use; give metrics a port of its own");
    }
    let admin_listen = admin.is_enabled().then_some(admin.listen);
    if admin_listen.is_some_and(|own| own.port() != 0 && [listen, metrics_listen].contains(&own)) {
        root.at("admin")
            .problem("listen is the address of webhooks or metrics; give admin a port of its own");
    }
    let level = |node: &Node| node.parse_as("one of: error, warn, info, debug");
    Process {
        listen,
        health_path: root.read("health_path", health_path),
        metrics_listen,
        compact_metrics,
        admin_listen,
        server,
        data_dir: root
            .read("data_dir", |node| environment.path(node))
            .unwrap_or(DEFAULT_DATA_DIR.into()),
        store: root
            .read("store", |node| store::read(node, environment))
            .unwrap_or_default(),
        shutdown: root.within("shutdown", |shutdown| Shutdown {
            delay: shutdown.read("delay", Node::duration).unwrap_or_default(),
            drain: shutdown
                .read("drain", Node::duration)
                .unwrap_or(Duration::from_secs(65)),
        }),
        poll_interval: poll_interval(root).unwrap_or(MIN_POLL_INTERVAL),
        log_level: root
            .within("log", |log| log.read("level", level))
            .unwrap_or(Level::INFO),
        tracing: traces::read(root, environment),
    }
}

fn health_path(node: &Node) -> Option<String> {
    const EXPECTED: &str = "a path with no query, such as /oncegate-ready";
    match node.parse_as::<PathAndQuery>(EXPECTED)? {
        path if path.path().starts_with('/') && path.query().is_none() => Some(path.path().into()),
        _ => node.refuse(format!("expected {EXPECTED}")),
    }
}

fn poll_interval(root: &Section) -> Option<Duration> {
    let store = root.get("store").filter(|store| store.value.is_object())?;
    store.section(|store| {
        store.ignore_unknown_keys();
        let node = store.get("poll_interval")?;
        match node.duration()? {
            span if (MIN_POLL_INTERVAL..=MAX_POLL_INTERVAL).contains(&span) => Some(span),
            _ => node.refuse("must be from 1s to 10m"),
        }
    })
}

pub fn address(node: &Node) -> Option<SocketAddr> {
    let text = node
        .text()?
        .trim()
        .to_lowercase()
        .replace("localhost:", "127.0.0.1:");
    node.accept(
        text.parse()
            .map_err(|_| "expected an address and a port, such as 0.0.0.0:8080"),
    )
}

pub fn limits(root: &Section) -> (ListenerLimits, BodyLimits) {
    /// The highest `limits.body`, since Redis takes no larger value.
    const MAX_BODY: usize = 500 << 20;
    root.within("limits", |limits| {
        let size = |name, default| {
            limits
                .read(name, Node::size)
                .map_or(default, |size| size as usize)
        };
        let time = |name, seconds| {
            limits
                .read(name, Node::positive_duration)
                .unwrap_or(Duration::from_secs(seconds))
        };
        let buffered = size("buffered", 128 << 20);
        let body = size("body", buffered.min(32 << 20));
        if body > MAX_BODY {
            limits.at("body").problem("must be at most 500MiB");
        } else if body > buffered {
            limits
                .at("buffered")
                .problem("is smaller than limits.body, so the largest body could never be read");
        }
        let connections = limits
            .read("connections", Node::count)
            .map_or(4096, |count| count as usize);
        let header_timeout = time("header_timeout", 75);
        (
            ListenerLimits {
                connections,
                header_timeout,
                idle_timeout: limits
                    .read("idle_timeout", Node::positive_duration)
                    .unwrap_or(header_timeout),
            },
            BodyLimits {
                body,
                buffered,
                body_timeout: time("body_timeout", 30),
            },
        )
    })
}
