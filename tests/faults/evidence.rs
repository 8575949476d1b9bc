//! The folder that a failing round leaves behind.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::checker::Verdict;
use crate::event::Event;
use crate::logs::Logs;
use crate::options;

/// How many findings of each kind are told in full.
const TOLD: usize = 20;

/// It is kept if it has findings, or if the round panics.
pub struct Evidence(TempDir);

impl Evidence {
    pub fn new(name: &str) -> Self {
        fs::create_dir_all(options::results()).unwrap();
        Self(TempDir::with_prefix_in(format!("{name}-"), options::results()).unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// Writes `findings.txt`, and returns its text.
    pub fn keep(&mut self, logs: &Logs, verdict: &Verdict) -> String {
        let mut text = format!("{:?} in {:?}\n", verdict.counts(), self.folder());
        for window in &logs.faults {
            writeln!(text, "{window:?}").unwrap();
        }
        for kind in verdict.counts().into_keys() {
            let findings = verdict.findings.iter().filter(|it| it.0 == kind);
            for event in findings.filter_map(|it| it.1).take(TOLD) {
                let (source, key) = (event.source.name(), event.key());
                let story = story(logs, event).join("\n  ");
                writeln!(text, "\n{kind:?}: {source} {key}, {event:?}\n  {story}").unwrap();
            }
        }
        fs::write(self.folder().join("findings.txt"), &text).unwrap();
        self.0.disable_cleanup(true);
        text
    }
}

impl Drop for Evidence {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            eprintln!("The replicas' logs are in {:?}", self.folder());
        }
    }
}

/// All that happened to an event and to the others of its record, in order.
fn story(logs: &Logs, event: Event) -> Vec<String> {
    let matters = |other: Event| match event.source.has_records() {
        true => (other.source, other.record()) == (event.source, event.record()),
        false => other == event,
    };
    let any_matters = |events: &[Event]| events.iter().copied().any(matters);
    let deliveries = logs.deliveries.iter();
    let deliveries = deliveries.filter(|it| it.request.events().any(matters));
    let arrivals = logs.arrivals.iter().filter(|it| any_matters(&it.events));
    let holds = logs
        .stored
        .holds
        .iter()
        .filter(|it| any_matters(&it.events));

    let mut lines = Vec::from_iter(deliveries.map(|it| format!("{} {it:?}", it.sent)));
    lines.extend(arrivals.map(|it| format!("{} {it:?}", it.at)));
    lines.extend(holds.map(|it| format!("{} {it:?}", it.at)));
    lines.sort();
    let (state, is_kept) = (
        logs.stored.states.get(&event),
        logs.stored.kept.contains(&event),
    );
    lines.push(format!(
        "Its state is {state:?}. Its request is kept: {is_kept}."
    ));
    lines
}
