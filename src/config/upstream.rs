use std::time::Duration;

use super::node::{Node, Section};
use crate::upstream::{Address, Settings};

/// An `upstream:` map. A source's own takes what it leaves out from the top-level one.
#[derive(Clone)]
pub struct Upstream {
    address: Option<Address>,
    has_url: bool,
    timeout: Duration,
    idle_timeout: Duration,
}

impl Default for Upstream {
    fn default() -> Self {
        Self {
            address: None,
            has_url: false,
            timeout: Settings::TIMEOUT,
            idle_timeout: Settings::IDLE_TIMEOUT,
        }
    }
}

impl Upstream {
    pub fn overlaid_by(&self, parent: &Section) -> Self {
        parent.within("upstream", |upstream| Self {
            has_url: self.has_url || upstream.get("url").is_some(),
            address: upstream.read("url", Node::parse).or(self.address.clone()),
            timeout: upstream
                .read("timeout", Node::positive_duration)
                .unwrap_or(self.timeout),
            idle_timeout: upstream
                .read("idle_timeout", Node::duration)
                .unwrap_or(self.idle_timeout),
        })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    pub fn settings(self, root: &Section) -> Option<Settings> {
        if !self.has_url {
            root.at("upstream.url")
                .problem("missing; say where the app listens, such as http://127.0.0.1:3000");
        }
        Some(Settings {
            address: self.address?,
            timeout: self.timeout,
            idle_timeout: self.idle_timeout,
        })
    }
}
