//! Splits a batch into its elements, and cuts some out without touching the others' bytes.

use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::selector::Place;
use super::xml_path::XmlPath;
use super::{Pointer, Selector, View, json};

/// Where a body's events are.
#[derive(Clone, Debug)]
pub enum Items {
    /// In the array at this pointer.
    Json(Pointer),
    /// In every element at this path.
    Xml(XmlPath),
}

/// Where in the body an element stands.
pub type Span = Range<usize>;

/// The batch has more elements than the limit.
#[derive(Debug, PartialEq)]
pub struct TooMany;

impl Items {
    /// Converts a selector, if it is a single JSON pointer or path to XML elements.
    pub fn at(selector: &Selector) -> Option<Self> {
        match selector.places() {
            [Place::Json(pointer)] => Some(Self::Json(pointer.clone())),
            [Place::Xml(path)] if path.attribute.is_none() => Some(Self::Xml(path.clone())),
            _ => None,
        }
    }

    /// Whether a selector leads from the top of the body into an element, rather than starting at
    /// one.
    pub fn is_entered_by(&self, selector: &Selector) -> bool {
        let enters = |place: &Place| match (self, place.origin()) {
            (Self::Json(items), Place::Json(pointer)) => pointer.leads_into_array(items),
            (Self::Xml(items), Place::Xml(path)) => {
                items.elements.len() > 1 && path.elements.starts_with(&items.elements)
            }
            _ => false,
        };
        selector.places().iter().any(enters)
    }

    /// Returns the span of each element, or `None` if the body is no such batch.
    pub fn split(&self, view: &View, max_items: usize) -> Result<Option<Vec<Span>>, TooMany> {
        match self {
            Self::Json(pointer) => split_json(view, pointer, max_items),
            Self::Xml(path) => split_xml(view, path, max_items),
        }
    }

    /// The body with only the elements marked to keep.
    pub fn keep_only(
        &self,
        body: &[u8],
        elements: impl IntoIterator<Item = (Span, bool)>,
    ) -> Vec<u8> {
        match self {
            Self::Json(_) => keep_only_json(body, elements),
            Self::Xml(_) => keep_only_xml(body, elements),
        }
    }
}

impl fmt::Display for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(pointer) => write!(f, "json:{pointer}"),
            Self::Xml(path) => write!(f, "xml:{path}"),
        }
    }
}

fn split_xml(view: &View, path: &XmlPath, max_items: usize) -> Result<Option<Vec<Span>>, TooMany> {
    let elements = view.xml().map(|root| root.select(path)).unwrap_or_default();
    match elements.len() {
        0 => Ok(None),
        count if count > max_items => Err(TooMany),
        _ => Ok(Some(
            elements.iter().map(|element| element.span()).collect(),
        )),
    }
}

fn split_json(
    view: &View,
    pointer: &Pointer,
    max_items: usize,
) -> Result<Option<Vec<Span>>, TooMany> {
    let Some(array) = view.json().and_then(|json| json::locate(json, pointer)) else {
        return Ok(None);
    };
    let elements = SpanVisitor {
        body: view.body(),
        max_items,
    };
    serde_json::Deserializer::from_str(array)
        .deserialize_seq(elements)
        .ok()
        .transpose()
}

/// Collects the spans of an array's elements.
struct SpanVisitor<'a> {
    body: &'a [u8],
    max_items: usize,
}

impl<'de> Visitor<'de> for SpanVisitor<'_> {
    type Value = Result<Vec<Span>, TooMany>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut spans = Vec::new();
        while let Some(item) = items.next_element::<&RawValue>()? {
            if spans.len() == self.max_items {
                while items.next_element::<IgnoredAny>()?.is_some() {}
                return Ok(Err(TooMany));
            }
            spans.push(json::span_in(self.body, item.get()));
        }
        Ok(Ok(spans))
    }
}

/// Keeps all that stands between the elements, since it may be other elements.
fn keep_only_xml(body: &[u8], elements: impl IntoIterator<Item = (Span, bool)>) -> Vec<u8> {
    let mut kept = Vec::with_capacity(body.len());
    let mut done = 0;
    for (span, _) in elements.into_iter().filter(|(_, is_kept)| !is_kept) {
        kept.extend_from_slice(body.get(done..span.start).unwrap_or_default());
        done = span.end;
    }
    kept.extend_from_slice(body.get(done..).unwrap_or_default());
    kept
}

/// Keeps each element with the separator that came before it.
fn keep_only_json(body: &[u8], elements: impl IntoIterator<Item = (Span, bool)>) -> Vec<u8> {
    let mut kept = Vec::with_capacity(body.len());
    let mut end_of_last = None;
    let mut is_first = true;
    let mut copy = |span: Span| kept.extend_from_slice(body.get(span).unwrap_or_default());
    for (span, is_kept) in elements {
        if end_of_last.is_none() {
            copy(0..span.start);
        }
        if is_kept {
            copy(end_of_last.filter(|_| !is_first).unwrap_or(span.start)..span.end);
            is_first = false;
        }
        end_of_last = Some(span.end);
    }
    copy(end_of_last.unwrap_or(0)..body.len());
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Request;

    const BODY: &str = "\u{feff}{\"a\": [ {\"n\":1.0},\r\n\"\\/\" , [3]\n], \"z\": [] }\n";

    fn split(pointer: &str, max_items: usize) -> Result<Option<Vec<Span>>, TooMany> {
        let request = Request {
            body: BODY.into(),
            ..Request::default()
        };
        Items::Json(pointer.parse().unwrap()).split(&View::of(&request, 0).unwrap(), max_items)
    }

    #[test]
    fn only_an_array_within_the_limit_is_split() {
        assert_eq!(split("/z", 3), Ok(Some(vec![])));
        assert_eq!([split("", 3), split("/missing", 3)], [Ok(None), Ok(None)]);
        assert_eq!(split("/a", 2), Err(TooMany));
    }

    #[test]
    fn cutting_keeps_every_other_byte() {
        let spans = split("/a", 3).unwrap().unwrap();
        let cut = |keep: [bool; 3]| {
            String::from_utf8(keep_only_json(
                BODY.as_bytes(),
                spans.clone().into_iter().zip(keep),
            ))
            .unwrap()
        };
        assert_eq!(cut([true, true, true]), BODY);
        assert_eq!(
            cut([false, true, true]),
            BODY.replace("{\"n\":1.0},\r\n", "")
        );
        assert_eq!(cut([true, false, true]), BODY.replace(",\r\n\"\\/\"", ""));
        assert_eq!(cut([true, true, false]), BODY.replace(" , [3]", ""));
    }
}
