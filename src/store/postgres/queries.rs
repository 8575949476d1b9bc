//! The calls that are about a whole source, or about all of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::link::{Link, Parameter};
use super::wire::{bigint, column, letter, millis, text};
use crate::model::{Key, Millis};
use crate::store::{
    self, Hints, IndexEntry, IndexId, IndexStats, Range, Revision, RowScan, SourceId, Stats,
    StoreError, Table,
};

const SCAN_STEP: usize = 500;
/// A large value is left out, which bounds the reply. The subquery reads the clock only once.
const SCAN: &str = "
    SELECT key, (expires_at <= (SELECT oncegate.now())) IS NOT TRUE, revision, written_at,
        CASE WHEN length(value) <= 16384 THEN value END
    FROM oncegate.rows WHERE (namespace, source, kind) = ($1, $2, $3) AND key >= $4
    ORDER BY key LIMIT $5";
/// How long other replicas pass over the entries that this one has reserved.
const RESERVATION_MILLIS: i64 = 2000;

/// One replica's queries of one namespace.
pub struct Queries {
    link: Arc<Link>,
    namespace: String,
    /// Tells this replica's reservations from the others'.
    worker: i64,
}

impl Queries {
    pub fn new(link: Arc<Link>) -> Self {
        let namespace = link.settings.load().namespace.0.clone();
        Self {
            link,
            namespace,
            worker: fastrand::i64(..),
        }
    }

    pub async fn range(&self, range: Range<'_>) -> Result<Vec<IndexEntry>, StoreError> {
        let statement = "SELECT * FROM oncegate.range($1, $2, $3, $4, $5, $6, $7)";
        self.page(statement, range, &[]).await
    }

    /// On a full disk nothing can be reserved, and workers race for what they can still deliver.
    pub async fn reserve(&self, range: Range<'_>) -> Result<Vec<IndexEntry>, StoreError> {
        let statement = "SELECT * FROM oncegate.reserve($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let reservation: [Parameter; 2] = [
            (&self.worker, Type::INT8),
            (&RESERVATION_MILLIS, Type::INT8),
        ];
        match self.page(statement, range, &reservation).await {
            Err(StoreError::Full(_)) => self.range(range).await,
            page => page,
        }
    }

    async fn page(
        &self,
        statement: &str,
        range: Range<'_>,
        more: &[Parameter<'_>],
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let after = range
            .after
            .map(|(score, key)| (bigint(score), text(key.as_str())));
        let (score, key) = after.unwrap_or((-1, "".into()));
        let (source, index) = (&**range.source, letter(range.index.0));
        let until = bigint(range.until);
        let limit = i64::try_from(range.limit).unwrap_or(i64::MAX);
        let parameters: [Parameter; 7] = [
            (&self.namespace, Type::TEXT),
            (&source, Type::TEXT),
            (&index, Type::CHAR),
            (&score, Type::INT8),
            (&key, Type::TEXT),
            (&until, Type::INT8),
            (&limit, Type::INT8),
        ];
        let parameters = [&parameters, more].concat();
        let entry = |row: &Row| {
            Ok(IndexEntry {
                score: millis(column(row, 0)?),
                key: Key::verbatim(column(row, 1)?),
                bytes: column::<i64>(row, 2)?.try_into().unwrap_or(u32::MAX),
            })
        };
        let rows = self.link.query(statement, &parameters).await?;
        rows.iter().map(entry).collect()
    }

    pub async fn stats(&self, source: &str, indexes: &[IndexId]) -> Result<Stats, StoreError> {
        let statement = "SELECT oncegate.now(), array_agg(count), array_agg(bytes), \
            array_agg(min_score) FROM oncegate.stats($1, $2, $3)";
        let indexes = Vec::from_iter(indexes.iter().map(|index| letter(index.0)));
        let parameters: [Parameter; 3] = [
            (&self.namespace, Type::TEXT),
            (&source, Type::TEXT),
            (&indexes, Type::CHAR_ARRAY),
        ];
        let row = self.link.query_one(statement, &parameters).await?;
        let list = |position| {
            column::<Option<Vec<Option<i64>>>>(&row, position).map(Option::unwrap_or_default)
        };
        let amount = |sum: Option<i64>| sum.unwrap_or(0).try_into().unwrap_or(0);
        let columns = list(1)?.into_iter().zip(list(2)?).zip(list(3)?);
        let indexes = columns.map(|((count, bytes), min_score)| IndexStats {
            count: amount(count),
            bytes: amount(bytes),
            min_score: min_score.map(millis),
        });
        Ok(Stats {
            indexes: indexes.collect(),
            now: millis(column(&row, 0)?),
        })
    }

    /// Takes one step over a table's rows. The cursor is the next key, in hex.
    pub async fn scan(
        &self,
        source: &str,
        table: Table,
        cursor: Option<&str>,
    ) -> Result<RowScan, StoreError> {
        let from = cursor.and_then(|hex| HEXLOWER.decode(hex.as_bytes()).ok());
        let from = String::from_utf8(from.unwrap_or_default()).unwrap_or_default();
        let (table, from, limit) = (letter(table.0), text(&from), SCAN_STEP as i64 + 1);
        let parameters: [Parameter; 5] = [
            (&self.namespace, Type::TEXT),
            (&source, Type::TEXT),
            (&table, Type::CHAR),
            (&from, Type::TEXT),
            (&limit, Type::INT8),
        ];
        let rows = self.link.query(SCAN, &parameters).await?;
        let mut found = Vec::new();
        for row in rows.iter().take(SCAN_STEP) {
            if column(row, 1)? {
                found.push((Key::verbatim(column(row, 0)?), scanned_row(row)?));
            }
        }
        let next = rows.get(SCAN_STEP).map(|row| column::<&str>(row, 0));
        let cursor = next.transpose()?.map(|key| HEXLOWER.encode(key.as_bytes()));
        Ok(RowScan {
            rows: found,
            cursor,
        })
    }

    pub async fn register_sources(&self, in_use: &[SourceId]) -> Result<Vec<SourceId>, StoreError> {
        let in_use = sorted(in_use);
        let parameters: [Parameter; 2] =
            [(&self.namespace, Type::TEXT), (&in_use, Type::TEXT_ARRAY)];
        let statement = "SELECT oncegate.register_sources($1, $2)";
        sources(&self.link.query_one(statement, &parameters).await?, 0)
    }

    pub async fn exchange_hints(
        &self,
        changed: &[SourceId],
        since: Millis,
    ) -> Result<Hints, StoreError> {
        let (changed, since) = (sorted(changed), bigint(since));
        let parameters: [Parameter; 3] = [
            (&self.namespace, Type::TEXT),
            (&changed, Type::TEXT_ARRAY),
            (&since, Type::INT8),
        ];
        let statement = "SELECT * FROM oncegate.exchange_hints($1, $2, $3)";
        let row = self.link.query_one(statement, &parameters).await?;
        Ok(Hints {
            now: millis(column(&row, 0)?),
            sources: sources(&row, 1)?,
        })
    }
}

/// Returns each name once, in the order in which every replica locks them.
fn sorted(sources: &[SourceId]) -> Vec<&str> {
    Vec::from_iter(BTreeSet::from_iter(sources.iter().map(|source| &**source)))
}

fn sources(row: &Row, position: usize) -> Result<Vec<SourceId>, StoreError> {
    let names: Vec<&str> = column(row, position)?;
    Ok(names.into_iter().map(SourceId::from).collect())
}

fn scanned_row(row: &Row) -> Result<Option<store::Row>, StoreError> {
    let revision = Revision(column::<i64>(row, 2)?.to_be_bytes());
    let written_at = millis(column(row, 3)?);
    Ok(column::<Option<Vec<u8>>>(row, 4)?.map(|value| store::Row {
        revision,
        written_at,
        value: value.into(),
    }))
}
