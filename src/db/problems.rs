//! The row in which replicas add up their problems, and the test for a full store.

use std::sync::Arc;
use std::time::Duration;

use super::codec::RoomProbe;
use super::stored::Stored;
use super::{Database, EventStore};
use crate::model::{Key, Millis};
use crate::rules::Transition;
use crate::settings::{Capacity, Retention};
use crate::store::StoreError;
use crate::telemetry::{Operation, Problems};

impl Stored for Problems {
    const COUNTED_AS: Option<Operation> = Some(Operation::Health);

    fn lifetime(&self, _retention: Retention) -> Option<Duration> {
        Some(Self::WINDOW)
    }

    /// It is one row of bounded size, and a full store is when it matters most.
    fn is_allowed_when_full(&self, _before: Option<&Self>) -> bool {
        true
    }
}

impl Stored for RoomProbe {
    const COUNTED_AS: Option<Operation> = Some(Operation::Health);

    fn lifetime(&self, _retention: Retention) -> Option<Duration> {
        Some(Duration::from_secs(1))
    }

    fn is_allowed_when_full(&self, _before: Option<&Self>) -> bool {
        false
    }
}

impl Database {
    /// Returns the problems that replicas have shared.
    pub async fn problems(self: &Arc<Self>) -> Result<Problems, StoreError> {
        let row = self.common_rows().read(only_key()).await?;
        Ok(row.into_state().unwrap_or_default())
    }

    pub async fn share_problems(self: &Arc<Self>, new: &Problems) -> Result<(), StoreError> {
        self.write_common(|stored: Option<&Problems>| {
            let mut all = stored.cloned().unwrap_or_default();
            all.merge(new.clone());
            all.still_current(Millis::now())
        })
        .await
    }

    /// Writes as a new event would, so that it fails with `Full` if that would.
    pub async fn check_room(self: &Arc<Self>) -> Result<(), StoreError> {
        self.write_common(|_| RoomProbe).await
    }

    async fn write_common<S: Stored>(
        self: &Arc<Self>,
        next: impl Fn(Option<&S>) -> S + Send + Sync,
    ) -> Result<(), StoreError> {
        let rows = self.common_rows();
        let mut row = rows.assume_absent(only_key());
        let decide = |stored: Option<&S>, _, _| Transition::write(next(stored), ());
        rows.update(Operation::Health, &mut row, None, decide).await
    }

    /// Rows of no source. They have tables of their own, so a source may have the same id.
    fn common_rows(self: &Arc<Self>) -> EventStore {
        self.event_store("oncegate".into(), Retention::default(), Capacity::NONE)
    }
}

fn only_key() -> Key {
    Key::verbatim("all")
}
