import pytest
from msgspec.structs import replace

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited, refused

PACK = """
items: {gold: {}, ore: {}, chip: {external: true}}
skills: {combat: {}}
factions:
  guild:
    ranks:
      nobody: {from: -100}
      known: {from: 10, reward: {items: {gold: 10}}}
      friend: {from: 40, reward: {items: {gold: 40}}}
      hero: {from: 70, reward: {items: {gold: 70}}}
      legend: {from: 90, reward: {items: {gold: 90}}}
    spillover: {thieves: {percent: -50}}
  thieves: {}
templates:
  intro: {max_completions: 1}
  sequel: {requires: {completed: [intro]}}
  hunt: {objectives: {kills: {event: kill, count: 5}}, auto_complete: true, reward: {items: {ore: 7}}}
"""
RECORD = c.Import(
    PLAYER,
    {"gold": 5},
    {"combat": 9},
    {"Guild": 50},
    {"intro": 1},
    {"guild": ["hero"]},
    [c.Underway("hunt", {"kills": 4})],
)


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def test_an_import_is_one_entry_that_pays_and_triggers_nothing(game):
    finished = [c.Underway("hunt", {"kills": 99})]

    receipt = game.run(replace(RECORD, player_id="new", active_contracts=finished))

    (entry,), player = game.journal("new").items, game.player("new")
    assert (player.items, player.skill_xp, player.standings) == (entry.items, entry.skill_xp, entry.reputation)
    assert (player.items, player.standings, receipt.rank_rewards) == ({"gold": 5}, {"guild": 50}, [])
    assert [(each.source_kind, each.delta_amount) for each in game.deltas("new").items] == [("import", 50)]
    assert player.active_contracts[0].objectives["kills"].current == 5


def test_play_goes_on_from_what_was_imported(game):
    game.run(RECORD)

    game.report("kill")

    assert (game.me.items, game.offers()) == ({"gold": 5, "ore": 7}, ["sequel", "hunt"])


def test_ranks_that_were_held_or_paid_never_pay_again(game):
    game.run(RECORD)
    game.shift("guild", -50)

    assert [each.rank for each in game.shift("guild", 95).rank_rewards] == ["legend"]


def test_the_same_record_again_changes_nothing_even_after_play(game):
    game.run(RECORD)
    game.report("kill")

    assert game.run(RECORD).replayed and game.me.items == {"gold": 5, "ore": 7}


def test_a_corrected_record_replaces_the_first_until_the_player_plays(game):
    corrected = c.Import(PLAYER, {"ore": 2}, completions=["hunt", "hunt"])
    game.run(RECORD)

    game.run(corrected)

    me = game.me
    assert (me.items, me.standings, me.active_contracts) == ({"gold": 0, "ore": 2}, {"guild": 0}, [])
    assert game.export(PLAYER)["completions"] == {"hunt": 2}
    game.issue("intro")
    with refused("player_has_played"):
        game.run(RECORD)


def test_a_player_who_began_here_is_never_overwritten(game):
    game.grant(items={"gold": 1})

    with refused("player_has_played"):
        game.run(RECORD)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"items": {"silver": 1}}, "unknown_item"),
        ({"items": {"chip": 1}}, "external_item"),
        ({"items": {"gold": -1}}, "invalid_request"),
        ({"items": {"gold": 1, "GOLD": 2}}, "invalid_request"),
        ({"standings": {"guild": 101}}, "invalid_delta"),
        ({"completions": {"outro": 1}}, "unknown_template"),
        ({"paid_ranks": {"guild": ["king"]}}, "unknown_rank"),
        ({"active_contracts": [c.Underway("hunt", {"pets": 1})]}, "unknown_objective"),
        ({"active_contracts": [c.Underway("hunt"), c.Underway("intro")]}, "active_contract_exists"),
    ],
)
def test_a_bad_record_registers_nobody(game, fields, code):
    with refused(code):
        game.run(replace(RECORD, player_id="new", **fields))
    with refused("player_not_found"):
        game.player("new")


PARTS = [
    c.Import(PLAYER, paid_ranks={"guild": ["hero"]}, merge=True),
    c.Import(PLAYER, {"gold": 5}, merge=True),
    c.Import(PLAYER, active_contracts=[c.Underway("hunt", {"kills": 4})], merge=True),
    c.Import(PLAYER, standings={"guild": 50}, completions=["intro"], merge=True),
    c.Import(PLAYER, {"ore": 2}, active_contracts=[c.Underway("hunt")], merge=True),
]


def test_merged_imports_keep_what_the_earlier_ones_brought_and_are_safe_to_repeat(game):
    assert not any(game.run(part).replayed for part in PARTS)

    assert all(game.run(part).replayed for part in PARTS)
    assert (game.me.items, game.me.standings) == ({"gold": 5, "ore": 2}, {"guild": 50})
    assert game.me.active_contracts[0].objectives["kills"].current == 4 and game.offers() == ["sequel"]
    assert [each.rank for each in game.shift("guild", 45).rank_rewards] == ["legend"]
    assert game.run(PARTS[-1]).replayed


def test_a_merged_import_corrects_what_it_names(game):
    game.run(RECORD)

    game.run(c.Import(PLAYER, {"gold": 0}, {}, {"guild": 10}, {}, {}, [c.Underway("hunt", {"kills": 1})], merge=True))

    assert (game.me.items, game.me.skill_xp) == ({"gold": 0}, {"combat": 9})
    assert game.me.active_contracts[0].objectives["kills"].current == 1
    assert [each.rank for each in game.shift("guild", 70).rank_rewards] == ["friend"]


def test_a_record_that_was_merged_can_then_replace_the_whole_import(game):
    game.run(RECORD)
    game.run(PARTS[-1])

    game.run(replace(PARTS[-1], merge=False))

    assert (game.me.items, game.me.skill_xp) == ({"gold": 0, "ore": 2}, {"combat": 0})


def test_a_merged_completion_cannot_close_a_contract_that_is_active(game):
    game.run(c.Import(PLAYER, active_contracts=[c.Underway("intro")]))

    with refused("requirements_unmet"):
        game.run(c.Import(PLAYER, completions=["intro"], merge=True))


def test_zeros_do_not_make_a_record_new(game):
    game.run(RECORD)
    game.report("kill")

    assert game.run(replace(RECORD, items={"gold": 5, "ore": 0}, merge=True)).replayed


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_listed_rank_stays_paid_when_a_later_import_lowers_the_standing(game, is_renamed):
    game.run(c.Import(PLAYER, standings={"guild": 50}, paid_ranks={"guild": ["friend"]}))
    if is_renamed:
        game.publish(edited("friend: {", "ally: {formerly: [friend], ", text=PACK))

    game.run(c.Import(PLAYER, standings={"guild": 5}, merge=True))
    game.shift("guild", 45)

    assert game.me.items == {"gold": 10}


def test_an_import_keeps_the_mass_grants_of_an_item_that_was_renamed(game):
    game.run(c.MassGrant(PLAYER, 1, "gift", {"ore": 500}, idempotency_key="gift"))
    game.publish(edited("ore: {}", "iron: {formerly: [ore]}", "ore: 7", "iron: 7", text=PACK))

    game.run(c.Import(PLAYER, {"iron": 100}))

    assert game.me.items == {"iron": 600}
