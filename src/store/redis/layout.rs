//! Finds out by trial how the keys behind one address are spread. The address may be one server, a
//! service that enforces hash slots, or a proxy that sends each script to where its first key is.
//! Services block or imitate the commands that would tell, so none of those is used.

use futures_util::future::{join_all, try_join_all};

use super::connection::{ClientError, Connection};
use super::keys::{Namespace, PARTITIONS, TagEnd};
use super::script::{DISCARD, MARK, PING, SEES_LAST};
use crate::store::StoreError;

/// With this many random names, two shards pass for one server once in four billion surveys.
const TRIALS: usize = 32;

/// Which keys one script may use together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Any, because one server has them all.
    Whole,
    /// Only those with the same hash tag.
    Sharded(TagEnd),
}

impl Layout {
    pub fn tag_end(self) -> TagEnd {
        match self {
            Self::Whole => TagEnd::FirstBrace,
            Self::Sharded(tag_end) => tag_end,
        }
    }

    /// How many of a source's partitions one script may touch.
    pub fn partitions_per_script(self) -> usize {
        match self {
            Self::Whole => PARTITIONS as usize,
            Self::Sharded(_) => 1,
        }
    }

    /// Surveys an address that must serve every key.
    pub async fn of_endpoint(
        connection: &Connection,
        namespace: &Namespace,
    ) -> Result<Self, StoreError> {
        let home = namespace.any_partition();
        let witness = [home.fresh_stage()];
        let failed = |error: ClientError| error.without_effect();
        let marked = MARK.run::<()>(connection, &witness, &[]).await;
        marked.map_err(failed)?;
        let is_seen_from = async |first: Vec<u8>| {
            let keys = [[first].as_slice(), &witness].concat();
            SEES_LAST.run::<bool>(connection, &keys, &[]).await
        };

        let strangers = (0..TRIALS).map(|_| namespace.any_partition().marker());
        let mut is_whole = true;
        for seen in join_all(strangers.map(&is_seen_from)).await {
            is_whole &= match seen {
                Ok(seen) => seen,
                Err(error) if error.ends_connection() => return Err(failed(error)),
                // Any refusal counts as sharding, which is safe on every server.
                Err(_) => false,
            };
        }
        let neighbours = (0..TRIALS).map(|_| is_seen_from(home.fresh_stage()));
        let heeds_tags = is_whole || {
            let seen = try_join_all(neighbours).await.map_err(failed)?;
            !seen.contains(&false)
        };
        // A witness that was evicted or has expired proves nothing.
        let was_there = DISCARD.run::<bool>(connection, &witness, &[]).await;
        if was_there.map_err(failed)? && !heeds_tags {
            return Err(StoreError::Unsuitable(
                "this proxy spreads keys over its servers without regard to hash tags; \
                 turn them on, in Twemproxy with hash_tag: \"{}\""
                    .into(),
            ));
        }
        match is_whole {
            true => Ok(Self::Whole),
            false => sharded(connection, namespace, |_| false).await,
        }
    }

    /// Surveys a member of a Cluster, which serves only some keys.
    pub async fn of_member(
        connection: &Connection,
        namespace: &Namespace,
    ) -> Result<Self, StoreError> {
        sharded(connection, namespace, ClientError::is_for_another_member).await
    }
}

/// Finds where the server ends a hash tag, from pairs of names that differ by a second brace.
async fn sharded(
    connection: &Connection,
    namespace: &Namespace,
    is_harmless: fn(&ClientError) -> bool,
) -> Result<Layout, StoreError> {
    let trials = (0..TRIALS).map(async |_| {
        let plain = namespace.any_partition().never_written();
        let keys = [[&plain, b"}".as_slice()].concat(), plain];
        PING.run::<()>(connection, &keys, &[]).await
    });
    let mut tag_end = TagEnd::FirstBrace;
    for error in join_all(trials).await.into_iter().filter_map(Result::err) {
        if error.is_cross_slot() {
            tag_end = TagEnd::LastBrace;
        } else if !is_harmless(&error) {
            return Err(error.without_effect());
        }
    }
    Ok(Layout::Sharded(tag_end))
}
