use http::HeaderMap;
use http::header::{CONNECTION, EXPECT, HeaderName, TE, TRAILER, TRANSFER_ENCODING, UPGRADE};

fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        *name,
        CONNECTION | EXPECT | TE | TRAILER | TRANSFER_ENCODING | UPGRADE
    ) || matches!(name.as_str(), "keep-alive" | "proxy-connection")
}

/// The items of a comma-separated header, over all its copies.
pub fn items_of(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    (headers.get_all(name).into_iter())
        .flat_map(|value| value.as_bytes().split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
}

/// Removes the headers that describe one connection, and keeps the others in their order.
pub fn strip_hop_by_hop(headers: &mut HeaderMap) {
    if !headers.keys().any(is_hop_by_hop) {
        return;
    }
    let named_by_connection = |name: &HeaderName| {
        items_of(headers, CONNECTION).any(|option| option.eq_ignore_ascii_case(name.as_ref()))
    };
    // `remove` would move the last header into each gap.
    let mut kept = HeaderMap::with_capacity(headers.capacity());
    for (name, value) in &*headers {
        if !is_hop_by_hop(name) && !named_by_connection(name) {
            kept.append(name, value.clone());
        }
    }
    *headers = kept;
}
