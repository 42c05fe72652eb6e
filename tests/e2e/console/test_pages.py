"""The console as plain forms, with no script: sessions, roles, guards and what each page says."""

import asyncio
import json
import re
from contextlib import AsyncExitStack

import httpx
import pytest

from questledger.adapters.observability.refusal_counts import RefusalCounts
from questledger.adapters.packs import SAMPLE_PACK
from questledger.domain.services.access.policy import POLICY
from questledger.domain.services.queries.stats import Rollup
from questledger.entrypoints.console.app import ROUTES
from questledger.entrypoints.console.pages.actions import ACTIONS
from questledger.entrypoints.console.sessions import Sessions
from tests.support.browsers import hidden_fields, text_of
from tests.support.console import KEY, Desk, contract_of, path_of, process
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

ROLES = ["game_server", "support", "designer", "read_only", "admin"]
P, C = "/players/ant", "/players/ant/contracts/x"
# Each route of the console, and the requests to the API that it stands for.
EQUIVALENTS = {
    "show_overview": ("GET /", []),
    "find_players": ("GET /players", [f"GET {P}", "GET /feed"]),
    "show_player": (f"GET {P}", [f"GET {P}", f"GET {P}/story"]),
    "show_progress": (f"GET {P}/progress", [f"GET {P}", f"GET {P}/goals", f"GET {P}/story"]),
    "show_board": (f"GET {P}/boards", [f"GET {P}/boards/main"]),
    "show_timeline": (f"GET {P}/timeline", [f"GET {P}/story"]),
    "show_entry": (f"GET {P}/entries/1", [f"GET {P}/journal"]),
    "list_contracts": (f"GET {P}/contracts", [f"GET {P}/contracts"]),
    "show_contract": (f"GET {C}", [f"GET {C}"]),
    "show_action": (f"GET {P}/do/grant", ["POST /preview"]),
    "preview_action": (f"POST {P}/do/grant/preview", ["POST /preview"]),
    "apply_action": (f"POST {P}/do/grant", [f"POST {P}/grants"]),
    "correct": (f"POST {P}/do/correct", [f"POST {P}/corrections"]),
    "set_standing": (f"POST {P}/do/set_standing", [f"PUT {P}/standings/x"]),
    "freeze": (f"POST {P}/do/freeze", [f"POST {P}/freeze"]),
    "unfreeze": (f"POST {P}/do/unfreeze", [f"POST {P}/unfreeze"]),
    "reverse": (f"POST {P}/do/reverse", [f"POST {C}/reverse"]),
    "void": (f"POST {P}/do/void", [f"POST {C}/void"]),
    "force_complete": (f"POST {P}/do/force_complete", [f"POST {C}/force-complete"]),
    "set_progress": (f"POST {P}/do/set_progress", [f"PUT {C}/objectives/x"]),
    "reterm": (f"POST {P}/do/reterm", [f"POST {C}/reterm"]),
    "show_top": ("GET /top", ["GET /top"]),
    "list_goals": ("GET /goals", ["GET /goals"]),
    "show_goal": ("GET /goals/goal?id=x", ["GET /goals/x"]),
    "list_grants": ("GET /grants", ["GET /grants"]),
    "show_grant": ("GET /grants/grant?key=x", ["GET /grants/x"]),
    "show_grant_form": ("GET /grants/new", ["POST /grants"]),
    "preview_grant": ("POST /grants/preview", ["POST /grants"]),
    "start_grant": ("POST /grants", ["POST /grants"]),
    "reverse_grant": ("POST /grants/reverse", ["POST /grants/x/reverse"]),
    "show_live": ("GET /live", ["GET /outcomes/seasons/x/simulation"]),
    "compare_arms": ("POST /live/arms", ["POST /outcomes/seasons/x"]),
    "list_templates": ("GET /content", ["GET /pack", "GET /pauses"]),
    "show_template": ("GET /content/template?id=intro", ["GET /pack"]),
    "pause_template": ("POST /content/pause", ["POST /templates/x/pause"]),
    "resume_template": ("POST /content/resume", ["POST /templates/x/resume"]),
    "show_graph": ("GET /content/graph", ["GET /pack"]),
    "show_odds": ("GET /content/odds", ["GET /pack/odds/x"]),
    "list_versions": ("GET /content/versions", ["GET /pack/versions"]),
    "show_diff": ("GET /content/diff?old=1&new=1", ["GET /pack/diff"]),
    "roll_back": ("POST /content/versions/9/rollback", ["POST /pack/rollback"]),
    "list_forecasts": ("GET /forecasts", ["GET /outcomes/seasons/x/simulation"]),
    "start_forecast": ("POST /forecasts", ["POST /outcomes/seasons/x"]),
    "show_forecast": ("GET /forecasts/x", ["GET /outcomes/seasons/x/simulation"]),
    "download_forecast": ("GET /forecasts/x/csv", ["GET /outcomes/seasons/x/simulation"]),
    "list_drafts": ("GET /content/drafts", ["POST /pack/diff"]),
    "upload_draft": ("POST /content/drafts", ["POST /pack/diff"]),
    "show_numbers": ("GET /content/numbers", ["POST /pack/diff"]),
    "save_numbers": ("POST /content/numbers", ["POST /pack/diff"]),
    "show_draft": ("GET /content/drafts/x", ["POST /pack/diff"]),
    "download_draft": ("GET /content/drafts/x/file", ["POST /pack/diff"]),
    "backtest_draft": ("POST /content/drafts/x/backtest", ["POST /pack/diff"]),
    "rebase_draft": ("POST /content/drafts/x/rebase", ["POST /pack/diff"]),
    "publish_draft": ("POST /content/drafts/x/publish", ["POST /pack"]),
    "rotate_secret": ("POST /webhooks/x/rotate-secret", ["POST /webhooks/x/rotate-secret"]),
    "ask_outcomes": ("GET /outcomes", ["POST /outcomes/query"]),
    "list_keys": ("GET /keys", ["GET /keys"]),
    "create_key": ("POST /keys", ["POST /keys"]),
    "revoke_key": ("POST /keys/x/revoke", ["DELETE /keys/x"]),
    "list_webhooks": ("GET /webhooks", ["GET /webhooks"]),
    "create_webhook": ("POST /webhooks", ["POST /webhooks"]),
    "show_webhook": ("GET /webhooks/x", ["GET /webhooks/x", "GET /webhooks/x/dead"]),
    "replay_dead": ("POST /webhooks/x/replay", ["POST /webhooks/x/replay"]),
    "resume_webhook": ("POST /webhooks/x/resume", ["POST /webhooks/x/resume"]),
    "delete_webhook": ("POST /webhooks/x/delete", ["DELETE /webhooks/x"]),
}


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with process(tmp_path_factory.mktemp("console") / "audit.log") as site:
        made = {role: await site.api.post("/keys", json={"name": f"the-{role}", "role": role}) for role in ROLES}
        site.keys = {role: reply.json()["key"] for role, reply in made.items()}
        site.desks = {role: await Desk(site.app).sign_in(key) for role, key in site.keys.items()}
        site.admin = site.desks["admin"]
        await site.api.put(P)
        yield site


async def test_each_role_may_do_exactly_what_the_api_lets_it(site):
    routes = {route.handler_name: route.opt["needs"] for route in ROUTES}
    assert {*routes, *ACTIONS} - EQUIVALENTS.keys() == {"show_sign_in", "sign_in", "sign_out", "grant"}
    assert set(routes.values()) - POLICY.keys() == {"(anyone)", "(any role)"}
    for page, calls in EQUIVALENTS.values():
        method, path = page.split()
        stranger = await Desk(site.app).client.request(method, path)
        assert (stranger.status_code, stranger.headers["location"][:16]) == (303, "/console/sign-in"), page
        for role, desk in site.desks.items():
            bearer = {"authorization": f"Bearer {site.keys[role]}"}
            theirs = [(await site.api.request(*call.split(), headers=bearer)).status_code for call in calls]
            ours = (await (desk.post(path) if method == "POST" else desk.client.get(path))).status_code
            assert (ours == 403) == (403 in theirs) and ours < 500, (page, role, ours, theirs)


async def test_the_overview_shows_metrics_only_to_those_who_may_scrape_them(site):
    seen = {role: await desk.reads("/") for role, desk in site.desks.items()}
    assert [role for role in ROLES if "Refusals by code" in seen[role]] == ["read_only", "admin"]
    assert [role for role in ROLES if "Payouts by item" not in seen[role]] == ["designer"]


async def test_no_form_is_taken_from_another_site_or_session(site):
    posts = [page.split()[1] for page, _ in EQUIVALENTS.values() if page.startswith("POST")]
    own, other = {"form_token": site.admin.token}, {"form_token": site.desks["support"].token}
    elsewhere = [{"sec-fetch-site": "cross-site"}, {"sec-fetch-site": "same-site"}, {"origin": "http://y"}]
    for path in posts:
        for form, headers in [({}, {}), (other, {}), *((own, each) for each in elsewhere)]:
            reply = await site.admin.client.post(path, data=form, headers=headers)
            assert (reply.status_code, "cross_site_request" in reply.text) == (403, True), (path, headers)
    for path in ("/sign-in", "/sign-out"):
        assert (await site.admin.client.post(path, data={"key": KEY}, headers=elsewhere[0])).status_code == 403


async def test_a_session_holds_no_key_and_leads_only_into_the_console(site):
    desk = Desk(site.app)
    wrong = await desk.client.post("/sign-in", data={"key": "wrong"})
    form, headers = {"key": KEY, "next": "//y.example/"}, {"x-forwarded-proto": "https"}
    right = await desk.client.post("/sign-in", data=form, headers=headers)
    assert (wrong.status_code, "set-cookie" in wrong.headers) == (401, False)
    assert right.headers["location"] == "/console"
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/console"} <= set(
        right.headers.get_list("set-cookie")[0].split("; ")
    )
    assert KEY not in right.headers["set-cookie"] + site.log.read_text()
    assert "unsafe" not in wrong.headers["content-security-policy"]


async def test_a_ticket_signs_in_once_and_is_no_session(site):
    sessions = await site.get(Sessions)
    ticket = await sessions.ticket(KEY)
    assert await sessions.identify(ticket) is None
    first, second = [await Desk(site.app).client.get("/sign-in", params={"ticket": ticket}) for _ in range(2)]
    assert (first.headers["location"], second.status_code) == ("/console", 401)


async def test_a_contract_is_corrected_paid_and_reversed_as_each_preview_said(site):
    await contract_of(site, "bee", "intro", complete=True)
    id_, do = await contract_of(site, "bee", "first_cargo"), "/players/bee/do/"
    desk = site.desks["support"]
    assert "Load three crates 2 of 3" in await desk.does(do + "set_progress", contract=id_, what="load", amount=2)
    assert "Credits 50 +80 130" in await desk.does(do + "force_complete", contract=id_)
    assert "Credits 130 \N{MINUS SIGN}100 30" in await desk.does(do + "correct", what0="item:credits", amount0=-100)
    assert "no longer has it: 50 Credits" in await desk.does(do + "reverse", contract=id_)
    assert "Union standing 10 +5 15" in await desk.does(do + "set_standing", what="dockers", amount=15)
    assert "will be voided" in await desk.does(do + "void", contract=await contract_of(site, "bee", "first_cargo"))
    assert "will be frozen" in await desk.does(do + "freeze")
    player = (await site.api.get("/players/bee")).json()
    assert (player["items"]["credits"], player["standings"], player["frozen"]) == (0, {"dockers": 15}, True)
    story = await desk.reads("/players/bee/timeline?number=item:credits")
    assert re.findall(r"(\S+) Credits (?!Sail)", story) == ["\N{MINUS SIGN}30", "\N{MINUS SIGN}100", "+80", "+50"]
    assert "for completing First cargo #2" in story
    assert "reversed" in await desk.reads(f"/players/bee/contracts/{id_}")


async def test_a_confirmation_that_is_sent_many_times_applies_once(site):
    await site.api.put("/players/cy")
    preview = await site.admin.post("/players/cy/do/grant/preview", what0="item:credits", amount0=7, reason="sorry")
    assert "credits" not in (await site.api.get("/players/cy")).json()["items"]
    replies = await asyncio.gather(
        *(site.admin.post("/players/cy/do/grant", **hidden_fields(preview.text)) for _ in "abc")
    )
    assert {reply.url.path for reply in replies} == {"/console/players/cy/entries/2"}
    assert (await site.api.get("/players/cy")).json()["items"]["credits"] == 7


async def test_a_board_says_why_each_contract_is_locked(site):
    await contract_of(site, "di", "intro", complete=True)
    story = await site.admin.reads("/players/di/boards")
    assert "Sign the harbour book Already completed." in story
    assert "Needs a rank of at least Deckhand with Dockers' Union (has Stranger)." in story
    assert "Needs either Light the beacon completed, or Douse the beacon completed." in story
    assert "Needs level at least 5 (has 3)." in await site.admin.reads("/players/di/boards?board=daily&facts=level: 3")


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        (f"{P}/do/grant/preview", {"what0": "item:credits", "amount0": "1,5", "reason": "x"}, "whole number"),
        (f"{P}/do/grant/preview", {"what0": "item:credits", "amount0": -1, "reason": "x"}, "use Adjust"),
        (
            f"{P}/do/grant/preview",
            {"what0": "item:credits", "amount0": 10**30, "reason": "x"},
            "An amount must be at most",
        ),
        (f"{P}/do/grant", {"what0": "item:credits", "amount0": 1, "reason": "x"}, "Preview this first"),
        (f"{P}/do/freeze/preview", {"reason": " "}, "Give a reason"),
        ("/content/pause", {"id": "intro", "reason": "\0"}, "Give a reason"),
        ("/keys", {"name": "two words", "role": "support"}, "ASCII letters"),
        ("/webhooks", {"url": "nonsense"}, "URL"),
        (f"{P}/timeline?since=soon", None, "year-month-day"),
        (f"{P}/timeline?cursor=1.x", None, "cursor"),
        (f"{P}/boards?facts=level", None, "name:value"),
        (f"{P}/entries/{10**20}", None, "entries 1 to"),
        (f"/content/diff?old={10**20}&new=1", None, "versions 1 to"),
        ("/players/nobody", None, "Search for a player"),
        ("/outcomes?scope_id=absent&expression=1", None, "has not been imported"),
        (f"{P}/do/freeze/preview", {"reason": "x", "ticket": "1" * 256}, "The ticket must be at most 255 characters"),
        ("/content/diff?old=one&new=1", None, "Part of this address is not valid"),
        ("/content/numbers", {"at:templates.intro.reward.items.credits": "1,5"}, "needs a plain number"),
        ("/content/numbers", {"at:templates.intro.reward.items.credits": "NaN"}, "needs a plain number"),
        ("/content/numbers", {"at:templates.intro.reward.items.credits": "1.5"}, "whole number"),
        ("/content/numbers", {"at:templates.intro.reward.items.credits": "50"}, "No number was changed"),
        ("/content/numbers", {"at:nowhere": "1"}, "no number at nowhere"),
        ("/forecasts", {"pack": 1, "worlds": 10**9}, "players, not 1,000,000,000"),
        ("/nowhere", None, "no such page"),
    ],
)
async def test_bad_input_is_told_its_cause(site, path, form, cause):
    reply = await (site.admin.post(path, **form) if form else site.admin.client.get(path))
    assert 400 <= reply.status_code < 500
    assert cause in text_of(reply.text)


async def test_processes_share_sessions_totals_and_forecasts(database_url, tmp_path):
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(open_stack(database_url, SAMPLE_PACK.read_text()))
        one, two = [await stack.enter_async_context(process(tmp_path / "log", database_url)) for _ in range(2)]
        key = (await one.api.post("/keys", json={"name": "lead", "role": "admin"})).json()["key"]
        here = await Desk(one.app).sign_in(key)
        there = Desk(two.app, here.client.cookies)
        for each, player_id in ((one, "ant"), (two, "bee")):
            await contract_of(each, player_id, "intro", complete=True)
            await each.api.post(f"/players/{player_id}/contracts", json={"template_id": "intro"})
            await (await each.get(RefusalCounts)).flush()
        await asyncio.gather(*[(await each.get(Rollup)).fold() for each in (one, two)])
        overview = await there.reads("/")
        assert "Credits 100 0 0 +100" in overview
        assert "requirements_unmet 2" in overview

        draft = await here.upload(SAMPLE_PACK.read_text().replace("{credits: 50}", "{credits: 5000}"), "rich.yaml")
        assert "What it changes in version 1" in await there.reads(path_of(draft))
        form = hidden_fields(draft.text) | {"worlds": 10, "days": 2}
        started = [await here.client.post("/forecasts", data=form) for _ in range(2)]
        (page,) = {reply.headers["location"].removeprefix("/console") for reply in started}
        assert "of 20 players simulated" in await there.reads(page)
        while "You can leave" in (findings := await there.reads(page)):
            await asyncio.sleep(0.1)
        assert "of rich.yaml against Version 1" in findings
        assert "Credits earned" in findings.partition("Within sampling error")[0]
        answer = await there.reads(f"{page}?expression=earned_credits >= 5000")
        old, new = map(float, re.findall(r"([\d.]+)% (?:± \S+ points )?of 10 players ·", answer))
        assert old == 0 < new
        events = [json.loads(line)["event"] for line in one.log.read_text().splitlines()]
        assert events.count("forecast_started") == 1

        kept = Desk(two.app, httpx.Cookies((leaver := await Desk(one.app).sign_in(key)).client.cookies))
        await leaver.post("/sign-out")
        assert "Sign in" in await kept.reads("/keys")
        await two.api.delete("/keys/lead")
        assert "Sign in" in await there.reads("/keys")
