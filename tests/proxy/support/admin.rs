//! A client of the admin API. `Rig::admin` turns the API on.

use std::net::SocketAddr;

use serde_json::{Value, json};

use super::gate::Gate;
use super::rig::Rig;
use super::wait::eventually_some;
use super::wire::{Connection, Message};

/// The secret of the token `ops`.
pub const OPERATOR_TOKEN: &str = "operator-token-only-for-tests";
/// The secret of the token `viewer`.
pub const VIEWER_TOKEN: &str = "viewer-token-only-for-tests";

impl Rig {
    pub fn admin(self) -> Self {
        self.with(&format!(
            "admin: {{ tokens: {{ ops: {{ secret: {OPERATOR_TOKEN}, role: operator }}, \
             viewer: {{ secret: {VIEWER_TOKEN}, role: viewer }} }} }}"
        ))
    }
}

impl Gate {
    /// With the operator's token.
    pub fn admin(&self) -> Admin {
        self.admin_as(OPERATOR_TOKEN)
    }

    pub fn admin_as(&self, token: &str) -> Admin {
        Admin {
            address: self.admin_port.address,
            token: token.into(),
        }
    }
}

pub struct Admin {
    address: SocketAddr,
    token: String,
}

impl Admin {
    /// Asks once.
    #[track_caller]
    pub fn call(&self, method: &str, target: &str, body: &str) -> Message {
        let request = format!(
            "{method} {target} HTTP/1.1\r\nHost: admin\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            self.token,
            body.len()
        );
        Connection::exchange(self.address, request.as_bytes()).expect("the admin API answers")
    }

    /// Asks again after each 503.
    #[track_caller]
    pub fn ask(&self, method: &str, target: &str, body: &str) -> Message {
        eventually_some("the admin API's answer is not 503", || {
            Some(self.call(method, target, body)).filter(|answer| answer.status() != 503)
        })
    }

    /// Expects a 200.
    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        accepted(self.ask("GET", target, ""))
    }

    #[track_caller]
    pub fn post(&self, target: &str, body: Value) -> Value {
        accepted(self.ask("POST", target, &body.to_string()))
    }

    /// With its request.
    #[track_caller]
    pub fn event(&self, source: &str, key: &str) -> Value {
        self.get(&event_target(source, key))
    }

    #[track_caller]
    pub fn wait_for_state(&self, source: &str, key: &str, state: &str) -> Value {
        eventually_some(&format!("{key} is {state}"), || {
            let event = self.call("GET", &event_target(source, key), "").json();
            (event["state"] == state).then_some(event)
        })
    }

    /// Every page of a listing, such as `state=failed&limit=2`.
    #[track_caller]
    pub fn list(&self, query: &str) -> Vec<Value> {
        let mut events = Vec::new();
        self.page_through(query, |page| events.extend_from_slice(page));
        events
    }

    #[track_caller]
    pub fn page_through(&self, query: &str, mut visit: impl FnMut(&[Value])) {
        let mut cursor = String::new();
        for _ in 0..10_000 {
            let page = self.get(&format!("/v1/events?{query}{cursor}"));
            visit(page["events"].as_array().unwrap());
            let Some(next) = page["next"].as_str() else {
                return;
            };
            cursor = format!("&cursor={next}");
        }
        panic!("the listing does not end");
    }

    /// The result of `replay`, `forget` or, say, `resolve done` on one event.
    #[track_caller]
    pub fn act(&self, action: &str, source: &str, key: &str) -> Value {
        let mut words = action.split(' ');
        let order = json!({
            "action": words.next(),
            "as": words.next(),
            "source": source,
            "events": [{ "key": key }],
            "reason": "ticket 7",
        });
        self.post("/v1/actions", order)["results"][0].take()
    }
}

fn event_target(source: &str, key: &str) -> String {
    let key: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();
    format!("/v1/event?source={source}&key={key}&request=true")
}

#[track_caller]
fn accepted(answer: Message) -> Value {
    assert_eq!(answer.status(), 200, "{}", answer.text());
    answer.json()
}
