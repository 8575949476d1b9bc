//! The keys at the top of a file.

use serde_json::Value;

use super::source::{source, upstream};
use super::types::{
    choice, count, duration, flag, list_of, map_of, secret, section, size, text, whole_number,
    words,
};
use crate::settings::Role;

/// Returns the schema of a configuration file, in the draft that most editors know.
pub fn json_schema() -> Value {
    let mut schema = root();
    if let Value::Object(keywords) = &mut schema {
        let draft = "http://json-schema.org/draft-07/schema#";
        keywords.insert("$schema".into(), draft.into());
        keywords.insert("title".into(), "oncegate configuration".into());
    }
    schema
}

fn root() -> Value {
    section! {
        /// The address and port at which webhooks arrive.
        "listen": text(),
        /// A path on `listen` that answers as /readyz does, for load balancers.
        "health_path": text(),
        /// The certificate with which `listen` speaks TLS.
        "tls": section! {
            /// The PEM file that holds the certificate and its chain.
            "cert": text(),
            /// The PEM file that holds the private key.
            "key": text(),
        },
        /// The addresses or networks of the proxies whose X-Forwarded-For counts for `allow_from`.
        "trusted_proxies": list_of(text()),
        /// Path prefixes that are streamed to the app unchecked, such as / for a whole site.
        "pass": list_of(text()),
        /// The listener for Prometheus and for health probes.
        "metrics": section! {
            /// The address and port that serve /metrics, /healthz and /readyz.
            "listen": text(),
            /// Whether /metrics has only the series that say something, for hundreds of sources.
            "compact": flag(),
        },
        /// The admin API and the console, which are off until there is a token or a proxy.
        "admin": admin(),
        /// Where to post when events need a person.
        "notify": section! {
            /// The URL that takes JSON with a `text`, such as a Slack incoming webhook.
            "url": secret(),
            /// The time between reminders.
            "every": duration(),
        },
        /// The URL that senders use, for signatures that cover it.
        "public_url": text(),
        /// The folder that holds the embedded store, the spool and the admin socket.
        "data_dir": text(),
        /// What oncegate writes to its log.
        "log": section! {
            /// The least severe level that is logged.
            "level": words(["error", "warn", "info", "debug", "trace"]),
        },
        /// OpenTelemetry traces, which the standard OTEL_ variables also turn on.
        "tracing": section! {
            /// The URL of a collector that takes OTLP over HTTP, such as http://127.0.0.1:4318.
            "endpoint": secret(),
            /// Whether the app gets oncegate's traceparent in place of the sender's.
            "propagate": flag(),
        },
        /// What happens after SIGTERM or SIGINT.
        "shutdown": section! {
            /// How long to keep accepting webhooks while reporting unready.
            "delay": duration(),
            /// How long to wait for what is in flight, which should exceed upstream.timeout.
            "drain": duration(),
        },
        /// Bounds on the memory and connections of the whole process.
        "limits": limits(),
        /// The app that webhooks are forwarded to.
        "upstream": upstream(),
        /// The store that replicas share, in place of the embedded store.
        "store": store(),
        /// Encryption of the requests, answers and labels in the store and the spool.
        "encryption": section! {
            /// Keys of 32 bytes in hex. The first encrypts, and all of them decrypt.
            "keys": list_of(secret()),
        },
        /// The senders of webhooks, each under a name of your choice.
        "sources": map_of(source()),
    }
}

fn admin() -> Value {
    section! {
        /// The address and port that serve the admin API and the console.
        "listen": text(),
        /// The tokens that give access, each under a name that goes into the audit trail.
        "tokens": map_of(section! {
            /// The bearer token itself.
            "secret": secret(),
            /// Whether the token may act on events or only view them.
            "role": choice::<Role>(),
        }),
        /// The path under which the admin API and the console are served, such as /oncegate.
        "prefix": text(),
        /// A proxy that signs people in to the console, such as oauth2-proxy.
        "proxy": section! {
            /// The header in which the proxy names the user.
            "header": text(),
            /// The addresses and networks from which the header counts.
            "from": list_of(text()),
            /// The users who may act on events. All others may only view them.
            "operators": list_of(text()),
        },
    }
}

fn limits() -> Value {
    section! {
        /// The largest body that a webhook may have.
        "body": size(),
        /// How much memory all webhook bodies may take together.
        "buffered": size(),
        /// How many connections may be open at once.
        "connections": count(),
        /// How long a connection may take to send a request's headers.
        "header_timeout": duration(),
        /// How long a connection stays open between two requests.
        "idle_timeout": duration(),
        /// How long a body may take to arrive.
        "body_timeout": duration(),
    }
}

fn store() -> Value {
    section! {
        /// The URL of the store: redis://host:port/db, rediss://, unix:/path or postgres://host/db.
        "url": text(),
        /// How often an idle replica asks what the others have done, from 1s to 10m.
        "poll_interval": duration(),
        /// The URLs of one or more members of a Redis Cluster.
        "cluster": list_of(text()),
        /// The sentinels that know where the primary is.
        "sentinel": section! {
            /// The name under which the sentinels monitor the primary.
            "master": text(),
            /// The URLs of the sentinels.
            "nodes": list_of(text()),
            /// The user that logs in to the sentinels.
            "username": text(),
            /// The password for the sentinels.
            "password": secret(),
        },
        /// The name in the store that an app's replicas share and no other app may use.
        "namespace": text(),
        /// The user that logs in to the store.
        "username": text(),
        /// The password for the store.
        "password": secret(),
        /// The PEM file of the authorities to trust, in place of the system's.
        "ca": text(),
        /// The name to expect in every server's certificate, in place of its host.
        "tls_name": text(),
        /// The PEM file of a client certificate.
        "cert": text(),
        /// The PEM file of the client certificate's private key.
        "key": text(),
        /// How safe a write must be before it counts.
        "durability": section! {
            /// How many Redis replicas must have the write.
            "replicas": whole_number(),
            /// Whether the write must be in the append-only file too.
            "fsync": flag(),
            /// How long to wait for the replicas and the file.
            "timeout": duration(),
        },
        /// Whether Redis packs completed events, which then take less than a third of the memory.
        "compact": flag(),
    }
}
