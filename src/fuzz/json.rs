//! Checks what reads a JSON body, with serde_json's own tree as the second opinion.

use serde_json::{Value, json};

use crate::model::Request;
use crate::provider::batch::Items;
use crate::provider::{Selector, View};

/// Reads the input as a body, and returns whether it is JSON.
pub fn check(body: &[u8]) -> bool {
    let request = request_with(body);
    let view = View::raw(&request);
    let tree = serde_json::from_slice(body).ok();
    pointers_find_what_serde_json_finds(&view, tree.as_ref());
    the_canonical_hash_ignores_only_layout(&view, tree.as_ref());
    the_checksum_ignores_layout(&view, tree.as_ref());
    a_filtered_batch_loses_only_what_was_cut(&view, tree.as_ref());
    tree.is_some()
}

fn request_with(body: &[u8]) -> Request {
    Request {
        body: body.to_vec().into(),
        ..Request::default()
    }
}

fn pointers_find_what_serde_json_finds(view: &View, tree: Option<&Value>) {
    for pointer in ["/id", "/items/1/id", "/items/3", "/a~1b/0"] {
        let selector: Selector = format!("json:{pointer}").parse().unwrap();
        view.may_equal(&selector, &["evt_1"]);
        let found = view.get(&selector);
        match tree.map(|tree| tree.pointer(pointer)) {
            Some(Some(Value::String(text))) => {
                assert_eq!(found.unwrap_or_default(), text.as_bytes(), "{pointer}");
            }
            Some(None | Some(Value::Null)) => assert_eq!(found, None, "{pointer}"),
            _ => {}
        }
    }
}

fn the_canonical_hash_ignores_only_layout(view: &View, tree: Option<&Value>) {
    let hash = |text: String| View::raw(&request_with(text.as_bytes())).canonical(&[]);
    let own = view.canonical(&[]);
    let ignoring = view.canonical(&["/id".parse().unwrap(), "/items/*/id".parse().unwrap()]);
    let Some(tree) = tree else { return };
    assert!(own.is_some() && ignoring.is_some());

    let compact = hash(tree.to_string());
    assert_eq!(compact, hash(format!("{tree:#}")));
    let mut changed = tree.clone();
    change_first_leaf(&mut changed);
    let other = hash(changed.to_string());
    assert!(other != own && other != compact, "a collision");
}

fn the_checksum_ignores_layout(view: &View, tree: Option<&Value>) {
    let ignore = ["/id".parse().unwrap(), "/items/*/id".parse().unwrap()];
    let checksum = |text: String| View::raw(&request_with(text.as_bytes())).checksum(&ignore);
    let own = view.checksum(&ignore);
    let Some(tree) = tree else { return };
    assert!(own.is_some());
    assert_eq!(checksum(tree.to_string()), checksum(format!("{tree:#}")));
}

fn change_first_leaf(value: &mut Value) {
    let child = match value {
        Value::Array(items) => items.first_mut(),
        Value::Object(members) => members.values_mut().next(),
        _ => None,
    };
    match child {
        Some(child) => change_first_leaf(child),
        // The same text in quotes is the value that is easiest to confuse with it.
        None => *value = json!(value.to_string()),
    }
}

fn a_filtered_batch_loses_only_what_was_cut(view: &View, tree: Option<&Value>) {
    let items = Items::at(&"json:/items".parse().unwrap()).unwrap();
    let spans = items.split(view, usize::MAX).unwrap();
    let is_kept = |index: usize| (view.body().len() >> (index % 4)) & 1 == 1;
    let marked = spans.iter().flatten().cloned().zip((0..).map(is_kept));
    let filtered = items.keep_only(view.body(), marked);

    let Some(mut expected) = tree.cloned() else {
        return;
    };
    let elements = expected.get_mut("items").and_then(Value::as_array_mut);
    let count = elements.as_ref().map(|elements| elements.len());
    assert_eq!(spans.map(|spans| spans.len()), count);
    if let Some(elements) = elements {
        let mut indexes = 0..;
        elements.retain(|_| is_kept(indexes.next().unwrap()));
    }
    assert_eq!(serde_json::from_slice(&filtered).ok(), Some(expected));
}
