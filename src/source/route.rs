use std::fmt;

use http::{HeaderMap, Method};

use super::Pattern;
use crate::model::Request;
use crate::provider::{Selector, View, loose};

const METHOD_HEADERS: [&str; 3] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
];
const METHOD_FIELD: &str = "_method";

/// Which requests are a source's.
pub struct Route {
    pub patterns: Vec<Pattern>,
    pub conditions: Vec<Condition>,
}

pub enum Condition {
    Method(Vec<Method>),
    Value(Selector, Vec<String>),
}

impl Route {
    /// Whether some request would fit both routes equally well.
    pub fn ties_with(&self, other: &Self) -> bool {
        let shares_a_path = |a: &Pattern| other.patterns.iter().any(|b| a.is_same_as(b));
        self.patterns.iter().any(shares_a_path)
            && self.conditions.len() == other.conditions.len()
            && !self.excludes(other)
    }

    /// Whether they ask for different values in the same place.
    pub fn excludes(&self, other: &Self) -> bool {
        let is_excluded = |a: &Condition| other.conditions.iter().any(|b| a.excludes(b));
        self.conditions.iter().any(is_excluded)
    }

    /// A path and query that match, for a test event.
    pub fn example(&self) -> String {
        let path = self
            .patterns
            .first()
            .map(Pattern::example)
            .unwrap_or_default();
        match form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.wanted("query:"))
            .finish()
        {
            query if query.is_empty() => path,
            query => format!("{path}?{query}"),
        }
    }

    pub fn example_headers(&self) -> HeaderMap {
        let header =
            |(name, value): (String, &str)| Some((name.parse().ok()?, value.parse().ok()?));
        self.wanted("header:").filter_map(header).collect()
    }

    pub(super) fn wanted(&self, kind: &str) -> impl Iterator<Item = (String, &str)> {
        self.conditions
            .iter()
            .filter_map(move |condition| match condition {
                Condition::Method(_) => None,
                Condition::Value(selector, values) => Some((
                    selector.to_string().strip_prefix(kind)?.to_owned(),
                    values.first()?.as_str(),
                )),
            })
    }
}

impl Condition {
    pub fn reads_body(&self, request: &Request) -> bool {
        match self {
            Self::Method(methods) => {
                !methods.contains(&request.method)
                    && request.method == Method::POST
                    && loose::is_form(&request.headers)
            }
            Self::Value(selector, _) => selector.reads_body(),
        }
    }

    /// Whether it holds as written. Only routing has to allow for other readings.
    pub fn holds(&self, request: &Request, view: &View) -> bool {
        match self {
            Self::Method(methods) => methods.contains(&request.method),
            Self::Value(selector, values) => (view.get(selector)).is_some_and(|found| {
                values
                    .iter()
                    .any(|value| value.as_bytes().eq_ignore_ascii_case(&found))
            }),
        }
    }

    /// Whether it holds under any reading that an app might give the request.
    pub fn may_hold(&self, request: &Request, view: &View) -> bool {
        match self {
            Self::Value(selector, values) => view.may_give(selector, values),
            Self::Method(methods) => {
                let sent = request.method.as_str();
                methods
                    .iter()
                    .any(|method| method.as_str().eq_ignore_ascii_case(sent))
                    || request.method == Method::HEAD && methods.contains(&Method::GET)
                    || (METHOD_HEADERS.iter())
                        .any(|name| loose::header_may_give(&request.headers, name, methods))
                    || view.query_may_give(METHOD_FIELD, methods)
                    || self.reads_body(request) && view.form_may_give(METHOD_FIELD, methods)
            }
        }
    }

    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Method(a), Self::Method(b)) => !a.iter().any(|method| b.contains(method)),
            (Self::Value(selector, a), Self::Value(same, b)) if selector == same => !a
                .iter()
                .any(|a| b.iter().any(|b| a.eq_ignore_ascii_case(b))),
            _ => false,
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Method(methods) => write!(f, "method: {methods:?}"),
            Self::Value(selector, values) => write!(f, "\"{selector}\": {values:?}"),
        }
    }
}
