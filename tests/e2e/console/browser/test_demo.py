"""The demo: its game, its sign-in link, and every kind of page on a phone."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsers import HOSTILE, button, follow, refused_with, send
from tests.support.servers import Server, environment

SAMPLE_PLAYER = "jade-petrel-17"


def play_the_game(page, demo, link, admin):
    """Take, act, claim and buy with a token alone, and follow the game's link into the console."""

    def card(name):
        return page.get_by_role("article").filter(has=page.get_by_role("heading", name=name)).first

    def with_hostile_names(route):
        reply = route.fetch()
        route.fulfill(response=reply, body=re.sub(r'(?<="name":)"[^"]*"', lambda _: json.dumps(HOSTILE), reply.text()))

    sent, news, items = [], page.get_by_role("status"), page.get_by_label("Your items")
    page.on("request", lambda request: "/v1/" in request.url and sent.append(request))
    page.goto(link)
    with refused_with(page, 409):
        button(card("Lucky dip"), "Buy").click()
    expect(news).to_contain_text("credits")

    job = card("Stock the shop")
    button(job, "Take").click()
    for loaded in range(3):
        expect(job.get_by_role("progressbar")).to_have_js_property("value", loaded)
        expect(button(job, "Claim")).to_be_disabled()
        button(page, "Load a crate").click()
    button(job, "Claim").click()
    expect(news).to_have_text("+25 Credits")
    button(card("Lucky dip"), "Buy").click()
    expect(news).to_contain_text("-25 Credits")

    player = re.search(r"guest-\w+", page.get_by_role("link").inner_text())[0]
    journal = demo.client.get(f"/v1/players/{player}/journal", headers=admin).json()["items"]
    client, backend = f"player:{player}", "demo-game"
    assert [(each["kind"], each["actor"]) for each in sorted(journal, key=lambda each: each["seq"])] == [
        *(("register", backend), ("issue", client), *[("events", backend)] * 3, *[("claim", client)] * 2)
    ]
    assert all(request.headers["authorization"].startswith("Bearer qlp_") for request in sent)

    # What support does arrives by the stream.
    gift, headers = {"items": {"storm_glass": 9}}, admin | {"idempotency-key": "gift"}
    demo.client.post(f"/v1/players/{player}/grants", json=gift, headers=headers).raise_for_status()
    expect(items).to_contain_text("Storm glass")

    with page.expect_popup() as console:
        page.get_by_role("link").click()
    expect(console.value.get_by_role("heading", level=1)).to_contain_text(player)
    console.value.close()

    page.set_viewport_size({"width": 360, "height": 700})
    page.route("**/quest-log*", with_hostile_names)
    page.reload()
    expect(page.get_by_role("heading", level=2)).to_have_text(HOSTILE)
    expect(page.get_by_role("link")).to_contain_text(player)
    assert page.locator("img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 360
    page.unroute_all(behavior="wait")
    page.goto("about:blank")
    page.set_viewport_size({"width": 1280, "height": 800})

    # The backend plays only its own guests.
    as_bot = {"cookie": f"demo_guest={SAMPLE_PLAYER}"}
    assert demo.client.post("/play/load-crate", headers=as_bot).status_code == 401
    assert demo.client.post("/play/token", headers=as_bot).json()["player_id"].startswith("guest-")
    assert demo.client.get("/play/backend.py").status_code == 404


@pytest.mark.slow
def test_the_demo_is_playable_signs_in_by_its_link_fits_a_phone_and_leaves_nothing(page, tmp_path):
    real = {"QUESTLEDGER_DATA": str(tmp_path / "real"), "QUESTLEDGER_AUDIT_LOG": str(tmp_path / "real.log")}
    env = environment(**real, QUESTLEDGER_DATABASE_URL="not a database", QUESTLEDGER_TEST_CLOCK="1")
    with Server(tmp_path, "--players", 6, command="demo", env=env) as demo:
        greeting = demo.error_file.read_text()
        folder = Path(re.search(r"cat (\S+)/admin.key", greeting)[1])
        link, key = re.search(r"http\S+ticket=(\S+)", greeting), (folder / "admin.key").read_text().strip()
        game = f"{demo.url}/play#{link[1]}"
        assert game in greeting
        play_the_game(page, demo, game, {"authorization": f"Bearer {key}"})
        page.goto(link[0])
        assert page.url == f"{demo.url}/console"
        expect(page.get_by_role("img", name="Journal entries over time")).to_be_visible()
        expect(page.get_by_text("insufficient_items")).to_be_visible()
        log = (folder / "audit.log").read_text()
        assert "curl" in greeting and key not in greeting + log and link[1] not in log
        assert demo.client.get("/v1/pack").status_code == 401

        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(color_scheme="dark")
        player = f"/players/{SAMPLE_PLAYER}"
        for path in (
            *("", "/players", "/content", "/content/graph", "/content/odds", "/content/diff?old=2&new=1", "/keys"),
            *("/content/drafts", "/content/numbers", "/goals", "/goals/goal?id=clear_the_skies", "/top", "/grants"),
            *("/grants/new", "/grants/grant?key=storm-outage", "/live", f"{player}/progress"),
            *(player + each for each in ("", "/boards", "/contracts", "/entries/3", "/do/grant", "/timeline")),
        ):
            page.goto(f"{demo.url}/console{path}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 23)"
        page.get_by_text("Look further back").click()
        expect(page.locator(".chapter")).to_have_count(60)

        page.goto(f"{demo.url}/console/goals")
        page.get_by_role("link", name="Clear the skies").click()
        expect(page.get_by_role("heading", name="Leaders")).to_be_visible()
        page.goto(f"{demo.url}/console/live")
        follow(page, "Version 2 beside live players")
        expect(page.get_by_role("heading", name="Beside live players", exact=True)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.goto(f"{demo.url}/console/forecasts")
        page.get_by_role("link", name="Version 2", exact=True).click()
        expect(page.get_by_role("img", name="Balance")).to_have_count(1)
        page.go_back()
        page.get_by_label("Compare with").select_option("1")
        page.get_by_label("Players").fill("10")
        page.get_by_label("Days").fill("3")
        button(page, "Run").click()
        expect(page.get_by_role("img", name="Balance")).to_have_count(2)
        page.get_by_label("Expression").fill("item_credit")
        send(page, "Ask")
        expect(page.locator("#answer .bad")).to_contain_text("item_credits")
        page.get_by_label("Expression").fill("item_credits / 2")
        send(page, "Ask")
        expect(page.get_by_role("img", name="Players by value")).to_have_count(2)
        page.get_by_label("Item").select_option(index=1)
        page.wait_for_url("**item=**")
        page.reload()
        expect(page.get_by_role("img", name="Players by value")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.close()  # It may still be fetching its icon, and must not find the server gone.
    assert not folder.exists()
    assert not list(tmp_path.glob("*real*")) + list(tmp_path.glob("questledger-data"))


def test_serve_has_no_game(server):
    assert [server.client.get("/play").status_code, server.client.post("/play/token").status_code] == [404, 404]
