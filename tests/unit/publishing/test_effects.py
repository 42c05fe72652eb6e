"""What a publish says about existing players, and what it refuses."""

import json
from functools import partial

import pytest

from questledger.adapters.memory.stores import MemoryPlayerStore
from questledger.adapters.packs import parse_pack
from questledger.domain.content.renames import NO_RENAMES
from questledger.domain.content.strictness import loosened
from questledger.domain.players.commands import Register
from tests.support import local_game
from tests.support.local_game import Game, refused

PACK = """
items: {gold: {}, gem: {}, snowflake: {}}
skills: {mining: {}}
factions: {guild: {max: 1000, ranks: {membr: {from: 10, reward: {items: {gem: 1}}}}}}
boards: {main: {}, dialy: {offers: 1, resets: "0 4 * * *"}}
reward_tables: {loot: {entries: [{weight: 1}, {weight: 0, items: {gem: 2}, pity: 9}]}}
templates:
  welcom: {max_completions: 1, reward: {items: {gold: 5}, skill_xp: {mining: 1}, tables: [loot]}}
  chore: {board: dialy}
  hunt_june: {max_completions: 1, objectives: {hunt: {event: kill, where: {kind: rat}}}, reward: {items: {gold: 9}}}
  errand: {reward: {items: {snowflake: 1}}}
"""


edited = partial(local_game.edited, text=PACK)


@pytest.fixture
def game():
    """One player who has a little of everything, and one who has nothing."""
    game = Game(PACK)
    game.run(Register("idle"))
    for template_id in ("welcom", "chore", "errand"):
        game.finish(template_id)
    game.issue("hunt_june")
    game.report("kill", kind="rat")
    game.shift("guild", 900)
    return game


@pytest.mark.parametrize(
    ("edit", "kind", "path"),
    [
        (("welcom", "welcome"), "looks_renamed", "templates.welcom"),
        (("welcom", "intro"), "looks_renamed", "templates.welcom"),
        (("welcom", "welcome", "gold: 5", "gold: 6"), "looks_renamed", "templates.welcom"),
        (("hunt_june", "hunt_june_2"), "looks_renamed", "templates.hunt_june"),
        (("membr", "fellow"), "looks_renamed", "factions.guild.ranks.membr"),
        (("guild", "union"), "looks_renamed", "factions.guild"),
        (("gold", "credits"), "looks_renamed", "items.gold"),
        (("mining", "digging"), "looks_renamed", "skills.mining"),
        (("dialy", "morning"), "looks_renamed", "boards.dialy"),
        (("loot", "chest"), "looks_renamed", "reward_tables.loot"),
        (("max: 1000", "max: 100"), "standings_cut", "factions.guild"),
        (("gold: {}", "gold: {external: true}"), "made_external", "items.gold"),
        (("welcom: {max_completions: 1,", "welcom: {"), "limit_lifted", "templates.welcom"),
        (("gem: 2", "gold: 2"), "pity_lost", "reward_tables.loot"),
    ],
)
def test_an_unsafe_change_is_refused_by_name_unless_forced(game, edit, kind, path):
    with refused("unsafe_change") as facts:
        game.publish(edited(*edit))
    published = game.publish(edited(*edit), force=True)

    assert [(each.kind, each.path, each.players) for each in facts["effects"] if each.unsafe] == [(kind, path, 1)]
    assert (published.current.version, published.effects) == (2, facts["effects"])
    refusal, _, forced = game.audit_log()[-3:]
    assert (refusal["event"], forced["event"]) == ("pack_refused", "pack_forced")
    assert path in refusal["detail"] and path in forced["unsafe"][0]


@pytest.mark.parametrize(
    ("edit", "effects"),
    [
        (("hunt_june", "hunt_july"), [("removed", "templates.hunt_june")]),
        (("hunt_june", "hunt_juno", "rat", "bat"), [("removed", "templates.hunt_june")]),
        (("welcom: {", "harvest: {available: {from: 2030-02-01}, "), []),
        (("errand", "errands"), []),
        ((", snowflake: {}", ", egg: {}", "errand: {reward: {items: {snowflake", "easter: {reward: {items: {egg"),
            [("removed", "items.snowflake")]),
        (("max: 1000", "max: 900"), []),
        (("ranks: {", "ranks: {hero: {from: 500, reward: {items: {gem: 5}}}, "),
            [("rank_due", "factions.guild.ranks.hero")]),
        (("welcom: {", "welcome: {formerly: [welcom], "), [("renamed", "templates.welcome")]),
    ],
)  # fmt: skip
def test_a_safe_change_is_published_with_its_counts(game, edit, effects):
    published = game.publish(edited(*edit))

    assert [(each.kind, each.path, each.players) for each in published.effects] == [(*each, 1) for each in effects]


def test_a_change_that_concerns_no_player_is_not_unsafe():
    assert Game(PACK).publish(edited("welcom", "welcome", "max: 1000", "max: 100")).effects == []


def test_players_are_not_read_for_an_edit_that_cannot_affect_them(game, monkeypatch):
    monkeypatch.delattr(MemoryPlayerStore, "page")

    assert game.publish(edited("gold: 5", "gold: 6", "max: 1000", "max: 2000") + "  extra: {}").changed


def test_a_player_who_was_away_during_a_rename_is_counted(game):
    renamed = ("guild: {", "union: {formerly: [guild], ")
    game.publish(edited(*renamed))

    (effect,) = game.effects(edited(*renamed, "max: 1000", "max: 100"))

    assert (effect.kind, effect.path, effect.players) == ("standings_cut", "factions.union", 1)


@pytest.mark.parametrize(
    ("edit", "kind"), [(("welcom", "welcome"), "looks_renamed"), (("max: 1000", "max: 100"), "standings_cut")]
)
def test_removing_content_first_does_not_hide_an_unsafe_change(game, edit, kind):
    game.publish("{}")

    assert [each.kind for each in game.effects(edited(*edit))] == [kind]


def test_a_rollback_meets_the_same_rule(game):
    game.publish(edited("max: 1000", "max: 2000"))
    game.shift("guild", 500)

    with refused("unsafe_change"):
        game.rollback()
    assert game.rollback(force=True).current.version == 3


def test_an_old_id_returns_only_by_a_rollback_or_with_formerly(game):
    game.publish(edited("welcom: {", "welcome: {formerly: [welcom], "))

    with refused("unsafe_change") as facts:
        game.publish(edited("gold: 5", "gold: 6"))
    back = game.effects(edited("welcom: {", "welcom: {formerly: [welcome], "))

    assert facts["effects"][0].kind == "old_id_returns"
    assert not any(each.unsafe for each in back + game.rollback().effects)


def test_formerly_that_comes_after_a_forced_rename_adds_both_holdings_up(game):
    game.publish(edited("gold", "coin", "welcom", "welcome"), force=True)
    game.grant(items={"coin": 2})

    game.publish(
        edited("gold", "coin", "coin: {}", "coin: {formerly: [gold]}", "welcom: {", "welcome: {formerly: [welcom], ")
    )
    game.grant(items={"gold": 1})

    assert (game.me.items["coin"], "gold" in game.me.items, game.verify()) == (8, False, [])
    assert "welcome" in [each.template_id for each in game.board("p1", "main").locked]


EXPECTING = "items: {gold: {}}\nexpectations: {%s}"
RICH = "rich: {reach: {items: {gold: 100}}, by_day: 5, at_least_percent: 50}"


@pytest.mark.parametrize(
    ("old", "new", "is_weaker"),
    [
        ("50", "40", True),
        ("50", "60", False),
        ("by_day: 5", "by_day: 9", True),
        ("by_day: 5", "by_day: 2", False),
        ("100", "10", True),
        ("100", "200", False),
        ("at_least", "at_most", True),
        ("by_day", "given: played_minutes > 900, by_day", True),
        ("rich", "wealthy", False),
    ],
)
def test_an_expectation_is_weakened_if_it_could_pass_what_it_refused(old, new, is_weaker):
    packs = [parse_pack(EXPECTING % each) for each in (RICH, RICH.replace(old, new))]

    assert bool(list(loosened(*packs, NO_RENAMES))) == is_weaker


def test_an_expectation_follows_a_rename():
    text = EXPECTING % f"{RICH}, wage: {{mean: earned_gold, by_day: 1, at_most: 5}}"
    renamed = text.replace("gold", "coin").replace("coin: {}", "coin: {formerly: [gold]}")

    assert Game(text).effects(renamed) == []


def test_dropping_an_expectation_is_refused():
    game = Game(EXPECTING % RICH)

    with refused("unsafe_change") as facts:
        game.publish(EXPECTING % "")

    assert [(each.kind, each.path) for each in facts["effects"]] == [("expectation_dropped", "expectations.rich")]


PROFILED = """
items: {gold: {}}
templates: {hunt: {objectives: {prey: {event: kill}}, reward: {items: {gold: 1}}}}
expectations: {modest: {mean: earned_gold, by_day: 1, at_most: 50}}
profile: {worlds: 20, events: {kill: {per_hour: 9}}, spending: {gold: {percent: 5}}, players: {all: {share: 1}}}
"""


@pytest.mark.parametrize(
    ("old", "new", "paths"),
    [
        ("per_hour: 9", "per_hour: 1", ["events.kill"]),
        ("percent: 5", "percent: 90", ["spending.gold"]),
        ("share: 1", "session_minutes: 1", ["players.all.session_minutes"]),
        ("share: 1", "avoid: [hunt]", ["players.all.avoid.hunt"]),
        ("players: {", "players: {idle: {}, ", ["players.idle"]),
        ("worlds: 20", "worlds: 1", ["worlds"]),
        ("worlds: 20", "start: '2031-01-01T00:00:00Z'", []),
        ("kill", "haul", []),
    ],
)
def test_a_profile_edit_weakens_the_expectations_unless_new_content_needs_it(old, new, paths):
    effects = Game(PROFILED).effects(PROFILED.replace(old, new))

    assert [(each.kind, each.path, each.unsafe) for each in effects] == [
        ("expectation_weakened", f"profile.{path}", True) for path in paths
    ]


def test_a_profile_follows_a_rename():
    renamed = PROFILED.replace("gold", "coin").replace("coin: {}", "coin: {formerly: [gold]}")

    assert Game(PROFILED).effects(renamed) == []


@pytest.mark.parametrize(
    "use",
    [
        {"reward": {"items": {"ore": 1}}},
        {"objectives": {"bring": {"hand_in": "ore"}}},
        {"requires_to_complete": {"items": {"ore": 1}}},
    ],
)
def test_an_item_that_only_a_contract_under_way_names_cannot_be_renamed_unnoticed(use):
    pack = json.dumps({"items": {"ore": {}}, "templates": {"job": use}})
    game = Game(pack)
    assert game.effects(pack.replace('"ore"', '"ores"')) == []
    game.issue("job")

    with refused("unsafe_change") as facts:
        game.publish(pack.replace('"ore"', '"ores"'))

    assert [(each.kind, each.path, each.players) for each in facts["effects"]] == [("looks_renamed", "items.ore", 1)]


def test_removing_a_faction_counts_the_contracts_under_way_that_need_one_of_its_ranks():
    ranks = {"guild": {"ranks": {"member": {"from": 10}}}}
    game = Game(
        json.dumps({"factions": ranks, "templates": {"job": {"requires_to_complete": {"rank": {"guild": "member"}}}}})
    )
    game.issue("job")

    effects = game.effects(json.dumps({"templates": {"job": {}}}))

    assert [(each.kind, each.path, each.players) for each in effects] == [("removed", "factions.guild", 1)]
