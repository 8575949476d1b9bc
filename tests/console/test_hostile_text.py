"""What a sender wrote stays text, and its credentials stay hidden."""

import base64
from urllib.parse import urlencode

import pytest
from desk import button, event_path, text, tour
from playwright.sync_api import expect


def markup(place):
    ran = "document.documentElement.dataset.ran=1"
    return f"{place}\"'></pre></textarea></title><img src=x onerror={ran}><script>{ran}</script>"


def has_run(page):
    return page.evaluate("'ran' in document.documentElement.dataset")


@pytest.mark.parametrize("bypass_csp", [False, True], ids=["as served", "by escaping alone"])
def test_markup_does_not_run(desk, bypass_csp):
    key = markup("key")
    headers = {"X-Order": markup("label"), "X-Note": markup("header")}
    desk.dead_letter(key, body=markup("body").encode(), headers=headers)
    page = desk.sign_in(bypass_csp=bypass_csp)
    shown_key = desk.event(key)["key"]

    for stop in tour(page, shown_key, reason=markup("reason")):
        assert not has_run(page), stop
        assert page.locator("script, img[onerror]").count() == 0, stop
    for shown in (shown_key, *map(markup, ("label", "header", "body", "reason"))):
        assert shown in text(page)

    page.goto("/events?" + urlencode({"find": key}))
    expect(page.locator("[name=find]")).to_have_value(key)

    # Had the markup got through, the policy alone would decide whether it runs.
    page.evaluate(
        "html => document.body.append(document.createRange().createContextualFragment(html))", key
    )
    assert has_run(page) == bypass_csp


def test_credentials_are_masked(desk):
    headers = {"Authorization": "Bearer hush-1", "Cookie": "id=hush-2", "X-Api-Key": "hush-3"}
    desk.dead_letter("evt_1", headers=headers, path="/shop?token=hush-4&page=7")
    page = desk.sign_in()

    for stop in tour(page, "evt_1"):
        assert "hush-" not in page.content(), stop
    assert text(page).count("[masked]") == 4
    assert "page=7" in text(page)


@pytest.mark.parametrize(
    ("body", "start"),
    [
        (b"x" * 2**23, "x" * 48),
        (bytes(range(256)) * 2**15, base64.b64encode(bytes(range(36))).decode()),
    ],
    ids=["text", "binary"],
)
def test_a_huge_body_is_cut_short(desk, body, start):
    desk.dead_letter("evt_1", body=body)
    page = desk.sign_in()

    assert len(page.goto(event_path("evt_1")).body()) < 128 * 1024
    assert start in text(page)
    assert "8.0 MiB" in text(page)
    expect(button(page, "Replay")).to_be_enabled()
