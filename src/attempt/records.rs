//! What moves a business record outside an attempt: a new place in its line, an operator or the
//! sweeper settling the event whose turn it is, and `observe`.

use futures_util::future::join_all;

use super::turns::Turn;
use super::{Lane, Records};
use crate::model::{Key, Millis};
use crate::rules::Event;
use crate::rules::record::{Record, Ruling};
use crate::source::Contents;
use crate::store::StoreError;

impl Lane {
    /// Puts a newly queued event in its records' lines. If that fails, its first attempt does.
    pub async fn line_up(&self, key: &Key, event: &Event, contents: &Contents, read: Records) {
        let Ok(turns) = self.turns(key, event, contents, read).await else {
            return;
        };
        let join = |Turn {
                        rule,
                        bid,
                        mut page,
                    }| async move {
            self.change_record(&mut page, Some(rule), |record, _| {
                record.join_line(&bid, false)
            })
            .await
        };
        join_all(turns.into_iter().map(join)).await;
    }

    /// Lets the records learn that an event has changed, before its `ttl` can hide how. If that
    /// fails, whoever comes next asks the event.
    pub async fn tell_records(&self, cells: &[Key], key: &Key) {
        for mut page in self.read_records(cells).await.unwrap_or_default() {
            // The event is read second, and speaks only for the record as it was before that.
            let (seen, Ok(event)) = (
                page.state().cloned(),
                self.book.read::<Event>(key.clone()).await,
            ) else {
                return;
            };
            let learn = |record: &mut Record, _| {
                if Some(&*record) == seen.as_ref() {
                    record.learn(key, event.state());
                }
            };
            if self.change_record(&mut page, None, learn).await.is_ok() {
                self.wake_next(&page).await;
            }
        }
    }

    /// What the rules would have made of a copy that went to the app at `started` regardless.
    pub async fn observe_records(
        &self,
        key: &Key,
        contents: &Contents,
        started: Millis,
        was_accepted: bool,
    ) -> Result<Option<Ruling>, StoreError> {
        let (event, mut ruling) = (
            Event {
                first_seen: started,
                ..Event::default()
            },
            None,
        );
        for mut turn in self.turns(key, &event, contents, Records::new()).await? {
            let (record, Turn { rule, bid, .. }) = (turn.draft(), &turn);
            ruling = ruling.or(rule.judge(&record, bid));
            if rule.on_stale.is_some() && !record.can_order(bid) {
                self.metrics.unreadable_versions.inc();
            }
            if was_accepted {
                let deliver = |record: &mut Record, now| record.deliver(&turn.bid, started, now);
                self.change_record(&mut turn.page, Some(turn.rule), deliver)
                    .await?;
            }
        }
        Ok(ruling)
    }
}
