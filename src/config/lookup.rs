//! A source's `lookup`.

use std::time::Duration;

use super::answers;
use super::node::{Node, Section};
use crate::model::Statuses;
use crate::settings::UpstreamSettings;
use crate::source::Lookup;

pub fn read(source: &Section) -> Option<Lookup> {
    source.get("lookup")?.section(|lookup| {
        let timeout = lookup
            .read("timeout", Node::positive_duration)
            .unwrap_or(Duration::from_secs(5));
        let (statuses, body) = lookup.within("done", |done| {
            let statuses = done.read("status", answers::statuses);
            (statuses, done.read("body", answers::body))
        });
        let url = lookup.require("url", "say where to ask, such as /payments/{json:/id}")?;
        let text = url.text()?;
        let (server, target) = split_url(&url, &text)?;
        Some(Lookup {
            server,
            target: url.accept(target.parse())?,
            timeout,
            statuses: statuses.unwrap_or(Statuses(vec![200..=200])),
            body,
        })
    })
}

/// Splits a URL into its server and the rest. A bare path has no server, and goes to the app.
fn split_url<'a>(url: &Node, text: &'a str) -> Option<(Option<UpstreamSettings>, &'a str)> {
    let parts = text.trim().split_once("://");
    let Some((scheme, rest)) = parts.filter(|_| !text.starts_with('/')) else {
        return Some((None, text.trim()));
    };
    let (host, target) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if host.contains('{') {
        return url.refuse("a sender must not choose the host; put selectors in the path or query");
    }
    let address = url.accept(format!("{scheme}://{host}").parse())?;
    let server = url.accept(UpstreamSettings::trusting_the_system(address))?;
    Some((Some(server), target))
}
