//! HTTP messages as they travel, and what their headers mean. Shared by the listeners and the client.

mod body;
mod convert;
mod forwarded;
mod headers;
mod plain;

pub use body::{Body, HttpRequest, HttpResponse};
pub use convert::to_http_request;
pub use forwarded::{ForwardedFor, Peer};
pub use headers::{
    has_transfer_compression, is_challenge, is_hop_by_hop, items_of, retry_after, strip_hop_by_hop,
    strip_hop_by_hop_keeping_codings,
};
pub use plain::plain_response;
