use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use tokio::runtime::Handle;

/// Bytes in hand, then perhaps more from a connection.
#[derive(Debug, Default)]
pub struct Body {
    start: Bytes,
    rest: Option<Incoming>,
    is_never_abandoned: bool,
}

impl Body {
    /// Read to its end even if it is dropped, since many apps stop working when a write fails.
    pub(super) fn never_abandoned(rest: Incoming) -> Self {
        let mut body = Self::from(rest);
        body.is_never_abandoned = true;
        body
    }

    /// Reads what is left, and keeps none of it.
    pub async fn discard(mut self) {
        self.is_never_abandoned = false;
        while let Some(Ok(_)) = self.frame().await {}
    }

    /// The whole body, if all of it is in hand.
    pub fn whole(&self) -> Option<&Bytes> {
        self.rest.is_none().then_some(&self.start)
    }

    /// Reads until the body ends or `limit` bytes are in hand. Safe to cancel.
    pub(super) async fn fill(&mut self, limit: usize) -> hyper::Result<()> {
        while let Some(rest) = &mut self.rest {
            if rest.is_end_stream() {
                self.rest = None;
            } else if self.start.len() >= limit {
                break;
            } else if let Some(frame) = rest.frame().await {
                let data = frame?.into_data().unwrap_or_default();
                self.start = if self.start.is_empty() {
                    data
                } else {
                    let mut joined = Vec::from(mem::take(&mut self.start));
                    joined.extend_from_slice(&data);
                    joined.into()
                };
            } else {
                self.rest = None;
            }
        }
        Ok(())
    }

    /// Keeps only what is in hand.
    pub(super) fn cut_short(&mut self) {
        self.rest = None;
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if self.is_never_abandoned
            && let Some(rest) = self.rest.take().filter(|rest| !rest.is_end_stream())
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(Self::from(rest).discard());
        }
    }
}

impl From<Bytes> for Body {
    fn from(start: Bytes) -> Self {
        Self {
            start,
            rest: None,
            is_never_abandoned: false,
        }
    }
}

impl From<Incoming> for Body {
    fn from(rest: Incoming) -> Self {
        Self {
            start: Bytes::new(),
            rest: Some(rest),
            is_never_abandoned: false,
        }
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if !self.start.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(mem::take(&mut self.start)))));
        }
        match &mut self.rest {
            Some(rest) => Pin::new(rest).poll_frame(cx),
            None => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.start.is_empty() && self.rest.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        match self
            .rest
            .as_ref()
            .map_or(Some(0), |rest| rest.size_hint().exact())
        {
            Some(rest) => SizeHint::with_exact(rest.saturating_add(self.start.len() as u64)),
            None => SizeHint::new(),
        }
    }
}
