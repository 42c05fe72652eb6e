"""Support's work: finding a player, granting and reversing."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import HOSTILE, button, follow, send, settle


def tab_to(page, text):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText") == text:
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {text}")


@pytest.mark.slow
def test_a_mass_grant_is_previewed_followed_to_its_end_and_reversed(page, desk):
    desk.api.put("/v1/players/many-1")
    page.get_by_role("link", name="Mass grants").click()
    follow(page, "New grant")
    page.locator("[name=what0]").select_option("item:sailcloth")
    page.get_by_label("Amount").first.fill("3")
    for label, text in (("Player ids", f"many-1\n{HOSTILE}x"), ("Reason", "An outage"), ("Name", HOSTILE)):
        page.get_by_label(label).fill(text)
    send(page, "Preview")
    expect(page.locator("#preview")).to_contain_text(f"left out: {HOSTILE}x")
    page.get_by_label("Amount").first.fill("4")
    expect(button(page, "Confirm")).to_have_count(0)
    send(page, "Preview")
    button(page, "Confirm").click()
    expect(page.locator("#progress h2")).to_have_text(f"{HOSTILE} paid")
    assert desk.api.get("/v1/players/many-1").json()["items"]["sailcloth"] == 4
    follow(page, "Mass grants")
    expect(page.locator(".row")).to_contain_text("1 of 1 player")
    follow(page, HOSTILE)

    page.get_by_text("Reverse…").click()
    page.get_by_label("Reason").fill("Too much")
    button(page, "Reverse it").click()
    expect(page.locator("#progress")).to_contain_text("Taken back in full")
    assert not desk.api.get("/v1/players/many-1").json()["items"].get("sailcloth")


def test_support_finds_a_player_and_grants_by_keyboard_alone(page, desk):
    for player_id in ("Keyboard-1", "Keyboard-2"):
        desk.api.put(f"/v1/players/{player_id}")
    page.goto(desk.url)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("keyb")
    page.wait_for_url("**q=keyb")
    tab_to(page, "Keyboard-2")
    page.wait_for_url("**/Keyboard-2")
    tab_to(page, "Grant")
    expect(page.locator("[name=what0]")).to_be_focused()
    page.wait_for_load_state()
    for text, tabs in (("Cred", 1), ("25", 2), ("Goodwill", 0)):
        page.keyboard.type(text)
        for _ in range(tabs):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("+25")
    settle(page)
    tab_to(page, "Confirm")
    expect(page.get_by_role("status")).to_contain_text("Done.")
    assert desk.api.get("/v1/players/Keyboard-2").json()["items"]["credits"] == 25


def test_a_number_leads_to_its_contract_which_a_double_click_reverses_once(page, desk):
    desk.api.put("/v1/players/twice")
    contract = desk.api.post("/v1/players/twice/contracts", json={"template_id": "intro"}).json()["contract"]
    desk.api.post(f"/v1/players/twice/contracts/{contract['contract_instance_id']}/complete")
    page.goto(f"{desk.url}/players/twice/do/grant")
    page.locator("[name=what0]").select_option("item:credits")
    page.locator("[name=amount0]").fill("999")
    page.get_by_label("Reason").fill("Goodwill")
    send(page, "Preview")
    expect(button(page, "Confirm")).to_be_visible()
    page.get_by_role("spinbutton").fill("9")
    expect(button(page, "Confirm")).to_have_count(0)
    send(page, "Preview")
    button(page, "Confirm").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Done.")
    page.get_by_role("link", name="Summary").click()
    page.locator(".balances").get_by_text("59").click()
    page.get_by_role("link", name="+50 Credits").click()
    follow(page, "Reverse")
    page.get_by_label("Reason").fill("An exploit")
    send(page, "Preview")
    button(page, "Confirm").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Done.")
    player = desk.api.get("/v1/players/twice").json()
    assert (player["items"], player["seq"]) == ({"credits": 9}, 5)
