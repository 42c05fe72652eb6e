"""Shared goals, mass grants, top earners, and live players beside a forecast."""

import re

import pytest

from questledger.adapters.forecasts.capture import capture
from questledger.domain.ports.outcomes import OutcomeWriter
from questledger.domain.services.forecasts.live import LivePlay, Period
from questledger.domain.services.goals.fold import GoalFold
from questledger.domain.services.support.payouts import PayoutJob
from tests.support.browsers import hidden_fields, text_of
from tests.support.console import report, send, set_clock, site_with

pytestmark = pytest.mark.anyio

PACK = """
items: {gold: {name: Gold}}
experiments:
  wages: {name: Wage Test, arms: {plain: 1, rich: 1}}
templates:
  job: {name: Odd Job, max_completions: 1, requires: {experiment: {wages: plain}}, reward: {items: {gold: 10}}}
  rich_job: {name: Rich Job, max_completions: 1, requires: {experiment: {wages: rich}}, reward: {items: {gold: 25}}}
goals:
  siege:
    name: The Siege
    event: hit
    target: 10
    resets: "0 0 * * *"
    tiers:
      helper: {name: Helper, reward: {items: {gold: 1}}}
      hero: {name: Hero, top_percent: 10, reward: {items: {gold: 9}}}
  race: {name: The Race, event: lap, target: 5, group_by: guild, available: {every: "0 0 * * 1", for: P2D}}
"""
GRANT = {"what0": "item:gold", "amount0": 50, "key": "outage #1", "reason": "sorry", "who": "all"}


@pytest.fixture
async def site(tmp_path):
    async with site_with(tmp_path, PACK, test_clock=True) as site:
        await set_clock(site, "2031-03-03T12:00:00Z")  # A Monday.
        for player_id in ("ant", "bee", "cod"):
            await site.api.put(f"/players/{player_id}")
        yield site


async def work(site):
    """Do what a worker would."""
    fold, payouts = await site.get(GoalFold), await site.get(PayoutJob)
    while await fold.advance() or await payouts.pay():
        pass


async def gold(site):
    return [(await site.api.get(f"/players/{id_}")).json()["items"].get("gold", 0) for id_ in ("ant", "bee", "cod")]


async def earlier(site, path):
    query = re.search(r'href="([^"]*)">Earlier period', (await site.admin.client.get(path)).text)[1]
    return await site.admin.reads("/goals/goal" + query.replace("&amp;", "&"))


async def test_a_won_goal_has_its_leaders_its_own_tiers_and_who_is_unpaid(site):
    await report(site, "ant", "hit", 3)
    await send(site, "/players/ant/freeze", reason="botting")
    await report(site, "bee", "hit", 8)
    await work(site)
    (await site.api.post("/pack", content=PACK.replace("gold: 9}", "gold: 99}"))).raise_for_status()

    assert "The Siege won" in (listed := await site.admin.reads("/goals")) and "2 contributors 11 of 10" in listed
    said = await site.admin.reads(page := "/goals/goal?id=siege")
    assert "1 bee 8 2 ant 3" in said and "Hero 9 Gold" in said and "1 player not paid yet" in said
    assert "They earned the tier Hero." in await site.admin.reads("/players/bee/progress")
    trace = await site.admin.reads("/players/bee/timeline?number=goals:siege")
    assert "+9 Gold for the goal The Siege" in trace and "Contributed 8 to the goal The Siege" in trace
    await set_clock(site, "2031-03-04T12:00:00Z")
    assert "0 of 10" in await site.admin.reads(page) and "11 of 10" in await earlier(site, page)


async def test_a_goal_of_groups_has_no_total_but_theirs(site):
    await report(site, "ant", "lap", 6, guild="owls & co")
    await report(site, "bee", "lap", 2, guild="rooks")
    await work(site)

    assert "0 of 5" not in await site.admin.reads("/goals")
    assert "1 ant 6" in await site.admin.reads("/goals/goal?id=race&group=owls+%26+co")
    await set_clock(site, "2031-03-10T12:00:00Z")
    assert "owls & co won 1 contributor 6 rooks" in await earlier(site, "/goals/goal?id=race")


async def test_a_mass_grant_is_previewed_paid_once_and_reversed(site):
    await send(site, "/players/cod/freeze", reason="botting")
    preview = await site.admin.post("/grants/preview", **GRANT)
    assert "3 players will get 50 Gold each: 150 Gold in all" in text_of(preview.text)
    assert "No mass grant yet" in await site.admin.reads("/grants")

    first, again = [await site.admin.post("/grants", **hidden_fields(preview.text)) for _ in range(2)]
    assert "has started, for 3 players" in first.text and "Nothing was added" in again.text
    assert "Confirm" not in text_of((await site.admin.post("/grants/preview", **GRANT)).text)
    await work(site)
    said = await site.admin.reads(page := "/grants/grant?key=outage+%231")
    assert "Paid 2 of 3 players" in said and "1 player waiting. They are frozen." in said
    assert await gold(site) == [50, 50, 0]

    await send(site, "/players/ant/spends", items={"gold": 20})
    first, again = [await site.admin.post("/grants/reverse", key=GRANT["key"], reason="too much") for _ in range(2)]
    assert "its reversal has started" in first.text and "Nothing was done" in again.text
    await work(site)
    said = await site.admin.reads(page)
    assert "Taken back in full 1 player No longer held all of it 1 player Never paid 1 player" in said
    assert "Reverse…" not in said and await gold(site) == [0, 0, 0]


async def test_a_mass_grants_preview_says_what_is_wrong(site):
    for change, text in [
        ({"who": "list", "players": "ant\r\n\r\n ant \r\nnobody"}, "1 player will get"),
        ({"who": "list", "players": "ant\nnobody"}, "Not registered, and left out: nobody."),
        ({"who": "list"}, "choose the list and fill it in"),
        ({"players": "ant"}, "leave the list empty"),
        ({"amount0": -5}, "A grant gives at least 1."),
        ({"key": " "}, "Give the grant a name"),
    ]:
        assert text in text_of((await site.admin.post("/grants/preview", **GRANT | change)).text)


async def test_top_earners_are_those_of_the_api_by_template_and_date(site):
    for player_id, amount in [("ant", 500), ("bee", 500), ("cod", 100)]:
        await send(site, f"/players/{player_id}/grants", items={"gold": amount})
    assert "Gold gained 1 ant 500 1 bee 500 3 cod 100" in re.sub(
        "1 bee 500 1 ant 500", "1 ant 500 1 bee 500", await site.admin.reads("/top?until=2031-03-03")
    )
    (payout,) = (await send(site, "/players/cod/claims", board_id="main"))["payouts"]

    only = await site.admin.reads(f"/top?template={payout['contract']['name']}")
    assert f"gained 1 cod {payout['contract']['reward']['items']['gold']} Payouts" in only
    assert "Nobody gained any" in await site.admin.reads("/top?since=2031-03-04")
    assert "Swap them" in await site.admin.reads("/top?since=2031-03-04&until=2031-03-01")


async def test_captured_players_are_compared_by_arm_and_with_a_forecast(site):
    assert "No players have been captured" in await site.admin.reads("/live")
    rich = 0
    for number in range(80):
        rich += (await site.api.put(f"/players/p{number}")).json()["arms"]["wages"] == "rich"
        await send(site, f"/players/p{number}/claims", board_id="main")
    await set_clock(site, "2031-03-05T12:00:00Z")
    live = await site.get(LivePlay)
    await capture(live, await site.get(OutcomeWriter), await live.capture_survey(Period(days=2)), "live")

    assert f"Arm plain {80 - rich} players Arm rich {rich} players" in await site.admin.reads("/live")
    form = {"capture": "live", "experiment": "wages", "first": "plain"}
    assert "two different arms" in (await site.admin.post("/live/arms", second="plain", **form)).text
    page = await site.admin.finished(await site.admin.post("/live/arms", second="rich", **form))
    assert "Gold held 10 25 +15" in await site.admin.reads(page)
    assert (await site.admin.client.get(f"{page}/csv")).status_code == 404

    said = await site.admin.reads(await site.admin.forecast(pack=1, capture="live", days=9))
    assert "8 players against 83, over 2 days" in said and "Outcome Live players Forecast" in said
    assert re.search(
        "Version 1 beside live players finished .* Arm rich against Arm plain", await site.admin.reads("/live")
    )
