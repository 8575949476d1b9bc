//! Walks over all the rows of a table: first the packed ones, then those with keys of their own.
//! A write to a packed row gives it a key, so in this order it is not missed.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use futures_util::future::try_join_all;
use redis::cmd;

use super::connection::CallError;
use super::keys::{self, Namespace, hash_slot};
use super::layout::Layout;
use super::node::Node;
use super::packed;
use super::route::Servers;
use super::script::PING;
use super::wire;
use crate::model::Key;
use crate::store::{Row, RowScan, StoreError, Table};

const SCAN_STEP: usize = 1000;
/// This bounds one reply, since a row may hold the app's response.
const VALUES_PER_CALL: usize = 250;

/// What a scan reads of a row that has a key of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Key,
    Row,
}

/// The rows of one source's table.
pub struct Scanner<'a> {
    pub servers: &'a Servers,
    pub namespace: &'a Namespace,
    pub source: &'a str,
    pub table: Table,
    pub detail: Detail,
}

enum Cursor {
    Packed(packed::read::Cursor),
    /// A server's position among those that hold the source, and that server's own cursor.
    Keys(usize, u64),
}

impl Scanner<'_> {
    pub async fn step(self, cursor: Option<&str>) -> Result<RowScan, StoreError> {
        let start = Cursor::Packed(packed::read::Cursor::default());
        let from = match cursor.and_then(|text| text.parse().ok()).unwrap_or(start) {
            Cursor::Packed(from) => from,
            Cursor::Keys(pass, cursor) => return self.over_keys(pass, cursor).await,
        };
        let step = packed::read::scan(self.servers, self.namespace, self.source, self.table, from);
        let step = step.await?;
        let next = step.next.map_or(Cursor::Keys(0, 0), Cursor::Packed);
        Ok(RowScan {
            rows: step.rows,
            cursor: Some(next.to_string()),
        })
    }

    /// Takes one SCAN step. A proxy does not say which partitions share a server, so there each
    /// partition takes a pass of its own.
    async fn over_keys(&self, pass: usize, cursor: u64) -> Result<RowScan, StoreError> {
        let mut passes = Vec::new();
        for partition in self.namespace.partitions(self.source) {
            let node = self.servers.route(&partition.marker()).await?.node;
            let session = node.link.session().await?;
            if session.hides_servers() {
                passes.push((node, session, partition, partition.pattern(self.table)));
            } else if !passes.iter().any(|(known, ..)| Arc::ptr_eq(known, &node)) {
                let pattern = self.namespace.pattern(self.source, self.table);
                passes.push((node, session, partition, pattern));
            }
        }
        let Some((node, session, partition, pattern)) = passes.get(pass) else {
            return Ok(RowScan::default());
        };
        // A demoted primary would answer SCAN from stale data, but it refuses a script.
        let key = partition.never_written();
        self.servers
            .run::<()>(&PING, std::slice::from_ref(&key), &[])
            .await?;
        let scan = node.link.scan(session, key, cursor, pattern, SCAN_STEP);
        let (next, names) = scan.await?;
        let named = |name: Vec<u8>| Some((keys::key_in(&name, self.table)?, name));
        let found = names.into_iter().filter_map(named);
        let rows = match self.detail {
            Detail::Key => found.map(|(key, _)| (key, None)).collect(),
            Detail::Row => with_rows(node, session.layout, found).await?,
        };
        let pass = pass + usize::from(next == 0);
        Ok(RowScan {
            rows,
            cursor: (pass < passes.len()).then(|| Cursor::Keys(pass, next).to_string()),
        })
    }
}

/// Reads rows with MGET, which costs Redis a fraction of what a script does.
async fn with_rows(
    node: &Node,
    layout: Layout,
    found: impl Iterator<Item = (Key, Vec<u8>)>,
) -> Result<Vec<(Key, Option<Row>)>, StoreError> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, name) in found {
        let slot = (layout != Layout::Whole).then(|| hash_slot(&name));
        groups.entry(slot).or_default().push((key, name));
    }
    let groups = try_join_all(groups.into_values().map(|group| read_group(node, group))).await?;
    Ok(groups.into_iter().flatten().collect())
}

async fn read_group(
    node: &Node,
    group: Vec<(Key, Vec<u8>)>,
) -> Result<Vec<(Key, Option<Row>)>, StoreError> {
    let mut rows = Vec::with_capacity(group.len());
    for chunk in group.chunks(VALUES_PER_CALL) {
        let mut mget = cmd("MGET");
        for (_, name) in chunk {
            mget.arg(name);
        }
        let mut values = match node.link.query::<Vec<Option<Vec<u8>>>>(&mget).await {
            Ok(values) => values.into_iter(),
            // The slot is moving, and only a read of each row can follow it.
            Err(CallError::Redirect(_)) => Vec::new().into_iter(),
            Err(CallError::Final(error)) => return Err(error),
        };
        for (key, _) in chunk {
            let value = values.next().flatten();
            let row = value.and_then(|stored| wire::parse_row(stored.into()));
            rows.push((key.clone(), row));
        }
    }
    Ok(rows)
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packed(at) => write!(f, "p{}-{}", at.partition, at.position),
            Self::Keys(pass, cursor) => write!(f, "{pass}-{cursor}"),
        }
    }
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, second) = text.split_once('-').unwrap_or_default();
        Ok(match first.strip_prefix('p') {
            Some(partition) => Self::Packed(packed::read::Cursor {
                partition: partition.parse()?,
                position: second.parse()?,
            }),
            None => Self::Keys(first.parse()?, second.parse()?),
        })
    }
}
