from itertools import groupby

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.content.odds import odds_of
from questledger.domain.players.commands import Abandon, Complete
from tests.support.local_game import PLAYER, Game, refused

LOOT = """
items: {scrap: {}, chip: {external: true}, credits: {}}
factions: {guild: {}}
multiplier_percent: {min: 50, max: 200}
reward_tables:
  loot:
    entries:
      - {weight: 90, items: {scrap: {min: 1, max: 3}}}
      - {weight: 10, items: {chip: 1}, pity: 8}
templates:
  dig: {reward: {tables: [loot]}}
  haul: {reward: {items: {credits: 15}, reputation: {guild: -3}, tables: [loot]}}
"""


def granted(receipt):
    return {each.item_id: each.quantity for each in receipt.outcome.granted_items}


def test_a_table_keeps_its_published_odds_and_its_pity():
    game = Game(LOOT)

    drops = [granted(game.finish("dig")) for _ in range(3000)]

    chips = ["chip" in drop for drop in drops]
    pack = parse_pack(LOOT)
    common, rare = odds_of(pack.reward_tables["loot"], pack)
    assert (rare.chance, common.long_run_chance + rare.long_run_chance) == (0.1, pytest.approx(1))
    assert sum(chips) / 3000 == pytest.approx(rare.long_run_chance, abs=0.015)
    assert max(len(list(run)) for hit, run in groupby(chips) if not hit) == 7
    assert {drop["scrap"] for drop in drops if "scrap" in drop} == {1, 2, 3}


def test_two_pities_that_fall_due_together_both_pay():
    game = Game("""
        items: {a: {}, b: {}}
        reward_tables:
          loot: {entries: [{weight: 1}, {weight: 0, items: {a: 1}, pity: 2}, {weight: 0, items: {b: 1}, pity: 2}]}
        templates: {dig: {reward: {tables: [loot]}}}
    """)

    assert [granted(game.finish()) for _ in range(2)] == [{}, {"a": 1, "b": 1}]


def test_loot_cannot_be_shopped_for():
    honest, shopper = Game(LOOT), Game(LOOT)

    for attempt in range(30):
        shopper.run(Abandon(PLAYER, shopper.issue("dig")))

        assert granted(shopper.finish("dig", seed_bucket=f"try-{attempt}")) == granted(honest.finish("dig"))


def test_loot_depends_on_the_secret():
    one, two = Game(LOOT, secret=b"one"), Game(LOOT, secret=b"two")

    assert [granted(one.finish("dig")) for _ in range(20)] != [granted(two.finish("dig")) for _ in range(20)]


@pytest.mark.parametrize(
    ("at_issue", "at_completion", "credits", "standing"), [(150, None, 22, -4), (200, 50, 7, -1), (None, None, 15, -3)]
)
def test_a_multiplier_scales_the_templates_own_reward(at_issue, at_completion, credits, standing):
    game, plain = Game(LOOT), Game(LOOT)

    receipt = game.run(
        Complete(PLAYER, game.issue("haul", multiplier_percent=at_issue), multiplier_percent=at_completion)
    )

    assert granted(receipt) == granted(plain.finish("dig")) | {"credits": credits}
    assert game.me.standings == {"guild": standing}


def test_a_multiplier_outside_the_packs_bounds_is_refused():
    with refused("invalid_multiplier"):
        Game(LOOT).issue("haul", multiplier_percent=201)
    game = Game("templates: {job: {}}")
    with refused("invalid_multiplier"):
        game.run(Complete(PLAYER, game.issue(), multiplier_percent=150))


@pytest.mark.parametrize(
    "later", ["{}", LOOT.replace("credits: 15", "credits: 999").replace("min: 1, max: 3", "min: 50, max: 60")]
)
def test_a_contract_keeps_its_terms_and_tables_whatever_is_published(later):
    game, untouched = Game(LOOT), Game(LOOT)
    id_ = game.issue("haul")

    game.publish(later)

    assert game.run(Complete(PLAYER, id_)).outcome == untouched.finish("haul").outcome
    assert game.verify() == []


def test_an_external_item_stays_external_after_the_pack_drops_it():
    game = Game("items: {chip: {external: true}}\ntemplates: {job: {reward: {items: {chip: 1}}}}")
    id_ = game.issue()
    game.publish("{}")

    assert game.run(Complete(PLAYER, id_)).deliveries[0].items == {"chip": 1}
    assert game.me.items == {}


def test_a_pity_count_stays_with_its_entry_when_the_table_is_edited():
    pack = """
        items: {chip: {}, gem: {}}
        reward_tables: {loot: {entries: [{weight: 1}, %s {weight: 0, items: {chip: 1}, pity: 3}]}}
        templates: {dig: {reward: {tables: [loot]}}}
    """
    game = Game(pack % "")
    game.finish(), game.finish()

    game.publish(pack % "{weight: 0, items: {gem: 1}, pity: 2},")

    assert [granted(game.finish()) for _ in range(2)] == [{"chip": 1}, {"gem": 1}]
