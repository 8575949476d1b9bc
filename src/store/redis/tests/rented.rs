//! Runs the contract suite on the kinds of Redis that people rent, or on their nearest kin.

use std::fs;
use std::io::{self, Write as _};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::thread;

use super::*;
use crate::store::contract::failures::{Fault, Relay, a_failed_write_says_whether_it_may_have_run};
use crate::store::redis::keys::TagEnd;
use crate::store::redis::layout::Layout;

/// A program that `tests/run` installs from conda-forge.
fn installed(path: &str) -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    tests.ancestors().nth(3).unwrap().join("conda").join(path)
}

fn anonymous(url: &str) -> Redis {
    Redis::start(Settings {
        login: Login::default(),
        ..settings(Topology::Single(url.parse().unwrap()))
    })
}

async fn ready<T>(servers: T, store: Redis) -> (T, Redis) {
    let mut health = Ok(Health::default());
    eventually(async || {
        health = store.health().await;
        !matches!(health, Err(StoreError::Unavailable(_)))
    })
    .await;
    health.unwrap();
    (servers, store)
}

mod redis_6 {
    use super::*;

    async fn fresh() -> (Server, Redis) {
        let server = Server::run(installed("redis6/bin/redis-server"), &["--save", ""]).await;
        server.allow_the_documented_acl();
        let store = server.store();
        ready(server, store).await
    }

    packed_suite!({
        let (server, store) = fresh().await;
        server.allow_hashes();
        (server, store)
    });
    suite!(fresh().await);
    suite!(fresh().await; hints_are_returned_from_a_time_on);

    #[tokio::test]
    async fn a_full_server_refuses_only_new_work() {
        refuses_only_new_work_when_full(fresh().await).await;
    }

    #[tokio::test]
    async fn service_returns_after_demotion_silence_and_lost_scripts() {
        returns_after_demotion_silence_and_lost_scripts(fresh().await).await;
    }

    #[tokio::test]
    async fn a_foreign_value_fails_its_own_call_and_is_left_alone() {
        leaves_a_foreign_value_alone(fresh().await).await;
    }
}

mod kvrocks {
    use super::*;

    async fn fresh() -> (Server, Redis) {
        let options = ["--dir", ".", "--workers", "2"];
        let server = Server::run(installed("kvrocks/bin/kvrocks"), &options).await;
        let store = anonymous(&server.url().to_string());
        ready(server, store).await
    }

    packed_suite!(fresh().await);
    suite!(fresh().await);
    suite!(fresh().await; hints_are_returned_from_a_time_on);

    #[tokio::test]
    async fn a_replica_is_recognised() {
        let (server, store) = fresh().await;
        put(&store, "a", write(0, 1)).await;
        let absent_primary = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = absent_primary.local_addr().unwrap().port();
        server.tell(&format!("SLAVEOF 127.0.0.1 {port}"));
        let refusal = store.read(&row_key("a")).await.unwrap_err();
        assert!(refusal.to_string().contains("it is a replica"), "{refusal}");
    }
}

mod one_shard {
    use super::*;

    suite!({
        let server = Server::start("yes").await;
        server.tell("CLUSTER ADDSLOTSRANGE 0 16383");
        let store = server.store();
        ready(server, store).await
    });
}

mod twemproxy {
    use super::*;

    const HASH_TAG: &str = "hash_tag: \"{}\"";

    /// Returns the proxy, then the servers behind it.
    async fn proxy(count: usize, option: &str) -> (Vec<Server>, Redis) {
        let mut servers = Vec::new();
        let mut pool = format!("  redis: true\n  {option}\n  servers:\n");
        for number in 0..count {
            let server = Server::start("no").await;
            pool += &format!("    - 127.0.0.1:{}:1 server{number}\n", server.port);
            servers.push(server);
        }
        let proxy = Server::spawn(|folder, port, _| {
            let listen = folder.join("admin");
            let text = format!("pool:\n  listen: {}\n{pool}", listen.display());
            fs::write(folder.join("pool.yml"), text).unwrap();
            let mut command = Command::new("/usr/sbin/nutcracker");
            command.args(["-c", "pool.yml", "-a", "127.0.0.1", "-s", &port.to_string()]);
            command
        });
        servers.insert(0, proxy.await);
        let socket = servers[0].folder.path().join("admin");
        (servers, anonymous(&format!("unix://{}", socket.display())))
    }

    async fn fresh(count: usize) -> (Vec<Server>, Redis) {
        let (servers, store) = proxy(count, HASH_TAG).await;
        ready(servers, store).await
    }

    packed_suite!(fresh(3).await);
    suite!(fresh(3).await);
    suite!(fresh(3).await; hints_are_returned_from_a_time_on);

    mod over_one_server {
        use super::*;

        suite!(fresh(1).await; a_scan_finds_one_table_of_one_source, blobs_follow_their_rows);
    }

    /// Whichever calls share a batch, a row must land where a lone call looks for it.
    #[tokio::test]
    async fn rows_are_found_where_they_were_put_and_a_dead_server_shows() {
        let (mut servers, store) = fresh(3).await;
        let keys = Vec::from_iter((0..200).map(|number| format!("evt_{number}")));
        join_all(keys.iter().map(|key| put(&store, key, write(0, 1)))).await;
        for key in &keys {
            assert!(store.read(&row_key(key)).await.unwrap().row.is_some());
        }
        let has_rows = |server: &&Server| server.query::<u32>("DBSIZE") > 0;
        assert!(servers[1..].iter().filter(has_rows).count() > 1);
        for server in &servers[1..] {
            server.tell("CONFIG SET maxmemory-policy allkeys-lru");
        }
        let policy = store.health().await.unwrap().eviction_policy;
        assert_eq!(policy.unwrap(), "allkeys-lru");
        servers.pop();
        assert!(store.health().await.is_err());
    }

    #[tokio::test]
    async fn a_proxy_that_ignores_hash_tags_is_refused() {
        let (_servers, store) = proxy(3, "hash: murmur").await;
        let refusal = store.health().await;
        assert!(
            matches!(&refusal, Err(StoreError::Unsuitable(why)) if why.contains(HASH_TAG)),
            "{refusal:?}"
        );
    }
}

/// Imitates Redis Enterprise's standard hashing policy, as its documentation gives it.
mod last_brace {
    use super::*;

    fn tag(name: &[u8]) -> &[u8] {
        let end = name.iter().rposition(|&byte| byte == b'}');
        let start = name[..end.unwrap_or(0)]
            .iter()
            .rposition(|&byte| byte == b'{');
        start
            .zip(end)
            .map_or(name, |(start, end)| &name[start..end])
    }

    fn enforce(mut words: Vec<Vec<u8>>) -> Vec<u8> {
        if words[0].starts_with(b"EVAL") {
            let count: usize = str::from_utf8(&words[2]).unwrap().parse().unwrap();
            if words[3..3 + count]
                .iter()
                .any(|key| tag(key) != tag(&words[3]))
            {
                let refusal = "return { err = 'CROSSSLOT Keys do not hash to the same slot' }";
                words = ["EVAL", refusal, "0"].map(Vec::from).into();
            }
        }
        redis::Cmd::new().arg(words).get_packed_command()
    }

    async fn fresh() -> (Server, Redis) {
        let server = Server::start("no").await;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, port) = (
            format!("redis://{}", listener.local_addr().unwrap()),
            server.port,
        );
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else {
                    return;
                };
                client
                    .set_nodelay(true)
                    .and(server.set_nodelay(true))
                    .unwrap();
                let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
                thread::spawn(move || {
                    let mut parser = redis::Parser::new();
                    while let Ok(request) = parser.parse_value(&client) {
                        let words = redis::from_redis_value(request).unwrap();
                        let _ = (&server).write_all(&enforce(words));
                    }
                    server.shutdown(Shutdown::Both)
                });
            }
        });
        ready(server, anonymous(&url)).await
    }

    packed_suite!(fresh().await);
    suite!(fresh().await; a_scan_finds_one_table_of_one_source, random_bursts_match_the_model);

    #[tokio::test]
    async fn a_key_may_hold_a_brace() {
        let (_server, store) = fresh().await;
        for key in ["a}b", "{a}", "long~7d7d7d7d-cc78-11e3-81ab-000000000001"] {
            let blob = Blob::Put(random_bytes(100_000));
            put(&store, key, write(0, 1).with_blob(blob).indexed(1, 1)).await;
            let found = store.read_blob(&row_key(key)).await;
            assert!(found == Ok(Some(random_bytes(100_000))), "{key}");
        }
        assert_eq!(queue_stats(&store).await.count, 3);
    }
}

/// Other releases share these names, so a plain server must never pass for another kind.
#[tokio::test]
async fn a_plain_server_and_a_cluster_keep_the_plain_names() {
    for (clustered, expected) in [
        ("no", Layout::Whole),
        ("yes", Layout::Sharded(TagEnd::FirstBrace)),
    ] {
        let server = Server::start(clustered).await;
        if clustered == "yes" {
            server.tell("CLUSTER ADDSLOTSRANGE 0 16383");
        }
        let mut layout = None;
        eventually(async || {
            let connection = Connection::open(server.url().0, None).await.unwrap();
            layout = Layout::of_endpoint(&connection, &"app".parse().unwrap())
                .await
                .ok();
            layout.is_some()
        })
        .await;
        assert_eq!(layout, Some(expected));
        assert_eq!(server.query::<u32>("DBSIZE"), 0);
    }
}

async fn behind_a_relay() -> ((Server, Relay), Redis) {
    let server = Server::start("no").await;
    let relay = Relay::to(server.port).await;
    let store = anonymous(&format!("redis://{}", relay.address));
    ready((server, relay), store).await
}

#[tokio::test]
async fn failed_writes_are_told_apart() {
    let ((_server, relay), store) = behind_a_relay().await;
    a_failed_write_says_whether_it_may_have_run(Arc::new(store), &relay).await;
}

#[tokio::test]
async fn a_call_outlives_the_closing_of_its_connection() {
    let ((_server, relay), store) = behind_a_relay().await;
    let at = row_key("a");
    put(&store, "a", write(0, 1)).await;
    assert_eq!(queue_stats(&store).await.count, 0);
    relay.set(Fault::CloseAtReply);
    put(&store, "a", write(1, 2).indexed(5, 1)).await;
    relay.set(Fault::CloseAtReply);
    assert_eq!(queue_stats(&store).await.bytes, 5);
    relay.set(Fault::CloseAtReply);
    assert!(store.read(&at).await.unwrap().row.is_some());
    let compact = packed::replica(&store, true).await;
    put(&compact, "b", write(0, 1)).await;
    relay.set(Fault::CloseAtReply);
    put(&compact, "b", packed::finish(1, 3_600_000)).await;
    assert!(store.read(&at).await.is_ok());
    // For all that the repeat can see, this write ran and another then replaced it.
    relay.set(Fault::CloseAtReply);
    let overtaken = store.swap(&at, write(1, 3)).await;
    assert!(overtaken.unwrap_err().may_have_run());
}

#[tokio::test]
async fn the_probe_names_each_missing_right() {
    let server = Server::start("no").await;
    // These serve only with a database number, durability or a Cluster, or may be denied.
    let optional = ["select", "wait", "asking", "cluster|slots", "info"];
    let rights = documented_acl()
        .split(' ')
        .filter_map(|word| word.strip_prefix('+'));
    for right in rights.filter(|right| !optional.contains(right)) {
        server.tell(&format!("ACL SETUSER oncegate -{right}"));
        let refusal = server.store().health().await.unwrap_err().to_string();
        let mut words = refusal.split(|c: char| !c.is_alphabetic());
        assert!(
            words.any(|word| word.eq_ignore_ascii_case(right)),
            "{right}: {refusal}"
        );
        server.tell(&format!("ACL SETUSER oncegate +{right}"));
    }
    server.store().health().await.unwrap();
}
