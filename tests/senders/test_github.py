"""Debian's `webhook` checks GitHub's signature itself and runs a command for each push."""

import hmac
import json
from urllib.parse import urlencode

import pytest

from harness import request

SECRET = "only for tests"
PATH = "/hooks/deploy"
SOURCES = {"github": {"provider": "github", "path": PATH, "secrets": [SECRET]}}
JSON, FORM = "application/json", "application/x-www-form-urlencoded"


@pytest.fixture
def deployer(lab):
    arguments = ["-c", 'echo "$0" >> deployed; echo deployed']
    hook = {
        "id": "deploy",
        "execute-command": "/bin/sh",
        "command-working-directory": str(lab.folder),
        "include-command-output-in-response": True,
        "pass-arguments-to-command": [
            *({"source": "string", "name": argument} for argument in arguments),
            {"source": "header", "name": "X-GitHub-Delivery"},
        ],
        "trigger-rule": {
            "match": {
                "type": "payload-hmac-sha256",
                "secret": SECRET,
                "parameter": {"source": "header", "name": "X-Hub-Signature-256"},
            }
        },
    }
    (lab.folder / "hooks.json").write_text(json.dumps([hook]))
    port = lab.port()
    lab.start("webhook", "-hooks", "hooks.json", "-ip", "127.0.0.1", "-port", port, port=port)
    return port


def push(delivery, content_type=JSON, secret=SECRET):
    payload = json.dumps({"ref": "refs/heads/main"}, indent=3)
    body = (payload if content_type == JSON else urlencode({"payload": payload})).encode()
    headers = {
        "Content-Type": content_type,
        "X-GitHub-Delivery": delivery,
        "X-GitHub-Event": "push",
        "X-GitHub-Hook-ID": "7",
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
    return PATH, body, headers


def deployed(lab):
    return (lab.folder / "deployed").read_text().split()


def test_alone_it_checks_signatures_and_deploys_again_on_a_redelivery(lab, deployer):
    for delivery in [push("forged", secret="wrong"), push("one"), push("one")]:
        request(deployer, *delivery)
    assert deployed(lab) == ["one", "one"]


def test_behind_the_proxy_it_deploys_each_push_once(lab, deployer, store):
    # The preset would let a repeat through if a busy machine made the store late.
    gate = lab.gate(deployer, {"github": SOURCES["github"] | {"on_store_error": "reject"}}, **store)
    assert gate.deliver(*push("forged", secret="wrong")).status == 401
    for delivery in [push("one", JSON), push("two", FORM)]:
        first = gate.deliver(*delivery)
        assert (first.status, first.outcome, first.body) == (200, "forwarded", b"deployed\n")
        assert gate.deliver(*delivery).outcome == "duplicate"
    assert deployed(lab) == ["one", "two"]
