import random
from datetime import timedelta

import pytest

from questledger.domain.players.commands import Abandon, Reverse, SetStanding, Spend
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items: {credits: {}}
factions:
  dockers:
    ranks:
      hunted: {from: -100, reward: {items: {credits: 7}}}
      neutral: {from: -20, reward: {items: {credits: 1}}}
      trusted: {from: 40, reward: {items: {credits: 500}}}
      family: {from: 80, reward: {items: {credits: 9000}}}
    spillover: {customs: {percent: -50}, pilots: {percent: 100, limit: 10}}
  customs: {spillover: {dockers: {percent: -100}}}
  pilots: {}
  abbey: {min: 10, max: 50}
"""


@pytest.fixture
def game():
    return Game(PACK)


def applied(receipt):
    return [(delta.faction_id, delta.requested_amount, delta.delta_amount) for delta in receipt.deltas]


def test_a_missing_standing_reads_as_zero_within_the_bounds(game):
    assert (game.standing(PLAYER, " Dockers ").standing, game.standing(PLAYER, "dockers").rank) == (0, "neutral")
    assert (game.standing(PLAYER, "abbey").standing, game.standing(PLAYER, "abbey").rank) == (10, None)


@pytest.mark.parametrize(("amount", "standing"), [(15, 15), (250, 100), (-250, -100)])
def test_a_delta_is_clamped_and_logged_with_its_source(game, amount, standing):
    (delta,) = game.shift("pilots", amount, source_kind="quest_completion", source_id="q1").deltas

    assert (delta.requested_amount, delta.delta_amount, delta.resulting_standing) == (amount, standing, standing)
    assert (delta.source_kind, delta.source_id, delta.recorded_at) == ("quest_completion", "q1", game.now)
    assert game.deltas(PLAYER).items == [delta]
    assert game.standing(PLAYER, "pilots").standing == standing


def test_an_unknown_faction_is_refused_on_read_and_write(game):
    with refused("unknown_faction"):
        game.standing(PLAYER, "pirates")
    with refused("unknown_faction"):
        game.shift("pirates", 5)
    with refused("invalid_ids"):
        game.shift("", 5)


@pytest.mark.parametrize(
    ("amount", "code"),
    [(0, "invalid_delta"), (10**9 + 1, "invalid_delta"), (-(10**25), "invalid_delta"), (0.5, "invalid_request")],
)
def test_zero_oversized_and_fractional_deltas_are_refused(game, amount, code):
    with refused(code):
        game.shift("pilots", amount)


def test_standings_stay_in_bounds_and_equal_their_deltas_for_any_inputs(game):
    dice = random.Random(3)
    for _ in range(300):
        game.shift(
            dice.choice(["dockers", "customs", "pilots", "abbey"]),
            dice.choice([-1, 1]) * dice.choice([1, 7, 60, 10**9]),
        )
        assert all(-100 <= standing <= 100 for standing in game.me.standings.values())

    for faction_id, standing in game.me.standings.items():
        assert sum(delta.delta_amount for delta in game.deltas(PLAYER, faction_id, limit=1000).items) == standing
    assert 10 <= game.me.standings["abbey"] <= 50


def test_spillover_is_one_hop_and_truncates_toward_zero(game):
    assert applied(game.shift("dockers", 5)) == [("dockers", 5, 5), ("customs", -2, -2), ("pilots", 5, 5)]
    assert applied(game.shift("dockers", -5)) == [("dockers", -5, -5), ("customs", 2, 2), ("pilots", -5, -5)]


def test_spillover_flows_from_the_request_when_the_source_is_at_its_bound(game):
    game.run(SetStanding(PLAYER, "dockers", 100, idempotency_key="set"))

    receipt = game.shift("dockers", 30)

    assert applied(receipt) == [("dockers", 30, 0), ("customs", -15, -15), ("pilots", 30, 10)]
    assert (receipt.deltas[1].source_kind, receipt.deltas[1].source_id) == ("spillover", "dockers")


def test_setting_a_standing_touches_that_faction_alone(game):
    receipt = game.run(SetStanding(PLAYER, "dockers", 90, idempotency_key="set"))

    assert applied(receipt) == [("dockers", 90, 90)]
    assert (game.me.standings, game.me.items) == ({"dockers": 90}, {})
    with refused("invalid_delta"):
        game.run(SetStanding(PLAYER, "dockers", 101, idempotency_key="too-high"))


def test_shrunken_bounds_clamp_reads_and_are_logged_by_the_next_write(game):
    game.shift("pilots", 90)
    game.publish("factions: {pilots: {max: 50}}", force=True)

    assert (game.standing(PLAYER, "pilots").standing, game.me.standings, game.me.seq) == (50, {"pilots": 50}, 2)
    game.shift("pilots", -5)

    deltas = game.deltas(PLAYER).items
    assert [(d.source_kind, d.delta_amount) for d in deltas] == [
        ("manual", 90),
        ("bounds_adjustment", -40),
        ("manual", -5),
    ]
    assert game.standing(PLAYER, "pilots").standing == 45


def test_a_rank_pays_once_however_often_it_is_crossed(game):
    for _ in range(10):
        game.shift("dockers", 45)
        game.shift("dockers", -45)

    assert game.me.items == {"credits": 500}


def test_one_leap_pays_every_rank_on_the_way(game):
    receipt = game.shift("dockers", 100)

    assert [(each.rank, each.granted.items["credits"]) for each in receipt.rank_rewards] == [
        ("trusted", 500),
        ("family", 9000),
    ]


def test_the_starting_rank_pays_nothing_and_a_lower_one_pays_on_the_way_down(game):
    game.shift("dockers", -21)
    game.shift("dockers", 21)

    assert game.me.items == {"credits": 7}


def test_rank_rewards_that_raise_each_other_come_to_an_end():
    game = Game("""
        factions:
          a: {ranks: {up: {from: 10, reward: {reputation: {b: 10}}}, top: {from: 20, reward: {reputation: {b: 5}}}}}
          b: {ranks: {up: {from: 10, reward: {reputation: {a: 10}}}}}
    """)

    game.shift("a", 10)

    assert game.me.standings == {"a": 20, "b": 15}


def test_a_cap_stops_gains_from_its_source_only():
    game = Game("factions: {guild: {caps: {kill: {up_to: 20}}}}")

    assert applied(game.shift("guild", 30, source_kind="kill")) == [("guild", 30, 20)]
    assert applied(game.shift("guild", 30)) == [("guild", 30, 30)]
    assert applied(game.shift("guild", 5, source_kind="kill")) == [("guild", 5, 0)]
    assert applied(game.shift("guild", -5, source_kind="kill")) == [("guild", -5, -5)]


def test_a_daily_cap_on_a_template_reopens_at_the_packs_midnight():
    game = Game("""
        timezone: Asia/Tokyo
        factions: {guild: {caps: {errand: {per_day: 8}}}}
        templates: {errand: {reward: {reputation: {guild: 5}}}}
    """)

    gains = [game.finish().outcome.granted_reputation[0].amount for _ in range(3)]
    game.advance(timedelta(hours=3))

    assert gains == [5, 3, 0]
    assert game.finish().outcome.granted_reputation[0].amount == 5


@pytest.mark.parametrize(("amount", "standing"), [(10, 10), (20, 20), (30, 25), (60, 40), (100, 44), (-30, -30)])
def test_gains_diminish_band_by_band(amount, standing):
    game = Game("factions: {guild: {diminishing: [{from: 20, percent: 50}, {from: 40, percent: 10}]}}")

    game.shift("guild", amount)

    assert game.me.standings == {"guild": standing}


def test_a_rank_that_a_publish_put_below_the_player_pays_at_their_next_gain():
    game = Game(PACK)
    game.shift("dockers", 30)
    game.publish(PACK.replace("from: 40", "from: 25"))

    assert game.shift("dockers", -1).rank_rewards == []
    assert [each.rank for each in game.shift("dockers", 1).rank_rewards] == ["trusted"]


def test_a_rank_passed_by_an_outright_set_pays_only_once_it_is_earned(game):
    game.run(SetStanding(PLAYER, "dockers", 50, idempotency_key="set"))

    paid = [[each.rank for each in game.shift("dockers", amount).rank_rewards] for amount in (1, -20, 20)]

    assert paid == [[], [], ["trusted"]]


def test_a_penalty_pleases_a_rival_only_as_far_as_it_cost_the_player():
    game = Game(PACK + "templates: {job: {penalty: {reputation: {dockers: -40}}}}")

    for _ in range(10):
        game.run(Abandon(PLAYER, game.issue()))

    assert (game.me.standings["dockers"], game.me.standings["customs"]) == (-100, 50)


def test_a_reversed_rank_pays_again_only_if_its_reward_came_back():
    def credits_paid_again(spend):
        game = Game(PACK + "templates: {job: {reward: {reputation: {dockers: 40}}}}")
        id_ = game.finish().contract.contract_instance_id
        if spend:
            game.run(Spend(PLAYER, {"credits": 500}, idempotency_key="shop"))
        game.run(Reverse(PLAYER, id_))
        game.finish()
        return game.me.items["credits"]

    assert (credits_paid_again(spend=False), credits_paid_again(spend=True)) == (500, 0)


@pytest.mark.parametrize("step", [1, 3, 20, 60])
def test_fractions_are_carried_so_the_size_of_a_gain_does_not_matter(step):
    game = Game("""
        factions:
          port: {spillover: {ally: {percent: 25}, rival: {percent: -15}}}
          ally: {diminishing: [{from: 5, percent: 30}]}
          rival: {}
    """)

    for _ in range(60 // step):
        game.shift("port", step)

    assert (game.me.standings, game.verify()) == ({"port": 60, "ally": 8, "rival": -9}, [])


def test_a_multiplier_carries_its_fractions_of_reputation():
    game = Game("""
        multiplier_percent: {min: 50, max: 200}
        factions: {port: {}}
        templates: {job: {reward: {reputation: {port: 1}}}}
    """)

    for percent in (50, 50, 150, 150):
        game.finish(multiplier_percent=percent)

    assert game.me.standings == {"port": 4}


@pytest.mark.parametrize(("percent", "limit"), [(50, 30), (50, -30), (-50, 30), (-50, -30)])
def test_a_spillover_limit_stops_one_direction_only(percent, limit):
    game = Game({"factions": {"port": {"spillover": {"other": {"percent": percent, "limit": limit}}}, "other": {}}})
    toward = 20 if percent * limit > 0 else -20

    for amount in (toward, -toward, -toward, toward) * 3:
        game.shift("port", amount)
    assert game.me.standings["other"] == 0
    game.shift("port", 5 * toward)
    assert game.me.standings["other"] == limit


@pytest.mark.parametrize(("sign", "bound"), [(1, "max"), (-1, "min")])
def test_a_bound_that_is_tightened_and_put_back_gives_back_what_it_cut(sign, bound):
    game = Game({"factions": {"port": {bound: sign * 1000}}})
    game.shift("port", sign * 900)
    game.publish({"factions": {"port": {bound: sign * 100}}}, force=True)
    game.shift("port", sign)
    game.shift("port", -sign * 5)
    assert game.me.standings == {"port": sign * 95}

    game.publish({"factions": {"port": {bound: sign * 1000}}})

    assert game.me.standings == {"port": sign * 895}
    assert game.shift("port", sign).deltas[-1].resulting_standing == sign * 896
    assert (sum(each.delta_amount for each in game.deltas(PLAYER).items), game.verify()) == (sign * 896, [])


def test_a_standing_that_is_set_outright_gets_nothing_back_from_a_wider_bound():
    game = Game("factions: {port: {max: 1000}}")
    game.shift("port", 900)
    game.publish("factions: {port: {max: 100}}", force=True)
    game.run(SetStanding(PLAYER, "port", 50, idempotency_key="set"))

    game.publish("factions: {port: {max: 1000}}")

    assert game.me.standings == {"port": 50}


@pytest.mark.parametrize("kind", ["contract_failure", "contract_expiry", "set"])
def test_a_callers_source_kind_is_only_a_label(kind):
    def play(source_kind):
        game = Game(PACK)
        game.shift("dockers", 30, source_kind=source_kind)
        game.publish(PACK.replace("from: 40", "from: 25"))
        for amount in (1, -200):
            game.shift("dockers", amount, source_kind=source_kind)
        return game.me

    assert play(kind) == play("manual")
