//! One accepted connection: TLS if there is any, then HTTP/1 or HTTP/2.

use std::convert::Infallible;
use std::future::pending;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::Version;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use parking_lot::Mutex;
use rustls::ServerConfig;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use super::head_timer::HeadTimer;
use super::linger::Lingering;
use crate::message::{HttpResponse, Peer};
use crate::settings::ListenerLimits;

/// The largest request head, and the most that an HTTP/1 connection buffers of a body.
const MAX_HEAD: u32 = 64 * 1024;
const MAX_STREAMS: u32 = 100;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an HTTP/2 peer has to acknowledge a GOAWAY.
const GOAWAY_TIMEOUT: Duration = Duration::from_secs(2);

/// Answers a listener's requests. It is not generic, so that the binary has one copy of the server.
pub type Handler =
    Arc<dyn Fn(http::Request<Incoming>, Peer) -> BoxFuture<'static, HttpResponse> + Send + Sync>;

pub struct Connection {
    pub stream: Lingering,
    pub from: IpAddr,
    pub tls: Option<Arc<ServerConfig>>,
    pub limits: ListenerLimits,
    pub stop: CancellationToken,
}

impl Connection {
    /// Serves requests until the connection ends, idles or is stopped. Errors are ignored, since a
    /// broken connection cancels no work.
    pub async fn serve(self, handle: Handler) {
        let Self { limits, stop, .. } = self;
        let header_timeout = limits.header_timeout;
        let silence = self.stream.silence.clone();
        let mut peer = Peer {
            ip: self.from,
            uses_tls: self.tls.is_some(),
            certificates: None,
        };
        let stream = match self.tls {
            None => Either::Left(self.stream),
            Some(tls) => match Box::pin(handshake(self.stream, tls, header_timeout, &stop)).await {
                Some(stream) => {
                    let (_, session) = stream.get_ref();
                    peer.certificates = session.peer_certificates().map(Arc::from);
                    Either::Right(stream)
                }
                None => return,
            },
        };
        let streams = StreamExecutor::default();
        let is_http1 = AtomicBool::new(false);
        let service = service_fn(|request: http::Request<Incoming>| {
            is_http1.store(request.version() < Version::HTTP_2, Relaxed);
            handle(request, peer.clone()).map(Ok::<_, Infallible>)
        });
        // hyper itself closes an idle HTTP/1 connection.
        let idle_for = async |at_first, after_a_stream| {
            sleep(at_first).await;
            streams.idle_for(after_a_stream).await;
            if is_http1.load(Relaxed) {
                pending().await
            }
        };
        let protocols = protocols(streams.clone(), HeadTimer { limits, silence });
        let mut connection =
            pin!(protocols.serve_connection_with_upgrades(TokioIo::new(stream), service));
        // In a set of its own, this is polled only when it wakes, and not at each step of a request.
        let end = stop.run_until_cancelled(idle_for(header_timeout, limits.idle_timeout));
        let mut end = FuturesUnordered::from_iter([end]);
        tokio::select! {
            biased;
            _ = &mut connection => return,
            _ = end.next() => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = idle_for(GOAWAY_TIMEOUT, GOAWAY_TIMEOUT) => {}
        }
    }
}

async fn handshake(
    stream: Lingering,
    tls: Arc<ServerConfig>,
    header_timeout: Duration,
    stop: &CancellationToken,
) -> Option<Box<TlsStream<Lingering>>> {
    let accept = timeout(
        header_timeout.min(HANDSHAKE_TIMEOUT),
        TlsAcceptor::from(tls).accept(stream),
    );
    let accepted = stop.run_until_cancelled(accept).await?.ok()?;
    accepted
        .map(Box::new)
        .inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed"))
        .ok()
}

fn protocols(streams: StreamExecutor, timer: HeadTimer) -> Builder<StreamExecutor> {
    let header_timeout = timer.limits.header_timeout;
    let mut builder = Builder::new(streams);
    builder
        .http1()
        .timer(timer)
        .header_read_timeout(header_timeout)
        .max_buf_size(MAX_HEAD as usize)
        .half_close(true)
        .preserve_header_case(true)
        .title_case_headers(true);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(header_timeout)
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEAD)
        .max_send_buf_size(MAX_HEAD as usize);
    builder
}

/// Spawns and counts a connection's HTTP/2 streams, so that an idle connection can be closed.
#[derive(Clone, Default)]
struct StreamExecutor(Arc<StreamCount>);

#[derive(Default)]
struct StreamCount {
    open: AtomicUsize,
    last_end: Mutex<Option<Instant>>,
}

impl StreamExecutor {
    /// Waits until `span` after the last stream has ended, if there has been one.
    async fn idle_for(&self, span: Duration) {
        loop {
            let idle_since = match self.0.open.load(Relaxed) {
                0 => *self.0.last_end.lock(),
                _ => Some(Instant::now()),
            };
            match idle_since {
                Some(since) if since.elapsed() < span => sleep_until(since + span).await,
                _ => return,
            }
        }
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for StreamExecutor {
    fn execute(&self, stream: F) {
        let count = self.0.clone();
        count.open.fetch_add(1, Relaxed);
        tokio::spawn(stream.map(move |()| {
            *count.last_end.lock() = Some(Instant::now());
            count.open.fetch_sub(1, Relaxed);
        }));
    }
}
