//! Runs the contract suite on a real Redis and a real Cluster, and tests what is special to them.

mod packed;
mod rented;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use futures_util::future::join_all;
use redis::{FromRedisValue, cmd};
use tempfile::{TempDir, tempdir};

use self::packed::packed_suite;
use super::connection::Connection;
use super::{Login, Redis, Settings, Topology, Url, keys};
use crate::model::Millis;
use crate::store::contract::{
    END, QUEUED, eventually, put, queue_stats, random_bytes, row_key, suite, write,
};
use crate::store::{Blob, Health, Range, Store, StoreError, StoreSettings, Swap, Write};

struct Server {
    process: Child,
    port: u16,
    bus: u16,
    folder: TempDir,
}

impl Server {
    async fn start(clustered: &str) -> Self {
        let server = Self::spawn(|folder, port, bus| {
            let mut command = listening(Command::new("redis-server"), folder, port);
            command.args(["--save", "", "--cluster-enabled", clustered]);
            command.args(["--cluster-port", &bus.to_string()]);
            command
        });
        let server = server.await;
        server.allow_the_documented_acl();
        server
    }

    async fn run(program: PathBuf, options: &[&str]) -> Self {
        Self::spawn(|folder, port, _| {
            let mut command = listening(Command::new(&program), folder, port);
            command.args(options);
            command
        })
        .await
    }

    /// Runs a command made of a folder and two ports, and waits for it to answer on the socket
    /// `admin`. Another process may take a port first. The server then exits, and others are tried.
    async fn spawn(command: impl Fn(&Path, u16, u16) -> Command) -> Self {
        for _ in 0..20 {
            let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
            let [port, bus] = free.map(|listener| listener.local_addr().unwrap().port());
            let folder = tempdir().unwrap();
            let process = command(folder.path(), port, bus)
                .current_dir(&folder)
                .stdout(Stdio::null())
                .spawn()
                .expect("a server is missing; tests/run installs them");
            let mut server = Self {
                process,
                port,
                bus,
                folder,
            };
            let answers = |mut admin| cmd("PING").exec(&mut admin);
            eventually(async || server.admin().and_then(answers).is_ok() || server.has_exited())
                .await;
            if !server.has_exited() {
                return server;
            }
        }
        panic!("the server would not start");
    }

    fn allow_the_documented_acl(&self) {
        self.tell(&documented_acl().replace("~shop:", "~app:"));
    }

    fn allow_hashes(&self) {
        self.tell(documented_hash_rights());
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    fn admin(&self) -> redis::RedisResult<redis::Connection> {
        let socket = self.folder.path().join("admin");
        let server: redis::ConnectionInfo = format!("unix://{}", socket.display()).parse()?;
        // Twemproxy hangs up on CLIENT SETINFO.
        let login = server.redis_settings().clone().set_skip_set_lib_name();
        redis::Client::open(server.set_redis_settings(login))?.get_connection()
    }

    fn query<T: FromRedisValue>(&self, line: &str) -> T {
        let mut command = redis::Cmd::new();
        command.arg(line.split(' ').collect::<Vec<_>>());
        command.query(&mut self.admin().unwrap()).unwrap()
    }

    fn tell(&self, line: &str) {
        self.query(line)
    }

    fn store(&self) -> Redis {
        Redis::start(settings(Topology::Single(self.url())))
    }

    fn url(&self) -> Url {
        format!("redis://127.0.0.1:{}", self.port).parse().unwrap()
    }
}

fn listening(mut command: Command, folder: &Path, port: u16) -> Command {
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
    command.arg("--unixsocket").arg(folder.join("admin"));
    command
}

fn documented_acl() -> &'static str {
    let mut manual = include_str!("../../../docs/redis.md").lines();
    manual
        .find(|line| line.starts_with("ACL SETUSER oncegate on"))
        .unwrap()
}

/// What `store.compact` adds.
fn documented_hash_rights() -> &'static str {
    let mut manual = include_str!("../../../docs/redis.md").lines();
    let adds_rights = |line: &&str| line.starts_with("ACL SETUSER oncegate +");
    manual.find(adds_rights).unwrap()
}

fn settings(topology: Topology) -> Settings {
    Settings {
        topology,
        namespace: "app".parse().unwrap(),
        login: Login {
            username: Some("oncegate".into()),
            password: Some("PASSWORD".into()),
        },
        tls: None,
        durability: None,
        compact: false,
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

async fn fresh() -> (Server, Redis) {
    let server = Server::start("no").await;
    let store = server.store();
    eventually(async || store.health().await.is_ok()).await;
    (server, store)
}

async fn fresh_with_hashes() -> (Server, Redis) {
    let (server, store) = fresh().await;
    server.allow_hashes();
    (server, store)
}

packed_suite!(fresh_with_hashes().await);
suite!(fresh().await);
suite!(fresh().await; hints_are_returned_from_a_time_on);

mod cluster {
    use super::*;

    async fn fresh() -> (Vec<Server>, Redis) {
        let mut shards: Vec<Server> = Vec::new();
        for slots in ["0 5460", "5461 10922", "10923 16383"] {
            let shard = Server::start("yes").await;
            shard.tell(&format!("CLUSTER SET-CONFIG-EPOCH {}", shards.len() + 1));
            shard.tell(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
            for Server { port, bus, .. } in &shards {
                shard.tell(&format!("CLUSTER MEET 127.0.0.1 {port} {bus}"));
            }
            shards.push(shard);
        }
        let store = Redis::start(settings(Topology::Cluster(vec![shards[0].url()])));
        eventually(async || store.health().await.is_ok()).await;
        (shards, store)
    }

    async fn fresh_with_hashes() -> (Vec<Server>, Redis) {
        let (shards, store) = fresh().await;
        shards.iter().for_each(Server::allow_hashes);
        (shards, store)
    }

    /// Starts to move the slot that has the only keys, and returns its old and its new shard.
    fn start_moving(shards: &[Server], slot: u16) -> [&Server; 2] {
        let holds = |shard: &Server| shard.query::<u32>("DBSIZE") > 0;
        let from = shards.iter().find(|shard| holds(shard)).unwrap();
        let to = shards.iter().find(|shard| !holds(shard)).unwrap();
        let [from_id, to_id] = [from, to].map(|shard| shard.query::<String>("CLUSTER MYID"));
        to.tell(&format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
        from.tell(&format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
        [from, to]
    }

    #[tokio::test]
    async fn a_packed_row_is_found_in_a_half_moved_slot() {
        let (shards, off) = fresh_with_hashes().await;
        let on = packed::replica(&off, true).await;
        put(&on, "123456789", packed::finish(0, 3_600_000)).await;
        let [from, to] = start_moving(&shards, keys::hash_slot(b"{shop:6}"));
        for ending in ["=e0", "=e"] {
            let key = format!("app:{{shop:6}}{ending}");
            from.tell(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", to.port));
            let again = off.swap(&row_key("123456789"), write(0, 2)).await;
            assert!(matches!(again, Ok(Swap::Conflict(_))), "{again:?}");
        }
        assert_eq!(to.query::<u32>("DBSIZE"), 2);
    }

    packed_suite!(fresh_with_hashes().await);
    suite!(fresh().await);
    suite!(fresh().await; hints_are_returned_from_a_time_on);

    #[tokio::test]
    async fn a_half_moved_slot_is_read_truly_and_never_half_written() {
        let (shards, store) = fresh().await;
        let at = row_key("123456789");
        let first = write(0, 1)
            .with_blob(Blob::Put(random_bytes(9)))
            .indexed(1, 1);
        put(&store, "123456789", first).await;
        let number = keys::hash_slot(b"app:{shop:6}e123456789");
        let [from, to] = start_moving(&shards, number);
        let to_id: String = to.query("CLUSTER MYID");

        for ending in ["E123456789", "e123456789", "#q", "+q"] {
            let key = format!("app:{{shop:6}}{ending}");
            from.tell(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", to.port));
            assert!(store.read(&at).await.unwrap().row.is_some());
            assert_eq!(store.read_blob(&at).await, Ok(Some(random_bytes(9))));
            let again = store.swap(&at, write(0, 2).indexed(1, 1)).await;
            assert!(matches!(again, Ok(Swap::Conflict(_))), "{again:?}");
        }
        let early = store.swap(&at, write(1, 2)).await;
        assert!(
            matches!(early, Err(StoreError::Unavailable(_))),
            "{early:?}"
        );

        for shard in [to, from] {
            shard.tell(&format!("CLUSTER SETSLOT {number} NODE {to_id}"));
        }
        put(&store, "123456789", write(1, 2)).await;
        assert_eq!(queue_stats(&store).await.count, 1);
    }
}

#[tokio::test]
async fn a_rotated_password_is_used_from_the_next_connection() {
    let (server, store) = fresh().await;
    server.tell("ACL SETUSER oncegate resetpass >rotated");
    server.tell("CLIENT KILL USER oncegate");
    assert!(store.health().await.is_err());
    let mut rotated = settings(Topology::Single(server.url()));
    rotated.login.password = Some("rotated".into());
    store.reconfigure(&StoreSettings::Redis(rotated.into()));
    eventually(async || store.health().await.is_ok()).await;
}

#[tokio::test]
async fn a_foreign_value_fails_its_own_call_and_is_left_alone() {
    leaves_a_foreign_value_alone(fresh().await).await;
}

async fn leaves_a_foreign_value_alone((server, store): (Server, Redis)) {
    let at = row_key("123456789");
    for (verb, ending, value) in [
        ("SET", "e123456789", "short"),
        ("SADD", "e123456789", "x"),
        ("SADD", "E123456789", "x"),
        ("SADD", "#q", "x"),
        ("SET", "+q", "x"),
    ] {
        let name = format!("app:{{shop:6}}{ending}");
        server.tell("FLUSHALL");
        server.tell(&format!("{verb} {name} {value}"));
        let before: Vec<u8> = server.query(&format!("DUMP {name}"));
        let bytes = u32::from(ending == "+q");
        let claim = write(0, 1)
            .with_blob(Blob::Put(random_bytes(1)))
            .indexed(bytes, 1);
        let (swap, ()) = tokio::join!(store.swap(&at, claim), put(&store, "b", write(0, 1)));
        assert!(
            matches!(swap, Err(StoreError::Unreadable(_))),
            "{name}: {swap:?}"
        );
        assert_eq!(store.read(&at).await.is_err(), ending.starts_with('e'));
        assert_eq!(server.query::<Vec<u8>>(&format!("DUMP {name}")), before);
        assert_eq!(server.query::<u32>("DBSIZE"), 2);
    }
}

#[tokio::test]
async fn a_range_is_whole_when_one_partition_holds_its_start() {
    let (_server, store) = fresh().await;
    let namespace = keys::Namespace("app".into());
    let mut keys: Vec<_> = (0..600).map(|number| format!("evt_{number}")).collect();
    keys.sort_by_key(|key| namespace.partition_of(&row_key(key)).index(QUEUED));
    for (score, key) in (0..).zip(&keys) {
        put(&store, key, write(0, 1).indexed(0, score)).await;
    }
    for (until, limit, expected) in [
        (END, 0, 0),
        (END, 1, 1),
        (END, 30, 30),
        (END, 100, 100),
        (END, 700, 600),
        (Millis(49), 100, 50),
    ] {
        let range = Range {
            source: &"shop".into(),
            index: QUEUED,
            after: None,
            until,
            limit,
            group: None,
        };
        let found = store.range(range).await.unwrap();
        let found: Vec<_> = found.iter().map(|entry| entry.key.as_str()).collect();
        assert_eq!(found, keys[..expected], "limit {limit}");
    }
}

#[tokio::test]
async fn a_full_server_refuses_only_new_work() {
    refuses_only_new_work_when_full(fresh().await).await;
}

async fn refuses_only_new_work_when_full((server, store): (Server, Redis)) {
    put(&store, "a", write(0, 1).indexed(3, 1)).await;
    server.tell("CONFIG SET maxmemory 1");
    for blob in [Blob::None, Blob::Put(random_bytes(100_000))] {
        let claim = write(0, 2).with_blob(blob);
        let new = store.swap(&row_key("b"), claim.clone()).await;
        assert!(matches!(new, Err(StoreError::Full(_))), "{new:?}");
        assert!(matches!(
            store.swap(&row_key("a"), claim).await,
            Ok(Swap::Conflict(_))
        ));
    }
    let settle = Write {
        allow_when_full: true,
        ..write(1, 2).indexed(4, 1)
    };
    put(&store, "a", settle).await;
    assert_eq!(queue_stats(&store).await.bytes, 7);
    server.tell("CONFIG SET maxmemory-policy volatile-lru");
    assert_eq!(
        store.health().await.unwrap().eviction_policy.unwrap(),
        "volatile-lru"
    );
    server.tell("ACL SETUSER oncegate -info");
    assert_eq!(store.health().await, Ok(Health::default()));
}

#[tokio::test]
async fn service_returns_after_demotion_silence_and_lost_scripts() {
    returns_after_demotion_silence_and_lost_scripts(fresh().await).await;
}

async fn returns_after_demotion_silence_and_lost_scripts((server, store): (Server, Redis)) {
    let at = row_key("a");
    put(&store, "a", write(0, 1)).await;
    let absent_primary = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = absent_primary.local_addr().unwrap().port();
    server.tell(&format!("REPLICAOF 127.0.0.1 {port}"));
    for store in [&store, &server.store()] {
        let refusal = store.read(&at).await;
        assert!(
            matches!(refusal, Err(StoreError::Unavailable(_))),
            "{refusal:?}"
        );
    }
    server.tell("REPLICAOF NO ONE");
    server.tell("SCRIPT FLUSH");
    eventually(async || store.read(&at).await.is_ok()).await;

    server.tell("CLIENT PAUSE 600000 WRITE");
    assert!(
        store
            .swap(&at, write(1, 2))
            .await
            .unwrap_err()
            .may_have_run()
    );
    assert!(matches!(
        store.read(&at).await,
        Err(StoreError::Unavailable(_))
    ));
    server.tell("CLIENT UNPAUSE");
    eventually(async || store.read(&at).await.is_ok()).await;
}
