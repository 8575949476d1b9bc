//! Tells the kinds of shared store apart.

use super::{postgres, redis};
use crate::config::environment::Environment;
use crate::config::node::{Node, Section};
use crate::store::StoreSettings;

const SUPPORTED: &str = "redis:// or rediss:// for Redis and Valkey, postgres:// for PostgreSQL, \
    or mongodb:// for MongoDB";

pub fn read(node: &Node, environment: &Environment) -> Option<StoreSettings> {
    node.section(|store| {
        // `process` reads this one, which is not about reaching the store.
        store.get("poll_interval");
        let scheme = store.at("url").value.as_str().and_then(scheme);
        match scheme.as_deref() {
            None
            | Some("redis" | "rediss" | "valkey" | "valkeys")
            | Some("unix" | "redis+unix" | "valkey+unix") => {
                let servers = ["url", "cluster", "sentinel"].map(|name| store.get(name));
                if servers.iter().all(Option::is_none) {
                    refuse_compact(store);
                }
                redis::read(store, environment).map(|redis| StoreSettings::Redis(redis.into()))
            }
            Some("postgres" | "postgresql") => {
                refuse_compact(store);
                postgres::read(store, environment)
                    .map(|postgres| StoreSettings::Postgres(postgres.into()))
            }
            #[cfg(feature = "mongodb")]
            Some("mongodb" | "mongodb+srv") => {
                refuse_compact(store);
                super::mongodb::read(store, environment)
                    .map(|mongodb| StoreSettings::MongoDb(mongodb.into()))
            }
            #[cfg(not(feature = "mongodb"))]
            Some("mongodb" | "mongodb+srv") => {
                store.ignore_unknown_keys();
                store.at("url").refuse(
                    "this oncegate was built without MongoDB; use the container image, \
                     or add `--features mongodb` to `cargo install`",
                )
            }
            Some(other) => {
                store.ignore_unknown_keys();
                store.at("url").refuse(format!(
                    "{other}:// is an unsupported kind of store; use {SUPPORTED}, \
                     or leave `store` out for the embedded store"
                ))
            }
        }
    })
}

fn refuse_compact(store: &Section) {
    if store.read("compact", Node::flag) == Some(true) {
        let message = "is only for Redis, where it saves memory; leave it out for this store";
        store.at("compact").problem(message);
    }
}

/// Returns what comes before `://`, unless that could be a part of a password.
fn scheme(url: &str) -> Option<String> {
    let (scheme, _) = url.trim().split_once("://")?;
    let name = scheme.strip_prefix("jdbc:").unwrap_or(scheme);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    name.chars().all(is_plain).then(|| scheme.to_lowercase())
}
