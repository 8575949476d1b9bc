//! The stored events, as the admin API shows them.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::event::Event;
use crate::logs::{Hold, Millis, Reason, State};
use crate::replica::Replica;

const KEYS_IN_A_CALL: usize = 1000;

const REASONS: [(&str, Reason); 4] = [
    ("rule orders", Reason::Rule),
    ("did not answer within", Reason::TimedOut),
    ("the connection broke", Reason::ConnectionBroke),
    ("its lease expired", Reason::LeaseExpired),
];

/// The state of each event, or none if it is unknown. `events` must be sorted.
pub fn states(replica: &Replica, events: &[Event]) -> Vec<Option<State>> {
    let by_source = events.chunk_by(|a, b| a.source == b.source);
    let mut states = Vec::new();
    for events in by_source.flat_map(|it| it.chunks(KEYS_IN_A_CALL)) {
        let keys = Vec::from_iter(events.iter().map(|event| event.key()));
        let question = json!({ "source": events[0].source.name(), "keys": keys });
        let answer = replica.ask("POST", "/v1/states", &question.to_string());
        let answers = answer["states"].as_array().unwrap();
        assert_eq!(answers.len(), events.len());
        states.extend(answers.iter().map(|it| state(it["state"].as_str()?)));
    }
    states
}

fn state(name: &str) -> Option<State> {
    match name {
        "done" => Some(State::Done),
        "skipped" => Some(State::Skipped),
        "failed" => Some(State::Failed),
        "needs_review" => Some(State::Held),
        // A withdrawn claim leaves this, which is as good as never seen.
        "forgotten" => None,
        _ => Some(State::Unfinished),
    }
}

/// The summaries of the requests in a state, a page at a time.
pub fn list(replica: &Replica, state: &str) -> impl Iterator<Item = Value> {
    let mut cursor = Some(String::new());
    let pages = std::iter::from_fn(move || {
        let target = format!("/v1/events?state={state}&limit=200{}", cursor.take()?);
        let page = replica.ask("GET", &target, "");
        cursor = (page["next"].as_str()).map(|next| format!("&cursor={}", escaped(next)));
        page["events"].as_array().cloned()
    });
    pages.flatten()
}

/// A held or failed request in full.
pub struct Open(pub Value);

impl Open {
    pub fn read(replica: &Replica, summary: &Value) -> Self {
        let [source, key] = ["source", "key"].map(|it| escaped(summary[it].as_str().unwrap()));
        let target = format!("/v1/event?source={source}&key={key}&request=true");
        Self(replica.ask("GET", &target, ""))
    }

    /// The events of which it has the very bytes, and knows that it must not let them expire.
    pub fn kept(&self) -> Vec<Event> {
        let body = self.0["request"]["body"].as_str();
        let body = body.filter(|_| self.0["acknowledged"] == true);
        Event::all_in(body.unwrap_or_default().as_bytes())
    }

    /// None if it is not held.
    pub fn hold(&self) -> Option<Hold> {
        if self.0["state"] != "needs_review" {
            return None;
        }
        let history = self.0["history"].as_array().unwrap();
        let mut attempts = history.iter().rev().filter(|it| it["kind"] == "attempt");
        let last = attempts.next().expect("a held event has had an attempt");
        let text = last["text"].as_str().unwrap();
        let reason = REASONS.iter().find(|(words, _)| text.contains(words));
        let by_key = Event::with_key(self.0["key"].as_str().unwrap());
        Some(Hold {
            events: by_key.map_or_else(|| self.kept(), |event| vec![event]),
            reason: reason.map_or(Reason::Other, |(_, reason)| *reason),
            at: millis(&last["time"]),
            not_before: attempts
                .find(|it| !it["text"].as_str().unwrap().contains("its lease expired"))
                .map_or_else(|| millis(&self.0["first_seen"]), |it| millis(&it["time"])),
        })
    }
}

fn millis(time: &Value) -> Millis {
    let time: Timestamp = time.as_str().unwrap().parse().unwrap();
    time.as_millisecond() as Millis
}

fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
