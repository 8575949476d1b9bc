use std::cmp::Reverse;
use std::sync::Arc;

use super::intake::Intake;
use crate::attempt::Lane;
use crate::model::Captures;
use crate::provider::{Selector, View};
use crate::source::{Condition, Pattern, Spellings};

/// Every path of every source, the most specific first.
pub struct Router(Vec<(Pattern, Arc<Lane>)>);

impl Router {
    pub fn new(lanes: &[Arc<Lane>]) -> Self {
        let paths = |lane: &Arc<Lane>| {
            let patterns = lane.source.route.patterns.iter();
            patterns
                .map(|pattern| (pattern.clone(), lane.clone()))
                .collect::<Vec<_>>()
        };
        let mut routes: Vec<_> = lanes.iter().flat_map(paths).collect();
        routes.sort_by_key(|(pattern, lane)| {
            Reverse((pattern.specificity(), lane.source.route.conditions.len()))
        });
        Self(routes)
    }

    /// Fills in the request's captures. Reads its body only if a source's `match` asks about it.
    pub async fn route(&self, intake: &mut Intake) -> Option<&Arc<Lane>> {
        let target = intake.request.target.clone();
        let path = Spellings::of(target.path());
        for (pattern, lane) in &self.0 {
            let Some(captures) = pattern.matches(&path) else {
                continue;
            };
            intake.request.captures = captures;
            if lane.source.route.conditions.is_empty()
                || Box::pin(self.fits(lane, &path, intake)).await
            {
                for reading in path.rivals() {
                    Box::pin(self.refuse_if_it_leads_elsewhere(lane, &reading, intake)).await;
                }
                return Some(lane);
            }
        }
        None
    }

    /// `/a;\..\b` is `a` to one app and `b` to another, and `a`'s signature must not vouch for `b`.
    async fn refuse_if_it_leads_elsewhere(
        &self,
        chosen: &Arc<Lane>,
        reading: &Spellings<'_>,
        intake: &mut Intake,
    ) {
        let verifier = &chosen.source.verifier;
        for (pattern, lane) in &self.0 {
            if let Some(captures) = pattern.matches(reading)
                && may_match(&lane.source.route.conditions, intake).await
            {
                let is_elsewhere = if Arc::ptr_eq(lane, chosen) {
                    let by = verifier.tenant_selector();
                    !tenant(by, &captures).eq(tenant(by, &intake.request.captures))
                } else {
                    // Some reading of any untidy path lands there, and a true sender's may be untidy.
                    !pattern.is_a_fallback() || verifier.accepts_anyone()
                };
                if is_elsewhere {
                    intake.refuse_as_ambiguous();
                }
                return;
            }
        }
    }

    /// `?route=a&route=b` must not reach the app's `b` on the strength of `a`'s signature, so a
    /// request that also fits a rival source is marked for refusal.
    async fn fits(&self, lane: &Lane, path: &Spellings<'_>, intake: &mut Intake) -> bool {
        let route = &lane.source.route;
        if !may_match(&route.conditions, intake).await {
            return false;
        }
        for (pattern, other) in &self.0 {
            let rival = &other.source.route;
            if route.excludes(rival)
                && pattern.matches(path).is_some()
                && may_match(&rival.conditions, intake).await
            {
                intake.refuse_as_ambiguous();
            }
        }
        true
    }
}

fn tenant<'a>(by: Option<&'a Selector>, captures: &'a Captures) -> impl Iterator<Item = &'a [u8]> {
    (captures.iter())
        .filter(move |(name, _)| by.is_some_and(|by| by.captures().any(|used| used == name)))
        .map(|(_, value)| value.as_slice())
}

async fn may_match(conditions: &[Condition], intake: &mut Intake) -> bool {
    let (on_the_body, on_the_head): (Vec<_>, Vec<_>) =
        (conditions.iter()).partition(|condition| condition.reads_body(&intake.request));
    // A body that cannot be read might have matched, and is refused as this source's.
    all_hold(&on_the_head, intake)
        && (on_the_body.is_empty() || !intake.read_body().await || all_hold(&on_the_body, intake))
}

fn all_hold(conditions: &[&Condition], intake: &Intake) -> bool {
    conditions.is_empty()
        || match View::of(&intake.request, intake.limits.body) {
            Ok(view) => {
                (conditions.iter()).all(|condition| condition.may_hold(&intake.request, &view))
            }
            Err(_) => true,
        }
}
