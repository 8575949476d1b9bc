//! What every store must do, and the helpers that each store's own tests share.

pub mod failures;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;

use super::{
    Blob, IndexEntry, IndexId, IndexRef, IndexStats, Range, Revision, Row, RowKey, Store, Swap,
    Table, Write, memory::Memory,
};
use crate::model::{Key, Millis};

/// Runs every case. The argument makes a fresh store, paired with whatever must outlive it.
macro_rules! suite {
    ($fresh:expr) => {
        $crate::store::contract::suite!($fresh;
            a_swap_needs_the_revision_it_expects,
            one_of_many_rivals_wins,
            many_rows_are_read_in_the_order_asked,
            blobs_follow_their_rows,
            rows_and_blobs_expire_but_entries_stay,
            paging_passes_thousands_of_equal_scores,
            a_scan_finds_one_table_of_one_source,
            sources_are_remembered,
            random_bursts_match_the_model
        );
    };
    ($fresh:expr; $($case:ident),*) => {$(
        #[tokio::test]
        async fn $case() {
            let (_keep, store) = $fresh;
            $crate::store::contract::$case(std::sync::Arc::new(store)).await;
        }
    )*};
}
pub(super) use suite;

pub const QUEUED: IndexId = IndexId(b'q');
pub const END: Millis = Millis(u64::MAX);
const UUID: &str = "72d3162e-cc78-11e3-81ab-000000000001";

pub fn row_key(key: &str) -> RowKey {
    RowKey {
        source: "shop".into(),
        table: Table(b'e'),
        key: Key::verbatim(key),
    }
}

pub fn revision(number: u64) -> Revision {
    Revision(number.to_be_bytes())
}

/// A write from one revision to another, where revision zero means an absent row.
pub fn write(from: u64, to: u64) -> Write {
    Write {
        expected: (from != 0).then(|| revision(from)),
        revision: revision(to),
        value: format!("\0value {to}").into(),
        ttl: None,
        blob: Blob::None,
        remove_entry: None,
        add_entry: None,
        allow_when_full: false,
        is_final: false,
    }
}

impl Write {
    pub(super) fn with_blob(self, blob: Blob) -> Self {
        Self { blob, ..self }
    }

    pub(super) fn with_ttl(self, millis: u64) -> Self {
        let ttl = Some(Duration::from_millis(millis));
        Self { ttl, ..self }
    }

    pub(super) fn indexed(self, bytes: u32, score: u64) -> Self {
        let add_entry = Some((queued(bytes), Millis(score)));
        Self { add_entry, ..self }
    }
}

pub fn queued(bytes: u32) -> IndexRef {
    IndexRef {
        index: QUEUED,
        bytes,
    }
}

pub fn random_bytes(size: usize) -> Bytes {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes.into()
}

pub async fn put(store: &dyn Store, key: &str, write: Write) {
    let swap = store.swap(&row_key(key), write).await;
    assert!(matches!(swap, Ok(Swap::Written { .. })), "{key}: {swap:?}");
}

pub async fn queue_stats(store: &dyn Store) -> IndexStats {
    let stats = store.stats(&"shop".into(), &[QUEUED]).await;
    stats.unwrap().indexes[0]
}

pub async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition().await {
        assert!(Instant::now() < deadline, "the condition never came true");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

async fn page(
    store: &dyn Store,
    index: IndexId,
    after: Option<&IndexEntry>,
    until: Millis,
) -> Vec<IndexEntry> {
    let range = Range {
        source: &"shop".into(),
        index,
        after: after.map(|last| (last.score, &last.key)),
        until,
        limit: 97,
        group: None,
    };
    store.range(range).await.unwrap()
}

pub async fn a_swap_needs_the_revision_it_expects(store: Arc<dyn Store>) {
    let at = row_key("a");
    let before = store.read(&at).await.unwrap();
    assert_eq!(before.row, None);
    let swap = store.swap(&at, write(1, 2)).await.unwrap();
    assert!(matches!(swap, Swap::Conflict(found) if found.row.is_none()));

    let Swap::Written { written_at } = store.swap(&at, write(0, 1)).await.unwrap() else {
        panic!("an empty slot refused a write");
    };
    assert!(written_at >= before.now && written_at > Millis(1_600_000_000_000));
    for stale in [0, 9] {
        let loser = write(stale, 2)
            .with_blob(Blob::Put(random_bytes(9)))
            .indexed(1, 1);
        let Swap::Conflict(found) = store.swap(&at, loser).await.unwrap() else {
            panic!("a stale write went through");
        };
        let row = found.row.unwrap();
        assert_eq!((row.revision, row.written_at), (revision(1), written_at));
        assert_eq!(row.value, write(0, 1).value);
    }
    assert_eq!(store.read_blob(&at).await, Ok(None));
    assert_eq!(queue_stats(&*store).await, IndexStats::default());

    let value = Bytes::new();
    put(
        &*store,
        "a",
        Write {
            value,
            ..write(1, 2)
        },
    )
    .await;
    assert_eq!(store.read(&at).await.unwrap().row.unwrap().value, "");
    let durable = store.read_durable(&at).await.unwrap();
    assert!(durable.is_none() || durable == store.read(&at).await.unwrap().row);
    assert_eq!(store.health().await.unwrap().eviction_policy, None);
}

pub async fn one_of_many_rivals_wins(store: Arc<dyn Store>) {
    let at = row_key("a");
    let rivals = (1..=300).map(|n| store.swap(&at, write(0, n).indexed(n as u32, n)));
    let swaps = join_all(rivals).await;
    let winner = store.read(&at).await.unwrap().row;
    let lost = |swap: &&_| matches!(swap, Ok(Swap::Conflict(found)) if found.row == winner);
    assert_eq!(swaps.iter().filter(lost).count(), 299);
    assert_eq!(queue_stats(&*store).await.count, 1);
}

pub async fn many_rows_are_read_in_the_order_asked(store: Arc<dyn Store>) {
    assert_eq!(store.read_many(&[]).await, Ok(Vec::new()));
    let is_stored = |number: &u64| !number.is_multiple_of(3);
    let writes = (0..300).filter(is_stored).map(async |number| {
        put(&*store, &number.to_string(), write(0, number)).await;
    });
    join_all(writes).await;

    // These are more than one Redis script takes, and some are absent or asked for twice.
    let numbers = || (0..300).rev().chain([7, 7]);
    let keys: Vec<_> = numbers()
        .map(|number| row_key(&number.to_string()))
        .collect();
    let snapshots = store.read_many(&keys).await.unwrap();
    let found = snapshots
        .into_iter()
        .map(|found| found.row.map(|row| row.revision));
    let wanted = numbers().map(|number| is_stored(&number).then(|| revision(number)));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(wanted));
}

pub async fn blobs_follow_their_rows(store: Arc<dyn Store>) {
    for size in [0, 100, 65_536, 65_537, 3 << 20] {
        let key = size.to_string();
        let steps = [
            (
                Blob::Put(random_bytes(size + 1)),
                Some(random_bytes(size + 1)),
            ),
            (Blob::Put(random_bytes(size)), Some(random_bytes(size))),
            (Blob::Keep, Some(random_bytes(size))),
            (Blob::Drop, None),
            (Blob::Keep, None),
        ];
        for (from, (blob, expected)) in (0..).zip(steps) {
            put(&*store, &key, write(from, from + 1).with_blob(blob)).await;
            let loser = write(from, 99).with_blob(Blob::Put(random_bytes(size + 2)));
            let swap = store.swap(&row_key(&key), loser).await;
            assert!(matches!(swap, Ok(Swap::Conflict(_))));
            assert!(
                store.read_blob(&row_key(&key)).await == Ok(expected),
                "{size}, {from}"
            );
        }
    }
}

pub async fn rows_and_blobs_expire_but_entries_stay(store: Arc<dyn Store>) {
    let store = &*store;
    for (key, size) in [("small", 10), ("large", 100_000)] {
        let first = || write(0, 1).with_blob(Blob::Put(random_bytes(size)));
        put(store, key, first().indexed(5, 7)).await;
        put(store, key, write(1, 2).with_blob(Blob::Keep).with_ttl(20)).await;
        let brief = format!("brief {key}");
        put(store, &brief, first().with_ttl(0)).await;
        for at in [row_key(key), row_key(&brief)] {
            eventually(async || store.read(&at).await.unwrap().row.is_none()).await;
            eventually(async || store.read_blob(&at).await == Ok(None)).await;
        }
        assert_eq!(queue_stats(store).await.bytes, 5);
        let at = row_key(key);
        assert_eq!(
            store.remove_entry(&at, Some(revision(2)), queued(5)).await,
            Ok(false)
        );
        assert_eq!(store.remove_entry(&at, None, queued(5)).await, Ok(true));
        assert_eq!(store.remove_entry(&at, None, queued(5)).await, Ok(false));
        assert_eq!(queue_stats(store).await, IndexStats::default());

        put(
            store,
            key,
            write(0, 3).with_blob(Blob::Keep).with_ttl(u64::MAX),
        )
        .await;
        assert_eq!(store.read_blob(&at).await, Ok(None));
        assert!(store.read(&at).await.unwrap().row.is_some());
    }
}

pub async fn paging_passes_thousands_of_equal_scores(store: Arc<dyn Store>) {
    let store = &*store;
    let mut expected: Vec<_> = (0..3000_u32)
        .map(|n| IndexEntry {
            score: Millis(1_700_000_000_000 + u64::from(n.saturating_sub(2900))),
            key: Key::verbatim(&match n % 4 {
                0 => format!("{n}"),
                1 => format!("{} é", n - 1),
                2 => format!("Z{n}"),
                _ => format!("{n}~issues~{UUID}"),
            }),
            bytes: n % 3 * 0x7fff_ffff,
        })
        .collect();
    for chunk in expected.chunks(200) {
        let indexed = |entry: &IndexEntry| write(0, 1).indexed(entry.bytes, entry.score.0);
        join_all(
            chunk
                .iter()
                .map(|entry| put(store, entry.key.as_str(), indexed(entry))),
        )
        .await;
    }
    let bytes = expected
        .iter()
        .map(|entry| u64::from(entry.bytes))
        .sum::<u64>();

    assert_eq!(
        queue_stats(store).await,
        IndexStats {
            count: 3000,
            bytes,
            min_score: Some(expected[0].score)
        }
    );

    let until = expected[2950].score;
    expected.truncate(2951);
    expected.sort_by_key(|entry| (entry.score, entry.key.clone()));
    let mut last = None;
    for chunk in expected.chunks(97) {
        assert_eq!(page(store, QUEUED, last, until).await, chunk);
        last = chunk.last();
    }
    assert_eq!(page(store, QUEUED, last, until).await, []);
}

pub async fn a_scan_finds_one_table_of_one_source(store: Arc<dyn Store>) {
    let keys: BTreeSet<_> = (0..1200).map(|n| format!("{n}~é*}}e~{UUID}")).collect();
    let with_blob = || {
        write(0, 1)
            .with_blob(Blob::Put(random_bytes(3)))
            .indexed(1, 1)
    };
    for chunk in Vec::from_iter(&keys).chunks(200) {
        join_all(chunk.iter().map(|key| put(&*store, key, with_blob()))).await;
    }
    for (source, table) in [("shop", b'r'), ("shop2", b'e')] {
        let other = RowKey {
            source: source.into(),
            table: Table(table),
            ..row_key("other}e")
        };
        store.swap(&other, write(0, 1)).await.unwrap();
    }
    let RowKey { source, table, .. } = row_key("");
    let mut found = BTreeSet::new();
    let mut cursor = None;
    loop {
        let step = store.scan(&source, table, cursor.as_deref()).await.unwrap();
        found.extend(step.keys.iter().map(Key::to_string));
        cursor = step.cursor;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(found, keys);

    let any = store.read(&row_key(keys.first().unwrap())).await.unwrap();
    let any = any.row.unwrap();
    put(&*store, "expired", write(0, 2).with_ttl(1)).await;
    eventually(async || store.read(&row_key("expired")).await.unwrap().row.is_none()).await;
    found.clear();
    loop {
        let step = store.scan_rows(&source, table, cursor.as_deref()).await;
        let step = step.unwrap();
        for (key, row) in step.rows {
            let row = row.unwrap();
            assert_eq!((row.revision, &row.value), (any.revision, &any.value));
            assert!(row.written_at.0.abs_diff(any.written_at.0) < 600_000);
            found.insert(key.to_string());
        }
        cursor = step.cursor;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(found, keys);
    for made_up in ["", "-1", "ff", "' OR 1", "99999999999999999999999", "12345"] {
        assert!(store.scan(&source, table, Some(made_up)).await.is_ok());
    }
}

pub async fn sources_are_remembered(store: Arc<dyn Store>) {
    assert_eq!(store.register_sources(&[]).await, Ok(Vec::new()));
    store
        .register_sources(&["c".into(), "a".into()])
        .await
        .unwrap();
    let all = store
        .register_sources(&["b".into(), "a".into()])
        .await
        .unwrap();
    assert_eq!(all.join(" "), "a b c");
}

/// Only for a store that replicas share, so it is not in the list of every case.
pub async fn hints_are_returned_from_a_time_on(store: Arc<dyn Store>) {
    let exchange = async |changed: &[&str], since| {
        let changed: Vec<_> = changed.iter().map(|&source| source.into()).collect();
        let mut hints = store.exchange_hints(&changed, since).await.unwrap();
        hints.sources.sort();
        (hints.sources.join(" "), hints.now)
    };
    assert_eq!(exchange(&[], Millis(0)).await.0, "");
    exchange(&["b", "a"], Millis(0)).await;
    let (all, first) = exchange(&[], Millis(0)).await;
    assert_eq!(all, "a b");
    eventually(async || exchange(&[], END).await.1 > first).await;
    let later = Millis(first.0 + 1);
    assert_eq!(exchange(&[], later).await.0, "");
    exchange(&["c", "a"], later).await;
    assert_eq!(exchange(&[], later).await.0, "a c");
}

/// Calls that share a batch must act as if they ran one after another.
pub async fn random_bursts_match_the_model(store: Arc<dyn Store>) {
    let model = Memory::default();
    let indexes = [QUEUED, IndexId(b'f')];
    for seed in 0..80 {
        let burst = async |store: &dyn Store| {
            // Up to 30, `join_all` polls in order; tokio's budget must not put any off either.
            let calls = join_all((0..30).map(|n| random_call(store, seed * 100 + n, indexes)));
            let mut seen = tokio::task::unconstrained(calls).await;
            for key in 0..4 {
                seen.push(format!(
                    "{:?}",
                    store.read_blob(&row_key(&key.to_string())).await
                ));
            }
            for index in indexes {
                seen.push(format!("{:?}", page(store, index, None, END).await));
            }
            let stats = store.stats(&"shop".into(), &indexes).await.unwrap();
            (seen, stats.indexes)
        };
        store.health().await.unwrap();
        assert_eq!(burst(&*store).await, burst(&model).await, "seed {seed}");
    }
}

async fn random_call(store: &dyn Store, seed: u64, indexes: [IndexId; 2]) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let at = row_key(&rng.u8(..4).to_string());
    let mut index_ref = || IndexRef {
        index: indexes[rng.usize(..2)],
        bytes: rng.u32(..3).saturating_sub(1) * 7,
    };
    let old = index_ref();
    let new = index_ref();
    let blobs = [
        Blob::Keep,
        Blob::Drop,
        Blob::Put(random_bytes(rng.usize(..9))),
    ];
    let change = Write {
        blob: rng.choice(blobs).unwrap(),
        remove_entry: rng.bool().then_some(old),
        add_entry: rng.bool().then_some((new, Millis(rng.u64(..4)))),
        ..write(rng.u64(..3), rng.u64(1..3))
    };
    let shown = |row: Option<Row>| format!("{:?}", row.map(|row| (row.revision, row.value)));
    match rng.u8(..6) {
        0 => shown(store.read(&at).await.unwrap().row),
        1 => format!("{:?}", store.remove_entry(&at, change.expected, old).await),
        _ => match store.swap(&at, change).await.unwrap() {
            Swap::Written { .. } => "written".into(),
            Swap::Conflict(found) => shown(found.row),
        },
    }
}

mod memory_store {
    super::suite!(((), super::Memory::default()));
    super::suite!(((), super::Memory::default()); hints_are_returned_from_a_time_on);
}
