//! What reads a JSON body, with serde_json's own tree as the second opinion.

use serde_json::Value;

use crate::fuzz::run;
use crate::model::Request;
use crate::provider::batch::{Items, keep_only};
use crate::provider::{Selector, View};

const SEEDS: &[&str] = &[
    r#"{"id":"evt_1","items":[{"id":1},{"id":"é\n"} , [null,true],"x"],"a/b":{"0":"z"}}"#,
    r#" { "items" : [ ] , "\u0069d" : "\ud83d\ude00" , "id" : "twice" } "#,
    r#"{"items":[-12,{"b":{},"a":[0,"\\\""]}],"n":1.50e3}"#,
];

fn with_view<T>(body: &[u8], look: impl FnOnce(&View) -> T) -> T {
    let request = Request {
        body: body.to_vec().into(),
        ..Request::default()
    };
    look(&View::of(&request, 1 << 16).ok().unwrap())
}

fn tree(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok()
}

#[test]
fn pointers_find_what_a_json_parser_finds() {
    run(SEEDS, |body| {
        let tree = tree(body);
        for pointer in ["/id", "/items/1/id", "/items/3", "/a~1b/0"] {
            let selector: Selector = format!("json:{pointer}").parse().unwrap();
            let found = with_view(body, |view| {
                view.may_give(&selector, &["evt_1"]);
                view.get(&selector).map(|value| value.to_vec())
            });
            match tree.as_ref().map(|tree| tree.pointer(pointer)) {
                Some(Some(Value::String(text))) => {
                    assert_eq!(found.unwrap_or_default(), text.as_bytes());
                }
                Some(None | Some(Value::Null)) => assert_eq!(found, None),
                _ => {}
            }
        }
        tree
    });
}

#[test]
fn the_canonical_hash_is_blind_to_layout_alone() {
    let hash = |body: &[u8]| with_view(body, |view| view.canonical(&[]));
    let seeds = SEEDS
        .iter()
        .map(|seed| (tree(seed.as_bytes()), hash(seed.as_bytes())));
    let seeds: Vec<_> = seeds.collect();
    run(SEEDS, |body| {
        let (own, tree) = (hash(body), tree(body)?);
        assert!(own.is_some());
        for (seed, of_seed) in &seeds {
            assert!(
                own != *of_seed || seed.as_ref() == Some(&tree),
                "a collision"
            );
        }
        let tight = serde_json::to_vec(&tree).unwrap();
        assert_eq!(
            hash(&tight),
            hash(&serde_json::to_vec_pretty(&tree).unwrap())
        );
        Some(())
    });
}

#[test]
fn a_filtered_batch_loses_only_what_was_cut() {
    let items = Items::at(&"json:/items".parse().unwrap()).unwrap();
    run(SEEDS, |body| {
        let spans = with_view(body, |view| items.split(view, usize::MAX)).unwrap();
        let is_kept = |place: usize| (body.len() >> (place % 4)) & 1 == 1;
        let marked = spans.iter().flatten().cloned().zip((0..).map(is_kept));
        let filtered = keep_only(body, marked);
        let mut expected = tree(body)?;
        let elements = expected.get_mut("items").and_then(Value::as_array_mut);
        assert_eq!(spans.map(|s| s.len()), elements.as_ref().map(|e| e.len()));
        let mut places = 0..;
        elements?.retain(|_| is_kept(places.next().unwrap()));
        assert_eq!(tree(&filtered), Some(expected));
        Some(())
    });
}
