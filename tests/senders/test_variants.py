"""The other forms that senders use: signed URLs, Twilio's modes, CloudEvents' modes, probes."""

from dataclasses import replace
from itertools import permutations

import pytest
from models import SENDERS
from models.sender import FORM, PUBLIC_URL, Delivery, compact, spaced
from recorder import REPLY, Site

SOURCES = {name: sender.source() for name, sender in SENDERS.items()}
TWILIO, STREAMS = SENDERS["twilio"], SENDERS["twilio-event-streams"]
CLOUD = SENDERS["cloudevents"]
MODES = ["binary", "structured", "batch"]
ONCE = ["forwarded", "duplicate"]


@pytest.mark.parametrize("name", ["twilio", "twilio-event-streams", "hubspot", "square"])
def test_signed_as_https_and_received_as_http(lab, site, event, name):
    sender = SENDERS[name]
    sent = sender.send(event).with_headers({"Host": "app.internal", "X-Forwarded-Proto": "http"})
    assert site.deliver(sent).outcome == "forwarded"
    assert sender.accepts(site.received[0])

    # Only the setting counts, whatever the request says of itself.
    mistaken = Site.start(lab, {name: sender.source()}, public_url="http://hooks.example.com")
    hints = {"Host": "hooks.example.com", "X-Forwarded-Proto": "https"}
    assert mistaken.deliver(sent.with_headers(hints)).status == 401


def test_twilio_may_sign_the_default_port(site, event):
    with_port = TWILIO.send(event, origin=f"{PUBLIC_URL}:443")
    assert TWILIO.accepts(with_port)
    assert site.outcomes(with_port, TWILIO.send(event)) == ONCE


@pytest.mark.parametrize("algorithm", ["HMAC_SHA1", "HMAC_SHA256"])
@pytest.mark.parametrize("sender", [TWILIO, STREAMS], ids=["form", "json"])
def test_twilio_names_its_algorithm_in_a_header(site, event, sender, algorithm):
    sent = sender.send(event, algorithm=algorithm)
    unknown = {name: value.replace(algorithm, "HMAC_MD5") for name, value in sent.headers.items()}
    assert not sender.accepts(sent.with_headers(unknown))
    assert site.outcomes(sent.with_headers(unknown), sent, sent) == ["bad_signature", *ONCE]
    assert sender.accepts(site.received[0])


@pytest.mark.parametrize("algorithm", [None, "HMAC_SHA256"])
def test_twilio_signs_json_through_its_hash_in_the_url(site, event, algorithm):
    token = {"I-Twilio-Idempotency-Token": event.id}
    first, second = (TWILIO.json(spaced({"n": n}), algorithm).with_headers(token) for n in range(2))
    swapped = replace(first, body=second.body)
    assert not TWILIO.accepts(swapped)
    assert site.outcomes(swapped, first, first, second) == ["bad_signature", *ONCE, "forwarded"]
    assert [TWILIO.accepts(got) for got in site.received] == [True, True]


def test_twilio_json_without_its_hash_is_refused(site):
    url_only = TWILIO.signature(PUBLIC_URL + TWILIO.path, {}, None)
    assert site.deliver(TWILIO.post('{"unsigned": true}', url_only)).status == 401


def test_twilio_statuses_stay_apart_without_the_idempotency_token(site, event):
    sent, delivered = (
        TWILIO.form([("MessageSid", event.subject), ("MessageStatus", status)])
        for status in ["sent", "delivered"]
    )
    assert site.outcomes(sent, sent, delivered) == [*ONCE, "forwarded"]


def test_a_twilio_message_arrives_again_where_the_app_redirects_it(site, event):
    first, second = (TWILIO.form([("MessageSid", event.subject)], query=q) for q in ["a", "b"])
    assert site.outcomes(first, first, second) == [*ONCE, "forwarded"]


def test_every_test_of_a_twilio_sink_arrives_though_they_share_an_id(site):
    test = {"type": "com.twilio.eventstreams.test-event", "source": "Sink", "id": "AC1"}
    for number in "12":
        sent = STREAMS.json(compact([test | {"data": {"test_id": number}}]))
        assert site.deliver(sent).body == REPLY


@pytest.mark.parametrize("modes", list(permutations(MODES)), ids="-".join)
def test_one_cloudevent_is_one_event_in_every_mode(site, event, modes):
    for each in [event, replace(event, step=1)]:
        copies = [getattr(CLOUD, mode)(each) for mode in modes]
        assert site.outcomes(*copies) == [*ONCE, "duplicate"]
    assert len(site.received) == 2


def test_shopify_events_drop_the_x_from_their_headers(site, event):
    shopify = SENDERS["shopify"]
    first, second = (shopify.send(replace(event, step=n), prefix="shopify-") for n in range(2))
    assert site.outcomes(first, first, second) == [*ONCE, "forwarded"]
    assert shopify.accepts(site.received[0])


SIGNED_HANDSHAKES = {
    "slack": lambda slack, event: slack.signed(
        compact({"type": "url_verification", "token": "t", "challenge": "c"}), event, {}
    ),
    "zoom": lambda zoom, event: zoom.signed(
        {"event": "endpoint.url_validation", "payload": {"plainToken": "t"}, "event_ts": 1}, event
    ),
    "discord": lambda discord, event: discord.signed({"version": 1, "type": 0}, event),
    "discord-interactions": lambda discord, event: discord.signed({"id": "1", "type": 1}, event),
    "xero": lambda xero, _: xero.signed([], sequence=0),
}


@pytest.mark.parametrize("name", SIGNED_HANDSHAKES)
def test_the_app_answers_a_signed_handshake_every_time(site, event, name):
    sent = SIGNED_HANDSHAKES[name](SENDERS[name], event)
    assert [site.deliver(sent).body for _ in range(2)] == [REPLY, REPLY]
    assert site.deliver(replace(sent, body=sent.body + b" ")).status == 401
    assert len(site.received) == 2


@pytest.mark.parametrize(
    ("name", "probe"), [("woocommerce", b"webhook_id=7"), ("slack-interactions", b"ssl_check=1")]
)
def test_an_unsigned_probe_gets_200_and_carries_nothing_to_the_app(site, name, probe):
    assert site.deliver(Delivery(SENDERS[name].path, probe, FORM)).status == 200
    site.deliver(Delivery(SENDERS[name].path, probe + b"&command=refund", FORM))
    assert not any(got.body for got in site.received)
