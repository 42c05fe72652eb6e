"""A designer's work: pausing, rolling back, shipping a draft, and reading the prerequisites."""

import json
import random
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browsers import HOSTILE, button, follow, send


def test_hostile_text_stays_text_through_a_pause_and_a_rollback(page, desk):
    named = {"name": HOSTILE, "description": HOSTILE, "meta": {HOSTILE: "</pre><script>alert(2)</script>"}}
    reward = {"items": {"gem": 1}, "reputation": {"guild": 1}}
    pack = named | {
        "items": {"gem": named},
        "factions": {"guild": named | {"ranks": {"low": named | {"from": -100}}}},
        "boards": {"main": named},
        "reward_tables": {"loot": named | {"entries": [reward]}},
        "templates": {"one": named | {"reward": reward}, "two": named | {"requires": {"completed": ["one"]}}},
    }
    query = {"reason": HOSTILE, "force": True}
    version = desk.api.post("/v1/pack", content=json.dumps(pack), params=query).json()["version"]
    player = f"/players/{quote(HOSTILE, safe='')}"
    desk.api.put(f"/v1{player}").raise_for_status()
    contract = desk.api.post(f"/v1{player}/contracts", json={"template_id": "one"}).json()["contract"]
    contract = f"{player}/contracts/{contract['contract_instance_id']}"
    desk.api.post(f"/v1{contract}/complete", json={"reason": HOSTILE, "correlation_id": HOSTILE}).raise_for_status()
    page.get_by_role("searchbox").fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    for path in (
        *("", "/players", contract, *(player + each for each in ("", "/boards", "/timeline", "/entries/3"))),
        *("/content/graph", "/content/odds", "/content/versions", f"/content/diff?old=1&new={version}"),
        "/content/template?id=one",
    ):
        page.goto(desk.url + path)
        assert HOSTILE in page.locator("main").text_content(), path
        assert page.locator("main :is(img, script)").count() == 0, path
    page.get_by_text("Pause…").click()
    page.get_by_label("Reason").fill(HOSTILE)
    button(page, "Pause it").click()
    expect(page.locator(".notice.warn")).to_contain_text(f"paused it just now: {HOSTILE}")
    assert [each["template_id"] for each in desk.api.get("/v1/pauses").json()] == ["one"]
    page.get_by_text("Resume…").click()
    page.get_by_label("Reason").fill("Mended")
    button(page, "Resume it").click()
    page.wait_for_url("**/content")
    page.get_by_role("link", name="Versions").click()
    follow(page, "Roll back to this…")
    page.get_by_label("Reason").fill("Back to the sample")
    button(page, "Roll back").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cloudwharf")
    assert (desk.api.get("/v1/pack").json()["version"], desk.api.get("/v1/pauses").json()) == (version + 1, [])


def test_a_designer_uploads_tunes_tries_and_ships_a_draft_past_a_colleagues_publish(page, desk):
    pack = desk.api.get("/v1/pack").json()["pack"] | {"expectations": {}}
    desk.api.post("/v1/pack?force=true", json=pack).raise_for_status()
    desk.api.put("/v1/players/recorded")
    contract = desk.api.post("/v1/players/recorded/contracts", json={"template_id": "intro"}).json()["contract"]
    desk.api.post(f"/v1/players/recorded/contracts/{contract['contract_instance_id']}/complete")
    pack = desk.api.get("/v1/pack").json()["pack"]

    page.goto(f"{desk.url}/content/drafts")
    text = json.dumps(pack | {"description": "Mine"}).encode()
    page.get_by_label("The whole pack").set_input_files({"name": "p.json", "mimeType": "text/plain", "buffer": text})
    button(page, "Check it").click()
    follow(page, "Edit its numbers")
    page.get_by_role("searchbox").fill("harbour book")
    # Typing alone puts the search in the address too, so only the load shows that Enter has been answered.
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert "q=harbour" in page.url
    page.get_by_label("templates.intro.reward.items.credits").fill("65")
    button(page, "Save as a draft").click()
    expect(page.locator("ins")).to_have_text(['"Mine"', "65"])
    send(page, "Run a backtest")
    expect(page.get_by_role("row", name=re.compile("Sign the harbour book Credits"))).to_contain_text("+30.0%")
    page.get_by_label("Players", exact=True).fill("4")
    page.get_by_label("Days", exact=True).fill("1")
    button(page, "Run a forecast").click()
    page.get_by_role("link", name="Back to the draft").click()

    page.get_by_label("Reason").fill("A better welcome")
    theirs = desk.api.post("/v1/pack", json=pack | {"name": "Theirs"}).json()["version"]
    button(page, "Publish").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing was published")
    button(page, f"Let it replace version {theirs}").click()
    page.get_by_label("Reason").fill("A better welcome")
    button(page, "Publish").click()
    expect(page.get_by_role("status")).to_have_text(f"Version {theirs + 1} is in force.")
    shipped = desk.api.get("/v1/pack").json()["pack"]
    assert (shipped["description"], shipped["templates"]["intro"]["reward"]["items"]["credits"]) == ("Mine", 65)


@pytest.mark.slow
def test_250_chained_quests_are_drawn_whole_with_no_link_behind_a_box(page, desk):
    rng, quests = random.Random(7), {"q0": {}}
    for n in range(1, 250):
        earlier = {f"q{rng.randrange(max(0, n - 8), n)}" for _ in range(rng.choice((1, 1, 2)))}
        name = f"The long and winding chronicle of the northern harbour, part {n}"
        quests[f"q{n}"] = {"name": name, "requires": {"completed": sorted(earlier)}}
    quests["q3"]["requires"] = {"any": [quests["q3"]["requires"], {"completed": ["q30"]}]}
    desk.api.post("/v1/pack?force=true", json={"templates": quests}).raise_for_status()

    page.goto(f"{desk.url}/content/graph")

    expect(page.locator(".drawn a")).to_have_count(250)
    assert page.locator(".drawn path").count() == page.locator("[data-before]").count() > 250
    assert page.evaluate("""() => {
        const boxes = [...document.querySelectorAll(".drawn a")];
        const frames = boxes.map((box) => [box.offsetLeft, box.offsetTop, box.offsetWidth, box.offsetHeight]);
        const isInBox = ({ x, y }) => frames.some(([l, t, w, h]) => x > l && x < l + w && y > t + 1 && y < t + h - 1);
        const hidden = [...document.querySelectorAll(".drawn path")].filter((path) => {
            const length = path.getTotalLength();
            return Array.from({ length: 25 }, (_, step) => path.getPointAtLength((length * step) / 24)).some(isInBox);
        });
        return [hidden.length, boxes.filter((box) => box.scrollHeight > box.offsetHeight).length];
    }""") == [0, 0]
