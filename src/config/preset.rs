//! Fills a source's settings in from its `provider`.

use serde_json::Value;

use super::node::{Node, nearest};
use crate::provider::presets;

/// The source's map over its preset's defaults. Maps merge key by key; anything else replaces.
pub fn apply(source: &Node) -> Option<Value> {
    if source.value.get("provider").is_none_or(Value::is_null) {
        return Some(source.value.clone());
    }
    let found = source.entries(|key, node| Some((key == "provider").then_some(node)))?;
    let mut settings = defaults(&found.into_iter().flatten().next()?)?;
    overlay(&mut settings, source.value);
    Some(settings)
}

fn defaults(provider: &Node) -> Option<Value> {
    let name = provider.text()?;
    if let Some(text) = presets::text(name.trim()) {
        return provider.accept(serde_saphyr::from_str(text));
    }
    provider.refuse(match nearest(name.trim(), presets::names()) {
        Some(meant) => format!("unknown provider; did you mean `{meant}`?"),
        None => format!(
            "unknown provider; use one of {}, or leave it out and write `signature` and `key`",
            presets::names().collect::<Vec<_>>().join(", ")
        ),
    })
}

fn overlay(defaults: &mut Value, own: &Value) {
    match (defaults, own) {
        (Value::Object(defaults), Value::Object(own)) => {
            for (key, value) in own {
                overlay(defaults.entry(key).or_insert(Value::Null), value);
            }
        }
        // A key with nothing after it is unset, here as everywhere.
        (_, Value::Null) => {}
        (default, own) => *default = own.clone(),
    }
}
