//! The admission webhook: it adds the sidecar to new pods, and checks ConfigMaps.

use std::time::Duration;

use http::{Method, StatusCode};
use hyper::body::Incoming;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::admission::{self, Allowed, Request, Review};
use super::annotations::Annotations;
use super::api::ApiServer;
use super::config_map::SidecarConfig;
use super::json::text;
use super::pod::{self, needs_sidecar};
use super::refusal::Refusal;
use crate::message::{Body, HttpResponse, plain_response};

/// A review of an update holds the object twice, and the API server takes objects of 3 MiB.
const MAX_REVIEW_BYTES: usize = 7 << 20;
/// How many reviews are in memory at once. The others wait.
const MAX_REVIEWS: usize = 8;
/// The API server's default patience, after which an answer is of no use.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Injector {
    image: String,
    api: ApiServer,
    reviews: Semaphore,
}

#[derive(Clone, Copy)]
enum Webhook {
    Mutate,
    Validate,
}

impl Injector {
    pub fn new(image: String, api: ApiServer) -> Self {
        let reviews = Semaphore::new(MAX_REVIEWS);
        Self {
            image,
            api,
            reviews,
        }
    }

    pub async fn handle(&self, request: http::Request<Incoming>) -> HttpResponse {
        let webhook = match (request.method(), request.uri().path()) {
            (&Method::GET, "/readyz") => return plain(StatusCode::OK, "ready\n"),
            (&Method::POST, "/mutate") => Webhook::Mutate,
            (&Method::POST, "/validate") => Webhook::Validate,
            _ => {
                return plain(
                    StatusCode::NOT_FOUND,
                    "this port serves POST /mutate, POST /validate and GET /readyz\n",
                );
            }
        };
        let answer = timeout(TIMEOUT, self.review(webhook, request.into_body().into())).await;
        answer.unwrap_or_else(|_| {
            plain(
                StatusCode::SERVICE_UNAVAILABLE,
                "the review took too long; try again\n",
            )
        })
    }

    async fn review(&self, webhook: Webhook, mut body: Body) -> HttpResponse {
        let _turn = self.reviews.acquire().await;
        body.fill(MAX_REVIEW_BYTES).await;
        let review = body
            .whole()
            .and_then(|bytes| serde_json::from_slice(bytes).ok());
        let Some(Review { request }) = review else {
            return plain(
                StatusCode::BAD_REQUEST,
                "expected an AdmissionReview of up to 7 MiB\n",
            );
        };
        let verdict = match webhook {
            Webhook::Mutate => self.mutate(&request).await,
            Webhook::Validate => validate(&request.object).await,
        };
        log(&request, &verdict);
        let answer = admission::answer(&request.uid, verdict).to_string();
        plain_response(StatusCode::OK, "application/json", answer.into())
    }

    async fn mutate(&self, request: &Request) -> Result<Allowed, Refusal> {
        let pod = &request.object;
        // A pod's containers cannot change once it exists.
        if request.operation != "CREATE" || !is_kind(pod, "Pod") || !needs_sidecar(pod) {
            return Ok(Allowed::default());
        }
        let asked = Annotations::of(pod)?;
        let config = self.config(&request.namespace, &asked.config_map).await;
        let config =
            config.map_err(|refusal| refusal.about(&format!("ConfigMap {}", asked.config_map)))?;
        let injected = pod::inject(pod, &asked, &config, &self.image)?;
        Ok(Allowed {
            pod: Some(injected.pod),
            warnings: injected.warnings,
        })
    }

    async fn config(&self, namespace: &str, name: &str) -> Result<SidecarConfig, Refusal> {
        match self.api.config_map(namespace, name).await {
            Ok(Some(config_map)) => check(config_map).await,
            Ok(None) => Err("is not in the pod's namespace; create it first"
                .to_owned()
                .into()),
            Err(error) => Err(format!("cannot be read: {error:#}").into()),
        }
    }
}

async fn validate(object: &Value) -> Result<Allowed, Refusal> {
    // Refusing to remove a finalizer would keep a bad ConfigMap for ever.
    if !is_kind(object, "ConfigMap") || text(object, "/metadata/deletionTimestamp").is_some() {
        return Ok(Allowed::default());
    }
    let warnings = check(object.clone()).await?.warnings();
    Ok(Allowed {
        pod: None,
        warnings,
    })
}

/// Checks on another thread, so that a large configuration does not hold up the probes.
async fn check(config_map: Value) -> Result<SidecarConfig, Refusal> {
    let checked = tokio::task::spawn_blocking(move || SidecarConfig::in_config_map(&config_map));
    checked
        .await
        .map_err(|_| "could not be checked; try again".to_owned())?
}

fn is_kind(object: &Value, kind: &str) -> bool {
    text(object, "/kind") == Some(kind)
}

/// Logs warnings too, because those for a Deployment's pod go to a controller and not to a person.
fn log(request: &Request, verdict: &Result<Allowed, Refusal>) {
    let (namespace, object) = (&request.namespace, &request.object);
    let kind = text(object, "/kind");
    let name = text(object, "/metadata/name").or(text(object, "/metadata/generateName"));
    match verdict {
        Ok(Allowed { pod: None, .. }) => {}
        Ok(Allowed { warnings, .. }) => {
            tracing::info!(
                namespace,
                name,
                warnings = warnings.join("\n"),
                "added the sidecar"
            );
        }
        Err(reason) => tracing::warn!(namespace, kind, name, %reason, "refused"),
    }
}

fn plain(status: StatusCode, text: &'static str) -> HttpResponse {
    plain_response(status, "text/plain", text.into())
}
