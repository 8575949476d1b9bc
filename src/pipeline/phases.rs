//! The phases of a webhook, in order.

use std::pin::pin;
use std::sync::Arc;

use tokio::time::Instant;

use super::access::check_access;
use super::authenticate::authenticate;
use super::claim::claim;
use super::disposition::Disposition;
use super::filter::filter;
use super::forward::forward;
use super::identify::identify;
use super::read::{self, Inbound};
use super::respond::{respond, respond_without_source};
use super::route::Router;
use super::settle::settle;
use crate::delivery::{SourceContext, Tasks};
use crate::message::{HttpRequest, HttpResponse, Peer};
use crate::resources::MemoryBudget;
use crate::settings::BodyLimits;
use crate::telemetry::OutcomeMetrics;
use crate::telemetry::trace::Span;

/// Takes webhooks through their phases, for all the sources of one configuration.
pub struct Pipeline {
    router: Router,
    limits: BodyLimits,
    budget: Arc<MemoryBudget>,
    tasks: Arc<Tasks>,
    /// Counts the requests that belong to no source.
    sourceless: OutcomeMetrics,
}

/// What the pipeline did with a request.
pub enum Handled {
    Responded(HttpResponse),
    /// No source has its path.
    Unrouted(Box<Inbound>),
}

impl Pipeline {
    pub fn new(
        contexts: &[Arc<SourceContext>],
        limits: BodyLimits,
        budget: Arc<MemoryBudget>,
        tasks: Arc<Tasks>,
        sourceless: OutcomeMetrics,
    ) -> Arc<Self> {
        Arc::new(Self {
            router: Router::new(contexts),
            limits,
            budget,
            tasks,
            sourceless,
        })
    }

    /// Takes a request through every phase, even if its sender hangs up.
    pub fn handle(
        self: &Arc<Self>,
        request: HttpRequest,
        peer: Peer,
    ) -> impl Future<Output = Handled> + use<> {
        self.tasks.shield(Box::pin(self.clone().run(request, peer)))
    }

    /// read → route → authenticate → identify → filter → claim → forward → settle → respond
    ///
    /// A phase that ends the request early says why with a `Disposition`, which goes straight to
    /// `respond`.
    async fn run(self: Arc<Self>, request: HttpRequest, peer: Peer) -> Handled {
        let started = Instant::now();
        if let Err(rejection) = read::check_head(&request) {
            return Handled::Responded(respond_without_source(rejection.into(), &self.sourceless));
        }
        let mut inbound = Inbound::new(request, peer, self.limits, &self.budget);
        let Some((pattern, context)) = self.router.route(&mut inbound).await else {
            return Handled::Unrouted(Box::new(inbound));
        };
        let span = Span::webhook(&inbound.request, pattern.as_str(), || started.elapsed());
        let (mut event, mut ack) = (None, None);
        let (Ok(disposition) | Err(disposition)) = {
            let phases = pin!(async {
                check_access(context, &mut inbound).await?;
                let received = inbound.read(&context.source).await?;
                let verified = authenticate(context, received).await?;
                let mut webhook = identify(context, verified, self.limits.body).await?;
                ack = webhook.fields.ack.take();
                let webhook = event.insert(filter(context, webhook).await?);
                let mut admission = claim(context, webhook).await?;
                let forwarded = forward(context, admission.claim_mut(), webhook).await;
                Ok::<_, Disposition>(settle(context, admission, forwarded, webhook).await)
            });
            span.around(phases).await
        };
        let _current = span.enter();
        Handled::Responded(respond(context, disposition, event, ack, started))
    }
}
