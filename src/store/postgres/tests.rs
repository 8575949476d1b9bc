//! Runs the contract suite on a real PostgreSQL, directly and through PgBouncer, and tests what is
//! special to it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::sync::Arc;

use futures_util::future::join_all;

use super::purge;
use super::store::Postgres;
use super::test_server::Server;
use crate::model::Key;
use crate::store::contract::{
    END, QUEUED, eventually, failures, put, queue_stats, queued, random_bytes, row_key, write,
};
use crate::store::{Blob, Range, Store, StoreError, Swap, Write};

async fn with_store(server: Server) -> (Server, Postgres) {
    let store = server.open().await;
    (server, store)
}

mod direct {
    use super::{Server, with_store};
    use crate::store::contract::suite;

    suite!(with_store(Server::start().await).await);
    suite!(with_store(Server::start().await).await; hints_are_returned_from_a_time_on);
}

mod through_pgbouncer {
    use super::{Server, with_store};
    use crate::store::contract::suite;

    suite!(with_store(Server::behind_pgbouncer().await).await);
    suite!(with_store(Server::behind_pgbouncer().await).await; hints_are_returned_from_a_time_on);
}

async fn put_all(store: &Postgres, keys: impl Iterator<Item = u64>, write: impl Fn(u64) -> Write) {
    join_all(keys.map(async |key| put(store, &key.to_string(), write(key)).await)).await;
}

async fn exists(store: &Postgres, key: &str) -> bool {
    eventually(async || store.health().await.is_ok()).await;
    store.read(&row_key(key)).await.unwrap().row.is_some()
}

/// Starts a write whose commit waits for a standby, and returns its error after `interrupt`.
async fn interrupted(
    server: &mut Server,
    store: &Postgres,
    interrupt: impl FnOnce(&mut Server),
) -> StoreError {
    server.sql("ALTER SYSTEM SET synchronous_standby_names = absent");
    // Commits begin to wait only some time after a reload, but at once after a restart.
    server.restart().await;
    eventually(async || store.health().await.is_ok()).await;
    let at = row_key("a");
    let (swap, ()) = tokio::join!(store.swap(&at, write(0, 1)), async {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
        eventually(async || server.sql(waiting) == "1").await;
        interrupt(server);
    });
    swap.unwrap_err()
}

fn stop_waiting_for_a_standby(server: &Server) {
    server.sql("ALTER SYSTEM RESET synchronous_standby_names");
    server.sql("SELECT pg_reload_conf()");
}

#[tokio::test]
async fn replicas_that_start_together_make_the_tables_once() {
    for server in [Server::start().await, Server::behind_pgbouncer().await] {
        drop(server.open().await);
        server.sql("DROP SCHEMA oncegate CASCADE");
        let stores = [(); 6].map(|()| server.open_as("oncegate", "app"));
        // On a busy machine, waiting for the others may take longer than one attempt to connect.
        let is_healthy = async |store: &Postgres| match store.health().await {
            Err(error) if error.to_string().contains("in time") => false,
            health => health.map(|_| true).unwrap(),
        };
        eventually(async || {
            !join_all(stores.iter().map(is_healthy))
                .await
                .contains(&false)
        })
        .await;
        assert_eq!(server.sql("SELECT version FROM oncegate.migrations"), "1");
    }
}

#[tokio::test]
async fn missing_grants_are_named_and_the_documented_ones_are_enough() {
    let server = Server::start().await;
    let manual = |start: &str| {
        let mut lines = include_str!("../../../docs/postgres.md").lines();
        lines.find(|line| line.starts_with(start)).unwrap()
    };
    let complains = async |store: &Postgres, text: &str| {
        let says = |error: StoreError| error.to_string().contains(text);
        eventually(async || store.health().await.is_err_and(says)).await;
    };
    server.sql("REVOKE CREATE ON DATABASE shop FROM oncegate");
    let owner = server.open_as("oncegate", "app");
    complains(&owner, "CREATE on the database").await;
    server.sql(manual("CREATE SCHEMA"));
    assert!(!exists(&owner, "a").await);
    put(&owner, "a", write(0, 1).indexed(1, 1)).await;

    server.sql("CREATE ROLE other LOGIN PASSWORD 'hunter2'");
    let other = server.open_as("other", "another-app");
    complains(&other, "USAGE on the schema").await;
    server.sql(manual("GRANT USAGE ON SCHEMA oncegate TO other"));
    server.sql(manual("GRANT SELECT, INSERT"));
    assert!(!exists(&other, "a").await);
    put(&other, "a", write(0, 1).indexed(1, 1)).await;
    assert_eq!(queue_stats(&other).await.count, 1);
    server.sql("REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA oncegate FROM PUBLIC");
    complains(&other, "GRANT EXECUTE ON ALL FUNCTIONS").await;
    server.sql(manual("GRANT EXECUTE"));
    eventually(async || other.health().await.is_ok()).await;
    put(&other, "b", write(0, 1)).await;
    server.sql("REVOKE DELETE ON oncegate.entries FROM other");
    complains(&other, "GRANT DELETE ON oncegate.entries TO other").await;
}

#[tokio::test]
async fn settings_that_can_lose_events_are_named() {
    let server = Server::start().await;
    server.sql("ALTER ROLE oncegate SET synchronous_commit = local");
    let store = server.open_as("oncegate", "app");
    assert!(!exists(&store, "a").await);
    let names = async |word: &str| {
        let health = store.health().await;
        health.is_ok_and(|health| health.risks.iter().any(|risk| risk.contains(word)))
    };
    assert!(!names("failover").await && !names("autovacuum").await);
    server.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
    server.sql("ALTER SYSTEM SET autovacuum = off");
    server.sql("SELECT pg_reload_conf()");
    eventually(async || names("failover").await && names("autovacuum").await).await;
}

#[tokio::test]
async fn too_strict_an_isolation_is_unsuitable() {
    let server = Server::start().await;
    server.sql("ALTER ROLE oncegate SET default_transaction_isolation = serializable");
    let health = server.open_as("oncegate", "app").health().await;
    assert!(
        matches!(health, Err(StoreError::Unsuitable(_))),
        "{health:?}"
    );
}

#[tokio::test]
async fn concurrent_writes_share_commits() {
    let (server, store) = with_store(Server::start().await).await;
    put_all(&store, 0..1000, |_| write(0, 1)).await;
    let commits = server.sql("SELECT count(DISTINCT xmin::text) FROM oncegate.rows");
    assert!(commits.parse::<u32>().unwrap() <= 20, "{commits}");
}

#[tokio::test]
async fn replicas_that_write_the_same_rows_in_opposite_orders_agree() {
    let (server, first) = with_store(Server::start().await).await;
    let stores = [first, server.open().await, server.open().await];
    for round in 0..10 {
        let rivals = stores.iter().zip(1..).map(async |(store, own)| {
            let keys = (0..100).map(|n| if own == 2 { 99 - n } else { n });
            let keys = Vec::from_iter(keys.map(|n| row_key(&format!("{round}-{n}"))));
            join_all(
                keys.iter()
                    .map(|at| store.swap(at, write(0, own).indexed(3, 1))),
            )
            .await
        });
        let swaps = join_all(rivals).await.into_iter().flatten();
        let won = swaps.filter(|swap| matches!(swap.as_ref().unwrap(), Swap::Written { .. }));
        assert_eq!(won.count(), 100);
    }
    let stats = queue_stats(&stores[0]).await;
    assert_eq!((stats.count, stats.bytes), (1000, 3000));
    assert_eq!(server.sql("SELECT count(*) <= 3 FROM oncegate.counts"), "t");
}

#[tokio::test]
async fn a_locked_row_fails_its_own_write_and_a_locked_count_fails_none() {
    let (server, store) = with_store(Server::start().await).await;
    put(&store, "a", write(0, 1).indexed(1, 1)).await;
    let rival = server.open().await;
    for statement in [
        "BEGIN",
        "SELECT FROM oncegate.rows, oncegate.counts FOR UPDATE",
    ] {
        rival.link.query(statement, &[]).await.unwrap();
    }
    let (a, b) = (row_key("a"), row_key("b"));
    let (locked, free) = tokio::join!(
        store.swap(&a, write(1, 2)),
        store.swap(&b, write(0, 1).indexed(1, 1))
    );
    assert!(
        matches!(locked, Err(StoreError::Unavailable(_))),
        "{locked:?}"
    );
    assert!(matches!(free, Ok(Swap::Written { .. })), "{free:?}");
    assert_eq!(queue_stats(&store).await.count, 2);
}

#[tokio::test]
async fn workers_get_different_entries_until_a_reservation_runs_out() {
    let (server, first) = with_store(Server::start().await).await;
    let second = server.open().await;
    put_all(&first, 0..100, |score| write(0, 1).indexed(1, score)).await;
    let reserve = async |store: &Postgres, limit| {
        let range = Range {
            source: &"shop".into(),
            index: QUEUED,
            after: None,
            until: END,
            limit,
            group: None,
        };
        let entries = store.reserve(range).await.unwrap();
        BTreeSet::<Key>::from_iter(entries.into_iter().map(|entry| entry.key))
    };
    let (ours, theirs) = tokio::join!(reserve(&first, 50), reserve(&second, 50));
    assert_eq!((ours.len(), ours.union(&theirs).count()), (50, 100));
    assert!(reserve(&first, 100).await.is_superset(&ours));
    eventually(async || reserve(&second, 100).await.len() == 100).await;
}

#[tokio::test]
async fn expired_rows_go_in_bounded_steps_and_their_space_is_used_again() {
    let (server, store) = with_store(Server::start().await).await;
    put(&store, "kept", write(0, 1).with_ttl(3_600_000)).await;
    let step = "INSERT INTO oncegate.rows SELECT 0, 0, 0, 'e', 'app', 'old', n, '' \
            FROM generate_series(1, 10) n;
        SELECT oncegate.purge(7, 60000);
        SELECT count(*) FROM oncegate.rows WHERE source = 'old'";
    assert_eq!(
        server
            .sql(&format!("BEGIN; {step}; ROLLBACK"))
            .lines()
            .last(),
        Some("3")
    );
    let mut sizes = Vec::new();
    for round in 0..6 {
        let keys = || round * 1500..(round + 1) * 1500;
        let request = || Blob::Put(random_bytes(3000));
        put_all(&store, keys(), |n| {
            write(0, 1).with_blob(request()).indexed(1, n)
        })
        .await;
        let finish = |_| Write {
            remove_entry: Some(queued(1)),
            ..write(1, 2).with_blob(Blob::Drop).with_ttl(0)
        };
        put_all(&store, keys(), finish).await;
        let count = || {
            server
                .sql("SELECT count(*) FROM oncegate.rows")
                .parse::<u32>()
                .unwrap()
        };
        while purge::step(&store.link).await.unwrap() {}
        eventually(async || count() == 1).await;
        server.sql("VACUUM oncegate.rows, oncegate.entries, oncegate.counts");
        let size = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class \
            WHERE relnamespace = 'oncegate'::regnamespace AND relkind = 'r'";
        sizes.push(server.sql(size).parse::<u64>().unwrap());
    }
    assert!(sizes[5] < sizes[1] * 5 / 4, "{sizes:?}");
    assert!(exists(&store, "kept").await);
}

#[tokio::test]
async fn a_key_with_a_nul_is_absent() {
    let (_server, store) = with_store(Server::start().await).await;
    assert!(!exists(&store, "a\0b").await);
}

#[tokio::test]
async fn a_failed_write_says_whether_it_may_have_run() {
    for server in [Server::start().await, Server::behind_pgbouncer().await] {
        let (store, relay) = server.open_through_a_relay().await;
        failures::a_failed_write_says_whether_it_may_have_run(Arc::new(store), &relay).await;
    }
}

#[tokio::test]
async fn a_write_whose_connection_is_lost_may_have_run() {
    for server in [Server::start().await, Server::behind_pgbouncer().await] {
        let (mut server, store) = with_store(server).await;
        let cut =
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
        let error = interrupted(&mut server, &store, |server| drop(server.sql(cut))).await;
        assert!(error.may_have_run(), "{error:?}");
        assert!(exists(&store, "a").await);
    }
}

#[tokio::test]
async fn a_write_during_a_crash_may_have_run_and_one_after_it_did_not() {
    let (mut server, store) = with_store(Server::start().await).await;
    let error = interrupted(&mut server, &store, Server::crash).await;
    assert!(error.may_have_run(), "{error:?}");
    let late = store.swap(&row_key("b"), write(0, 1)).await;
    assert!(matches!(late, Err(StoreError::Unavailable(_))), "{late:?}");
    server.restart().await;
    assert!(exists(&store, "a").await && !exists(&store, "b").await);
}

#[tokio::test]
async fn an_absent_standby_is_an_outage_that_uses_up_no_connections() {
    let (mut server, store) = with_store(Server::start().await).await;
    let error = interrupted(&mut server, &store, |_| {}).await;
    assert!(error.may_have_run(), "{error:?}");
    let names_it = |error: StoreError| error.to_string().contains("synchronous standby");
    eventually(async || store.health().await.is_err_and(names_it)).await;
    let late = store.swap(&row_key("b"), write(0, 1)).await;
    assert!(matches!(late, Err(StoreError::Unavailable(_))), "{late:?}");
    stop_waiting_for_a_standby(&server);
    assert!(exists(&store, "a").await && !exists(&store, "b").await);
}

#[tokio::test]
async fn a_write_to_a_server_that_became_read_only_did_not_run() {
    let (server, store) = with_store(Server::start().await).await;
    server.sql("ALTER SYSTEM SET default_transaction_read_only = on");
    server.sql("SELECT pg_reload_conf()");
    eventually(async || server.sql("SHOW transaction_read_only") == "on").await;
    let swap = store.swap(&row_key("a"), write(0, 1)).await;
    assert!(matches!(swap, Err(StoreError::Unavailable(_))), "{swap:?}");
    assert!(store.health().await.is_err());
}

#[tokio::test]
async fn a_full_disk_refuses_a_write_and_answers_its_neighbours() {
    let (server, store) = with_store(Server::on_a_small_disk().await).await;
    put(&store, "old", write(0, 1)).await;
    let filler = server.file("filler");
    let fill = || io::copy(&mut io::repeat(0), &mut File::create(&filler).unwrap()).unwrap_err();
    fill();
    let (old, new) = (row_key("old"), row_key("new"));
    let large = || write(0, 1).with_blob(Blob::Put(random_bytes(100_000)));
    let (refused, duplicate) = tokio::join!(store.swap(&new, large()), store.swap(&old, large()));
    assert!(matches!(refused, Err(StoreError::Full(_))), "{refused:?}");
    assert!(matches!(duplicate, Ok(Swap::Conflict(_))), "{duplicate:?}");
    assert!(!exists(&store, "new").await);
    fs::remove_file(&filler).unwrap();
    put(&store, "new", large()).await;

    // The log has no room for its next file, which stops the server in the middle of a write.
    fill();
    for from in 1.. {
        let _ = server.try_sql("SELECT pg_switch_wal()");
        if let Err(error) = store.swap(&old, write(from, from + 1)).await {
            return assert!(!matches!(error, StoreError::Full(_)), "{error:?}");
        }
        assert!(from < 10, "the log never filled the disk");
    }
}
