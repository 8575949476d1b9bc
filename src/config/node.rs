//! Reads a settings tree while collecting every problem, where serde would stop at the first.
//!
//! A reader that returns `None` has reported why. Messages never repeat a value that could be a
//! secret.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Map, Value};
use strum::VariantNames;

use super::diagnostic::{Diagnostic, Diagnostics};

/// The longest time that a setting may have, so that adding it to a clock cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A value in the tree, with the key under which its problems are reported.
#[derive(Clone)]
pub struct Node<'a> {
    pub key: String,
    pub value: &'a Value,
    diagnostics: &'a Diagnostics,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value, diagnostics: &'a Diagnostics) -> Self {
        let key = String::new();
        Self {
            key,
            value,
            diagnostics,
        }
    }

    /// Returns a node with the same key and another value, such as one merged with a preset.
    pub fn with<'b>(&self, value: &'b Value) -> Node<'b>
    where
        'a: 'b,
    {
        Node {
            key: self.key.clone(),
            value,
            diagnostics: self.diagnostics,
        }
    }

    fn child(&self, name: &str, value: &'a Value) -> Self {
        let key = match self.key.as_str() {
            "" => name.to_owned(),
            parent => format!("{parent}.{name}"),
        };
        Self {
            key,
            value,
            diagnostics: self.diagnostics,
        }
    }

    fn diagnostic(&self, message: impl Display) -> Diagnostic {
        Diagnostic {
            key: self.key.clone(),
            message: message.to_string(),
        }
    }

    pub fn problem(&self, message: impl Display) {
        self.diagnostics
            .problems
            .borrow_mut()
            .push(self.diagnostic(message));
    }

    /// Reports a problem in place of a value.
    pub fn refuse<T>(&self, message: impl Display) -> Option<T> {
        self.problem(message);
        None
    }

    pub fn warn(&self, message: impl Display) {
        self.diagnostics
            .warnings
            .borrow_mut()
            .push(self.diagnostic(message));
    }

    /// Returns the value of a result, or reports its error.
    pub fn accept<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.problem(error)).ok()
    }

    /// Whether the value is this word, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        self.value
            .as_str()
            .is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    }

    pub fn text(&self) -> Option<String> {
        match self.value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            Value::Bool(flag) => Some(flag.to_string()),
            _ => self.refuse("expected a single value; quote it if it starts with { or ["),
        }
    }

    /// Parses a type whose own error says what to write.
    pub fn parse<T: FromStr<Err: Display>>(&self) -> Option<T> {
        self.accept(self.text()?.trim().parse())
    }

    /// Parses a type, and on failure reports that `expected` was expected.
    pub fn parse_as<T: FromStr>(&self, expected: &str) -> Option<T> {
        let parsed = self.text()?.trim().parse();
        self.accept(parsed.map_err(|_| format!("expected {expected}")))
    }

    pub fn flag(&self) -> Option<bool> {
        let parsed = self.text()?.to_lowercase().parse();
        self.accept(parsed.map_err(|_| "expected true or false"))
    }

    /// Reads a whole number of at least one.
    pub fn count(&self) -> Option<u32> {
        let count: std::num::NonZeroU32 = self.parse_as("a whole number from 1 to 4294967295")?;
        Some(count.get())
    }

    pub fn duration(&self) -> Option<Duration> {
        let text = self.text()?;
        if text.trim_end().ends_with('M') {
            return self.refuse("M could be minutes or months; write m for minutes, or use days");
        }
        match humantime::parse_duration(text.to_lowercase().trim()) {
            Ok(span) if span <= MAX_DURATION => Some(span),
            Ok(_) => self.refuse("longer than 100 years; use a shorter time"),
            Err(_) => self.refuse("expected a time with its unit, such as 500ms, 30s, 5m or 7d"),
        }
    }

    pub fn positive_duration(&self) -> Option<Duration> {
        match self.duration()? {
            span if span < Duration::from_millis(1) => self.refuse("must be at least 1ms"),
            span => Some(span),
        }
    }

    pub fn size(&self) -> Option<u64> {
        match self
            .parse_as::<ByteSize>("a size such as 512KiB or 32MiB")?
            .as_u64()
        {
            0 => self.refuse("must be above zero"),
            bytes => Some(bytes),
        }
    }

    /// Reads one of an enum's names, in any letter case.
    pub fn choice<T: FromStr + VariantNames>(&self) -> Option<T> {
        let parsed = self.text()?.trim().to_lowercase().parse();
        self.accept(parsed.map_err(|_| format!("expected one of: {}", T::VARIANTS.join(", "))))
    }

    /// Reads every item, so that each reports its problems. A lone value is a list of one.
    pub fn list<T>(&self, read: impl FnMut(Node<'a>) -> Option<T>) -> Option<Vec<T>> {
        let items: Vec<_> = match self.value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, value)| Self {
                    key: format!("{}[{index}]", self.key),
                    value,
                    diagnostics: self.diagnostics,
                })
                .collect(),
            _ => vec![self.clone()],
        };
        let read: Vec<_> = items.into_iter().map(read).collect();
        read.into_iter().collect()
    }

    /// Reads every entry of a map whose keys the user chooses.
    pub fn entries<T>(
        &self,
        mut read: impl FnMut(&'a str, Node<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let read: Vec<_> = self
            .map()?
            .iter()
            .map(|(name, value)| read(name, self.child(name, value)))
            .collect();
        read.into_iter().collect()
    }

    /// Reads a map with fixed keys. Whatever `read` never asks for is reported as unknown, so it
    /// should ask for every key before it gives up.
    pub fn section<T>(&self, read: impl FnOnce(&Section<'a>) -> Option<T>) -> Option<T> {
        let section = Section {
            node: self.clone(),
            map: self.map()?,
            ignores_unknown_keys: Cell::default(),
            known: RefCell::default(),
        };
        let value = read(&section);
        section.report_unknown_keys();
        value
    }

    fn map(&self) -> Option<&'a Map<String, Value>> {
        self.value
            .as_object()
            .or_else(|| self.refuse("expected a map, as in { key: value }"))
    }
}

/// A map with fixed keys. It records which keys were asked for, to report the others as unknown.
pub struct Section<'a> {
    pub node: Node<'a>,
    map: &'a Map<String, Value>,
    known: RefCell<Vec<&'static str>>,
    ignores_unknown_keys: Cell<bool>,
}

impl<'a> Section<'a> {
    /// Returns the value under `name`, unless it is missing or empty.
    pub fn get(&self, name: &'static str) -> Option<Node<'a>> {
        self.known.borrow_mut().push(name);
        let value = self.map.get(name).filter(|value| !value.is_null())?;
        Some(self.node.child(name, value))
    }

    /// Returns the node of `name`, set or not, to report something about it.
    pub fn at(&self, name: &str) -> Node<'a> {
        self.node
            .child(name, self.map.get(name).unwrap_or(&Value::Null))
    }

    /// Returns the value under `name`, or reports that it is missing.
    pub fn require(&self, name: &'static str, remedy: &str) -> Option<Node<'a>> {
        self.get(name)
            .or_else(|| self.at(name).refuse(format!("missing; {remedy}")))
    }

    /// Reads the value under `name` if it is set. An invalid one is reported, which fails the load.
    pub fn read<T>(
        &self,
        name: &'static str,
        read: impl FnOnce(&Node<'a>) -> Option<T>,
    ) -> Option<T> {
        read(&self.get(name)?)
    }

    /// Reads a key that may be left out. The outer `None` means that it is set and invalid.
    pub fn optional<T>(
        &self,
        name: &'static str,
        read: impl FnOnce(&Node<'a>) -> Option<T>,
    ) -> Option<Option<T>> {
        self.get(name)
            .map_or(Some(None), |node| read(&node).map(Some))
    }

    /// Reads a nested map in which everything has a default, so that it may be left out.
    pub fn within<T>(&self, name: &'static str, read: impl FnOnce(&Section<'a>) -> T) -> T {
        static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
        let map = self.get(name).and_then(|node| node.map()).unwrap_or(&EMPTY);
        let section = Section {
            node: self.at(name),
            map,
            ignores_unknown_keys: Cell::default(),
            known: RefCell::default(),
        };
        let value = read(&section);
        section.report_unknown_keys();
        value
    }

    /// Leaves the keys that were not asked for unreported, when a problem hides which are valid.
    pub fn ignore_unknown_keys(&self) {
        self.ignores_unknown_keys.set(true);
    }

    fn report_unknown_keys(&self) {
        if self.ignores_unknown_keys.get() {
            return;
        }
        let mut known = self.known.take();
        known.sort_unstable();
        known.dedup();
        let keys = known.join(", ");
        for (name, value) in self.map {
            if known.contains(&name.as_str()) {
                continue;
            }
            // In braces, `password:abc` and the tail of `password: a,bc` are keys with no value.
            let is_word = name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c));
            match nearest(name, known.iter().copied()).filter(|_| is_word) {
                Some(meant) => self
                    .at(name)
                    .problem(format!("unknown key; did you mean `{meant}`?")),
                None if is_word && !value.is_null() => self
                    .at(name)
                    .problem(format!("unknown key; the keys here are: {keys}")),
                None => self.node.problem(format!(
                    "unknown key, not shown in case it is a secret; put a space after each colon \
                     and quotes around a value with commas. The keys here are: {keys}"
                )),
            }
        }
    }
}

/// Returns the candidate for which `typed` is most likely a typo.
pub fn nearest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .map(|candidate| (strsim::damerau_levenshtein(&typed, candidate), candidate))
        .filter(|(distance, candidate)| *distance <= 1 + candidate.len() / 4)
        .min()
        .map(|(_, candidate)| candidate)
}
