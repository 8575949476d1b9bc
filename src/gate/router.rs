use std::cmp::Reverse;
use std::sync::Arc;

use super::intake::Intake;
use crate::attempt::Lane;
use crate::provider::View;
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
            let conditions = &lane.source.route.conditions;
            if !all_hold(conditions.iter().filter(|c| !c.reads_body()), intake) {
                continue;
            }
            let on_the_body = || conditions.iter().filter(|c| c.reads_body());
            // A body that cannot be read might have matched, and is refused as this source's.
            if on_the_body().next().is_none()
                || !intake.read_body().await
                || all_hold(on_the_body(), intake)
            {
                return Some(lane);
            }
        }
        None
    }
}

fn all_hold<'a>(conditions: impl Iterator<Item = &'a Condition>, intake: &Intake) -> bool {
    let mut conditions = conditions.peekable();
    conditions.peek().is_none()
        || match View::of(&intake.request, intake.limits.body) {
            Ok(view) => conditions.all(|condition| condition.holds(&intake.request.method, &view)),
            Err(_) => true,
        }
}
