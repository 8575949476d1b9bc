//! *read*: checks a request's head, and reads its body within the limits.

use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, COOKIE, HOST};
use http::{Extensions, HeaderMap, HeaderValue, Method, Version};
use http_body_util::BodyExt;
use hyper::body::Body as _;

use super::disposition::Rejection;
use crate::message::{Body, HttpRequest, Peer, has_transfer_compression, strip_hop_by_hop};
use crate::model::Request;
use crate::resources::{LARGE, MemoryBudget, MemoryPermit};
use crate::settings::BodyLimits;
use crate::source::Source;

/// What an HTTP/2 stream and each of its headers take in memory, besides the headers' text.
const STREAM_OVERHEAD: usize = 8 << 10;
const HEADER_OVERHEAD: usize = 128;
/// mimalloc gives back a block of this size at once (`arena_purge_immediate_size`), and keeps smaller
/// ones for a while. Only the pages that are written take memory.
const MAPPED: usize = 32 << 20;

/// A request whose body is read only when routing or a source needs it.
pub struct Inbound {
    /// Its body is empty until `buffer_body` succeeds.
    pub request: Request,
    pub peer: Peer,
    pub limits: BodyLimits,
    header_case: Extensions,
    /// What it takes of the budget before any of its body.
    head_bytes: usize,
    unread: Option<Body>,
    rejection: Option<Rejection>,
    memory: MemoryPermit,
}

/// A request that was read whole.
pub struct Received<R> {
    pub request: R,
    /// Where hyper keeps the letter case of the sender's header names.
    pub header_case: Extensions,
}

/// Rejects a request that no app should be given. See RFC 9112, sections 3.2 and 6.1.
pub fn check_head(request: &HttpRequest) -> Result<(), Rejection> {
    let hosts = request.headers().get_all(HOST).iter().count();
    if request.method() == Method::CONNECT {
        Err(Rejection::Malformed("CONNECT opens no tunnel here"))
    } else if hosts > 1 || hosts == 0 && request.version() == Version::HTTP_11 {
        Err(Rejection::Malformed("it must have one Host header"))
    } else if has_transfer_compression(request.headers()) {
        Err(Rejection::TransferEncoding)
    } else {
        Ok(())
    }
}

impl Inbound {
    pub(super) fn new(
        request: HttpRequest,
        peer: Peer,
        limits: BodyLimits,
        budget: &Arc<MemoryBudget>,
    ) -> Self {
        let (mut head, body) = request.into_parts();
        // HTTP/2 and absolute URLs carry the host in the target.
        let host = head
            .uri
            .authority()
            .map(|host| HeaderValue::from_str(host.as_str()));
        if let Some(Ok(host)) = host {
            head.headers.entry(HOST).or_insert(host);
            head.uri = head
                .uri
                .path_and_query()
                .cloned()
                .map(Into::into)
                .unwrap_or_default();
        }
        let mut head_bytes = 0;
        if head.version == Version::HTTP_2 {
            join_cookies(&mut head.headers);
            head_bytes = head_memory(&head);
        }
        let request = Request {
            method: head.method,
            target: head.uri,
            headers: head.headers,
            ..Request::default()
        };
        Self {
            request,
            peer,
            limits,
            header_case: head.extensions,
            head_bytes,
            unread: Some(body),
            rejection: None,
            memory: budget.share(),
        }
    }

    /// Reads the body unless that was done before. True if all of it is in `request`.
    pub(super) async fn buffer_body(&mut self) -> bool {
        if let Some(body) = self.unread.take() {
            let read = read_body(body, self.head_bytes, self.limits, &mut self.memory);
            match tokio::time::timeout(self.limits.body_timeout, read).await {
                Ok(Ok(body)) => self.request.body = body,
                Ok(Err(rejection)) => self.rejection = Some(rejection),
                Err(_) => self.rejection = Some(Rejection::BodyTooSlow),
            }
        }
        self.rejection.is_none()
    }

    /// Makes `read` fail, once the request has a source to be counted under.
    pub(super) fn reject(&mut self, rejection: Rejection) {
        self.rejection.get_or_insert(rejection);
        self.unread = None;
    }

    /// Takes out the whole request, with its headers as the app is to get them. Its memory stays
    /// counted for as long as `self` lives.
    pub(super) async fn read(
        &mut self,
        source: &Source,
    ) -> Result<Received<Box<Request>>, Rejection> {
        self.buffer_body().await;
        if let Some(rejection) = self.rejection.take() {
            return Err(rejection);
        }
        let mut request = Box::new(take(&mut self.request));
        let headers = &mut request.headers;
        strip_hop_by_hop(headers);
        if !request.body.is_empty()
            || matches!(request.method, Method::POST | Method::PUT | Method::PATCH)
        {
            headers
                .entry(CONTENT_LENGTH)
                .or_insert_with(|| request.body.len().into());
        }
        source.upstream.forwarded_for.apply(headers, &self.peer);
        Ok(Received {
            request,
            header_case: take(&mut self.header_case),
        })
    }

    /// The request as it came, whether or not routing had to read its body.
    pub fn into_stream(self) -> (HttpRequest, MemoryPermit) {
        let buffered = self.request.body;
        let mut request = HttpRequest::new(self.unread.unwrap_or_else(|| buffered.into()));
        *request.method_mut() = self.request.method;
        *request.uri_mut() = self.request.target;
        *request.headers_mut() = self.request.headers;
        *request.extensions_mut() = self.header_case;
        (request, self.memory)
    }
}

/// The memory of an HTTP/2 request's head. `limits.connections` bounds HTTP/1 heads, but one HTTP/2
/// connection holds many.
fn head_memory(head: &http::request::Parts) -> usize {
    let headers = head
        .headers
        .iter()
        .map(|(name, value)| HEADER_OVERHEAD + name.as_str().len() + value.len());
    let target = head.uri.path_and_query().map_or(0, |t| t.as_str().len());
    // The text lies in buffers that grew by doubling.
    STREAM_OVERHEAD + 2 * (target + headers.sum::<usize>())
}

/// Makes one `Cookie` header, as HTTP/1 requires. HTTP/2 may send each cookie apart.
fn join_cookies(headers: &mut HeaderMap) {
    let cookies: Vec<_> = headers
        .get_all(COOKIE)
        .iter()
        .map(HeaderValue::as_bytes)
        .collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..]))
    {
        headers.insert(COOKIE, joined);
    }
}

/// Reads a body, taking memory as its bytes arrive, so that a large `Content-Length` reserves nothing.
async fn read_body(
    mut body: Body,
    head_bytes: usize,
    limits: BodyLimits,
    memory: &mut MemoryPermit,
) -> Result<Bytes, Rejection> {
    let declared = body
        .size_hint()
        .exact()
        .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    let most = declared.unwrap_or(limits.body);
    if most > limits.body {
        return Err(Rejection::BodyTooLarge);
    }
    let mut reserve = |room: usize| match memory.grow_to(head_bytes + room) {
        true => Ok(room),
        false => Err(Rejection::NoMemory),
    };
    let mut room = if head_bytes > 0 { reserve(0)? } else { 0 };
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame
            .map_err(|_| Rejection::BrokenBody)?
            .into_data()
            .unwrap_or_default();
        let length = whole.len() + data.len();
        if length > most {
            return Err(Rejection::BodyTooLarge);
        }
        if length > room {
            room = reserve(most.min(length * 2))?;
            if declared == Some(data.len()) {
                return Ok(data);
            }
            let capacity = if room > LARGE { most.max(MAPPED) } else { room };
            whole.reserve_exact(capacity - whole.len());
        }
        whole.extend_from_slice(&data);
    }
    Ok(whole.into())
}
