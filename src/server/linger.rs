//! Lingering close. Closing a socket that has unread input resets it, and the sender then never
//! sees the 413 or 503 that was written to it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, Sleep, sleep};

use crate::tcp::Tcp;

const IDLE_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_LINGER: Duration = Duration::from_secs(3);

/// Whether a peer has sent nothing since it was last written to.
#[derive(Clone, Default)]
pub struct Silence(Arc<AtomicBool>);

impl Silence {
    pub fn holds(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A TCP stream whose shutdown discards input for a moment before it completes.
pub struct Lingering {
    stream: Tcp,
    pub silence: Silence,
    /// The idle timer and the final deadline, once shutdown has begun.
    closing: Option<(Pin<Box<Sleep>>, Instant)>,
    /// Its share of `limits.connections`. The socket holds it, so an upgraded connection counts
    /// too.
    _permit: OwnedSemaphorePermit,
}

impl Lingering {
    pub fn new(stream: TcpStream, permit: OwnedSemaphorePermit) -> Self {
        Self {
            stream: Tcp(stream),
            silence: Silence::default(),
            closing: None,
            _permit: permit,
        }
    }
}

impl AsyncRead for Lingering {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        self.silence.0.store(false, Relaxed);
        Poll::Ready(read)
    }
}

impl AsyncWrite for Lingering {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.silence.0.store(true, Relaxed);
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.silence.0.store(true, Relaxed);
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self {
            stream, closing, ..
        } = self.get_mut();
        if closing.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let (idle, end) = closing
            .get_or_insert_with(|| (Box::pin(sleep(IDLE_TIMEOUT)), Instant::now() + MAX_LINGER));
        let mut discarded = [0; 16 * 1024];
        while Instant::now() < *end {
            let mut buffer = ReadBuf::new(&mut discarded);
            match Pin::new(&mut *stream).poll_read(cx, &mut buffer) {
                Poll::Pending => return idle.as_mut().poll(cx).map(Ok),
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => {
                    idle.as_mut().reset(Instant::now() + IDLE_TIMEOUT)
                }
                Poll::Ready(_) => break,
            }
        }
        Poll::Ready(Ok(()))
    }
}
