//! Webhooks, signed as their providers sign them.

use std::time::{SystemTime, UNIX_EPOCH};

use data_encoding::{BASE64, HEXLOWER};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

/// Every source's secret, unless a scenario sets another.
pub const SECRET: &str = "whsec_only_for_tests";

#[derive(Clone, Copy)]
enum Scheme {
    Stripe,
    Shopify,
    GitHub,
}

/// A request that is signed each time it is sent, unless its signature header was set by hand.
#[derive(Clone)]
pub struct Hook {
    pub body: Vec<u8>,
    method: String,
    target: String,
    headers: Vec<(String, Vec<u8>)>,
    scheme: Option<Scheme>,
    secret: String,
    age_seconds: u64,
    chunked: bool,
}

impl Hook {
    /// An unsigned POST of JSON.
    pub fn post(target: &str, body: impl AsRef<[u8]>) -> Self {
        let hook = Self {
            body: body.as_ref().to_vec(),
            method: "POST".into(),
            target: target.into(),
            headers: Vec::new(),
            scheme: None,
            secret: SECRET.into(),
            age_seconds: 0,
            chunked: false,
        };
        hook.header("Host", "hooks.example.com")
            .header("Content-Type", "application/json")
    }

    /// The Stripe event with this id, for `/stripe`.
    pub fn stripe(id: &str) -> Self {
        Self::stripe_body(
            json!({ "id": id, "object": "event", "type": "invoice.paid" }).to_string(),
        )
    }

    pub fn stripe_body(body: impl AsRef<[u8]>) -> Self {
        Self {
            scheme: Some(Scheme::Stripe),
            ..Self::post("/stripe", body)
        }
    }

    /// For `/shopify`.
    pub fn shopify(webhook_id: &str) -> Self {
        Self {
            scheme: Some(Scheme::Shopify),
            ..Self::post("/shopify", r#"{"id":1042}"#)
        }
        .header("X-Shopify-Shop-Domain", "shop.example.com")
        .header("X-Shopify-Topic", "orders/create")
        .header("X-Shopify-Webhook-Id", webhook_id)
    }

    /// For `/github`.
    pub fn github(delivery: &str) -> Self {
        Self {
            scheme: Some(Scheme::GitHub),
            ..Self::post("/github", r#"{"ref":"main"}"#)
        }
        .header("X-GitHub-Hook-ID", "7")
        .header("X-GitHub-Event", "push")
        .header("X-GitHub-Delivery", delivery)
    }

    pub fn to(self, target: &str) -> Self {
        Self {
            target: target.into(),
            ..self
        }
    }

    pub fn method(self, method: &str) -> Self {
        Self {
            method: method.into(),
            ..self
        }
    }

    pub fn body(self, body: impl AsRef<[u8]>) -> Self {
        Self {
            body: body.as_ref().to_vec(),
            ..self
        }
    }

    /// Replaces the header of that name, in any letter case.
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.without(name).and_header(name, value)
    }

    /// Adds a header even if there is one of that name.
    pub fn and_header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.into(), value.as_ref().to_vec()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(n, _)| !n.eq_ignore_ascii_case(name));
        self
    }

    pub fn secret(self, secret: &str) -> Self {
        Self {
            secret: secret.into(),
            ..self
        }
    }

    pub fn signed_seconds_ago(self, age_seconds: u64) -> Self {
        Self {
            age_seconds,
            ..self
        }
    }

    pub fn unsigned(self) -> Self {
        Self {
            scheme: None,
            ..self
        }
    }

    pub fn chunked(self) -> Self {
        Self {
            chunked: true,
            ..self
        }
    }

    /// The header's name and value, as of now.
    pub fn signature(&self) -> Option<(&'static str, String)> {
        let of_body = || hmac_sha256(&self.secret, &self.body);
        Some(match self.scheme? {
            Scheme::Stripe => {
                let time = now() - self.age_seconds;
                let v1 = stripe_signature(&self.secret, time, &self.body);
                ("Stripe-Signature", format!("t={time},v1={v1}"))
            }
            Scheme::Shopify => ("X-Shopify-Hmac-Sha256", BASE64.encode(&of_body())),
            Scheme::GitHub => (
                "X-Hub-Signature-256",
                format!("sha256={}", HEXLOWER.encode(&of_body())),
            ),
        })
    }

    /// Everything before the body.
    pub fn head(&self) -> Vec<u8> {
        let framing = match self.chunked {
            true => ("Transfer-Encoding", "chunked".into()),
            false => ("Content-Length", self.body.len().to_string()),
        };
        let mut headers = self.headers.clone();
        for (name, value) in self.signature().into_iter().chain([framing]) {
            if !headers.iter().any(|(n, _)| n.eq_ignore_ascii_case(name)) {
                headers.push((name.into(), value.into()));
            }
        }
        let mut head = format!("{} {} HTTP/1.1\r\n", self.method, self.target).into_bytes();
        for (name, value) in &headers {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }

    pub fn bytes(&self) -> Vec<u8> {
        if !self.chunked {
            return [&self.head()[..], &self.body].concat();
        }
        let mut bytes = self.head();
        for chunk in self.body.chunks(self.body.len() / 4 + 1).chain([&[][..]]) {
            bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        bytes
    }
}

pub fn hmac_sha256(secret: &str, message: &[u8]) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    mac.update(message);
    mac.finalize().into_bytes().to_vec()
}

/// The value of a `v1` field.
pub fn stripe_signature(secret: &str, time: u64, body: &[u8]) -> String {
    let signed = [format!("{time}.").as_bytes(), body].concat();
    HEXLOWER.encode(&hmac_sha256(secret, &signed))
}

/// In Unix seconds.
pub fn now() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.unwrap().as_secs()
}
