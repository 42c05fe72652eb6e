"""Real players as worlds, as groups, and as the start of a forecast."""

from datetime import UTC, date, datetime, timedelta

import pytest

from questledger.adapters.forecasts.capture import capture
from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import (
    Claim,
    Complete,
    Event,
    GoalReward,
    Grant,
    Import,
    Issue,
    MassGrant,
    Register,
    Report,
    ReverseMassGrant,
    Spend,
)
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.ports.outcomes import OutcomeWriter
from questledger.domain.refusals import Refused
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.forecasts.groups import compare_groups, compare_with_forecast, matched_to
from questledger.domain.services.forecasts.live import LivePlay, Period
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.simulation.study import studies_of, study_of
from tests.support.forecasts import play
from tests.support.wired_ledger import code_of, codes, open_stack

pytestmark = pytest.mark.anyio

PACK = """
timezone: Asia/Tokyo
items: {gold: }
factions: {guild: {ranks: {nobody: {from: -100}, member: {from: 20}}}}
templates: {dig: {reward: {items: {gold: 10}, reputation: {guild: 10}}}}
expectations: {busy: {where: idle_minutes > 0, at_most_percent: 5, by_day: 1}}
profile: {players: {one: {session_minutes: 5, errand_minutes: 5}}}
"""
# Midnight in Tokyo.
START = datetime(2031, 2, 28, 15, tzinfo=UTC)


async def at(stack, day, hour, *commands):
    await (await stack.get(PlayerStore)).set_test_now(START + timedelta(days=day - 1, hours=hour))
    results = await stack.run_all(commands)
    assert set(codes(results)) <= {"ok"}
    return results


async def dig(stack, day, hour, *ids):
    issued = await at(stack, day, hour, *(Issue(id_, "dig") for id_ in ids))
    await at(
        stack,
        day,
        hour + 0.1,
        *(Complete(each.contract.player_id, each.contract.contract_instance_id) for each in issued),
    )


async def captured(stack, **period):
    live = await stack.get(LivePlay)
    return await capture(live, await stack.get(OutcomeWriter), await live.capture_survey(Period(**period)), "live")


async def rows(stack, scope_id, *outcome_ids):
    (context,) = await (await stack.get(ContextRepository)).contexts([scope_id], outcome_ids)
    return sorted(zip(*(context.columns[id_].tolist() for id_ in outcome_ids), strict=True))


@pytest.fixture
async def game():
    async with open_stack(pack=PACK, test_clock=True) as stack:
        yield stack


async def test_a_capture_counts_each_players_days_from_their_joining(either_url, monkeypatch):
    monkeypatch.setattr(JournalScanner, "RANGE_PLAYERS", 1)
    monkeypatch.setattr("questledger.adapters.forecasts.capture.BLOCK_PLAYERS", 1)
    async with open_stack(either_url, PACK, test_clock=True) as stack:
        await at(stack, 1, 22, Register("early"))
        await dig(stack, 1, 23, "early")
        await at(stack, 2, 1, Import("moved", {"gold": 500}, standings={"guild": 30}))
        await at(stack, 3, 1, Grant("moved", {"gold": 7}, idempotency_key="gift"))
        await dig(stack, 3, 2, "early")
        await at(
            stack,
            4,
            9,
            Register("late"),
            *(Spend(id_, {"gold": 5}, idempotency_key="buy") for id_ in ("early", "moved")),
        )
        await at(stack, 5, 12)

        stored = await captured(stack)

        assert (stored.players, stored.too_new, stored.report.days, stored.report.worlds) == (2, 1, 3, 1)
        assert [each.result for each in stored.report.verdicts] == ["untested"]
        measures = ("item_gold", "earned_gold", "spent_gold", "completions_dig", "sessions", "days_to_guild_member")
        assert await rows(stack, "live", *measures) == [(20, 20, 0, 2, 3, 3), (502, 7, 5, 0, 1, 0)]
        assert await rows(stack, "live_day_2", *measures[:5]) == [(10, 0, 0, 1, 0), (507, 7, 0, 0, 0)]
        assert (await captured(stack, since=date(2031, 3, 2), days=1)).players == 2
        assert await code_of(captured(stack, until=date(2031, 3, 2), days=2)) == "too_little_play"


async def test_a_capture_follows_renames(game):
    await at(game, 1, 1, Register("p"))
    await dig(game, 1, 1, "p")
    renamed = PACK.replace("{gold: }", "{coin: {formerly: [gold]}}").replace("gold: 10", "coin: 10")
    await game.packs.publish(parse_pack(renamed.replace("{dig: {", "{mine: {formerly: [dig], ")), "test")
    await dig(game, 2, 1, "p")
    await at(game, 3, 0)

    await captured(game)

    measures = ("item_coin", "earned_coin", "spent_coin", "completions_mine")
    assert [await rows(game, f"live_day_{day}", *measures) for day in (1, 2)] == [[(10, 10, 0, 1)], [(20, 10, 0, 2)]]


async def test_groups_are_compared_with_welchs_interval(game):
    gifts = {f"p{number}": number + 1 + 100 * (number >= 10) for number in range(30)}
    await at(
        game, 1, 1, *map(Register, gifts), *(Grant(id_, {"gold": n}, idempotency_key="k") for id_, n in gifts.items())
    )
    await at(game, 2, 0)
    await captured(game)
    repository = await game.get(ContextRepository)

    found = await compare_groups(repository, "live", ("item_gold < 100", "item_gold > 100"))

    gap = found.gaps[0]
    assert (found.players, gap.means, gap.is_clear) == ((10, 20), (5.5, 120.5), True)
    # The standard error is the root of 55/60 + 35/20, and t at 27.9 degrees of freedom is 2.049.
    assert (gap.change.low, gap.change.high) == pytest.approx((115 - 3.346, 115 + 3.346), abs=0.005)
    assert found.series["item_gold"][1].p50 == [120.5]
    with pytest.raises(Refused, match="20 are in both"):
        await compare_groups(repository, "live", ("item_gold > 0", "item_gold > 100"))
    with pytest.raises(Refused, match="not a season"):
        await compare_groups(repository, "live_day_1", ("true", "false"))

    against = await compare_with_forecast(repository, "live", await play(study_of(parse_pack(PACK), worlds=10, days=1)))

    gaps = {each.outcome_id: each for each in against.gaps}
    assert gaps["completions_dig"].means == (0, 1)
    # A welcome gift is what a player starts with.
    assert gaps["earned_gold"].means == (0, 10)
    assert list(gaps).index("completions_dig") < list(gaps).index("item_gold")


async def test_a_capture_ends_each_day_as_a_read_would_under_the_rules_of_the_time():
    pack = """
    timezone: Asia/Tokyo
    items: {gas: {regenerates: {amount: 1, every: PT1H, up_to: 40}}, gold: }
    factions: {guild: {decays: {amount: 3, every: P1D}}}
    counters: {today: {event: kill, resets: "0 5 * * *"}}
    """
    async with open_stack(pack=pack, test_clock=True) as stack:
        gift = Grant("p", reputation={"guild": 10}, idempotency_key="gift")
        await at(stack, 1, 13.5, Register("p"), gift, Report("p", [Event("e", "kill")]))
        await at(stack, 3, 12, Spend("p", {"gas": 30}, idempotency_key="fly"))
        await at(stack, 5, 20.5)
        later = pack.replace("gold: ", "gold: {regenerates: {amount: 1, every: PT1H, up_to: 5}}")
        await stack.packs.publish(parse_pack(later), "test")
        await at(stack, 7, 1)

        (gas, *_) = (each for each in (await captured(stack)).report.economies if each.item_id == "gas")

        measures = ("item_gas", "earned_gas", "item_gold", "standing_guild", "counter_today")
        assert [(await rows(stack, f"live_day_{day}", *measures))[0] for day in range(1, 7)] == [
            (10, 10, 0, 10, 1),
            (34, 24, 0, 7, 0),
            (22, 18, 0, 4, 0),
            (40, 18, 0, 1, 0),
            (40, 0, 3, 0, 0),
            (40, 0, 5, 0, 0),
        ]
        assert sum(gas.sources.values()) == 70


async def test_a_forecast_beside_a_capture_repeats_its_mass_grants(game):
    await at(game, 1, 1, Register("p"), MassGrant("p", 1, "sorry", {"gold": 500}, idempotency_key="a"))
    await at(game, 1, 2, MassGrant("p", 1, "oops", {"gold": 70}, idempotency_key="b"))
    await at(game, 2, 1, ReverseMassGrant("p", 1, "oops", {"gold": 70}, idempotency_key="c"))
    await at(game, 3, 0)
    await captured(game)
    study = study_of(parse_pack(PACK), worlds=2, days=2)

    forecast = await play(await matched_to(await game.get(ContextRepository), "live", study))

    assert forecast.daily("item", "gold").tolist() == [[580, 580], [520, 520]]


@pytest.mark.parametrize(("stated", "start"), [(None, START), (START + timedelta(days=9), START + timedelta(days=9))])
async def test_a_forecast_beside_a_capture_starts_when_its_players_did_unless_told_otherwise(game, stated, start):
    await at(game, 1, 20, Register("p"))
    await at(game, 3, 0)
    await captured(game)
    (study,) = studies_of([parse_pack(PACK)], worlds=2, days=2, start=stated)

    matched = await matched_to(await game.get(ContextRepository), "live", study)

    assert matched.profile.start == start


@pytest.mark.parametrize(("kills", "was_paid", "earned"), [(10, False, 0), (99, False, 7), (100, True, 0)])
async def test_a_shared_goal_goes_on_from_what_real_players_gave(kills, was_paid, earned):
    pack = """
    timezone: Asia/Tokyo
    items: {gold: }
    goals: {war: {event: kill, target: 100, tiers: {all: {contributed: 1, reward: {items: {gold: 7}}}}}}
    profile: {each_session: [kill], players_per_goal: {war: 1}, players: {one: {}}}
    """
    async with open_stack(pack=pack, test_clock=True) as stack:
        payment = GoalReward("p", 1, "war", "", "all", 1, idempotency_key="goal")
        reports = [Report(id_, [Event("e", "kill", kills)]) for id_ in "pq"]
        await at(stack, 1, 1, *map(Register, "pq"), *reports, *[payment] * was_paid)
        await at(stack, 2, 1)
        study = await (await stack.get(LivePlay)).from_live(study_of(parse_pack(pack), worlds=2, days=2), Period())

    assert (await play(study)).through(("earned", "gold")).tolist() == [earned] * 2


async def test_a_capture_has_each_players_arm_and_counts_purchases_as_spent():
    pack = """
    items: {gold: {start: 100}}
    experiments: {price: {arms: {low: 1, high: 1}}}
    templates:
      low: {requires: {experiment: {price: low}}, cost: {items: {gold: 10}}}
      high: {requires: {experiment: {price: high}}, cost: {items: {gold: 30}}}
    """
    async with open_stack(pack=pack, test_clock=True) as stack:
        ids = [f"p{number}" for number in range(40)]
        await at(stack, 1, 10, *map(Register, ids))
        await stack.run_all([Claim(id_, arm, idempotency_key=arm) for id_ in ids for arm in ("low", "high")])
        await at(stack, 2, 10)
        (economy,) = (await captured(stack)).report.economies

        found = await compare_groups(await stack.get(ContextRepository), "live", ("arm_price_low", "arm_price_high"))

    means = {each.outcome_id: each.means for each in found.gaps}
    assert (sum(found.players), means["spent_gold"], means["item_gold"]) == (40, (10, 30), (90, 70))
    assert (economy.sources, economy.sinks.keys()) == ({}, {"cost of low", "cost of high"})


async def test_worlds_start_from_real_players_under_a_draft(game):
    await at(game, 1, 1, Import("rich", {"gold": 900}, standings={"guild": 50}), Register("poor"))
    await at(game, 1, 2, Issue("rich", "dig"))
    await dig(game, 1, 2, "poor")
    await dig(game, 2, 2, "poor")
    draft = parse_pack(PACK.replace("gold: 10", "gold: 25"))

    study = await (await game.get(LivePlay)).from_live(study_of(draft, worlds=4, days=2), Period())
    forecast = await play(study)

    assert study.profile.start == START + timedelta(days=1)
    ends = zip(
        *(
            forecast.through(each).tolist()
            for each in (("item", "gold"), ("earned", "gold"), ("days_to", "guild", "member"))
        ),
        strict=True,
    )
    assert sorted(ends) == [(60, 50, 1)] * 2 + [(950, 50, 0)] * 2


async def test_too_little_play_is_refused(game):
    await at(game, 1, 1, Register("p"))
    live = await game.get(LivePlay)
    assert await code_of(live.fit(Period(), play)) == "too_little_play"
    assert await code_of(live.from_live(study_of(parse_pack(PACK)), Period())) == "too_little_play"
