from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items: {gold: , star: , dust: }
counters: {species: {event: seen, mode: distinct, of: kind}}
experiments: {richer: {arms: {plain: 3, rich: 1}}}
boards: {main: {max_active: 9}}
reward_tables:
  rare: {entries: [{items: {star: 1}}]}
  banner:
    entries:
      - {weight: 6, tables: [rare], pity: {by: 90, rises_from: 74, step_percent: 6, key: five}}
      - {weight: 994}
  left: &shared {entries: [{weight: 0, items: {star: 1}, pity: {by: 4, key: shared}}, {items: {dust: 1}}]}
  right: *shared
  both: {entries: [{tables: [left, right]}]}
templates:
  pull: {reward: {tables: [banner]}}
  left: {reward: {tables: [left]}}
  right: {reward: {tables: [right]}}
  both: {reward: {tables: [both]}}
  plain: {requires: {experiment: {richer: plain}}}
  rich: {requires: {experiment: {richer: rich}}}
  haul:
    parameters: {crates: {min: 10, max: 99}, port: [rock, abbey]}
    name: {en: "Haul {crates} crates to {port}", de: "Bringe {crates} Kisten nach {port}"}
    objectives:
      deliver: {event: delivered, where: {port: {parameter: port}}, count: {formula: crates}}
    reward: {items: {gold: {formula: "(40 if port == 'abbey' else 0) + 9 * crates"}}}
  braces: {name: "Use {curly} braces"}
  duel: {cooldown: PT1H, cooldown_after: [abandoned], time_limit: PT1M}
  festival:
    available: {every: "0 10 20 12 *", for: P14D}
    objectives: {go: {event: went}}
    penalty: {items: {gold: -1}}
"""


@pytest.fixture
def game():
    return Game(PACK)


def test_soft_pity_gives_the_published_mean(game):
    for _ in range(80):
        game.claim("pull", quantity=100)

    # The pulls between hits have a standard deviation of 24, so this allows three standard errors.
    assert 8000 / game.me.items["star"] == pytest.approx(62.3, abs=6.4)


def test_soft_pity_rises_from_its_first_roll():
    pack = PACK.replace("by: 90, rises_from: 74, step_percent: 6", "by: 90, rises_from: 3, step_percent: 50")
    game, waits = Game(pack.replace("weight: 6,", "weight: 0,")), Counter()
    for _ in range(350):
        before = game.me.pity.get("five", 0)
        game.claim("pull")
        waits[before + 1] += not game.me.pity["five"]

    assert set(+waits) == {3, 4}
    assert waits[3] / waits.total() == pytest.approx(0.5, abs=0.15)


def test_tables_share_a_pity_key(game):
    stars = []
    for template_id in ("left", "right") * 4:
        game.claim(template_id)
        stars.append(game.me.items.get("star", 0))

    assert stars == [0, 0, 0, 1, 1, 1, 1, 2]


def test_a_pity_key_advances_once_a_pull_and_hits_once(game):
    game.claim("both", quantity=3)
    assert game.me.pity == {"shared": 3}

    game.claim("both")

    assert (game.me.pity, game.me.items) == ({"shared": 0}, {"dust": 7, "star": 1})


def test_a_pity_key_outlives_an_edit_and_a_reversal(game):
    payouts = game.claim("left", quantity=3).payouts
    game.run(c.Reverse(PLAYER, payouts[0].contract.contract_instance_id))
    game.publish(PACK.replace("{weight: 0, items: {star: 1}", "{weight: 0, items: {gold: 5}"))

    game.claim("right")

    assert game.me.items["gold"] == 5


def test_an_import_takes_counters_and_pity(game):
    game.run(c.Import(PLAYER, counters={"species": ["wolf", "bear"]}, pity={"shared": 3}))

    game.report("seen", kind="wolf")
    game.claim("left")

    assert (game.me.counters, game.me.items) == ({"species": 2}, {"star": 1})
    with refused("unknown_pity"):
        game.run(c.Import("other", pity={"rare": 3}))


def test_parameters_are_pinned_at_issue_and_fill_counts_filters_rewards_and_names(game):
    (offer,) = (each for each in game.board(PLAYER, "main").offers if each.template_id == "haul")
    crates, port = offer.parameters["crates"], offer.parameters["port"]
    contract_id = game.issue("haul")
    game.publish(PACK.replace("min: 10, max: 99", "min: 1, max: 2").replace("9 * crates", "crates"))

    assert game.report("delivered", 99, port="elsewhere").reason == "filtered_out"
    game.report("delivered", crates, port=port)
    receipt = game.run(c.Complete(PLAYER, contract_id))

    assert receipt.contract.name == offer.name == f"Haul {crates} crates to {port}"
    assert game.me.items == {"gold": 9 * crates + 40 * (port == "abbey")}


def test_braces_stay_where_there_are_no_parameters(game):
    assert game.finish("braces").contract.name == "Use {curly} braces"


def test_each_player_gets_one_arm_by_weight_and_it_is_journaled(game):
    arms = Counter()
    for number in range(400):
        game.run(c.Register(player := f"player {number}"))
        (arm,) = {"plain", "rich"} & set(game.offers(player=player))
        assert game.player(player).arms == {"richer": arm}
        arms[arm] += 1
    game.finish("braces")

    assert arms["rich"] == pytest.approx(100, abs=26)
    assert [each.arms for each in game.journal(PLAYER).items if each.arms] == [game.me.arms]


def test_a_cooldown_follows_only_the_endings_that_it_lists(game):
    game.issue("duel")
    game.advance(timedelta(minutes=1))
    game.run(c.Abandon(PLAYER, game.issue("duel")))

    with refused("requirements_unmet"):
        game.issue("duel")
    game.advance(timedelta(hours=1))
    assert game.issue("duel")


def test_a_window_recurs_and_withdraws_its_contracts_when_it_closes(game):
    game.grant(items={"gold": 5})
    contract_id = game.issue("festival")
    assert game.contract(PLAYER, contract_id).expires_at == datetime(2030, 1, 3, 10, tzinfo=UTC)

    game.advance(timedelta(days=2))
    with refused("requirements_unmet") as facts:
        game.issue("festival")

    assert (game.status(contract_id), game.me.items["gold"]) == ("expired", 5)
    game.now = facts["unmet"][0].needed.from_
    assert (game.now, bool(game.issue("festival"))) == (datetime(2030, 12, 20, 10, tzinfo=UTC), True)
