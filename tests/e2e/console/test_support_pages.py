"""What support staff are told: figures as they are paid, the cause of each, and only the actions that work."""

import re
from uuid import uuid4

import pytest

from tests.support.browsers import hidden_fields, text_of
from tests.support.console import KEY, Desk, contract_of, site_with

pytestmark = pytest.mark.anyio

MINUS = "\N{MINUS SIGN}"
PACK = """
multiplier_percent: {min: 50, max: 200}
items: {gold: {name: Gold}, relic: {}}
factions:
  guild:
    name: The Guild
    max: 100
    ranks: {friend: {from: 20, name: Good Friend, reward: {items: {gold: 7}}}}
    caps: {chore: {per_day: 8}}
boards: {main: {max_active: 2}}
templates:
  haul:
    name: Long Haul
    objectives: {load: {event: load, count: 2}}
    reward: {items: {gold: 50}}
    penalty: {items: {gold: -5}}
  gated: {name: Gated, objectives: {go: {event: go}}, requires_to_complete: {items: {gold: 999}}}
  fetch: {objectives: {bring: {hand_in: gold, count: 3}}}
  oath: {name: The Oath, max_completions: 1, reward: {items: {gold: 10}, reputation: {guild: 25}}}
  sequel: {name: The Sequel, requires: {completed: [oath]}}
  chore: {reward: {reputation: {guild: 5}}}
  outsider: {name: Outsider, requires: {not: {rank: {guild: friend}, items: {gold: 1}}}}
"""
GRANT = {"what0": "item:gold", "amount0": 5, "reason": "sorry"}


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with site_with(tmp_path_factory.mktemp("support"), PACK) as site:
        yield site


async def send(site, path, **body):
    (await site.api.post(path, json=body, headers={"idempotency-key": uuid4().hex})).raise_for_status()


async def preview(site, path, **form):
    return await site.admin.post(path + "/preview", **{"reason": "because"} | form)


async def test_a_confirmation_that_is_refused_says_that_nothing_was_done_and_names_what_is_short(site):
    await site.api.put(player := "/players/short")
    await send(site, f"{player}/grants", items={"gold": 9})
    previewed = await preview(site, f"{player}/do/correct", what0="item:gold", amount0=-8)
    await send(site, f"{player}/spends", items={"gold": 5})
    refused = await site.admin.post(f"{player}/do/correct", **hidden_fields(previewed.text))
    assert "Nothing was done. The player would need 8 Gold (has 4)." in text_of(refused.text)


async def test_a_ticket_is_shown_found_by_a_part_and_warned_of_when_used_again(site):
    await site.api.put(player := "/players/ticket")
    assert "already used" not in await site.admin.does(f"{player}/do/grant", **GRANT, ticket="#ZD-4471")
    for path in ("", "/timeline?correlation=zd-44"):
        assert "#ZD-4471" in await site.admin.reads(player + path)
    assert "Nothing matches" in await site.admin.reads(f"{player}/timeline?correlation=9")
    again = await preview(site, f"{player}/do/grant", **GRANT, ticket="zd-4471")
    assert "This ticket was already used: Received a grant , by admin" in text_of(again.text)


async def test_contracts_show_what_was_and_will_be_paid(site):
    player = "/players/paid"
    id_ = await contract_of(site, "paid", "haul", multiplier_percent=150)
    progress = await site.admin.does(f"{player}/do/set_progress", contract=id_, what="load", amount=2)
    assert "It will pay 75 Gold." in progress
    await send(site, f"{player}/contracts/{id_}/complete")
    await send(site, f"{player}/contracts/{await contract_of(site, 'paid', 'haul')}/fail")
    await contract_of(site, "paid", "haul", multiplier_percent=50)
    listed = await site.admin.reads(f"{player}/contracts")
    assert re.findall(r"#\d (.*?) just now", listed) == [
        "active Will pay 25 Gold",
        f"failed {MINUS}5 Gold",
        "completed 75 Gold",
    ]


async def test_a_confirmation_is_not_applied_if_its_effect_has_changed(site):
    player, id_ = "/players/spender", await contract_of(site, "spender", "oath", complete=True)
    reverse, freeze = [await preview(site, f"{player}/do/{kind}", contract=id_) for kind in ("reverse", "freeze")]
    await send(site, f"{player}/spends", items={"gold": 15})
    await send(site, f"{player}/freeze", reason="A chargeback")
    seq = (await site.api.get(player)).json()["seq"]

    reverse = await site.admin.post(f"{player}/do/reverse", **hidden_fields(reverse.text))
    freeze = text_of((await site.admin.post(f"{player}/do/freeze", **hidden_fields(freeze.text))).text)

    assert (await site.api.get(player)).json()["seq"] == seq
    assert "Nothing was done." in text_of(reverse.text) and "no longer has it: 15 Gold" in text_of(reverse.text)
    assert "it is already so" in freeze and "admin froze this player just now : A chargeback" in freeze
    assert "Done." in (await site.admin.post(f"{player}/do/reverse", **hidden_fields(reverse.text))).text
    page = await site.admin.reads(f"{player}/contracts/{id_}")
    assert "because" in page and "left a shortfall of 15 Gold" in page


async def test_a_reversal_that_a_colleague_made_first_is_not_called_done_and_no_notice_returns(site):
    player, id_ = "/players/second", await contract_of(site, "second", "chore", complete=True)
    previewed = await preview(site, f"{player}/do/reverse", contract=id_)
    await send(site, f"{player}/contracts/{id_}/reverse", reason="first")
    reply = await site.admin.post(f"{player}/do/reverse", **hidden_fields(previewed.text))
    assert "Nothing was done: admin had already done it" in reply.text
    assert "Nothing was done" not in (await site.admin.client.get(reply.url)).text


async def test_a_finished_contract_says_why_it_is_unpaid_and_paying_it_warns_of_a_pause(site):
    player, id_ = "/players/unpaid", await contract_of(site, "unpaid", "gated")
    await send(site, f"{player}/events", events=[{"id": "1", "type": "go"}])
    for path in ("", f"/contracts/{id_}"):
        assert "It cannot be paid now. Needs at least 999 Gold (has 0)." in await site.admin.reads(player + path)
    await send(site, "/templates/gated/pause")
    assert "The template Gated is paused" in await site.admin.reads(f"{player}/contracts/{id_}")
    forced = await preview(site, f"{player}/do/force_complete", contract=id_)
    assert "Gated is paused . This pays it anyway." in text_of(forced.text)


async def test_a_board_locks_what_the_api_would_refuse_and_says_what_the_player_has(site):
    await contract_of(site, "full", "oath", complete=True)
    board = await site.admin.reads(path := "/players/full/boards")
    assert "at least Good Friend with The Guild (has Good Friend) and at least 1 Gold (has 17)." in board
    for template_id in ("haul", "chore"):
        await contract_of(site, "full", template_id)
    assert "The Sequel Pays nothing. The board has no free slot, so it can only be claimed" in await site.admin.reads(
        path
    )
    await send(site, "/players/full/freeze", reason="x")
    assert "The Sequel The player is frozen." in (await site.admin.reads(path)).partition("Locked")[2]


async def test_the_preview_of_a_reversal_names_the_rank_reward_and_what_opens(site):
    id_ = await contract_of(site, "ranked", "oath", complete=True)
    said = await site.admin.does("/players/ranked/do/reverse", contract=id_)
    assert "The Oath will be reversed." in said
    assert "include the reward of the rank Good Friend with The Guild (7 Gold). It can be earned again." in said
    assert "It opens The Oath, Outsider. It locks The Sequel." in said


async def test_only_actions_that_would_work_are_offered(site):
    async def offered(path=""):
        return re.findall(r'/do/(\w+)[?"]', (await site.admin.client.get(f"/players/offers{path}")).text)

    id_ = await contract_of(site, "offers", "fetch")
    assert await offered(f"/contracts/{id_}") == [
        "grant",
        "correct",
        "set_standing",
        "freeze",
        "force_complete",
        "void",
    ]
    await send(site, f"/players/offers/contracts/{id_}/abandon")
    await send(site, "/players/offers/freeze", reason="x")
    assert await offered(f"/contracts/{id_}") == ["correct", "set_standing", "unfreeze"]


async def test_filters_take_a_templates_name_and_keep_the_page_when_refused(site):
    await contract_of(site, "filter", "haul")
    assert "Took a contract" in await site.admin.reads("/players/filter/timeline?template=long h")
    for query, cause in (("template=the", "2 templates match"), ("since=20265-01-01", "year-month-day")):
        page = await site.admin.reads(f"/players/filter/timeline?{query}")
        assert cause in page and "Clear the filters" in page
    id_ = await contract_of(site, "filter2", "haul")
    below = await preview(site, "/players/filter2/do/set_progress", contract=id_, what="load", amount=-1)
    assert "Progress must be at least 0." in below.text


async def test_a_confirmation_after_signing_out_says_so_and_returns_to_its_filled_form(site):
    await site.api.put("/players/late")
    desk = await Desk(site.app).sign_in(KEY)
    form = hidden_fields((await desk.post("/players/late/do/grant/preview", **GRANT)).text)
    await desk.client.post("/sign-out")
    dropped = await desk.post("/players/late/do/grant", **form)
    assert "nothing was done" in dropped.text
    back = await desk.post("/sign-in", key=KEY, next=hidden_fields(dropped.text)["next"])
    assert back.url.path == "/console/players/late/do/grant" and 'value="sorry"' in back.text
    assert (await site.api.get("/players/late")).json()["items"] == {}


async def test_a_trace_names_its_cap_and_sums_after_the_bounds_are_lowered_and_a_dropped_item_is_adjusted(site):
    for _ in range(3):
        await contract_of(site, "trace", "chore", complete=True)
    await send(site, "/players/trace/grants", items={"relic": 2}, reputation={"guild": 500})
    later = PACK.replace("max: 100", "max: 60").replace("per_day: 8", "per_day: 9").replace(", relic: {}", "")
    (await site.api.post("/pack?force=true", content=later)).raise_for_status()

    trace = await site.admin.reads("/players/trace/timeline?number=reputation:guild")

    steps = re.findall(rf"([+{MINUS}]\d+|0) (?:The Guild|because).*? → (\d+)", trace)
    assert steps == [(f"{MINUS}40", "60"), ("+92", "100"), ("0", "8"), ("+3", "8"), ("+5", "5")]
    assert trace.count("cut from +5 by the cap on chore, of 8 a day") == 2
    assert "cut from +500 by the highest standing, 100" in trace
    assert "relic (no longer in the pack)" in await site.admin.reads("/players/trace/do/correct")
    assert f"relic 2 {MINUS}2 0" in await site.admin.does("/players/trace/do/correct", what0="item:relic", amount0=-2)
