//! The `store:` section.

use super::node::Node;
use super::secret::Outside;
use crate::store::redis::{Settings, Url};

pub fn read(node: &Node, outside: &Outside) -> Option<Settings> {
    node.section(|store| {
        let url = store.require(
            "url",
            "write one such as redis://127.0.0.1:6379, or leave `store` out for the embedded store",
        );
        let url: Option<Url> = url.and_then(|url| url.parse());
        let namespace = store.require(
            "namespace",
            "name this app, because two apps that share a namespace swallow each other's events",
        );
        let namespace = namespace.and_then(|namespace| namespace.parse());
        let username = store.read("username", Node::text);
        let password = store.get("password");
        let url_alone = url.as_ref().filter(|_| password.is_none());
        // The client logs in only when it has a password, and would run as the default user.
        if url_alone
            .is_some_and(|url| !url.has_password() && (username.is_some() || url.has_username()))
        {
            (store.at("password")).problem("missing; a username needs its password");
        }
        let password = password.and_then(|password| outside.secret(&password));
        Some(Settings {
            url: url?,
            namespace: namespace?,
            username,
            password,
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::node::Findings;
    use super::*;

    fn load(value: &Value) -> (Option<Settings>, Vec<String>) {
        let findings = Findings::default();
        let settings = read(&Node::root(value, &findings), &Outside::default());
        let problems = findings.problems.take();
        (settings, problems.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn settings_are_shown_without_secrets() {
        let url = "redis://me:hunter2@127.0.0.1:7000/3";
        let (settings, problems) =
            load(&json!({ "url": url, "namespace": "shop", "password": "hunter3" }));
        assert_eq!(problems, [""; 0]);
        let settings = settings.unwrap();
        let shown = "redis://127.0.0.1:7000/3, namespace shop";
        assert_eq!(settings.to_string(), shown);
        assert!(!format!("{settings:?}").contains("hunter"));
    }

    #[test]
    fn each_mistake_is_named_by_its_key() {
        let url = "redis://127.0.0.1";
        for (store, key) in [
            (json!({ "url": url }), "namespace"),
            (json!({ "url": url, "namespace": "a{b}" }), "namespace"),
            (
                json!({ "url": "http://:hunter2@127.0.0.1", "namespace": "a" }),
                "url",
            ),
            (
                json!({ "url": url, "namespace": "a", "username": "me" }),
                "password",
            ),
            (
                json!({ "url": url, "namespace": "a", "pasword": "hunter2" }),
                "pasword",
            ),
        ] {
            let problems = load(&store).1;
            assert_eq!(problems.len(), 1, "{problems:?}");
            assert!(problems[0].starts_with(key) && !problems[0].contains("hunter2"));
        }
    }
}
