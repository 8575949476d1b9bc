//! The HTTP handling that the API and the console share.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde::Serialize;

use super::error::Error;
use super::wire;
use crate::message::{HttpResponse, plain_response};

const MAX_BODY: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// An error status with its message, which the API sends as JSON and the console as a page.
pub struct HttpError(pub StatusCode, pub String);

/// Runs an action in its own task, so that a caller who hangs up cannot keep it out of the log.
pub async fn uncancellable<T: Send + 'static>(
    action: impl Future<Output = T> + Send + 'static,
) -> Result<T, HttpError> {
    tokio::spawn(action).await.map_err(|_| {
        let error = "oncegate is stopping; check the events, then try again";
        HttpError(StatusCode::SERVICE_UNAVAILABLE, error.into())
    })
}

/// Reads a whole body, within bounds of size and time.
pub async fn read_body(body: Incoming) -> Result<Bytes, HttpError> {
    let collected = tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, MAX_BODY).collect());
    match collected.await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let error = "the body is over 1MiB; send fewer keys at a time";
            Err(HttpError(StatusCode::PAYLOAD_TOO_LARGE, error.into()))
        }
        _ => Err(Error::Invalid("the body did not arrive whole; try again".into()).into()),
    }
}

pub fn json(value: &impl Serialize) -> Bytes {
    // Writing plain data to a vector cannot fail.
    serde_json::to_vec(value).unwrap_or_default().into()
}

pub fn respond(status: StatusCode, content_type: &'static str, body: Bytes) -> HttpResponse {
    let mut response = plain_response(status, content_type, body);
    let for_status = match status {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "5")),
        _ => None,
    };
    let always = [
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    for (name, value) in always.into_iter().chain(for_status) {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

impl From<HttpError> for HttpResponse {
    fn from(HttpError(status, error): HttpError) -> Self {
        respond(status, "application/json", json(&wire::Problem { error }))
    }
}
