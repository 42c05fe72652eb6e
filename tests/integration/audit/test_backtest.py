"""Recorded play, paid by a draft."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest

from questledger.adapters.forecasts.backtest_tables import title_of
from questledger.adapters.packs import pack_from
from questledger.domain.players import commands as c
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.audit.recent_history import RecentHistory
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.backtests.backtest import Backtest
from questledger.domain.services.backtests.report import Figures, PlayerDifference
from questledger.entrypoints.container.scans import ProcessScanPool
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio

START, DAY = datetime(2090, 1, 1, tzinfo=UTC), timedelta(days=1)
PACK = {
    "items": {"iron": {}, "herb": {}},
    "factions": {"guild": {"ranks": {"friend": {"from": 15, "reward": {"items": {"herb": 7}}}}}},
    "boards": {"main": {"max_active": 5}},
    "templates": {
        "escort": {"reward": {"items": {"iron": 3}, "reputation": {"guild": 5}}},
        "hunt": {"objectives": {"kills": {"event": "kill", "count": 2}}, "reward": {"items": {"iron": 10}}},
        "dig": {"reward": {"items": {"herb": {"min": 1, "max": 1000}}}},
    },
}


def edited(**templates):
    pack = deepcopy(PACK)
    for id_, fields in templates.items():
        pack["templates"][id_] |= fields
    return pack


class Game:
    def __init__(self, stack):
        self.stack, self.keys = stack, iter(map(str, range(10**6)))

    async def at(self, day):
        await (await self.stack.get(PlayerStore)).set_test_now(START + day * DAY)

    async def take(self, player_id, template_id):
        await self.stack.run(c.Register(player_id))
        return (await self.stack.run(c.Issue(player_id, template_id))).contract.contract_instance_id

    async def finish(self, player_id, template_id, times=1):
        for _ in range(times):
            named = await self.take(player_id, template_id)
            for _ in range(2 * (template_id == "hunt")):
                await self.stack.run(c.Report(player_id, [c.Event(next(self.keys), "kill")]))
            assert (await self.stack.run(c.Complete(player_id, named))).contract.status == "completed"
        return named

    async def backtest(self, pack, day=None, **options):
        since = None if day is None else START + day * DAY
        return await (await self.stack.get(Backtest)).run(pack_from(pack), since, **options)


@pytest.fixture
async def game():
    async with open_stack(pack=str(PACK), test_clock=True) as stack:
        await (game := Game(stack)).at(0)
        yield game


def find(rows, id_):
    return next(each for each in rows if each.id == id_)


async def test_a_draft_is_compared_by_item_template_rank_and_player(stack):
    game = Game(stack)
    await stack.packs.publish(pack_from(PACK), "test")
    await game.at(1)
    for player_id, escorts, hunts in (("p1", 1, 2), ("p2", 2, 0), ("p3", 4, 0), ("p4", 2, 1)):
        await game.finish(player_id, "escort", escorts)
        if hunts:
            await game.finish(player_id, "hunt", hunts)
    draft = edited(
        escort={"reward": {"items": {"iron": 5}, "reputation": {"guild": 8}}}, hunt={"reward": {"items": {"iron": 6}}}
    )

    report = await game.backtest(draft, day=1)

    iron, friend = find(report.assets, "iron"), find(report.ranks, "guild:friend")
    assert (report.players, report.commands, report.differs, report.refused.draft) == (4, 34, True, 0)
    assert iron.net == iron.gained == Figures(57, 57, 63, 6)
    assert (iron.players_gaining, iron.players_losing) == (2, 1)
    assert [iron.percentiles[each].difference for each in (25, 50, 75, 95)] == [-6, 0, 4, 8]
    assert iron.gain_most == [PlayerDifference("p3", 12, 20, 8), PlayerDifference("p2", 6, 10, 4)]
    assert iron.lose_most == [PlayerDifference("p1", 23, 17, -6)]
    assert find(find(report.templates, "hunt").amounts, "iron").net == Figures(30, 30, 18, -12)
    assert find(report.templates, "escort").completed == Figures(9, 9, 9, 0)
    assert (friend.players, find(friend.amounts, "herb").net) == (Figures(1, 1, 3, 2), Figures(7, 7, 21, 14))


async def test_a_refused_command_is_counted_and_the_play_after_it_still_lines_up(game):
    await game.finish("p1", "escort", 3)
    await game.finish("p1", "dig", 3)
    await game.stack.run(c.Spend("p1", {"iron": 9}, idempotency_key="shop"))

    report = await game.backtest(edited(escort={"max_completions": 1}))

    assert {(each.command, each.code, each.count.draft) for each in report.refusals} == {
        ("issue", "requirements_unmet", 2),
        ("complete", "instance_not_found", 2),
        ("spend", "insufficient_items", 1),
    }
    assert (report.commands, round(report.refused_percent), report.players_refused.draft) == (14, 36, 1)
    assert find(report.templates, "escort").refused.draft == 4
    assert find(report.templates, "dig").amounts[0].net.difference == 0
    assert find(report.other_sources, "spend").amounts[0].net == Figures(-9, -9, 0, 9)


async def test_a_longer_contract_is_finished_by_later_play(game):
    await game.finish("p1", "hunt", 4)

    report = await game.backtest(edited(hunt={"objectives": {"kills": {"event": "kill", "count": 3}}}))

    assert find(report.templates, "hunt").completed == Figures(4, 4, 2, -2)


async def test_events_that_no_longer_advance_anything_are_counted(game):
    await game.finish("p1", "hunt")
    await game.stack.run(c.Report("p1", [c.Event("never counted", "kill")]))

    report = await game.backtest(edited(hunt={"objectives": {"kills": {"event": "tame"}}}))

    assert report.reports_unused.draft == 2


async def test_a_contract_from_before_the_window_keeps_its_terms_and_can_be_reversed(game):
    paid = await game.finish("p1", "escort")
    await game.finish("absent", "escort")
    underway = await game.take("p1", "escort")
    await game.at(2)
    await game.stack.run_all([c.Complete("p1", underway), c.Reverse("p1", paid)])
    await game.stack.run(c.Reverse("p1", await game.finish("p1", "escort")))

    report = await game.backtest(edited(escort={"reward": {"items": {"iron": 100}}}), day=1)

    iron = find(report.assets, "iron")
    assert (report.players_read, report.players, report.refused.draft) == (2, 1, 0)
    assert (iron.gained, iron.lost) == (Figures(6, 6, 103, 97), Figures(6, 6, 103, 97))


async def test_a_window_that_spans_a_publish_compares_the_draft_with_the_pack_in_force(game):
    await game.finish("p1", "escort")
    await game.at(1)
    await game.stack.packs.publish(pack_from(richer := edited(escort={"reward": {"items": {"iron": 10}}})), "test")
    await game.finish("p1", "escort")

    same = await game.backtest(richer)
    draft = await game.backtest(edited(escort={"reward": {"items": {"iron": 11}}}))

    assert (same.window.spans_publishes, same.differs) == (True, False)
    assert find(draft.assets, "iron").net == Figures(13, 20, 22, 2)


async def test_a_rename_is_no_difference(game):
    await game.finish("p1", "escort", 2)
    await game.at(2)
    await game.finish("p1", "escort")
    await game.finish("p1", "dig")
    renamed = {
        "items": {"iron": {}, "sage": {"formerly": ["herb"]}},
        "factions": {
            "guild": {"ranks": {"ally": {"from": 15, "formerly": ["friend"], "reward": {"items": {"sage": 7}}}}}
        },
        "boards": PACK["boards"],
        "templates": {
            "convoy": PACK["templates"]["escort"] | {"formerly": ["escort"]},
            "dig": {"reward": {"items": {"sage": {"min": 1, "max": 1000}}}},
        },
    }

    report = await game.backtest(renamed, day=1)

    assert not report.differs
    assert [each.id for each in (*report.templates, *report.ranks)] == ["convoy", "dig", "guild:ally"]


async def test_what_falls_due_after_the_last_command_is_counted(game):
    await game.finish("p1", "escort")
    await game.take("p1", "hunt")
    await game.at(3)

    report = await game.backtest(edited(hunt={"time_limit": "P1D", "penalty": {"items": {"iron": -2}}}))

    assert find(report.assets, "iron").lost == Figures(0, 0, 2, 2)


async def test_small_pages_and_other_processes_give_the_same_report(database_url, monkeypatch):
    async with open_stack(database_url, pack=str(PACK), test_clock=True) as stack:
        await (game := Game(stack)).at(0)
        for number in range(1, 13):
            await game.stack.run(c.Reverse(f"p{number}", await game.finish(f"p{number}", "escort", number % 4 + 1)))
        draft = edited(escort={"reward": {"items": {"iron": 1000}}})
        whole, sample = await game.backtest(draft), await game.backtest(draft, sample=5)
        monkeypatch.setattr(RecentHistory, "LIMIT", 5)
        monkeypatch.setattr(JournalScanner, "ROWS_AT_ONCE", 7)
        monkeypatch.setattr(JournalScanner, "RANGE_PLAYERS", 5)
        paged = await game.backtest(PACK)
        monkeypatch.setattr(ProcessScanPool, "PROCESS_ENTRIES", 50)

        assert await game.backtest(draft) == whole
        assert (paged.differs, paged.commands) == (False, whole.commands)
        assert (sample.players, sample.players_in_ledger) == (5, 12)


async def test_a_window_with_no_play_is_an_error(game):
    await game.finish("p1", "escort")

    assert await code_of(game.backtest(PACK, day=1)) == "nothing_to_backtest"


async def test_a_change_to_a_goal_is_named_as_untested():
    goal = {"event": "kill", "target": 2, "tiers": {"all": {"reward": {"items": {"iron": 1}}}}}
    async with open_stack(pack=str(PACK | {"goals": {"siege": goal}}), test_clock=True) as stack:
        await (game := Game(stack)).finish("ann", "hunt")
        harder = await game.backtest(PACK | {"goals": {"siege": goal | {"target": 200}}})
        renamed = await game.backtest(PACK | {"goals": {"war": goal | {"name": "War", "formerly": ["siege"]}}})

    assert (harder.goals_untested, renamed.goals_untested) == (["siege"], [])
    assert "not tested (siege)" in title_of(harder)[1] and "makes no difference" not in title_of(harder)[1]
