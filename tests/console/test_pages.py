"""What the pages show, and how they fit a screen."""

import re
import subprocess
from urllib.parse import urljoin

from desk import LIVE, button, expect_state, follow, link, listed_keys, tour
from playwright.sync_api import expect

from harness import BINARY, eventually


def test_live_explains_a_bad_signature_in_observe_mode(desk):
    desk.send("evt_1", path="/trial", headers={"X-Signature": "00" * 32})
    assert len(desk.app.received) == 1
    page = desk.sign_in()

    row = page.get_by_role("row").filter(has_text=re.compile("bad.signature", re.IGNORECASE))
    eventually("the delivery shows", lambda: page.goto(LIVE) and row.count())
    assert "trial" in row.inner_text()
    assert "no secret matches" in row.inner_text().lower()
    assert "trial-secret" not in page.content()


def test_live_keeps_up_by_itself(desk):
    page = desk.sign_in()
    follow(link(page, "Live"))
    desk.send("evt_1")
    expect(link(page, "evt_1")).to_be_visible()


def test_paging_visits_each_event_once(desk):
    keys = [f"evt_{number}" for number in range(130)]
    for number, key in enumerate(keys):
        desk.app.status = 500 if number % 2 else 200
        desk.send(key)
    for number, key in enumerate(keys):
        desk.await_state(key, "failed" if number % 2 else "done")
    page = desk.sign_in()

    for query, expected in (("", keys), ("?source=shop&state=failed", keys[1::2])):
        page.goto(f"/events{query}")
        seen = listed_keys(page)
        assert len(seen) < len(expected)
        while link(page, "Next page").count() and len(seen) <= len(keys):
            follow(link(page, "Next page"))
            seen += listed_keys(page)
        assert sorted(seen) == sorted(expected)


def test_no_page_scrolls_sideways_on_a_phone(desk):
    word = "W" * 120
    desk.dead_letter(word, body=word.encode(), headers={"X-Order": word, f"X-{word}": word})
    page = desk.sign_in(viewport={"width": 360, "height": 740})

    def overflow():
        return page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth")

    for stop in tour(page, word, reason=word):
        assert overflow() == 0, stop
    follow(button(page, "Sign out"))
    assert overflow() == 0


def test_pages_load_nothing_from_elsewhere_and_keep_to_their_own_policy(desk):
    desk.dead_letter("evt_1")
    page = desk.sign_in()
    requested, logged = [], []
    page.on("request", lambda request: requested.append(request))
    page.on("console", lambda message: logged.append(message.text))

    list(tour(page, "evt_1"))
    follow(button(page, "Sign out"))

    assert {request.resource_type for request in requested} >= {"document", "stylesheet"}
    assert [each.url for each in requested if not each.url.startswith(f"{desk.url}/")] == []
    assert [line for line in logged if re.search("Content.Security.Policy", line)] == []
    policy = page.reload().headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy


def test_colours_follow_the_system(desk):
    page = desk.visit()

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.locator("body").evaluate("body => getComputedStyle(body).color")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    assert brightness("light") < 80
    assert brightness("dark") > 175


def test_the_demo_links_to_a_console_with_traffic_and_something_to_review(lab, new_page):
    output = lab.folder / "demo.txt"
    with output.open("w") as file:
        demo = lab.enter_context(
            subprocess.Popen([BINARY, "demo"], stdout=file, env={"TMPDIR": lab.folder})
        )
    lab.callback(demo.kill)
    printed = eventually(
        "the demo prints its link", lambda: re.search(r"Console: +(\S+)\s", output.read_text())
    )
    page = new_page()

    page.goto(printed[1])
    expect(page.get_by_role("img", name="Webhooks by the minute").first).to_be_visible()
    page.goto(urljoin(page.url, LIVE))
    before = set(listed_keys(page))
    eventually("more traffic shows", lambda: page.reload() and set(listed_keys(page)) - before)

    page.goto(urljoin(page.url, "/events?state=needs_review"))
    follow(link(page, listed_keys(page)[0]))
    expect_state(page, "needs_review")
    expect(button(page, "Replay")).to_be_enabled()
