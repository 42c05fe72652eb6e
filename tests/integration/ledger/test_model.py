"""Random play on the sample pack gives the same answers on memory and PostgreSQL, and books that balance."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from questledger.adapters.packs import SAMPLE_PACK
from questledger.adapters.text.timeline import worded
from questledger.domain.players import commands as c
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.refusals import Refusal
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.simulation.attributes import fitting
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

PLAYERS = ["p1", "p2", "p3"]
WHY = {"reason": "a ticket"}


def some_command(dice, pack, player, ended):
    """A command that is often sensible for this player, and sometimes not."""
    id_, keyed, facts = (
        player.player_id,
        {"idempotency_key": f"k{dice.randrange(10**4)}"},
        {"level": dice.randint(1, 20)},
    )
    item, faction, board = (dice.choice(list(each)) for each in (pack.items, pack.factions, pack.boards))
    choices = [
        *[c.Issue(id_, board_id=board, facts=facts)] * 5,
        c.Issue(id_, dice.choice(list(pack.templates)), facts=facts, **keyed),
        c.Complete(id_, dice.choice(ended)),
        c.Reroll(id_, "daily", facts=facts, **keyed),
        c.Grant(id_, {item: dice.randint(1, 30)}, {dice.choice(list(pack.skills)): 40}, **keyed),
        c.Spend(id_, {item: dice.randint(1, 30)}, **keyed),
        c.ChangeReputation(id_, faction, dice.randint(-20, 30), **keyed),
        c.SetStanding(id_, faction, dice.randint(-50, 50), **keyed),
        *[c.Reverse(id_, dice.choice(ended[-12:]))] * 3,
        c.Correct(id_, {item: dice.randint(-9, 9)}, **keyed, **WHY),
        c.Import(id_, standings={faction: 3}),
        *([c.Unfreeze(id_, **WHY)] * 12 if player.frozen else [c.Freeze(id_, **WHY)] * (dice.random() < 0.5)),
    ]
    if player.active_contracts:
        contract = dice.choice(player.active_contracts)
        named = contract.contract_instance_id
        ended.append(named)
        choices += [c.Complete(id_, named, facts)] * 4 + [dice.choice([c.Abandon, c.Fail])(id_, named)]
        choices += [kind(id_, named, **WHY) for kind in (c.Void, c.Reterm, c.Reterm, c.ForceComplete)]
        for name, goal in contract.objectives.items():
            choices.append(c.SetProgress(id_, named, name, dice.randint(0, goal.target), **keyed, **WHY))
            attributes = {key: fitting(wanted, 0) for key, wanted in goal.where.items()}
            events = [c.Event(f"e{dice.randrange(500)}", goal.event, dice.randint(1, 99), attributes) for _ in range(2)]
            choices += (
                [c.HandIn(id_, named, name, **keyed)]
                if goal.hand_in
                else [c.Report(id_, events, facts)] * 5 * bool(goal.event)
            )
    return dice.choice(choices)


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in (1, 2))])
async def test_both_stores_give_identical_receipts_and_balanced_books(seed, database, database_url):
    dice, text, now, ended = random.Random(seed), SAMPLE_PACK.read_text(), datetime(2030, 3, 25, tzinfo=UTC), ["none"]
    async with open_stack(pack=text, test_clock=True) as memory:
        await database.fetch("INSERT INTO realm (secret, test_clock) VALUES (%s, true)", (memory.identity.secret,))
        async with open_stack(database_url, pack=text) as postgres:
            pack, sides, seen = await memory.packs.get(), (memory, postgres), Counter()
            commands = [c.Import("p1", {"credits": 40}, completions=["intro"]), *map(c.Register, PLAYERS)]
            for step in range(200):
                paused = dice.choice(list(pack.templates))
                now += timedelta(minutes=dice.choice([0, 0, 1, 20, 400]))
                for side in sides:
                    await (await side.get(PlayerStore)).set_test_now(now)
                    if step % 10 == 9:
                        await change_rules(side, replace(pack, names=f"step {step}"), paused)

                ours, theirs = [await side.run_all(commands) for side in sides]

                assert msgspec.json.encode(ours) == msgspec.json.encode(theirs)
                seen.update(each.code if isinstance(each, Refusal) else type(each).__name__ for each in ours)
                players = [await memory.queries.player(dice.choice(PLAYERS)) for _ in range(dice.randint(1, 5))]
                commands = [some_command(dice, pack, player, ended) for player in players]
                commands += commands[: dice.randrange(2)]

            assert seen["Completed"] > 10 and seen["EventsReceipt"] > 10 and not seen["internal_error"]
            assert seen["Reversal"] and seen["Adjusted"] and seen["Freezing"]
            for player_id in PLAYERS:
                await check_books(sides, player_id)
            for side in sides:
                replay = await side.replay()
                assert replay.replayed > 200 and replay.mismatches == []


async def change_rules(side, pack, paused):
    pauses = await side.get(Pauses)
    for pause in await pauses.all():
        await pauses.resume(pause.template_id, "test")
    await pauses.pause(paused, "test")
    await side.packs.publish(pack, "test")


async def check_books(sides, player_id):
    stories = []
    for side in sides:
        await side.run(c.Settle(player_id))
        journal, contracts, deltas, timeline = [
            (await read(player_id, limit=1000)).items
            for read in (side.history.journal, side.history.contracts, side.history.deltas, side.history.timeline)
        ]
        # Each store numbers its revisions in its own way, and an entry's hash covers its revision.
        journal = [replace(entry, revision=None, hash="") for entry in journal]
        stories.append(
            (
                await side.queries.player(player_id),
                journal,
                contracts,
                deltas,
                [worded(each).lines for each in timeline],
            )
        )
        assert await side.mismatches() == []
    assert stories[0] == stories[1]
    player, journal, _, _, chapters = stories[0]
    for field, held in (("items", player.items), ("skill_xp", player.skill_xp), ("reputation", player.standings)):
        total, told = Counter(), Counter()
        for entry, lines in zip(journal, chapters, strict=True):
            total.update(getattr(entry, field))
            for line in lines:
                if line.asset and line.asset.kind.field == field and not line.is_external:
                    told[line.asset.id] += line.amount
        assert dict(total) == dict(told) == held
