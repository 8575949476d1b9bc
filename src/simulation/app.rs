//! An app that fails in every way, and keeps an honest log of what it did.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::BoxFuture;
use http::StatusCode;
use tokio::time::{Instant, sleep_until};

use super::checks;
use super::faults::{CrashFlag, sleep_up_to};
use super::world::{World, events_in};
use crate::message::{HttpRequest, HttpResponse};
use crate::resources::Permit;
use crate::upstream::{Deadline, NoAnswer, SendResult, Upstream};

/// One event that reached the app.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub event: usize,
    pub has_acted: bool,
    /// It said that it did not act.
    pub was_refused: bool,
}

pub struct FaultyApp {
    pub world: Arc<World>,
    pub crash_flag: Arc<CrashFlag>,
}

impl FaultyApp {
    async fn handle(&self, request: HttpRequest, deadline: Deadline) -> SendResult {
        self.crash_flag.hang_if_crashed().await;
        let faults = &self.world.faults;
        let is_down = self.world.is_app_down.load(Relaxed);
        if is_down || Instant::now() >= deadline.start_by || faults.inject(10) {
            return SendResult::NotSent("connection refused".into());
        }
        let refusal = [500, 503, 302, 429]
            .into_iter()
            .find(|_| !self.world.has_backlog && faults.inject(8));
        let is_silent = faults.inject(15);
        let events = events_in(request.body().whole().unwrap());
        for &event in &events {
            let arrival = Arrival {
                event,
                has_acted: refusal.is_none(),
                was_refused: refusal.is_some() && !is_silent,
            };
            checks::may_be_sent(&self.world, &arrival).await;
            self.world.findings.lock().arrivals.push(arrival);
        }

        self.world.findings.lock().at_the_app.extend(&events);
        sleep_up_to(self.world.app_pause).await;
        self.world
            .findings
            .lock()
            .at_the_app
            .retain(|event| !events.contains(event));
        let sent = if !is_silent {
            let mut response = HttpResponse::default();
            *response.status_mut() = StatusCode::from_u16(refusal.unwrap_or(200)).unwrap();
            SendResult::Answered(response)
        } else if fastrand::bool() {
            SendResult::Unknown(NoAnswer::ConnectionBroke)
        } else {
            sleep_until(deadline.finish_by).await;
            SendResult::Unknown(NoAnswer::TimedOut)
        };
        self.crash_flag.hang_if_crashed().await;
        sent
    }
}

impl Upstream for FaultyApp {
    fn send(
        &self,
        request: HttpRequest,
        deadline: Deadline,
        permit: Option<Permit>,
    ) -> BoxFuture<'_, SendResult> {
        Box::pin(async move {
            let _permit = permit;
            self.handle(request, deadline).await
        })
    }

    fn probe(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }
}
