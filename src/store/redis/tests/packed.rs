//! Tests the layout of `store.compact`. The cases that are public run on every kind of server.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::*;
use crate::model::Key;
use crate::store::{Row, RowKey};

const HOUR: u64 = 3_600_000;
const DIRECTORY: &str = "app:{shop:6}=e";
/// A completed event that was first seen at 1,800,000,000,000 ms.
const BRIEF: [u8; 13] = [2, 1, 2, 3, 4, 0x80, 0xa0, 0xf1, 0xc2, 0xb1, 0x34, 1, 0];

/// Another replica on the same servers.
pub async fn replica(store: &Redis, compact: bool) -> Redis {
    let settings = Settings::clone(&store.settings.load());
    let replica = Redis::start(Settings {
        compact,
        ..settings
    });
    eventually(async || replica.health().await.is_ok()).await;
    replica
}

/// Keys of 36 bytes in the partition of `DIRECTORY`, so that a few of them need many buckets.
fn keys_of_one_partition(name: &'static str) -> impl Iterator<Item = String> {
    let namespace = keys::Namespace("app".into());
    let keys = (0..).map(move |number| format!("{name}_{number:032}"));
    keys.filter(move |key| namespace.partition_of(&row_key(key)).number() == 6)
}

pub fn finish(from: u64, ttl: u64) -> Write {
    let mut value = vec![2, 1, 2, 3, 4];
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    value.extend(postcard::to_stdvec(&(now, 1_u8, false)).unwrap());
    Write {
        value: value.into(),
        is_final: true,
        allow_when_full: true,
        ..write(from, from + 1).with_ttl(ttl)
    }
}

async fn fill(store: &Redis, keys: &[String], ttl: u64) {
    for chunk in keys.chunks(10) {
        join_all(chunk.iter().map(|key| put(store, key, finish(0, ttl)))).await;
    }
}

async fn row(store: &Redis, key: &str) -> Option<Row> {
    store.read(&row_key(key)).await.unwrap().row
}

async fn count_known(store: &Redis, keys: &[String]) -> usize {
    let row_keys = Vec::from_iter(keys.iter().map(|key| row_key(key)));
    let found = store.read_many(&row_keys).await.unwrap();
    found.iter().filter(|found| found.row.is_some()).count()
}

/// Scans to the end, and runs `between` after each step.
async fn scan(store: &Redis, mut between: impl AsyncFnMut()) -> BTreeMap<Key, Option<Row>> {
    let RowKey { source, table, .. } = row_key("");
    let (mut rows, mut cursor) = (BTreeMap::new(), None);
    loop {
        let step = store.scan_rows(&source, table, cursor.as_deref()).await;
        let step = step.unwrap();
        rows.extend(step.rows);
        cursor = step.cursor;
        if cursor.is_none() {
            return rows;
        }
        between().await;
    }
}

impl Server {
    fn buckets(&self) -> Vec<String> {
        self.query(&format!("KEYS {DIRECTORY}?*"))
    }

    fn entries(&self) -> usize {
        let fields = |bucket| self.query::<usize>(&format!("HLEN {bucket}"));
        let buckets = self.buckets().into_iter();
        buckets.map(|it| fields(it).saturating_sub(1)).sum()
    }

    fn size(&self) -> u32 {
        let directory: Vec<u8> = self.query(&format!("GET {DIRECTORY}"));
        u32::from_be_bytes(directory[..4].try_into().unwrap())
    }
}

pub async fn replicas_that_disagree_see_the_same_rows<T>((_servers, off): (T, Redis)) {
    let (on, also_on) = (replica(&off, true).await, replica(&off, true).await);
    let mut keys = Vec::from_iter(keys_of_one_partition("evt").take(1500));
    keys.extend((0..50).map(|number| format!("{number}~é}}")));
    keys.push("too long to be packed ".repeat(4));
    let complete = async |store: &Redis, rival: &Redis, keys: &[String]| {
        for chunk in keys.chunks(8) {
            let one = async |key: &String| {
                put(store, key, write(0, 1).indexed(0, 1)).await;
                let settle = Write {
                    remove_entry: Some(crate::store::contract::queued(0)),
                    ..finish(1, HOUR)
                };
                put(store, key, settle.clone()).await;
                let Ok(Swap::Conflict(found)) = rival.swap(&row_key(key), write(0, 9)).await else {
                    panic!("{key} was claimed twice");
                };
                assert_eq!(found.row.unwrap().value, settle.value);
            };
            join_all(chunk.iter().map(one)).await;
        }
    };
    tokio::join!(
        complete(&off, &on, &keys[..100]),
        complete(&on, &off, &keys[100..800]),
        complete(&also_on, &on, &keys[800..]),
    );
    assert_eq!(queue_stats(&off).await.count, 0);
    assert_eq!(count_known(&replica(&off, false).await, &keys).await, 1551);

    let scanned = scan(&off, async || {}).await;
    assert_eq!(scanned.len(), keys.len());
    let has_own_key = |row: &&Row| row.revision == write(0, 2).revision;
    // A few more may have met a full bucket.
    let unpacked = scanned.values().flatten().filter(has_own_key).count();
    assert!((101..130).contains(&unpacked), "{unpacked}");

    // A write gives the row a key again, and no packed copy outlives that.
    for (store, key) in [(&off, &keys[500]), (&on, &keys[1500])] {
        let packed = row(store, key).await.unwrap();
        assert_eq!(scanned[&Key::verbatim(key)].as_ref(), Some(&packed));
        let rewrite = Write {
            expected: Some(packed.revision),
            ..finish(6, 1)
        };
        put(store, key, rewrite.clone()).await;
        let late = store.swap(&row_key(key), rewrite).await;
        assert!(matches!(late, Ok(Swap::Conflict(_))), "{late:?}");
        eventually(async || row(&off, key).await.is_none()).await;
    }
}

pub async fn each_packed_row_has_its_own_life<T>((_servers, off): (T, Redis)) {
    let on = replica(&off, true).await;
    let keys = Vec::from_iter(keys_of_one_partition("evt").take(4));
    let forever = Write {
        ttl: None,
        ..finish(0, 0)
    };
    put(&on, &keys[0], finish(0, 300)).await;
    put(&on, &keys[1], forever).await;
    put(&on, &keys[2], finish(0, HOUR)).await;
    let Ok(Swap::Written { written_at }) = on.swap(&row_key(&keys[3]), finish(0, 500)).await else {
        panic!("an absent row refused a write");
    };
    eventually(async || {
        let found = off.read(&row_key(&keys[3])).await.unwrap();
        assert_eq!(found.row.is_some(), found.now.0 < written_at.0 + 500);
        found.row.is_none()
    })
    .await;
    assert_eq!(scan(&off, async || {}).await.len(), 2);
    put(&on, &keys[0], finish(0, HOUR)).await;
    assert_eq!(count_known(&off, &keys).await, 3);
}

/// Runs the cases that suit every kind of server.
macro_rules! packed_suite {
    ($fresh:expr) => {
        packed_suite!($fresh; replicas_that_disagree_see_the_same_rows, each_packed_row_has_its_own_life);
    };
    ($fresh:expr; $($case:ident),*) => {$(
        #[tokio::test]
        async fn $case() {
            $crate::store::redis::tests::packed::$case($fresh).await;
        }
    )*};
}
pub(super) use packed_suite;

async fn fresh_and_compact() -> (Server, Redis) {
    let (server, store) = fresh_with_hashes().await;
    (server, replica(&store, true).await)
}

#[tokio::test]
async fn the_bytes_are_pinned() {
    let (server, store) = fresh_and_compact().await;
    let uuid = "72d3162e-cc78-11e3-81ab-000000000001";
    let field = |key: &str| crate::store::redis::packed::field::encode(&Key::verbatim(key));
    assert_eq!(field("123456789").unwrap(), b"\x02\x44\x8d\x15\x9e\x24");
    assert_eq!(
        field(&format!("a_Z~.~é~{uuid}")).unwrap(),
        *b"\x20\xca\xff\xd4\x05\x73\x05\x87\x53\x1c\xb4\xc5\x8b\xb3\x1e\x04\x78\xe0\x6a\xc0\x00\x00\x00\x00\x00\x40"
    );
    let hash = crate::store::redis::packed::directory::hash(b"abc");
    assert_eq!(hash, 0xa999_3e36);

    let labelled = Bytes::from_static(b"\x01anything else");
    let bucket = format!("{DIRECTORY}0");
    for value in [Bytes::from_static(&BRIEF), labelled] {
        server.tell("FLUSHALL");
        let finish = Write {
            value: value.clone(),
            ..finish(0, 7 * 24 * HOUR)
        };
        put(&store, "123456789", finish).await;
        let found = row(&store, "123456789").await.unwrap();
        assert_eq!(found.value, value);
        let time = |later: u64| (found.written_at.0 + later).to_be_bytes()[2..].to_vec();
        let age = found.written_at.0 as i64 - 1_800_000_000_000;
        let width = (1..=6).find(|width| age.abs() < 1 << (8 * width - 1));
        let (shape, body) = match value.len() {
            13 => (
                1,
                [&[1, 2, 3, 4], &age.to_be_bytes()[8 - width.unwrap()..]].concat(),
            ),
            _ => (0, value.to_vec()),
        };
        // 168 of the fifth unit, which is the hour.
        let entry = [time(shape << 44), vec![0x80, 168], body].concat();
        let expiry = time(168 * HOUR);
        let expected = BTreeMap::from([
            (b"#".to_vec(), expiry.repeat(2)),
            (field("123456789").unwrap(), entry),
        ]);
        let stored: BTreeMap<Vec<u8>, Vec<u8>> = server.query(&format!("HGETALL {bucket}"));
        assert_eq!(stored, expected);
        let directory = [vec![0, 0, 0, 1], time(168 * HOUR * 17 / 16)].concat();
        let stored: Vec<u8> = server.query(&format!("GET {DIRECTORY}"));
        assert_eq!(stored, directory);
        assert_eq!(server.query::<u32>("DBSIZE"), 2);
    }
}

#[tokio::test]
async fn any_value_comes_back_as_it_was() {
    let (server, store) = fresh_and_compact().await;
    let mut values = Vec::from_iter((0..70).map(random_bytes));
    for (at, byte) in (0..13).flat_map(|at| [0, 1, 2, 0x7f, 0x80, 0xff].map(|byte| (at, byte))) {
        let mut value = finish(0, 0).value.to_vec();
        value[at] = byte;
        values.push(value.into());
    }
    for (key, value) in keys_of_one_partition("evt").zip(&values) {
        let finish = Write {
            value: value.clone(),
            ..finish(0, HOUR)
        };
        put(&store, &key, finish).await;
        assert_eq!(row(&store, &key).await.unwrap().value, value);
    }
    assert_eq!(server.entries(), values.len() - (57..70).len());
}

#[tokio::test]
async fn buckets_stay_small_and_well_filled_as_they_grow() {
    let (server, store) = fresh_and_compact().await;
    let keys = Vec::from_iter(keys_of_one_partition("evt").take(6000));
    for (round, keys) in (1..).zip(keys.chunks(1000)) {
        fill(&store, keys, HOUR).await;
        let names: Vec<Vec<u8>> = server.query("KEYS *");
        let mut admin = server.admin().unwrap();
        let mut usage = |name| cmd("MEMORY").arg("USAGE").arg(name).query(&mut admin);
        let bytes: usize = names
            .iter()
            .map(|name| usage(name).unwrap_or(0_usize))
            .sum();
        let each = bytes / (round * 1000);
        assert!((40..=60).contains(&each), "{each} bytes in round {round}");
    }
    assert_eq!(count_known(&store, &keys).await, keys.len());
}

#[tokio::test]
async fn memory_comes_back_under_traffic_and_without() {
    let (server, store) = fresh_and_compact().await;
    let mut keys = keys_of_one_partition("evt");
    let mut take = |count| Vec::from_iter(keys.by_ref().take(count));
    let (lasting, burst) = (take(100), take(2000));
    fill(&store, &lasting, HOUR).await;
    fill(&store, &burst, 3000).await;
    assert!(server.size() > 10);
    eventually(async || {
        fill(&store, &take(5), 20).await;
        server.size() <= 6 && server.entries() < 150
    })
    .await;
    assert_eq!(count_known(&store, &lasting).await, 100);

    server.tell("FLUSHALL");
    fill(&store, &take(300), 200).await;
    eventually(async || server.query::<Vec<Vec<u8>>>("KEYS *").is_empty()).await;
}

#[tokio::test]
async fn a_scan_misses_nothing_while_buckets_split_and_merge() {
    let (server, store) = fresh_and_compact().await;
    let lasting = Vec::from_iter(keys_of_one_partition("evt").take(400));
    let wanted = BTreeSet::from_iter(lasting.iter().map(|key| Key::verbatim(key)));
    let mut others = keys_of_one_partition("new");
    let mut add = async |count, ttl| {
        fill(&store, &Vec::from_iter(others.by_ref().take(count)), ttl).await;
    };
    fill(&store, &lasting, HOUR).await;
    add(2000, 4000).await;
    let before = server.size();
    let found = scan(&store, async || add(700, 4000).await).await;
    assert!(wanted.iter().all(|key| found.contains_key(key)));
    let most = server.size();
    assert!(most > before);

    eventually(async || scan(&store, async || {}).await.len() == 400).await;
    let shrink = async || {
        for _ in 0..15 {
            add(1, 1).await;
        }
    };
    let found = scan(&store, shrink).await;
    assert!(wanted.iter().all(|key| found.contains_key(key)));
    assert!(server.size() < most);
}

#[tokio::test]
async fn a_full_server_still_packs_and_gets_its_room_back() {
    let (server, store) = fresh_and_compact().await;
    let keys = Vec::from_iter(keys_of_one_partition("evt").take(52));
    put(&store, &keys[0], write(0, 1)).await;
    server.tell("CONFIG SET maxmemory 1");
    put(&store, &keys[0], finish(1, HOUR)).await;
    fill(&store, &keys[2..], 1000).await;
    assert!(server.entries() > 1);
    eventually(async || {
        let new = store.swap(&row_key(&keys[1]), write(0, 1)).await;
        assert!(matches!(new, Err(StoreError::Full(_))), "{new:?}");
        server.entries() == 1
    })
    .await;
    let again = store.swap(&row_key(&keys[0]), write(0, 1)).await;
    assert!(matches!(again, Ok(Swap::Conflict(_))), "{again:?}");
}

#[tokio::test]
async fn without_the_rights_nothing_is_packed_and_nothing_looks_new() {
    let (server, store) = fresh_with_hashes().await;
    let mut compact = Settings::clone(&store.settings.load());
    compact.compact = true;
    store.reconfigure(&StoreSettings::Redis(compact.into()));
    let mut keys = keys_of_one_partition("evt");
    let packed = keys.next().unwrap();
    put(&store, &packed, finish(0, HOUR)).await;
    assert_eq!(server.entries(), 1);

    let rights = documented_hash_rights().split(' ');
    for (right, key) in rights.filter_map(|word| word.strip_prefix('+')).zip(keys) {
        server.tell(&format!("ACL SETUSER oncegate -{right}"));
        let refusal = store.health().await.unwrap_err().to_string();
        let named = format!("refuses {}, which store.compact", right.to_uppercase());
        assert!(refusal.contains(&named), "{refusal}");
        let found = store.read(&row_key(&packed)).await;
        if right == "hget" {
            assert!(matches!(found, Err(StoreError::Unavailable(_))));
        } else {
            assert!(found.unwrap().row.is_some());
            put(&store, &key, finish(0, HOUR)).await;
        }
        server.tell(&format!("ACL SETUSER oncegate +{right}"));
    }
    assert_eq!(server.entries(), 1);
    store.health().await.unwrap();
}

#[tokio::test]
async fn a_foreign_directory_or_bucket_is_left_alone() {
    let (server, store) = fresh_and_compact().await;
    let keys = Vec::from_iter(keys_of_one_partition("evt").take(3));
    for (verb, ending) in [("SET", ""), ("SADD", ""), ("SADD", "0")] {
        server.tell("FLUSHALL");
        put(&store, &keys[0], finish(0, HOUR)).await;
        put(&store, &keys[1], write(0, 1)).await;
        let name = format!("{DIRECTORY}{ending}");
        server.tell(&format!("DEL {name}"));
        server.tell(&format!("{verb} {name} x"));
        let before: Vec<u8> = server.query(&format!("DUMP {name}"));
        let claim = store.swap(&row_key(&keys[2]), write(0, 1)).await;
        assert!(matches!(claim, Err(StoreError::Unreadable(_))), "{claim:?}");
        put(&store, &keys[1], finish(1, HOUR)).await;
        assert!(row(&store, &keys[1]).await.is_some());
        assert_eq!(server.query::<Vec<u8>>(&format!("DUMP {name}")), before);
    }
}
