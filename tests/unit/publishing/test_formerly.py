"""A rename changes ids and nothing else."""

import re
from collections import Counter
from datetime import timedelta
from random import Random
from typing import get_args, get_origin

import msgspec
import pytest

from questledger.domain.players.commands import (
    Abandon,
    ChangeReputation,
    Complete,
    HandIn,
    Import,
    Issue,
    Reroll,
    Reverse,
    SetProgress,
    Settle,
    Spend,
    Underway,
)
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import KEYED_FIELDS
from questledger.domain.refusals import Refused
from questledger.domain.services.queries.journal_filter import JournalFilter
from tests.support.local_game import PLAYER, Game, refused

# `x@` is an id, which takes a suffix. `x@: {~` is where it is defined.
PACK = """
items: {gold@: {~}, ore@: {~}, badge@: {~}, sword@: {~ external: true}}
skills: {mining@: {~}}
factions:
  guild@: {~ max: 1000, caps: {dig@: {per_day: 25}}, spillover: {rivals@: {percent: -50}}, ranks: {
    member@: {~ from: 10, reward: {items: {badge@: 1, gold@: {min: 1, max: 900}}}}}}
  rivals@: {~}
boards:
  camp@: {~ max_active: 4}
  daily@: {~ offers: 2, rerolls: 1, max_active: 2, resets: "0 0 * * *"}
reward_tables:
  loot@: {~ entries: [{weight: 30, items: {ore@: {min: 1, max: 9}}}, {items: {sword@: 1}, pity: 4}]}
templates:
  welcome@: {~ max_completions: 1, reward: {items: {gold@: 5}, reputation: {guild@: 10}}}
  sequel@: {~ requires: {completed: [welcome@]}, cooldown: PT9H, reward: {skill_xp: {mining@: 3}}}
  dig@: {~ reward: {items: {gold@: {min: 1, max: 99}}, reputation: {guild@: 10}, tables: [loot@]},
    penalty: {items: {gold@: -1}}}
  haul@: {~ requires_to_complete: {rank: {guild@: member@}, not: {items: {badge@: 2}}}, time_limit: PT30H,
    objectives: {bring@: {~ hand_in: ore@, count: {min: 2, max: 6}}}, reward: {items: {gold@: 7}}}
  north@: {~ board: daily@, max_per_period: 1, reward: {items: {gold@: 1}}}
  south@: {~ board: daily@, max_per_period: 1, reward: {items: {gold@: 2}}}
  east@: {~ board: daily@, max_per_period: 1, reward: {items: {gold@: 3}}}
  west@: {~ board: daily@, max_per_period: 1, reward: {items: {gold@: 4}}}
"""
TEMPLATES = ["welcome", "sequel", "dig", "dig", "haul", "north", "south", "east", "west"]


def pack(suffix, formerly=None):
    listed = "" if formerly is None else rf"formerly: [\1{formerly}],"
    return re.sub(r"(\w+)@: \{~", rf"\1@: {{{listed}", PACK).replace("@", suffix)


def outcome(game, command):
    try:
        return game.run(command)
    except Refused as error:
        return error.refusal.code


def seen(game):
    """All that the player sees, without the suffixes of ids or what a publish changes."""
    me = game.me
    views = [sorted(each.items()) for each in (me.items, me.skill_xp, me.standings)]
    views += [me.active_contracts, game.board(PLAYER, "camp"), game.board(PLAYER, "daily")]
    return re.sub(r'_v\d|"pack_version":\d+', "", msgspec.json.encode(views).decode())


def random_command(random, game, issued, step):
    key, active = str(step), [each.contract_instance_id for each in game.me.active_contracts] or ["none"]
    return random.choice(
        [
            *[Issue(PLAYER, random.choice(TEMPLATES))] * 5,
            *[Complete(PLAYER, random.choice(active))] * 4,
            Issue(PLAYER, board_id="daily"),
            Abandon(PLAYER, random.choice(active)),
            HandIn(PLAYER, random.choice(active), "bring", 1, idempotency_key=key),
            Reverse(PLAYER, random.choice(issued or active)),
            Reroll(PLAYER, "daily", idempotency_key=key),
            Spend(PLAYER, {"gold": 3}, idempotency_key=key),
            ChangeReputation(PLAYER, "guild", random.choice([-9, 9]), source_id="dig", idempotency_key=key),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_play_through_renames_and_rollbacks_equals_play_without_them(seed):
    random, plain, renamed = Random(seed), Game(pack("")), Game(pack(""))
    publishes = [pack("_v1", ""), pack("_v2", "_v1"), pack("_v2"), pack(""), pack("_v1", ""), pack("_v3", "_v2")]
    issued = []
    for step in range(150):
        if step % 25 == 20:
            renamed.publish(publishes.pop(0))
        if random.random() < 0.1:
            for game in (plain, renamed):
                game.advance(timedelta(hours=7))
        command = random_command(random, plain, issued, step)

        expected, actual = outcome(plain, command), outcome(renamed, command)

        assert actual == expected if isinstance(expected, str) else type(actual) is type(expected)
        assert seen(renamed) == seen(plain), (step, command)
        if isinstance(command, Issue) and not isinstance(expected, str):
            issued.append(expected.contract.contract_instance_id)
    assert renamed.verify() == []


def test_a_player_who_was_away_keeps_everything_after_formerly_is_dropped():
    game = Game(pack(""))
    game.finish("welcome")
    before, entries = seen(game), game.journal(PLAYER).items

    for later in (pack("_v1", ""), pack("_v2", "_v1"), pack("_v2")):
        game.publish(later)

    assert seen(game) == before
    assert game.me.standings == {"guild_v2": 10, "rivals_v2": -5}
    assert game.journal(PLAYER).items == entries
    with refused("requirements_unmet"):
        game.issue("welcome_v2")


def test_the_journal_records_a_rename_once_and_still_sums_to_the_holdings():
    game = Game(pack(""))
    game.finish("welcome")
    game.finish("sequel")
    game.publish(pack("_v1", ""))

    game.run(Settle(PLAYER))
    game.run(Settle(PLAYER))

    entries = game.journal(PLAYER).items
    assert [entry.kind for entry in entries].count("rename") == 1
    assert ("ranks", "member", "member_v1", "guild_v1") in map(msgspec.structs.astuple, entries[-1].renames)
    for field, held in [("items", game.me.items), ("skill_xp", game.me.skill_xp), ("reputation", game.me.standings)]:
        total = Counter()
        for entry in entries:
            total.update(getattr(entry, field))
        assert {id_: amount for id_, amount in total.items() if amount} == held
    assert "The item gold is now gold_v1" in [line.text for line in game.story(PLAYER).items[-1].lines]
    assert game.verify() == []


@pytest.mark.parametrize("suffix", ["", "_v1"])
def test_history_filters_take_either_id_and_span_the_rename(suffix):
    game = Game(pack(""))
    game.finish("dig")
    game.publish(pack("_v1", ""))
    game.finish("dig_v1")

    entries = game.journal(PLAYER, only=JournalFilter(template_id=f"dig{suffix}")).items
    first = game.deltas(PLAYER, f"guild{suffix}", limit=3)
    rest = game.deltas(PLAYER, f"guild{suffix}", first.next_cursor, 3)

    assert [entry.kind for entry in entries] == ["issue", "complete"] * 2
    assert [each.delta_amount for each in first.items + rest.items] == [10, -10, 10, 10]
    assert {each.template_id for each in game.contracts(PLAYER).items} == {"dig_v1"}


def test_a_pause_follows_a_rename_and_its_rollback():
    game = Game(pack(""))
    game.pause("dig")
    game.publish(pack("_v1", ""))
    game.pause("welcome_v1")

    assert [each.template_id for each in game.pauses()] == ["dig_v1", "welcome_v1"]
    assert not game.pause("dig_v1").changed
    assert game.resume("dig_v1").changed
    game.finish("dig_v1")
    game.publish(pack(""))
    with refused("template_paused"):
        game.issue("welcome")


def test_an_import_may_use_old_ids_and_may_be_replaced_after_a_rename():
    game = Game(pack(""))
    game.run(Import(PLAYER, items={"gold": 1}))
    game.publish(pack("_v1", ""))

    game.run(
        Import(
            PLAYER,
            items={"gold": 9},
            completions=["welcome"],
            paid_ranks={"guild": ["member"]},
            active_contracts=[Underway("haul", {"bring": 1})],
        )
    )
    game.shift("guild", 20)

    assert game.me.items == {"gold_v1": 9}
    assert game.progress(game.me.active_contracts[0].contract_instance_id) == {"bring_v1": 1}
    assert "welcome_v1" not in game.offers("camp")


def test_support_may_name_an_objective_by_its_old_id():
    game = Game("templates: {hunt: {objectives: {wolfs: {event: kill, count: 9}}}}")
    contract = game.issue("hunt")
    game.publish("templates: {hunt: {objectives: {wolves: {formerly: [wolfs], event: kill, count: 9}}}}")

    game.run(SetProgress(PLAYER, contract, "wolfs", 4, idempotency_key="k", reason="ticket"))

    assert game.progress(contract) == {"wolves": 4}


@pytest.mark.parametrize(
    ("items", "code"),
    [
        ("{coin: {}, gold: {}}", "id_reused"),
        ("{coin: {}, gem: {}, other: {formerly: [gold]}}", "id_reused"),
        ("{coin: {formerly: [gem]}}", "id_reused"),
        ("{coin: {formerly: [gem]}, gem: {}}", "invalid_pack"),
        ("{coin: {formerly: [x]}, gem: {formerly: [x]}}", "invalid_pack"),
    ],
)
def test_an_old_id_is_never_reused_and_two_things_never_merge(items, code):
    game = Game("items: {gold: {}, gem: {}}")
    game.publish("items: {coin: {formerly: [gold]}, gem: {}}")

    with refused(code):
        game.publish(f"items: {items}")


def test_every_field_of_a_player_that_is_keyed_by_an_id_is_renamed():
    fields = msgspec.structs.fields(Player)

    keyed = {each.name for each in fields if get_origin(each.type) is dict and get_args(each.type)[0] is not int}

    # A pity key is no id, ticks and resets are under a thing's first id, and contributions are read under each id.
    assert keyed - {"pity_keys", "ticks", "resets", "contributions"} == KEYED_FIELDS.keys()


@pytest.mark.parametrize("order", [1, -1])
def test_reversals_take_back_a_rank_that_was_paid_under_both_ids(order):
    pack = """
items: {gem: }
factions: {guild: {ranks: {friend: {from: 25, reward: {items: {gem: 7}}}}}}
templates: {job: {reward: {reputation: {guild: 30}}}}
"""
    game, renamed = Game(pack), pack.replace("guild", "order")
    first = game.finish("job")
    game.publish(renamed, force=True)
    second = game.finish("job")
    game.publish(renamed.replace("{ranks:", "{formerly: [guild], ranks:"))

    for receipt in (first, second)[::order]:
        game.run(Reverse(PLAYER, receipt.contract.contract_instance_id))

    assert not game.me.items.get("gem")
    game.finish("job")
    assert game.me.items == {"gem": 7}
