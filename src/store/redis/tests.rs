use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use redis::FromRedisValue;
use tempfile::{TempDir, tempdir};

use super::*;
use crate::store::contract::{bytes, eventually, put, slot, suite, tally, write};

struct Server {
    process: Child,
    port: u16,
    folder: TempDir,
}

impl Server {
    /// Another process may take the port first. The server then exits, and a new port is tried.
    async fn start() -> Self {
        for _ in 0..20 {
            let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
            let (port, folder) = (free.unwrap().port(), tempdir().unwrap());
            let process = Command::new("redis-server")
                .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
                .args(["--save", "", "--unixsocket", "admin"])
                .current_dir(&folder)
                .stdout(Stdio::null())
                .spawn()
                .expect("these tests need redis-server 7.0 or later on the PATH");
            let mut server = Self {
                process,
                port,
                folder,
            };
            eventually(async || server.admin().is_ok() || server.has_exited()).await;
            if !server.has_exited() {
                return server;
            }
        }
        panic!("redis-server would not start");
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    fn admin(&self) -> redis::RedisResult<redis::Connection> {
        let socket = self.folder.path().join("admin");
        redis::Client::open(format!("unix://{}", socket.display()))?.get_connection()
    }

    fn ask<T: FromRedisValue>(&self, line: &str) -> T {
        let mut command = redis::Cmd::new();
        command.arg(line.split(' ').collect::<Vec<_>>());
        command.query(&mut self.admin().unwrap()).unwrap()
    }

    fn tell(&self, line: &str) {
        self.ask(line)
    }

    fn store(&self) -> Redis {
        Redis::start(settings(Topology::Single(self.url())))
    }

    fn url(&self) -> Url {
        format!("redis://127.0.0.1:{}", self.port).parse().unwrap()
    }
}

fn settings(topology: Topology) -> Settings {
    Settings {
        topology,
        namespace: "app".parse().unwrap(),
        login: Login::default(),
        certificates: redis::TlsCertificates {
            client_tls: None,
            root_cert: None,
        },
        durability: None,
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

async fn fresh() -> (Server, Redis) {
    let server = Server::start().await;
    let store = server.store();
    eventually(async || store.health().await.is_ok()).await;
    (server, store)
}

suite!(fresh().await);

#[tokio::test]
async fn a_foreign_value_fails_its_own_call_and_is_left_alone() {
    let (server, store) = fresh().await;
    let at = slot("123456789");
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
        let before: Vec<u8> = server.ask(&format!("DUMP {name}"));
        let weight = u32::from(ending == "+q");
        let claim = write(0, 1).with_blob(Blob::Put(bytes(1))).listed(weight, 1);
        let (swap, ()) = tokio::join!(store.swap(&at, claim), put(&store, "b", write(0, 1)));
        assert!(
            matches!(swap, Err(StoreError::Unreadable(_))),
            "{name}: {swap:?}"
        );
        assert_eq!(store.read(&at).await.is_err(), ending.starts_with('e'));
        assert_eq!(server.ask::<Vec<u8>>(&format!("DUMP {name}")), before);
        assert_eq!(server.ask::<u32>("DBSIZE"), 2);
    }
}

#[tokio::test]
async fn a_full_server_refuses_only_new_work() {
    let (server, store) = fresh().await;
    put(&store, "a", write(0, 1).listed(3, 1)).await;
    server.tell("CONFIG SET maxmemory 1");
    for blob in [Blob::None, Blob::Put(bytes(100_000))] {
        let claim = write(0, 2).with_blob(blob);
        let new = store.swap(&slot("b"), claim.clone()).await;
        assert!(matches!(new, Err(StoreError::Full(_))), "{new:?}");
        assert!(matches!(
            store.swap(&slot("a"), claim).await,
            Ok(Swap::Conflict(_))
        ));
    }
    let settle = Write {
        essential: true,
        ..write(1, 2).listed(4, 1)
    };
    put(&store, "a", settle).await;
    assert_eq!(tally(&store).await.weight, 7);
    server.tell("CONFIG SET maxmemory-policy volatile-lru");
    assert_eq!(
        store.health().await.unwrap().evicting.unwrap(),
        "volatile-lru"
    );
    server.tell("ACL SETUSER default -info -config");
    assert_eq!(store.health().await, Ok(Health::default()));
}

#[tokio::test]
async fn service_returns_after_demotion_silence_and_lost_scripts() {
    let (server, store) = fresh().await;
    let at = slot("a");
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
