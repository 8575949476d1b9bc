use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::{CONTENT_LENGTH, HOST};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout, timeout_at};

use super::pool::Pool;
use super::{
    Address, App, Body, Deadline, Request, Response, Sent, Settings, Silence, strip_hop_by_hop,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// This much of a response is read at once, whether or not the sender is still listening. The
/// rest is streamed.
const EAGER_BYTES: usize = 64 * 1024;
const EAGER_TIME: Duration = Duration::from_secs(1);
/// Connections that may prove to be closed before the request counts as not sent.
const MOST_CONNECTIONS_TRIED: usize = 8;
const ALWAYS_CLOSED: &str = "it closes every connection at once";

pub struct Client {
    address: Address,
    tls: Option<Arc<rustls::ClientConfig>>,
    pool: Arc<Pool>,
    keeps_response_case: bool,
}

/// Why a streamed request got no response.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("cannot reach the app: {0}")]
    NotSent(String),
    #[error("the request's body was cut short or badly framed")]
    Upload,
    #[error("the app gave no usable answer")]
    NoAnswer,
}

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            address: settings.address.clone(),
            tls: settings.tls.clone(),
            pool: Pool::new(settings.idle_timeout),
            keeps_response_case: false,
        }
    }

    /// For a whole app's visitors. A webhook's sender cannot tell, so it is spared the cost.
    pub fn keeping_response_case(self) -> Self {
        Self {
            keeps_response_case: true,
            ..self
        }
    }

    /// Sends with no deadline, and holds neither body in memory. Keeps `turn` until both have ended.
    pub async fn stream(
        &self,
        mut request: Request,
        turn: OwnedSemaphorePermit,
    ) -> Result<Response, Broken> {
        self.name_host(&mut request);
        for _ in 0..MOST_CONNECTIONS_TRIED {
            let mut connection = self.connection().await.map_err(Broken::NotSent)?;
            match connection.try_send_request(request).await {
                Ok(response) => {
                    self.pool.put_when_ready(connection, turn);
                    return Ok(response.map(Body::from));
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) => request = unsent,
                    None if error.error().is_user() => return Err(Broken::Upload),
                    None => return Err(Broken::NoAnswer),
                },
            }
        }
        Err(Broken::NotSent(ALWAYS_CLOSED.into()))
    }

    fn name_host(&self, request: &mut Request) {
        if !request.headers().contains_key(HOST) {
            request.headers_mut().insert(HOST, self.address.host());
        }
    }

    async fn exchange(&self, mut request: Request, deadline: Deadline) -> Sent {
        self.name_host(&mut request);
        for _ in 0..MOST_CONNECTIONS_TRIED {
            let mut connection = match timeout_at(deadline.start_by, self.connection()).await {
                Ok(Ok(connection)) if Instant::now() < deadline.start_by => connection,
                Ok(Err(cause)) => return Sent::NotSent(cause),
                Ok(Ok(_)) | Err(_) => return Sent::NotSent("no connection in time".into()),
            };
            match timeout_at(deadline.finish_by, connection.try_send_request(request)).await {
                Ok(Ok(response)) => {
                    return Sent::Answered(self.receive(response, connection).await);
                }
                // hyper hands the request back only if it wrote none of it.
                Ok(Err(mut error)) => match error.take_message() {
                    Some(unsent) => request = unsent,
                    None => return Sent::Unknown(Silence::ConnectionBroke),
                },
                Err(_) => return Sent::Unknown(Silence::TimedOut),
            }
        }
        Sent::NotSent(ALWAYS_CLOSED.into())
    }

    async fn connection(&self) -> Result<SendRequest<Body>, String> {
        while let Some(mut idle) = self.pool.take() {
            // One that is still writing a body, which the app answered unread, may never be ready.
            if idle.is_ready() || matches!(timeout(Duration::ZERO, idle.ready()).await, Ok(Ok(())))
            {
                return Ok(idle);
            }
        }
        Box::pin(self.connect()).await
    }

    async fn connect(&self) -> Result<SendRequest<Body>, String> {
        let stream = (timeout(CONNECT_TIMEOUT, self.address.connect(self.tls.as_ref())).await)
            .map_err(|_| "connecting timed out")?
            .map_err(|error| error.to_string())?;
        let (sender, connection) = Builder::new()
            .preserve_header_case(self.keeps_response_case)
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(|error| error.to_string())?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }

    /// The status is the app's answer, whatever then happens to the body.
    async fn receive(
        &self,
        response: http::Response<Incoming>,
        connection: SendRequest<Body>,
    ) -> Response {
        let mut response = response.map(Body::from);
        strip_hop_by_hop(response.headers_mut());
        match timeout(EAGER_TIME, response.body_mut().fill(EAGER_BYTES)).await {
            Ok(Ok(())) if response.body().whole().is_some() => self.pool.put(connection),
            Ok(Err(_)) => {
                response.body_mut().cut_short();
                response.headers_mut().remove(CONTENT_LENGTH);
            }
            Ok(Ok(())) | Err(_) => {}
        }
        response
    }
}

impl App for Client {
    fn send(&self, request: Request, deadline: Deadline) -> BoxFuture<'_, Sent> {
        Box::pin(self.exchange(request, deadline))
    }

    fn probe(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            self.connection()
                .await
                .map(|connection| self.pool.put(connection))
        })
    }
}
