//! One request: route, verify, identify, answer.

mod admit;
mod answer;
mod budget;
mod intake;
mod observe;
mod router;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use tokio::time::Instant;

pub use answer::{Answer, EVENT_HEADER, OUTCOME_HEADER};
pub use budget::Budget;
pub use webhook::{Delivery, receive};

use self::intake::Intake;
use self::router::Router;
use crate::attempt::Lane;
use crate::model::Outcome;
use crate::telemetry::OutcomeMetrics;
use crate::upstream::Response;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body: usize,
    pub buffered: usize,
    pub body_timeout: Duration,
}

pub struct Gate {
    router: Router,
    limits: Limits,
    budget: Arc<Budget>,
    sourceless: OutcomeMetrics,
}

impl Gate {
    pub fn new(
        lanes: &[Arc<Lane>],
        limits: Limits,
        budget: Arc<Budget>,
        sourceless: OutcomeMetrics,
    ) -> Self {
        Self {
            router: Router::new(lanes),
            limits,
            budget,
            sourceless,
        }
    }

    pub async fn handle(&self, request: http::Request<Incoming>) -> Response {
        let started = Instant::now();
        let mut intake = Intake::new(request, self.limits, &self.budget);
        let Some(lane) = self.router.route(&mut intake).await else {
            self.sourceless.count(Outcome::NotFound);
            return Answer::refusal(Outcome::NotFound).into_response(None);
        };
        match intake.finish().await {
            Err(answer) => answer.conclude(lane, started),
            Ok((delivery, share)) => {
                let (tasks, lane) = (&lane.tasks, lane.clone());
                let work = async move {
                    let response = receive(&lane, delivery).await.conclude(&lane, started);
                    drop(share);
                    response
                };
                tasks.shield(work).await
            }
        }
    }
}
