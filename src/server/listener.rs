use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::linger::Lingering;
use crate::model::Outcome;
use crate::telemetry::OutcomeMetrics;
use crate::upstream::Response;

/// Also the most that a connection buffers while it reads a body.
const LARGEST_HEAD: usize = 64 * 1024;
const BACKLOG: u32 = 4096;
/// Connections over the limit that are being told so. Any more are just closed.
const MOST_REFUSALS: usize = 256;
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\n\
    Oncegate-Outcome: overloaded\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub connections: usize,
    /// Also how long an idle connection stays open.
    pub header_timeout: Duration,
}

impl Limits {
    /// For the listeners that only operators and their tools use.
    pub const INTERNAL: Self = Self {
        connections: 256,
        header_timeout: Duration::from_secs(30),
    };
}

pub struct Listener {
    socket: TcpListener,
    limits: Limits,
    slots: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
    metrics: Option<OutcomeMetrics>,
}

impl Listener {
    pub fn bind(address: SocketAddr, limits: Limits) -> io::Result<Self> {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok(Self {
            socket: socket.listen(BACKLOG)?,
            limits,
            slots: Arc::new(Semaphore::new(limits.connections)),
            refusals: Arc::new(Semaphore::new(MOST_REFUSALS)),
            metrics: None,
        })
    }

    pub fn counting_refusals(self, metrics: OutcomeMetrics) -> Self {
        Self {
            metrics: Some(metrics),
            ..self
        }
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// A way to ask how many connections are open.
    pub fn connections(&self) -> impl Fn() -> usize + use<> {
        let (slots, limit) = (self.slots.clone(), self.limits.connections);
        move || limit - slots.available_permits()
    }

    /// Accepts until `stop`, then waits for the requests under way.
    pub async fn serve<H, F>(self, handle: H, stop: CancellationToken)
    where
        H: Fn(http::Request<Incoming>) -> F + Clone + Send + 'static,
        F: Future<Output = Response> + Send + 'static,
    {
        let (protocols, graceful) = (Arc::new(self.protocols()), GracefulShutdown::new());
        while let Some(stream) = stop.run_until_cancelled(self.accept()).await {
            let Ok(slot) = self.slots.clone().try_acquire_owned() else {
                self.refuse(stream);
                continue;
            };
            let (protocols, watcher, handle) =
                (protocols.clone(), graceful.watcher(), handle.clone());
            let service = service_fn(move |request| handle(request).map(Ok::<_, Infallible>));
            tokio::spawn(async move {
                let connection =
                    protocols.serve_connection(TokioIo::new(Lingering::new(stream)), service);
                // A broken connection is the sender's affair, and cancels no work.
                let _ = watcher.watch(connection).await;
                drop(slot);
            });
        }
        drop(self.socket);
        graceful.shutdown().await;
    }

    fn protocols(&self) -> Builder<TokioExecutor> {
        let mut builder = Builder::new(TokioExecutor::new()).http1_only();
        builder
            .http1()
            .timer(TokioTimer::new())
            .header_read_timeout(self.limits.header_timeout)
            .max_buf_size(LARGEST_HEAD)
            .half_close(true)
            .preserve_header_case(true)
            .title_case_headers(true);
        builder
    }

    async fn accept(&self) -> TcpStream {
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    return stream;
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::error!(%error, "cannot accept connections; raise the limit on open files, or lower limits.connections");
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    fn refuse(&self, stream: TcpStream) {
        if let Some(metrics) = &self.metrics {
            metrics.count(Outcome::Overloaded);
        }
        if let Ok(slot) = self.refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                let mut stream = Lingering::new(stream);
                let _ = stream.write_all(REFUSAL).await;
                let _ = stream.shutdown().await;
                drop(slot);
            });
        }
    }
}
