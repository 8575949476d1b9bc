//! Checks that a primary does everything that real calls need, and names what it lacks.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::try_join_all;
use redis::{InfoDict, cmd};

use super::connection::CallError;
use super::keys::{Namespace, Partition};
use super::link::Link;
use super::script::{INFO, PING, PROBE, SOURCES};
use super::session::Session;
use crate::store::{Health, StoreError};

/// How many partitions are tried on a proxy, to reach each of the servers behind it.
const HIDDEN_TRIALS: usize = 16;

/// Checks that the primary takes writes to `partition`. The full probe runs once for each session,
/// and again after a call has failed.
pub async fn health(
    link: &Link,
    namespace: &Namespace,
    partition: Partition<'_>,
) -> Result<Health, CallError> {
    link.run::<()>(&PING, &[partition.never_written()], &[], false)
        .await?;
    let session = link.session().await?;
    if !session.is_probed.load(Relaxed) {
        try_everything(link, &session, namespace, partition).await?;
        session.is_probed.store(true, Relaxed);
    }
    // Another replica may have packed rows.
    if session.is_compact() || !session.known_sizes.is_empty() {
        try_hashes(link, &session, partition).await?;
    }
    if session.hides_servers() {
        let pings = namespace.scattered().take(HIDDEN_TRIALS).map(|other| {
            let keys = [other.never_written()];
            async move { link.run::<()>(&PING, &keys, &[], false).await }
        });
        try_join_all(pings).await?;
    }
    link.make_durable(&session, partition.marker()).await?;
    let policy = eviction_policy(link, &session, partition).await;
    Ok(Health {
        eviction_policy: policy.filter(|policy| policy != "noeviction"),
        ..Health::default()
    })
}

/// Whether to pack rows. A server that lacks the commands for that still takes them unpacked.
pub async fn may_pack(link: &Link, session: &Session, partition: Partition<'_>) -> bool {
    if !session.is_compact() {
        return false;
    }
    let known = *session.has_hashes.lock();
    match known {
        Some(has_hashes) => has_hashes,
        None => Box::pin(try_hashes(link, session, partition)).await.is_ok(),
    }
}

async fn try_hashes(
    link: &Link,
    session: &Session,
    partition: Partition<'_>,
) -> Result<(), CallError> {
    let result = try_commands(link, partition, &[b"hashes"], "store.compact").await;
    *session.has_hashes.lock() = Some(result.is_ok());
    result
}

async fn try_commands(
    link: &Link,
    partition: Partition<'_>,
    args: &[&[u8]],
    needed_by: &str,
) -> Result<(), CallError> {
    // It goes in full, since any script must once a restart has emptied the server's cache.
    let keys = [partition.fresh_stage(), partition.fresh_stage()];
    let lacking: Vec<(String, String)> = link.query(&PROBE.in_full(&keys, args)).await?;
    let Some((_, why)) = lacking.first() else {
        return Ok(());
    };
    let names = Vec::from_iter(lacking.iter().map(|(name, _)| name.as_str())).join(", ");
    Err(CallError::Final(StoreError::Unsuitable(format!(
        "this Redis refuses {names}, which {needed_by} needs ({why}); \
         give its user the ACL in docs/redis.md, or choose a service from the table there"
    ))))
}

async fn try_everything(
    link: &Link,
    session: &Arc<Session>,
    namespace: &Namespace,
    partition: Partition<'_>,
) -> Result<(), CallError> {
    try_commands(link, partition, &[], "oncegate").await?;
    let key = partition.never_written();
    link.scan(session, key, 0, "-", 1).await?;
    // This is the one key outside the partitions, and an ACL could leave it out.
    let sources = [namespace.sources()];
    match link.run::<()>(&SOURCES, &sources, &[], false).await {
        Err(CallError::Redirect(_)) => Ok(()),
        result => result,
    }
}

/// `None` if the server has no policy or denies INFO. The store works without it.
async fn eviction_policy(
    link: &Link,
    session: &Session,
    partition: Partition<'_>,
) -> Option<String> {
    let memory: Result<InfoDict, _> = match session.takes_keyless {
        true => link.query(cmd("INFO").arg("memory")).await,
        false => {
            link.run(&INFO, &[partition.never_written()], &[], false)
                .await
        }
    };
    memory.ok()?.get("maxmemory_policy")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    /// The quoted words in capitals, which are commands and their options.
    fn commands(script: &str) -> BTreeSet<String> {
        let is_command =
            |word: &&str| word.len() > 2 && word.bytes().all(|b| b.is_ascii_uppercase());
        script
            .split('\'')
            .filter(is_command)
            .map(Into::into)
            .collect()
    }

    #[test]
    fn the_probe_tries_every_command_of_every_script() {
        let mut tried = commands(include_str!("probe.lua"));
        tried.insert("WRONGTYPE".into());
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/redis");
        let paths = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension() == Some("lua".as_ref())) {
            let used = commands(&fs::read_to_string(&path).unwrap());
            assert!(
                !used.is_empty() && used.is_subset(&tried),
                "{path:?}: {used:?}"
            );
        }
    }
}
