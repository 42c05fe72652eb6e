"""What the console says of costs, choices, counters, time rules, experiments and pity."""

import html
import re

import pytest

from tests.support.browsers import text_of
from tests.support.console import contract_of, report, send, set_clock, site_with

pytestmark = pytest.mark.anyio

MINUS = "\N{MINUS SIGN}"
PACK = """
multiplier_percent: {min: 50, max: 200}
items:
  gold: {name: Gold, start: 30}
  gem: {name: Gem}
  energy: {name: Energy, start: 10, regenerates: {amount: 2, every: PT5M, up_to: 10}}
factions:
  season: {name: The Season, min: 0, resets: "0 0 1 * *"}
counters:
  wolves: {name: Wolves Slain, event: wolf}
  dailies: {name: Dailies Done, ledger_event: contract_completed, where: {board: daily}, resets: "0 4 * * *"}
experiments:
  prices: {name: Price Test, arms: {low: 1, high: 0}}
boards:
  main: {}
  daily: {auto_issue: true, resets: "0 4 * * *"}
reward_tables:
  banner:
    name: The Banner
    entries: [{weight: 0, items: {gem: 1}, pity: {by: 10, key: rare}}, {items: {gold: 1}}]
templates:
  pull: {name: Pull, cost: {items: {energy: 3}}, reward: {tables: [banner]}}
  yacht: {name: Yacht, cost: {items: {gold: 900}}, reward: {items: {gem: 5}}}
  dear: {name: Dear, max_completions: 1, requires: {experiment: {prices: high}, counters: {wolves: 50}}}
  wolfbane: {name: Wolfbane, max_completions: 1, objectives: {hunt: {counter: wolves, count: 3}}}
  either:
    name: Either
    objectives_needed: 1
    objectives: {walk: {event: walk}, win: {ledger_event: item_gained, where: {item: {not: gold}}}}
    reward: {items: {gold: 10}, choose: {coins: {items: {gold: 5}}, shiny: {items: {gem: 1}}}}
  haul:
    name: Haul {crates}
    available: {every: "0 0 * * 1", for: P2D}
    parameters: {crates: {min: 7, max: 7}, port: [abbey]}
    cost: {items: {gold: {formula: crates + 1}}}
    objectives: {go: {event: go, where: {port: {parameter: port}}}}
  prestige: {name: Prestige, reward: {items: {gem: 1}, resets: {factions: [season], counters: [wolves]}}}
  cull: {name: Cull, board: daily, auto_complete: true, max_per_period: 1, objectives: {hunt: {event: rat, count: 2}}}
"""
P = "/players/ant"


@pytest.fixture
async def site(tmp_path):
    async with site_with(tmp_path, PACK, test_clock=True) as site:
        await set_clock(site, "2031-03-03T12:00:00Z")  # A Monday.
        await site.api.put(P)
        yield site


async def follow(site, path, text):
    """What the page behind a link says."""
    page = (await site.admin.client.get(path)).text
    target = re.search(rf'href="/console([^"]*)"[^>]*>(<b>)?{text}<', page)
    return await site.admin.reads(html.unescape(target[1]))


async def test_energy_has_its_next_tick_and_what_is_not_yet_journaled(site):
    await send(site, f"{P}/claims", template_id="pull")
    entries = (await site.api.get(P)).json()["seq"]
    await set_clock(site, "2031-03-03T12:07:00Z")

    summary = await site.admin.reads(P)
    assert "9 Energy Refills to 10 +1 in 3 minutes" in summary
    assert f"{entries} journal entries · last changed 7 minutes ago" in summary
    trace = await follow(site, P, "9")
    assert re.search(rf"Not yet in the journal .* \+2 Energy by regeneration .* {MINUS}3 Energy paid for Pull", trace)
    assert "Not yet in the journal" not in await site.admin.reads(f"{P}/timeline?number=item:gold")


async def test_counters_arms_pity_claims_and_seasons_lead_to_their_causes(site):
    page = f"{P}/progress"
    assert "the journal does not say so yet" in await site.admin.reads(page)
    await report(site, "ant", "wolf", 7)
    await send(site, f"{P}/claims", template_id="pull", quantity=2)
    await send(site, f"{P}/grants", reputation={"season": 40})

    said = await site.admin.reads(page)
    assert "Wolves Slain 7" in said and "Certain within 8 more rolls" in said and "Energy paid for Pull #2" in said
    wolves = await follow(site, page, "7")
    assert "advanced the counter Wolves Slain (now 7)" in wolves and "Pull" not in wolves
    assert "Is in the arm low of the experiment Price Test" in await follow(site, page, "In the arm low")
    assert "Roll 2 on The Banner" in await follow(site, page, "2 misses")
    assert "starts again from 0 at 04:00 every day (UTC)" in await follow(site, page, "0")

    await set_clock(site, "2031-04-02T00:00:00Z")
    reset = "Last reset on 1 Apr 2031, 00:00 UTC"
    assert f"{MINUS}40 The Season standing by a reset" in await follow(site, page, reset)
    await report(site, "ant", "wolf")
    assert re.search(rf"{MINUS}40 The Season standing by a reset.* The record", await follow(site, page, reset))


async def test_a_full_board_offers_what_can_be_claimed_and_says_why_the_rest_is_locked(site):
    await report(site, "ant", "wolf", 4)
    assert "Rolled crates: 7, port: abbey. Costs 8 Gold." in await site.admin.reads(f"{P}/boards")
    await contract_of(site, "ant", "haul")

    offered, _, locked = (await site.admin.reads(f"{P}/boards")).partition(" Locked ")
    assert "Wolfbane ready to claim Hunt · reads Wolves Slain 3 of 3" in offered
    assert "Costs 3 Energy. Pays 1 roll on The Banner. The board has no free slot, so it can only be claimed" in offered
    assert "Resets The Season standing, Wolves Slain." in offered
    assert "Yacht Costs 900 Gold (has 22)." in locked and "Either The board has no free slot." in locked
    assert "at least 50 on the counter Wolves Slain (has 4). Needs the arm high of Price Test (is in low)." in locked


async def test_an_automatic_contract_says_so_and_stays_locked_once_abandoned(site):
    assert "counts as taken" in await site.admin.reads(board := f"{P}/boards?board=daily")
    await report(site, "ant", "rat")
    (contract,) = (await site.api.get(P)).json()["active_contracts"]
    await site.api.post((path := f"{P}/contracts/{contract['contract_instance_id']}") + "/abandon")

    assert "Issued automatically" in await site.admin.reads(path)
    assert "Cull Abandoned or failed, so it is not issued again in this period." in await site.admin.reads(board)


async def test_a_template_states_its_terms(site):
    for template, text in [
        ("haul", "crates : 7 to 7 port : abbey"),
        ("haul", "Cost (crates + 1) Gold"),
        ("haul", "go with port {port}"),
        ("haul", "For 2 days, starting at 00:00 on Monday (UTC) It is open now, until 5 Mar 2031, 00:00 UTC."),
        ("either", "Any 1 of these"),
        ("either", "ledger event item_gained with item not gold"),
        ("either", "Coins: 5 Gold Shiny: 1 Gem"),
        ("wolfbane", "3 on the counter Wolves Slain"),
        ("prestige", "Resets The Season standing, Wolves Slain"),
        ("cull", "Issued Automatically"),
    ]:
        assert text in await site.admin.reads(f"/content/template?id={template}")


async def test_a_forced_completion_pays_the_option_that_was_chosen(site):
    id_ = await contract_of(site, "ant", "either", multiplier_percent=200)
    await report(site, "ant", "walk")

    waiting = await site.admin.reads(page := f"{P}/contracts/{id_}")
    assert "Its objectives are done" in waiting and "cannot be paid" not in waiting
    assert "Will pay 30 Gold (choice coins); or 20 Gold, 2 Gem (choice shiny)" in waiting
    assert "Gem 0 +2 2" in await site.admin.does(f"{P}/do/force_complete", contract=id_, choice="shiny")
    assert re.search("Paid 20 Gold, 2 Gem .* Shiny: 1 Gem chosen", await site.admin.reads(page))


async def test_a_counter_is_corrected_as_previewed_and_never_below_zero(site):
    await report(site, "ant", "wolf", 2)
    form = {"what0": "counters:wolves", "reason": "miscounted"}

    assert f"Wolves Slain (counter) 2 {MINUS}1 1" in await site.admin.does(f"{P}/do/correct", amount0=-1, **form)
    assert (await site.api.get(P)).json()["counters"] == {"wolves": 1}
    refused = await site.admin.post(f"{P}/do/correct/preview", amount0=-5, **form)
    assert "The counter Wolves Slain is at 1, and cannot go below zero." in text_of(refused.text)


async def test_a_prestige_warns_before_it_is_forced_and_offers_no_reversal(site):
    await report(site, "ant", "wolf", 2)
    id_ = await contract_of(site, "ant", "prestige")

    preview = await site.admin.does(f"{P}/do/force_complete", contract=id_)
    assert "cannot be reversed afterwards" in preview and f"Wolves Slain (counter) 2 {MINUS}2 0" in preview
    page = (await site.admin.client.get(f"{P}/contracts/{id_}")).text
    assert "/do/reverse" not in page and "It cannot be reversed" in page
