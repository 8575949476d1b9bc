//! Answers to probes, and the metrics port.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use http::header::CONNECTION;
use http::{HeaderValue, Method, StatusCode};

use crate::message::{HttpResponse, plain_response};
use crate::telemetry::Metrics;

/// The state behind `/readyz`, which is false while starting and stopping. A store outage does not
/// change it, because a sidecar that turns unready takes its app out of service.
#[derive(Default)]
pub struct Readiness {
    has_started: AtomicBool,
    is_leaving: AtomicBool,
}

impl Readiness {
    pub fn start(&self) {
        self.has_started.store(true, Relaxed);
    }

    pub fn leave(&self) {
        self.is_leaving.store(true, Relaxed);
    }

    pub fn response(&self) -> HttpResponse {
        match self.has_started.load(Relaxed) && !self.is_leaving.load(Relaxed) {
            true => text(StatusCode::OK, "ready\n"),
            false => text(StatusCode::SERVICE_UNAVAILABLE, "starting or draining\n"),
        }
    }

    /// Sends a client that keeps its connection to another replica, before this one closes on it.
    /// hyper leaves the header out of HTTP/2.
    pub fn close_if_leaving(&self, response: &mut HttpResponse) {
        if self.is_leaving.load(Relaxed) && response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let close = HeaderValue::from_static("close");
            response.headers_mut().insert(CONNECTION, close);
        }
    }
}

/// Whether a request on `listen` is a load balancer's check of `health_path`.
pub fn is_probe<B>(request: &http::Request<B>, health_path: &str) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD) && request.uri().path() == health_path
}

/// Answers a request to the metrics port.
pub fn status(path: &str, metrics: &Metrics, readiness: &Readiness) -> HttpResponse {
    match path {
        "/metrics" => match metrics.render() {
            Ok(metrics) => text(StatusCode::OK, metrics),
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        },
        "/healthz" => text(StatusCode::OK, "ok\n"),
        "/readyz" => readiness.response(),
        _ => text(
            StatusCode::NOT_FOUND,
            "this port serves /metrics, /healthz and /readyz\n",
        ),
    }
}

fn text(status: StatusCode, text: impl Into<Bytes>) -> HttpResponse {
    let text_format = "text/plain; version=0.0.4; charset=utf-8";
    plain_response(status, text_format, text.into())
}
