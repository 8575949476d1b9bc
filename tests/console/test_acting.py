"""Finding events, and replaying and resolving them."""

from desk import TOKENS, button, confirm, event_path, expect_state, follow, link, text
from playwright.sync_api import expect


def test_a_dead_letter_is_found_replayed_and_seen_to_complete(desk):
    desk.dead_letter("evt_1", body=b'{"total": 12}', headers={"X-Order": "A-1001"})
    desk.dead_letter("evt_2", headers={"X-Order": "B-2002"})
    page = desk.sign_in()

    follow(link(page, "Events"))
    page.locator("[name=state]").select_option("failed")
    page.locator("[name=find]").fill("a-1001")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "evt_2" not in text(page)
    follow(link(page, "evt_1"))
    assert "the app answered 500" in text(page).lower()

    follow(button(page, "Replay"))
    assert "it may act twice" in text(page)
    button(page, "Confirm").click()
    expect(page.locator("[name=reason]:invalid")).to_be_focused()
    assert not desk.actions_on("evt_1")
    confirm(page, "the database is back")

    expect_state(page, "done")
    expect(page.get_by_text("the database is back").last).to_be_visible()
    assert desk.app.received == [b'{"total": 12}']
    assert desk.event("evt_2")["state"] == "failed"


def tab_to(control):
    for _ in range(50):
        if control.evaluate("control => control === document.activeElement"):
            outline = control.evaluate("control => getComputedStyle(control).outlineStyle")
            assert outline != "none", "the focus does not show"
            return
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def enter(control, typed=""):
    tab_to(control)
    control.page.keyboard.type(typed)
    with control.page.expect_navigation():
        control.page.keyboard.press("Enter")


def test_the_keyboard_is_enough(desk):
    desk.dead_letter("evt_1")
    desk.dead_letter("evt_2")
    page = desk.visit()

    enter(page.get_by_label("Token", exact=True), TOKENS["ops"]["secret"])
    enter(link(page, "Events"))
    enter(page.locator("[name=find]"), "evt_1")
    enter(link(page, "evt_1"))
    enter(button(page, "Replay"))
    enter(page.get_by_label("Reason"), "fixed")
    expect_state(page, "done")

    enter(link(page, "Events"))
    tab_to(page.get_by_role("checkbox", name="evt_2"))
    page.keyboard.press("Space")
    enter(button(page, "Resolve selected"))
    tab_to(page.get_by_role("radio", name="Done"))
    page.keyboard.press("ArrowDown")
    enter(page.get_by_label("Reason"), "a test order")
    desk.await_state("evt_2", "skipped")

    enter(button(page, "Sign out"))
    expect(button(page, "Sign in")).to_be_visible()


def test_a_bulk_resolve_takes_the_ticked_events_alone(desk):
    keys = ["evt_1", "evt_2", "evt_3"]
    for key in keys:
        desk.dead_letter(key)
    page = desk.sign_in()

    page.goto("/events?state=failed")
    page.get_by_role("checkbox", name="evt_1").check()
    page.get_by_role("checkbox", name="evt_3").check()
    follow(button(page, "Resolve selected"))
    assert [key for key in keys if key in text(page)] == ["evt_1", "evt_3"]
    page.get_by_role("radio", name="Done").check()
    confirm(page, "entered by hand")

    assert [desk.event(key)["state"] for key in keys] == ["done", "failed", "done"]
    assert desk.app.received == []


def test_a_confirmation_that_has_gone_stale_repeats_nothing(desk):
    desk.dead_letter("evt_1")
    page = desk.sign_in()
    page.goto(event_path("evt_1"))
    follow(button(page, "Replay"))

    assert desk.send("evt_1").outcome == "forwarded"
    desk.await_state("evt_1", "done")
    confirm(page, "too late")

    assert "0 of 1 event queued" in text(page)
    assert not desk.actions_on("evt_1")
    assert len(desk.app.received) == 1
