"""Stripe's own SDK signs each event, and checks it again in a Flask app behind the proxy."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import stripe

from harness import request

SECRET = "whsec_only_for_tests"
PATH = "/webhooks/stripe"
SOURCES = {"stripe": {"provider": "stripe", "path": PATH, "secrets": [SECRET]}}


@pytest.fixture
def shop(lab):
    port = lab.port()
    app = Path(__file__).with_name("stripe_app.py")
    flask = [sys.executable, "-m", "flask", "--app", app, "run", "--port", port]
    lab.start(*flask, port=port, env={"STRIPE_SECRET": SECRET})
    return port


def event(event_id, secret=SECRET, age=0):
    """The path, body and headers of a delivery. Printing its JSON again would change the bytes."""
    data = {"id": event_id, "object": "event", "data": {"object": {"name": "Zoë", "rate": 1.0}}}
    body = json.dumps(data, indent=3, ensure_ascii=False) + "\n"
    signature = stripe.WebhookSignature.generate_signature_header(
        body, secret, int(time.time()) - age
    )
    return PATH, body.encode(), {"Content-Type": "application/json", "Stripe-Signature": signature}


def fulfilled(shop):
    return json.loads(request(shop, "/fulfilled").body)


def test_alone_the_app_checks_signatures_and_repeats_its_work(shop):
    assert request(shop, *event("evt_1", secret="whsec_wrong")).status == 400
    assert [request(shop, *event("evt_1")).status for _ in range(2)] == [200, 200]
    assert fulfilled(shop) == ["evt_1", "evt_1"]


def test_behind_the_proxy_it_fulfils_each_event_once(lab, shop, store):
    gate = lab.gate(shop, SOURCES, **store)
    first = gate.deliver(*event("evt_1", age=60))
    assert (first.status, first.outcome, first.body) == (200, "forwarded", b"fulfilled")
    assert gate.deliver(*event("evt_1")).outcome == "duplicate"

    with ThreadPoolExecutor(10) as senders:
        answers = list(senders.map(lambda age: gate.deliver(*event("evt_2", age=age)), range(10)))
    assert {answer.status for answer in answers} == {200}
    assert fulfilled(shop) == ["evt_1", "evt_2"]


@pytest.mark.parametrize("fault", [{"secret": "whsec_wrong"}, {"age": 400}])
def test_the_proxy_refuses_what_the_sdk_refuses(lab, shop, fault):
    assert request(shop, *event("evt_1", **fault)).status == 400
    assert lab.gate(shop, SOURCES).deliver(*event("evt_1", **fault)).status == 401
