//! The connections to one primary, and what was learnt of it when they were opened.

use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use redis::{ConnectionAddr, cmd};

use super::blobs::BlobConnection;
use super::connection::{ClientError, Connection, TIMEOUT};
use super::durability::DurabilityWaiter;
use super::layout::Layout;
use super::packed::directory::KnownSizes;
use super::server::{Server, SharedSettings};
use crate::store::StoreError;

/// The connections to a primary. They are given up together.
pub struct Session {
    pub address: ConnectionAddr,
    pub main: Connection,
    pub blobs: BlobConnection,
    pub waiter: Option<DurabilityWaiter>,
    pub layout: Layout,
    /// Whether commands without keys reach the server. Through a proxy, they go inside scripts.
    pub takes_keyless: bool,
    /// Set by a full probe, and cleared by any error that casts doubt on its result.
    pub is_probed: AtomicBool,
    /// Whether the server has the commands that packed rows need, once a probe has tried them.
    pub has_hashes: Mutex<Option<bool>>,
    pub known_sizes: KnownSizes,
    settings: SharedSettings,
    is_member: bool,
}

impl Session {
    pub async fn open(server: Server) -> Result<Self, StoreError> {
        let settings = server.settings.load_full();
        let is_member = settings.topology.is_cluster();
        let failed = |error: ClientError| error.without_effect();
        let mut main = server.open_primary().await.map_err(failed)?;
        let scan = cmd("SCAN").arg(0).arg("COUNT").arg(1).clone();
        let takes_keyless = match main.query::<()>(&scan, TIMEOUT).await {
            Ok(()) => true,
            // The probe reports a missing right.
            Err(error) if error.code().is_some() => error.code() == Some("NOPERM"),
            // Twemproxy hangs up on a command that it does not know.
            Err(_) if main.is_closed() => {
                main = server.open_primary().await.map_err(failed)?;
                false
            }
            Err(error) => return Err(failed(error)),
        };
        let layout = match is_member {
            true => Layout::of_member(&main, &settings.namespace).await?,
            false => Layout::of_endpoint(&main, &settings.namespace).await?,
        };
        let is_one_server = is_member || (takes_keyless && layout == Layout::Whole);
        let waiter = match settings.durability {
            Some(goal) if is_one_server => Some(DurabilityWaiter::open(&server, goal).await?),
            Some(_) => return Err(no_durability()),
            None => None,
        };
        Ok(Self {
            address: server.address.clone(),
            settings: server.settings.clone(),
            main,
            blobs: BlobConnection::new(server, takes_keyless && is_one_server),
            waiter,
            layout,
            takes_keyless,
            is_probed: AtomicBool::new(false),
            has_hashes: Mutex::default(),
            known_sizes: KnownSizes::default(),
            is_member,
        })
    }

    /// Whether `store.compact` is on, which a reload may change at any time.
    pub fn is_compact(&self) -> bool {
        self.settings.load().compact
    }

    /// Whether a proxy hides several servers, which a call reaches only by the keys that it names.
    pub fn hides_servers(&self) -> bool {
        !self.takes_keyless && !self.is_member && self.layout != Layout::Whole
    }

    /// Whether the error shows that what was learnt of the address no longer holds.
    pub fn is_outdated_by(&self, error: &ClientError) -> bool {
        let was_sharded = error.is_cross_slot() && self.layout == Layout::Whole;
        was_sharded || (error.code() == Some("MOVED") && !self.is_member)
    }

    /// Whether the other end has closed a connection that cannot be reopened alone.
    pub fn is_closed(&self) -> bool {
        let waiter = self.waiter.as_ref().map(DurabilityWaiter::connection);
        self.main.is_closed() || waiter.is_some_and(Connection::is_closed)
    }

    pub async fn closed(&self) {
        let waiter = self.waiter.as_ref().map(DurabilityWaiter::connection);
        tokio::select! {
            () = self.main.closed() => {}
            () = waiter.unwrap_or(&self.main).closed() => {}
        }
    }
}

fn no_durability() -> StoreError {
    StoreError::Unsuitable(
        "store.durability needs a connection to each primary, and this address is a proxy or \
         enforces hash slots; list a Cluster under store.cluster, or leave durability out"
            .into(),
    )
}
