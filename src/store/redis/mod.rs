//! The shared store: Redis or one of its kin, alone, behind a proxy, under Sentinel or as a Cluster.

mod batch;
mod blobs;
mod cluster;
mod connection;
mod durability;
mod indexes;
mod key_list;
pub(crate) mod keys;
mod layout;
mod link;
mod node;
pub(crate) mod packed;
mod probe;
mod route;
mod scan;
mod script;
mod sentinel;
mod server;
mod session;
mod settings;
mod socket;
mod store;
#[cfg(test)]
mod tests;
mod wire;

pub use settings::{Durability, Login, Sentinels, Settings, Tls, Topology, Url};
pub use store::Redis;
