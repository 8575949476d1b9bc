//! Sends requests to the app, and tracks whether any byte of a failed one was written.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONNECTION, HOST, TRANSFER_ENCODING};
use http::{HeaderValue, StatusCode, Version};
use hyper::body::{Body as _, Incoming};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout, timeout_at};

use super::connect::connect;
use super::connection::Connection;
use super::pool::Pool;
use super::{Deadline, NoAnswer, SendResult, Upstream};
use crate::message::{Body, HttpRequest, HttpResponse, items_of, strip_hop_by_hop_keeping_codings};
use crate::resources::Permit;
use crate::settings::{Address, UpstreamSettings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How much of a response is read at once, whether or not the sender is still listening. The rest
/// is streamed.
const EAGER_BYTES: usize = 64 * 1024;
const EAGER_TIME: Duration = Duration::from_secs(1);
/// How many connections may turn out to be closed before the request counts as not sent.
const MAX_CONNECTIONS_TRIED: usize = 8;
const ALWAYS_CLOSED: &str = "it closes every connection at once";
const TOO_LATE: &str = "no connection in time";
/// How long a probe's connection must stay open. A port forwarder accepts a connection, and closes
/// it within this time if nothing is behind it.
const PROBE_TIME: Duration = Duration::from_millis(100);

/// An HTTP/1 client for one address.
pub struct Client {
    address: Address,
    tls: Option<Arc<rustls::ClientConfig>>,
    host: Option<HeaderValue>,
    pool: Arc<Pool>,
    keeps_response_case: bool,
}

/// Why a streamed request got no response.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error("cannot reach the app: {0}")]
    NotSent(String),
    #[error("the request's body was cut short or badly framed")]
    Upload,
    #[error("the app gave no usable answer")]
    NoAnswer,
}

impl Client {
    pub fn new(settings: &UpstreamSettings) -> Self {
        Self {
            address: settings.address.clone(),
            tls: settings.tls.clone(),
            host: settings.host.clone(),
            pool: Pool::new(settings.idle_timeout),
            keeps_response_case: false,
        }
    }

    /// Preserves the letter case of response header names, for passed requests. Webhook senders do
    /// not depend on it, so they are spared the cost.
    pub fn keeping_response_case(self) -> Self {
        Self {
            keeps_response_case: true,
            ..self
        }
    }

    /// Sends with no deadline, and holds neither body in memory. Keeps `permit` until both end.
    ///
    /// Only a request that may be repeated takes an idle connection, and it goes again on a fresh
    /// one if the app closed that meanwhile.
    pub async fn stream(
        &self,
        mut request: HttpRequest,
        permit: OwnedSemaphorePermit,
    ) -> Result<HttpResponse, StreamError> {
        self.set_hop_headers(&mut request);
        let is_repeatable = request.method().is_safe() && request.body().is_end_stream();
        if is_repeatable && let Some(mut idle) = self.pool.take() {
            let (head, _) = request.into_parts();
            request = HttpRequest::from_parts(head.clone(), Body::default());
            let first_try = HttpRequest::from_parts(head, Body::default());
            if let Ok(response) = idle.sender.send_request(first_try).await {
                self.pool.put_when_ready(idle, permit);
                return Ok(response.map(Body::from));
            }
        }
        for _ in 0..MAX_CONNECTIONS_TRIED {
            let mut connection = self.connect().await.map_err(StreamError::NotSent)?;
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    self.pool.put_when_ready(connection, permit);
                    return Ok(response.map(Body::from));
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) => request = unsent,
                    None if error.error().is_user() => return Err(StreamError::Upload),
                    None => return Err(StreamError::NoAnswer),
                },
            }
        }
        Err(StreamError::NotSent(ALWAYS_CLOSED.into()))
    }

    /// Sets `Host` and `Connection` for the hop to the app.
    fn set_hop_headers(&self, request: &mut HttpRequest) {
        let headers = request.headers_mut();
        match &self.host {
            Some(host) => drop(headers.insert(HOST, host.clone())),
            None => drop(headers.entry(HOST).or_insert_with(|| self.address.host())),
        }
        // Asks a remote app to close first. The side that does keeps the port for a minute, and
        // ours would run out at about 470 requests a second. Loopback ports are reused at once.
        if !self.pool.is_enabled() && !self.address.is_local() {
            let close = HeaderValue::from_static("close");
            headers.entry(CONNECTION).or_insert(close);
        }
    }

    async fn exchange(
        &self,
        mut request: HttpRequest,
        deadline: Deadline,
        mut permit: Option<Permit>,
    ) -> SendResult {
        self.set_hop_headers(&mut request);
        for _ in 0..MAX_CONNECTIONS_TRIED {
            let mut connection = match self.pool.take() {
                Some(idle) => idle,
                None => match Box::pin(timeout_at(deadline.start_by, self.connect())).await {
                    Ok(Ok(fresh)) => fresh,
                    Ok(Err(cause)) => return SendResult::NotSent(cause),
                    Err(_) => return SendResult::NotSent(TOO_LATE.into()),
                },
            };
            if Instant::now() >= deadline.start_by {
                return SendResult::NotSent(TOO_LATE.into());
            }
            permit.iter_mut().for_each(Permit::note_sent);
            connection.socket.take_has_written();
            let answer = connection.sender.try_send_request(request);
            match timeout_at(deadline.finish_by, answer).await {
                Ok(Ok(response)) => {
                    if response.status().is_success() {
                        permit.iter_mut().for_each(Permit::note_success);
                    }
                    let response = self.receive(response, connection, deadline, permit);
                    return SendResult::Answered(response.await);
                }
                // hyper hands the request back only if it wrote none of it.
                Ok(Err(mut error)) => match error.take_message() {
                    Some(unsent) => request = unsent,
                    None if !connection.socket.take_has_written() => {
                        return SendResult::NotSent("it closed the connection first".into());
                    }
                    None if error.error().is_parse() => {
                        return SendResult::Unknown(NoAnswer::NotHttp);
                    }
                    None => return SendResult::Unknown(NoAnswer::ConnectionBroke),
                },
                Err(_) => {
                    connection.abort();
                    permit.iter_mut().for_each(Permit::note_timeout);
                    return SendResult::Unknown(NoAnswer::TimedOut);
                }
            }
        }
        SendResult::NotSent(ALWAYS_CLOSED.into())
    }

    async fn connect(&self) -> Result<Connection, String> {
        let stream = timeout(CONNECT_TIMEOUT, connect(&self.address, self.tls.as_ref()))
            .await
            .map_err(|_| "connecting timed out")?
            .map_err(|error| error.to_string())?;
        Connection::handshake(stream, self.keeps_response_case)
            .await
            .map_err(|error| error.to_string())
    }

    /// Buffers the start of a response and releases the connection. The status counts as the app's
    /// answer, whatever then happens to the body.
    async fn receive(
        &self,
        response: http::Response<Incoming>,
        connection: Connection,
        deadline: Deadline,
        permit: Option<Permit>,
    ) -> HttpResponse {
        let is_undelimited = is_undelimited(&response);
        let mut response = response.map(Body::drained_on_drop);
        strip_hop_by_hop_keeping_codings(response.headers_mut());
        let body = response.body_mut();
        // A short body comes with its head, and needs no timer.
        if body.fill(EAGER_BYTES).now_or_never().is_none() {
            let start = Box::pin(timeout(EAGER_TIME, body.fill(EAGER_BYTES))).await;
            if is_undelimited && start.is_err() {
                let _ = Box::pin(timeout(EAGER_TIME, connection.socket.half_close())).await;
            }
        }
        if connection.sender.is_ready() {
            self.pool.put(connection);
            return response;
        }
        let pool = self.pool.clone();
        let finish = Box::pin(async move {
            if let Some(connection) = connection.finish(deadline.finish_by).await {
                pool.put(connection);
            }
            drop(permit);
        });
        // An app may answer first and read afterwards. It has the event only once it has the body.
        if response.body().whole().is_some() && response.status() < StatusCode::BAD_REQUEST {
            finish.await;
        } else {
            tokio::spawn(finish);
        }
        response
    }
}

/// Whether a response has no length although the app means to keep the connection open. Each side
/// would then wait for the other to close.
fn is_undelimited(response: &http::Response<Incoming>) -> bool {
    let headers = response.headers();
    response.body().size_hint().exact().is_none()
        && response.version() == Version::HTTP_11
        && !headers.contains_key(TRANSFER_ENCODING)
        && !items_of(headers, CONNECTION).any(|option| option.eq_ignore_ascii_case(b"close"))
}

impl Upstream for Client {
    fn send(
        &self,
        request: HttpRequest,
        deadline: Deadline,
        permit: Option<Permit>,
    ) -> BoxFuture<'_, SendResult> {
        Box::pin(self.exchange(request, deadline, permit))
    }

    fn probe(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            let mut connection = self.connect().await?;
            if connection.stays_open_for(PROBE_TIME).await {
                Ok(())
            } else {
                Err(ALWAYS_CLOSED.into())
            }
        })
    }
}
