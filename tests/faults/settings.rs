//! One replica's configuration.

use std::path::PathBuf;

use crate::logs::APP_TIMEOUT;
use crate::source::Source;
use crate::support::SECRET;

pub struct Settings {
    /// What goes inside the braces of `store: { }`. None for the embedded store.
    pub store: Option<String>,
    pub is_compact: bool,
    /// Each digit stands for the key that repeats it.
    pub keys: Vec<char>,
    pub concurrency: usize,
    pub app: PathBuf,
    /// Replaces one text with another in the result, to plant a fault.
    pub edits: &'static [(&'static str, &'static str)],
}

impl Settings {
    /// Changes what a reload can change: the key that encrypts, and a setting of every source.
    pub fn vary(&mut self) {
        self.keys.reverse();
        self.concurrency ^= 1;
    }

    pub fn yaml(&self) -> String {
        let mut yaml = format!(
            "log: {{ level: warn }}\nupstream: {{ url: 'unix:{}', timeout: {APP_TIMEOUT}ms }}\n",
            self.app.display()
        );
        if let Some(store) = &self.store {
            let compact = if self.is_compact {
                ", compact: true"
            } else {
                ""
            };
            yaml += &format!("store: {{ namespace: faults, {store}{compact} }}\n");
        }
        if !self.keys.is_empty() {
            let keys = Vec::from_iter(self.keys.iter().map(|digit| digit.to_string().repeat(64)));
            yaml += &format!("encryption: {{ keys: {keys:?} }}\n");
        }
        yaml += "sources:\n";
        for source in Source::ALL {
            let (name, own, concurrency) = (source.name(), source.settings(), self.concurrency);
            yaml += &format!(
                "  {name}: {{ provider: stripe, path: /{name}, secrets: [{SECRET}], wait: 100ms, \
                 delivery: {{ attempts: 3, backoff: 100ms, max_backoff: 1s, \
                 concurrency: {concurrency} }}, {own} }}\n"
            );
        }
        self.edits.iter().fold(yaml, |yaml, (old, new)| {
            assert!(yaml.contains(old), "the settings have no {old:?}");
            yaml.replace(old, new)
        })
    }
}
