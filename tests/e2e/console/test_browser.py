"""The main flows in Chromium. Any console error or policy violation fails the test."""

import json
import random
import re
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browsers import chromium
from tests.support.servers import ADMIN_KEY, Server, environment, eventually
from tests.support.tls import serve_tls

HOSTILE = """<img src=x onerror="alert(1)">'&#?%41{{7*7}}"""
SAMPLE_PLAYER = "jade-petrel-17"
expect.set_options(timeout=20_000)


class Elsewhere(BaseHTTPRequestHandler):
    """Another site. It serves one page, and answers every webhook with one status."""

    def do_GET(self):
        self.answer(200, self.server.page.encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.taken += self.server.status == 200
        self.answer(self.server.status, b"")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "text/html")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Proxy(Elsewhere):
    """Ends TLS, and passes each request on under the server's own host name, as nginx does by default."""

    def do_GET(self):
        forwarded = {"x-forwarded-proto": "https", "x-forwarded-host": self.headers["host"]}
        headers = {name: value for name, value in self.headers.items() if name.lower() not in self.server.dropped}
        upstream = HTTPConnection(self.server.upstream)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        upstream.request(self.command, self.path, body, headers | forwarded)
        reply = upstream.getresponse()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.read())
        upstream.close()

    do_POST = do_GET


@pytest.fixture
def elsewhere():
    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as site:
        site.status, site.taken, site.url = 500, 0, f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}, ignore_https_errors=True), []
    page = context.new_page()
    page.faults = faults
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("browser"), "--memory", "--allow-private-webhooks") as server:
        yield server


@pytest.fixture
def desk(page, server):
    page.goto(f"{server.url}/console/players")
    page.get_by_label("Key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    page.wait_for_url("**/console/players")
    return SimpleNamespace(api=server.client, url=f"{server.url}/console")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, text):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText") == text:
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {text}")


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
    button(card("Lucky dip"), "Buy").click()
    expect(news).to_contain_text("credits")
    assert len(page.faults) == 1 and "409" in page.faults.pop()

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
    page.goto("about:blank")
    page.unroute_all()
    page.set_viewport_size({"width": 1280, "height": 800})

    # The backend plays only its own guests.
    as_bot = {"cookie": f"demo_guest={SAMPLE_PLAYER}"}
    assert demo.client.post("/play/load-crate", headers=as_bot).status_code == 401
    assert demo.client.post("/play/token", headers=as_bot).json()["player_id"].startswith("guest-")
    assert demo.client.get("/play/backend.py").status_code == 404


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
        page.get_by_role("link", name="Version 2 beside live players").click()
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
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_role("img", name="Balance")).to_have_count(2)
        page.get_by_label("Expression").fill("item_credit")
        button(page, "Ask").click()
        expect(page.locator("#answer .bad")).to_contain_text("item_credits")
        page.get_by_label("Expression").fill("item_credits / 2")
        button(page, "Ask").click()
        expect(page.get_by_role("img", name="Players by value")).to_have_count(2)
        page.get_by_label("Item").select_option(index=1)
        page.wait_for_url("**item=**")
        page.reload()
        expect(page.get_by_role("img", name="Players by value")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.goto("about:blank")
    assert not folder.exists()
    assert not list(tmp_path.glob("*real*")) + list(tmp_path.glob("questledger-data"))


def test_serve_has_no_game(server):
    assert [server.client.get("/play").status_code, server.client.post("/play/token").status_code] == [404, 404]


def test_a_mass_grant_is_previewed_followed_to_its_end_and_reversed(page, desk):
    desk.api.put("/v1/players/many-1")
    page.get_by_role("link", name="Mass grants").click()
    page.get_by_role("link", name="New grant").click()
    page.locator("[name=what0]").select_option("item:sailcloth")
    page.get_by_label("Amount").first.fill("3")
    for label, text in (("Player ids", f"many-1\n{HOSTILE}x"), ("Reason", "An outage"), ("Name", HOSTILE)):
        page.get_by_label(label).fill(text)
    button(page, "Preview").click()
    expect(page.locator("#preview")).to_contain_text(f"left out: {HOSTILE}x")
    page.get_by_label("Amount").first.fill("4")
    expect(button(page, "Confirm")).to_have_count(0)
    button(page, "Preview").click()
    button(page, "Confirm").click()
    expect(page.locator("#progress h2")).to_have_text(f"{HOSTILE} paid")
    assert desk.api.get("/v1/players/many-1").json()["items"]["sailcloth"] == 4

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
    button(page, "Preview").click()
    expect(button(page, "Confirm")).to_be_visible()
    page.get_by_role("spinbutton").fill("9")
    expect(button(page, "Confirm")).to_have_count(0)
    button(page, "Preview").click()
    button(page, "Confirm").dblclick()
    page.get_by_role("link", name="Summary").click()
    page.locator(".balances").get_by_text("59").click()
    page.get_by_role("link", name="+50 Credits").click()
    page.get_by_role("link", name="Reverse").click()
    page.get_by_label("Reason").fill("An exploit")
    page.wait_for_load_state()
    button(page, "Preview").click()
    button(page, "Confirm").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Done.")
    player = desk.api.get("/v1/players/twice").json()
    assert (player["items"], player["seq"]) == ({"credits": 9}, 5)


def test_the_console_works_behind_an_https_proxy(page, server, tmp_path):
    server.client.put("/v1/players/proxied")
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        # Without Sec-Fetch-Site, as from an older browser, a form's origin is compared with the forwarded host.
        proxy.upstream, proxy.dropped = server.url.removeprefix("http://"), {"host", "sec-fetch-site"}
        proxy.handle_error = lambda *_: None  # Chromium drops its first connection, for the unknown certificate.
        serve_tls(proxy, tmp_path / "proxy")
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        requested, origin = [], f"https://127.0.0.1:{proxy.server_port}"
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{origin}/console/players/proxied/do/freeze")
        page.get_by_label("Key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Reason").fill("Through the proxy")
        page.wait_for_load_state()
        button(page, "Preview").click()
        button(page, "Confirm").click()
        expect(page.get_by_role("status")).to_contain_text("Done.")
        cookies = page.context.cookies()
        button(page, "Sign out").click()
        expect(page.get_by_role("status")).to_contain_text("signed out")
        page.close()  # The browser fetches the icon after the load event, and must not find the proxy gone.
        proxy.shutdown()
    assert server.client.get("/v1/players/proxied").json()["frozen"]
    assert cookies and all(each["secure"] and each["httpOnly"] for each in cookies)
    assert all(url.startswith(origin) for url in requested)


def test_a_form_on_another_site_changes_nothing(page, desk, elsewhere):
    desk.api.put("/v1/players/target")
    fields = '<input name="reason" value="x"><input name="once" value="1"><button>Win</button>'
    elsewhere.page = f'<form method="post" action="{desk.url}/players/target/do/freeze">{fields}</form>'
    page.goto(elsewhere.url)
    button(page, "Win").click()
    expect(page.get_by_role("alert")).to_contain_text("sent from another site")
    assert "frozen" not in desk.api.get("/v1/players/target").json()
    assert "403" in page.faults.pop()


def test_an_admin_makes_and_revokes_a_key_and_replays_a_dead_delivery(page, desk, elsewhere):
    page.goto(f"{desk.url}/keys")
    page.get_by_label("Name").fill("night shift")
    button(page, "Make the key").press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Name")).to_be_focused()
    page.get_by_label("Name").fill("night-shift")
    button(page, "Make the key").dblclick()
    bearer = {"authorization": f"Bearer {page.get_by_label('Secret').input_value()}"}
    assert desk.api.get("/v1/pack", headers=bearer).status_code == 200
    page.get_by_text("Revoke…").click()
    button(page, "Revoke night-shift").click()
    expect(page.locator(".badge.bad")).to_have_text("revoked")
    assert desk.api.get("/v1/pack", headers=bearer).status_code == 401

    hook = desk.api.post("/v1/webhooks", json={"url": elsewhere.url, "retry_seconds": []}).json()["id"]
    desk.api.put("/v1/players/undelivered")
    eventually(lambda: desk.api.get(f"/v1/webhooks/{hook}").json()["dead"])
    page.goto(f"{desk.url}/webhooks")
    page.get_by_label("URL").fill(f"{elsewhere.url}/second")
    button(page, "Add").click()
    expect(page.get_by_label("Secret")).to_have_value(re.compile("whsec_"))
    page.get_by_role("link", name=elsewhere.url, exact=True).click()
    expect(page.get_by_role("link", name="undelivered, entry 1")).to_be_visible()
    elsewhere.status = 200
    button(page, "Replay").click()
    expect(page.get_by_role("status")).to_contain_text("1 delivery queued")
    eventually(lambda: elsewhere.taken)
    page.get_by_text("Delete…").click()
    button(page, "Delete this webhook").click()
    page.wait_for_url("**/webhooks")
    (second,) = desk.api.get("/v1/webhooks").json()["items"]
    desk.api.delete(f"/v1/webhooks/{second['id']}")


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
    version = desk.api.post("/v1/pack", content=json.dumps(pack), params={"reason": HOSTILE}).json()["version"]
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
    page.get_by_role("link", name="Roll back to this…").click()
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
    page.get_by_role("link", name="Edit its numbers").click()
    page.get_by_role("searchbox").fill("harbour book")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=harbour**")
    page.get_by_label("templates.intro.reward.items.credits").fill("65")
    button(page, "Save as a draft").click()
    expect(page.locator("ins")).to_have_text(['"Mine"', "65"])
    page.wait_for_load_state()
    button(page, "Run a backtest").click()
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
