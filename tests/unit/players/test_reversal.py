from datetime import timedelta
from itertools import permutations

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items: {gold: {}, ore: {}, chip: {external: true}}
skills: {combat: {}}
factions:
  guild:
    ranks: {nobody: {from: -100}, friend: {from: 40, reward: {items: {gold: 500, chip: 1}, reputation: {mages: 8}}}}
    spillover: {thieves: {percent: -50}}
  thieves: {}
  mages: {spillover: {thieves: {percent: 50}}}
boards: {main: {max_active: 5, resets: "0 4 * * *"}}
templates:
  job: {reward: {items: {gold: 100, chip: 2}, skill_xp: {combat: 10}, reputation: {guild: 10}}}
  hero: {reward: {reputation: {guild: 50}}}
  once: {max_completions: 1, max_per_period: 1, cooldown: PT5H, reward: {items: {gold: 1}}}
  sequel: {requires: {completed: [once]}}
  smelt: {objectives: {ore: {hand_in: ore, count: 5}}, reward: {items: {gold: 9}}}
  dash: {time_limit: PT1H, penalty: {reputation: {mages: -4}}}
  left: {objectives: {k: {event: kill}}, auto_complete: true, reward: {items: {gold: 3}}}
  right: {objectives: {k: {event: kill}}, auto_complete: true, reward: {items: {gold: 40}}}
"""


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def reverse(game, contract_id, **fields):
    return game.run(c.Reverse(PLAYER, contract_id, **fields))


def done(game, template_id):
    return game.finish(template_id).contract.contract_instance_id


def held(game):
    me = game.me
    return {id_: amount for part in (me.items, me.skill_xp, me.standings) for id_, amount in part.items() if amount}


def test_a_reversal_negates_the_payout_and_its_spillover_in_one_entry(game):
    contract_id = done(game, "job")

    receipt = reverse(game, contract_id)

    assert held(game) == {}
    assert [(delta.faction_id, delta.delta_amount) for delta in receipt.deltas] == [("guild", -10), ("thieves", 5)]
    assert [(each.items, each.source_kind) for each in receipt.deliveries] == [({"chip": -2}, "reversal")]
    assert [entry.kind for entry in game.journal(PLAYER).items] == ["register", "issue", "complete", "reverse"]


def test_a_second_reversal_replays_the_first_under_any_key(game):
    contract_id = done(game, "job")
    first = reverse(game, contract_id)
    done(game, "job")

    again = reverse(game, contract_id, idempotency_key="another", reason="ticket")

    assert (again.replayed, again.seq, again.deliveries) == (True, first.seq, first.deliveries)
    assert game.me.items == {"gold": 100}


def test_reads_show_the_reversal_and_the_same_outcome(game):
    paid, other = game.finish("job"), done(game, "job")
    contract_id = paid.contract.contract_instance_id
    game.advance(timedelta(minutes=1))

    reverse(game, contract_id)

    (outcome,) = game.outcomes(PLAYER, contract_id).items
    assert (outcome.granted_items, outcome.reversed_at) == (paid.outcome.granted_items, game.now)
    assert [(each.status, each.reversed_at) for each in game.contracts(PLAYER).items] == [
        ("completed", game.now),
        ("completed", None),
    ]
    assert [game.contract(PLAYER, each).reversed_at for each in (contract_id, other)] == [game.now, None]
    assert game.run(c.Complete(PLAYER, contract_id)).replayed and game.me.items == {"gold": 100}


def test_what_was_spent_or_is_at_its_bound_is_a_shortfall(game):
    contract_id = done(game, "job")
    game.run(c.Spend(PLAYER, {"gold": 70}, idempotency_key="k"))
    game.run(c.SetStanding(PLAYER, "guild", -97, idempotency_key="s"))

    receipt = reverse(game, contract_id)

    assert (receipt.shortfall.items, receipt.shortfall.reputation) == ({"gold": 70}, {"guild": 7})
    assert held(game) == {"guild": -100}


def test_only_what_bounds_let_through_is_taken_back(game):
    game.run(c.SetStanding(PLAYER, "guild", 96, idempotency_key="s"))

    reverse(game, done(game, "job"))

    assert held(game) == {"guild": 96}


def test_a_rank_that_is_lost_gives_back_its_reward_and_can_pay_again(game):
    receipt = reverse(game, done(game, "hero"))

    assert (held(game), receipt.ranks_unpaid) == ({}, {"guild": ["friend"]})
    assert receipt.deliveries[0].items == {"chip": -1}
    assert len(game.finish("hero").rank_rewards) == 1


def test_a_rank_that_the_player_holds_anyway_keeps_its_reward(game):
    contract_id = done(game, "hero")
    game.shift("guild", 44)

    receipt = reverse(game, contract_id)

    assert (held(game), receipt.ranks_unpaid) == ({"gold": 500, "guild": 44, "mages": 8, "thieves": -18}, {})
    game.shift("guild", -10)
    assert game.shift("guild", 10).rank_rewards == []


def test_a_reversed_completion_no_longer_counts(game):
    contract_id = done(game, "once")
    assert ("once" in game.offers(), "sequel" in game.offers()) == (False, True)

    reverse(game, contract_id)

    assert ("once" in game.offers(), "sequel" in game.offers()) == (True, False)


def test_hand_ins_come_back_whenever_they_were_made(game):
    game.grant(items={"ore": 6})
    contract_id = game.issue("smelt")
    game.run(c.HandIn(PLAYER, contract_id, "ore", 2, idempotency_key="h"))
    game.run(c.Complete(PLAYER, contract_id))

    reverse(game, contract_id)

    assert held(game) == {"ore": 6}


def test_only_its_own_part_of_a_shared_entry_is_reversed(game):
    left, _ = game.issue("left"), game.issue("right")
    game.report("kill")

    reverse(game, left)

    assert held(game) == {"gold": 40}


def test_a_penalty_is_reversed_even_if_its_expiry_is_not_yet_committed(game):
    contract_id = game.issue("dash")
    game.advance(timedelta(hours=2))
    assert held(game) == {"mages": -4, "thieves": -2}

    assert reverse(game, contract_id).contract.status == "expired"
    assert held(game) == {}


def test_a_contract_that_moved_nothing_cannot_be_reversed(game):
    contract_id = game.issue("job")
    with refused("nothing_to_reverse"):
        reverse(game, contract_id)
    game.run(c.Abandon(PLAYER, contract_id))
    with refused("nothing_to_reverse"):
        reverse(game, contract_id)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(("second", "kept"), [("hero", {}), ("slight", {"gold": 500, "guild": 40, "mages": 8})])
def test_reversals_give_the_same_result_in_any_order(order, second, kept):
    game = Game(PACK.replace("templates:", "templates:\n  slight: {reward: {reputation: {guild: -20}}}"))
    ids = [done(game, each) for each in ("hero", second, "job")]
    if kept:
        game.shift("guild", 40)

    for position in order:
        reverse(game, ids[position])

    assert ({id_: n for id_, n in held(game).items() if id_ != "thieves"}, game.verify()) == (kept, [])
    assert len(game.finish("hero").rank_rewards) == (0 if kept else 1)


@pytest.mark.parametrize("low", [0, -100])
@pytest.mark.parametrize("plays", [False, True])
def test_a_reversal_takes_what_narrower_bounds_have_cut(low, plays):
    text = """
items: {gem: }
factions: {guild: {min: LOW, max: 100, ranks: {hero: {from: 40, reward: {items: {gem: 100}}}}}}
templates: {job: {reward: {reputation: {guild: 90}}}}
""".replace("LOW", str(low))
    game = Game(text)
    id_ = game.finish("job").contract.contract_instance_id
    game.publish(text.replace("max: 100", "max: 45"), force=True)
    if plays:
        game.shift("guild", 1)

    receipt = game.run(c.Reverse(PLAYER, id_))
    narrow = game.standing(PLAYER, "guild").standing
    game.publish(text)

    assert (narrow, game.standing(PLAYER, "guild").standing, game.me.items) == (0, 0, {"gem": 0})
    assert (receipt.shortfall.reputation, game.verify()) == ({}, [])
