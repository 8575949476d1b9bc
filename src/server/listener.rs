//! Accepts connections up to a limit, and refuses the rest with 503.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use hyper::body::Incoming;
use rustls::ServerConfig;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection::{Connection, Handler};
use super::linger::Lingering;
use crate::message::{HttpResponse, Peer};
use crate::model::Outcome;
use crate::settings::ListenerLimits;
use crate::telemetry::OutcomeMetrics;

const BACKLOG: u32 = 4096;
/// How many connections over the limit may be getting a 503 at once. Any more are just closed.
const MAX_REFUSALS: usize = 256;
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\n\
    Oncegate-Outcome: overloaded\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

pub struct Listener {
    socket: TcpListener,
    limits: ListenerLimits,
    permits: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
    metrics: Option<OutcomeMetrics>,
    tls: Arc<ArcSwapOption<ServerConfig>>,
}

impl Listener {
    pub fn bind(address: SocketAddr, limits: ListenerLimits) -> io::Result<Self> {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        socket.set_reuseaddr(true)?;
        // Connections inherit this, which frees the permit of a WebSocket whose peer vanished.
        socket.set_keepalive(true)?;
        socket.bind(address)?;
        Ok(Self {
            socket: socket.listen(BACKLOG)?,
            limits,
            permits: Arc::new(Semaphore::new(limits.connections)),
            refusals: Arc::new(Semaphore::new(MAX_REFUSALS)),
            metrics: None,
            tls: Arc::default(),
        })
    }

    pub fn counting_refusals(self, metrics: OutcomeMetrics) -> Self {
        Self {
            metrics: Some(metrics),
            ..self
        }
    }

    /// Serves TLS. Each new connection gets the settings that are in `tls` at that moment.
    pub fn with_tls(self, tls: Arc<ArcSwapOption<ServerConfig>>) -> Self {
        Self { tls, ..self }
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Returns a function that counts the open connections.
    pub fn connections(&self) -> impl Fn() -> usize + use<> {
        let permits = self.permits.clone();
        let limit = self.limits.connections;
        move || limit - permits.available_permits()
    }

    /// Accepts until `stop`, then waits for the requests under way.
    pub async fn serve<H, F>(self, handle: H, stop: CancellationToken)
    where
        H: Fn(http::Request<Incoming>) -> F + Send + Sync + 'static,
        F: Future<Output = HttpResponse> + Send + 'static,
    {
        self.serve_peers(move |request, _| handle(request), stop)
            .await;
    }

    /// Serves connections as `serve` does, and tells the handler who is asking.
    pub async fn serve_peers<H, F>(self, handle: H, stop: CancellationToken)
    where
        H: Fn(http::Request<Incoming>, Peer) -> F + Send + Sync + 'static,
        F: Future<Output = HttpResponse> + Send + 'static,
    {
        let handle: Handler = Arc::new(move |request, peer| Box::pin(handle(request, peer)));
        let connections = TaskTracker::new();
        while let Some((stream, from)) = stop.run_until_cancelled(self.accept()).await {
            let Ok(permit) = self.permits.clone().try_acquire_owned() else {
                self.refuse(stream);
                continue;
            };
            let connection = Connection {
                stream: Lingering::new(stream, permit),
                from: from.ip(),
                tls: self.tls.load_full(),
                limits: self.limits,
                // Each connection has its own token, so that they do not contend for one lock.
                stop: stop.child_token(),
            };
            connections.spawn(connection.serve(handle.clone()));
        }
        drop(self.socket);
        connections.close();
        connections.wait().await;
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok((stream, from)) => {
                    let _ = stream.set_nodelay(true);
                    return (stream, from);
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
        // A TLS peer could not read the refusal.
        if self.tls.load().is_none()
            && let Ok(permit) = self.refusals.clone().try_acquire_owned()
        {
            tokio::spawn(async move {
                let mut stream = Lingering::new(stream, permit);
                let _ = stream.write_all(REFUSAL).await;
                let _ = stream.shutdown().await;
            });
        }
    }
}
