import asyncio
from datetime import timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.players.ids import player_key
from questledger.domain.ports.ledger import JournalStore
from questledger.domain.ports.stats import Measure
from questledger.domain.services.queries.stats import stats_of
from tests.support.local_game import PLAYER, Game, edited, refused

PACK = """
items: {gold: {start: 1000}, potion: , ore: , key: }
factions:
  guild:
    ranks: {friend: {from: 30, reward: {items: {potion: 1}}}}
    spillover: {rival: {percent: -50}}
    caps: {"*": {per_day: 40}}
  rival:
  proud: {min: 5}
boards:
  main: {}
  shop: {resets: "0 4 * * *"}
  pass: {}
templates:
  potion: {board: shop, cost: {items: {gold: 100}}, max_per_period: 3, reward: {items: {potion: 1}}}
  rested: {board: shop, cooldown: PT1H, reward: {items: {ore: 1}}}
  favour: {cost: {items: {gold: 10}, reputation: {guild: 20}}, objectives: {go: {event: went}}, time_limit: PT1H}
  boast: {cost: {reputation: {proud: 1}}}
  smelt: {objectives: {bring: {hand_in: ore, count: 2}}, reward: {items: {gold: 7}}}
  pick:
    time_limit: PT1H
    objectives: {go: {event: went}}
    reward: {items: {ore: 1}, choose: {coins: {items: {gold: {min: 1, max: 900}}}, drink: {items: {potion: 2}}}}
  second: {board: pass, max_completions: 1, requires: {items: {key: 1}}, reward: {items: {potion: 5}}}
  first: {board: pass, max_completions: 1, reward: {items: {key: 1}}}
  endless: {board: pass, reward: {items: {ore: 1}}}
  priced: {board: pass, cost: {items: {gold: 1}}}
  either: {board: pass, reward: {choose: {a: {items: {ore: 9}}, b: {items: {gold: 9}}}}}
  secret: {board: pass, hidden: true, reward: {items: {gold: 9}}}
  work: {board: pass, objectives: {go: {event: went}}, reward: {items: {potion: 100}}}
"""


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def test_a_claim_pays_in_one_entry_and_takes_no_slot(game):
    game.grant(items={"ore": 2})
    game.issue("pick")
    seq = game.me.seq

    receipt = game.claim("smelt")

    assert (receipt.seq, game.me.items) == (seq + 1, {"gold": 1007, "ore": 0})
    assert [each.contract.status for each in receipt.payouts] == ["completed"]


def test_a_retry_of_a_claim_replays_it(game):
    first, again = (game.run(c.Claim(PLAYER, "potion", idempotency_key="buy")) for _ in range(2))

    assert (again.replayed, again.payouts, game.me.items["gold"]) == (True, first.payouts, 900)
    with refused("idempotency_key_required"):
        game.run(c.Claim(PLAYER, "potion"))


@pytest.mark.parametrize(
    ("template_id", "quantity", "code"),
    [("potion", 4, "requirements_unmet"), ("rested", 2, "requirements_unmet"), ("smelt", 1, "insufficient_items")],
)
def test_a_quantity_applies_whole_or_not_at_all(game, template_id, quantity, code):
    before = game.me

    with refused(code):
        game.claim(template_id, quantity=quantity)

    assert game.me == before


def test_the_refusal_of_a_quantity_says_how_many_could_be_claimed(game):
    game.spend(gold=750)

    with refused("insufficient_items") as facts:
        game.claim("potion", quantity=3)

    assert facts["claimable"] == 2


def test_each_of_a_quantity_is_charged_and_paid(game):
    receipt = game.claim("potion", quantity=3)

    assert (len({each.outcome.id for each in receipt.payouts}), game.me.items) == (3, {"gold": 700, "potion": 3})


def test_a_claim_completes_a_finished_contract_and_refuses_an_unfinished_one(game):
    with refused("objectives_incomplete"):
        game.claim("work")
    contract_id = game.issue("work")
    with refused("objectives_incomplete"):
        game.claim("work")
    game.report("went")

    assert [each.contract.contract_instance_id for each in game.claim("work").payouts] == [contract_id]


def test_a_claim_of_a_board_pays_once_all_that_is_open_free_and_needs_no_choice(game):
    game.issue("work")
    game.report("went")

    receipt = game.claim(board_id="pass")

    assert [each.contract.template_id for each in receipt.payouts] == ["work", "first", "endless", "second"]
    assert game.me.items == {"gold": 1000, "key": 1, "ore": 1, "potion": 105}


def test_a_claim_of_a_board_leaves_out_what_is_paused(game):
    game.pause("first")

    assert [each.contract.template_id for each in game.claim(board_id="pass").payouts] == ["endless"]


def test_a_cost_is_paid_in_full_or_not_at_all(game):
    game.shift("guild", 19)

    with refused("insufficient_reputation") as facts:
        game.issue("favour")

    assert facts["shortfall"] == [{"faction_id": "guild", "current": 19, "needed": 20}]
    assert game.me.items["gold"] == 1000
    with refused("insufficient_reputation"):
        game.claim("boast")


@pytest.mark.parametrize("ending", ["void", "reverse", "abandon", "expire", "abandon and reverse"])
def test_voiding_and_reversal_return_a_cost_and_nothing_else_does(game, ending):
    game.shift("guild", 40)
    before = game.me
    issued = game.run(c.Issue(PLAYER, "favour"))
    contract_id = issued.contract.contract_instance_id
    assert [(each.faction_id, each.delta_amount, each.source_kind) for each in issued.deltas] == [
        ("guild", -20, "cost")
    ]

    if ending == "void":
        game.run(c.Void(PLAYER, contract_id, reason="test"))
    elif ending == "reverse":
        game.report("went")
        game.run(c.Complete(PLAYER, contract_id))
    elif ending == "expire":
        game.advance(timedelta(hours=1))
    else:
        game.run(c.Abandon(PLAYER, contract_id))
    if "reverse" in ending:
        game.run(c.Reverse(PLAYER, contract_id))

    if ending in ("abandon", "expire"):
        assert (game.me.items["gold"], game.me.standings) == (990, {"guild": 20, "rival": -20})
    else:
        assert (game.me.items, game.me.standings) == (before.items, before.standings)


def test_reversing_a_claim_returns_its_cost_once(game):
    (payout,) = game.claim("potion").payouts

    game.run(c.Reverse(PLAYER, payout.contract.contract_instance_id))

    assert game.me.items == {"gold": 1000, "potion": 0}


def test_new_terms_charge_nothing_and_keep_the_cost_that_was_paid(game):
    game.shift("guild", 20)
    contract_id = game.issue("favour")
    game.publish(PACK.replace("gold: 10}", "gold: 500}"))

    game.run(c.Reterm(PLAYER, contract_id, reason="test"))
    assert game.me.items["gold"] == 990
    game.run(c.Void(PLAYER, contract_id, reason="test"))

    assert game.me.items["gold"] == 1000


def test_a_choice_pays_only_the_option_as_it_was_offered(game):
    (offer,) = (each for each in game.board(PLAYER, "main").offers if each.template_id == "pick")
    contract_id = game.issue("pick")
    game.report("went")
    with refused("choice_required") as facts:
        game.run(c.Complete(PLAYER, contract_id))
    with refused("unknown_choice"):
        game.run(c.Complete(PLAYER, contract_id, choice="both"))

    receipt = game.run(c.Complete(PLAYER, contract_id, choice="Coins"))

    assert (facts["choices"], receipt.contract.choice) == (["coins", "drink"], "coins")
    assert game.me.items == {"gold": 1000 + offer.choose["coins"].items["gold"], "ore": 1}


def test_a_deadline_pays_the_first_option(game):
    contract_id = game.issue("pick")
    game.report("went")

    game.advance(timedelta(hours=2))

    assert game.contract(PLAYER, contract_id).choice == "coins"


LOOT = """
items: {coin: {start: 30}, ore: , hero: }
reward_tables:
  wheel: {entries: [{items: {coin: 20}}, {items: {ore: 1}}]}
  banner: {entries: [{weight: 0, items: {hero: 1}, pity: 2}, {items: {ore: 1}}]}
templates:
  spin: {cost: {items: {coin: 10}}, reward: {tables: [wheel]}}
  pull: &pull {cost: {items: {coin: 10}}, requires: {items: {hero: {max: 0}}}, reward: {tables: [banner]}}
  late_pull: {<<: *pull, requires: {}, requires_to_complete: {items: {hero: {max: 0}}}}
"""


@pytest.mark.parametrize("template_id", ["spin", "pull", "late_pull"])
@pytest.mark.parametrize("quantity", [4, 100])
def test_the_refusal_of_a_quantity_tells_nothing_of_the_next_rolls(template_id, quantity):
    game = Game(LOOT)
    for player in "abcdefgh":
        game.run(c.Register(player))

        with refused("insufficient_items") as facts:
            game.run(c.Claim(player, template_id, quantity=quantity, idempotency_key="look"))

        assert facts == {"claimable": 3, "shortfall": [{"item_id": "coin", "current": 0, "needed": 10}]}


@pytest.mark.parametrize("template_id", ["pull", "late_pull"])
def test_loot_that_closes_the_gate_ends_a_quantity_and_is_kept(template_id):
    game = Game(LOOT)

    receipt = game.claim(template_id, quantity=3)

    assert (len(receipt.payouts), game.me.items) == (2, {"coin": 10, "ore": 1, "hero": 1})
    assert (game.me.active_contracts, game.verify()) == ([], [])


def test_a_quantity_rolls_what_single_claims_would():
    at_once, singly = Game(LOOT), Game(LOOT)
    for game in (at_once, singly):
        game.grant(items={"coin": 200})

    at_once.claim("spin", quantity=20)
    for _ in range(20):
        singly.claim("spin")

    assert at_once.me.items == singly.me.items


def test_the_overview_counts_claims_as_contracts_taken(game):
    game.claim("potion", quantity=2)
    game.issue("pick")
    rows = asyncio.run(game.container.get(JournalStore).page(player_key(b"local", PLAYER), 0, 9))

    stats = stats_of(row.entry for row in rows)

    assert [count for (_, measure, _), count in stats.items() if measure is Measure.SELF_ISSUED] == [2]


ORDERS = """
items: {wheat: {start: 15}, seed: {start: 15}}
templates:
  either: {objectives_needed: 1, objectives: {a: {hand_in: wheat, count: 10}, b: {hand_in: seed, count: 10}}}
  both: {objectives: {a: {hand_in: wheat, count: 10}, b: {hand_in: wheat, count: 10}}}
"""


@pytest.mark.parametrize("handed_in", [9, 10])
def test_an_order_for_either_of_two_items_takes_only_the_one_that_was_begun(handed_in):
    game = Game(ORDERS)
    id_ = game.issue("either")
    game.run(c.HandIn(PLAYER, id_, "b", handed_in, idempotency_key="seed"))
    if handed_in == 10:
        with refused("objective_not_open"):
            game.run(c.HandIn(PLAYER, id_, "a", idempotency_key="wheat"))

    game.claim("either")

    assert game.me.items == {"wheat": 15, "seed": 5}


def test_a_shortfall_adds_up_the_hand_ins_of_one_item():
    with refused("insufficient_items") as facts:
        Game(ORDERS).claim("both")

    assert facts["shortfall"] == [{"item_id": "wheat", "current": 15, "needed": 20}]


CHEST = """
items: {gold: , key: {start: 1}}
boards: {main: {resets: "0 0 * * *", on_reset: claim}, shop: }
templates:
  other: {cost: {items: {key: 9}}}
  chest: {cost: {items: {key: 1}}, reward: {items: {gold: 100}}}
"""


@pytest.mark.parametrize("by_reset", [False, True])
@pytest.mark.parametrize("edit", ["# chest: {", "chest: {hidden: true, ", "chest: {board: shop, "])
def test_an_offer_that_was_paid_for_is_claimed_after_a_publish_takes_it_off_the_board(edit, by_reset):
    game = Game(CHEST)
    game.issue("chest")
    game.publish(edited("chest: {", edit, text=CHEST), force=True)
    if by_reset:
        game.advance(timedelta(days=1))
    else:
        game.claim(board_id="main")
    assert game.me.items == {"key": 0, "gold": 100}


def test_a_contract_that_was_hidden_at_its_issue_is_not_claimed_after_its_removal():
    game = Game(edited("chest: {", "chest: {hidden: true, ", text=CHEST))
    chest = game.issue("chest")
    game.publish(edited("chest: {", "# chest: {", text=CHEST), force=True)
    game.claim(board_id="main")
    assert game.status(chest) == "active"


def test_a_void_returns_what_was_handed_in_after_a_reset_and_new_terms():
    pack = """
items: {snow: {resets: [2030-01-02T00:00]}}
templates: {task: {objectives: {old: {hand_in: snow, count: 10}}}}
"""
    game = Game(pack)
    task = game.issue("task")
    game.grant(items={"snow": 5})
    game.run(c.HandIn(PLAYER, task, "old", 5, idempotency_key=game.key()))
    game.advance(timedelta(days=1))
    game.publish(edited("old:", "new:", text=pack), force=True)
    game.run(c.Reterm(PLAYER, task, reason="new objective"))
    game.grant(items={"snow": 5})
    game.run(c.HandIn(PLAYER, task, "new", 5, idempotency_key=game.key()))
    game.run(c.Void(PLAYER, task, reason="asked for"))
    assert game.me.items == {"snow": 5}


@pytest.mark.parametrize("reward", ["{}", "{choose: {a: {items: {gold: 1}}, b: {items: {gold: 2}}}}"])
def test_a_contract_on_new_terms_shows_the_cost_that_was_paid(reward):
    pack = "items: {gold: {start: 500}}\ntemplates: {raid: {cost: {items: {gold: 30}}, reward: " + reward + "}}"
    game = Game(pack)
    id_ = game.issue("raid")
    game.publish(pack.replace("30", "300"))

    assert game.run(c.Reterm(PLAYER, id_, reason="new terms")).contract.cost.items == {"gold": 30}


def test_a_completion_picks_hand_ins_that_the_player_can_afford_together():
    objectives = {id_: {"hand_in": item, "count": 5} for id_, item in zip("abc", ("ore", "ore", "wood"), strict=True)}
    items = {"ore": {"start": 5}, "wood": {"start": 5}}
    game = Game({"items": items, "templates": {"build": {"objectives_needed": 2, "objectives": objectives}}})

    game.claim("build")

    assert game.me.items == {"ore": 0, "wood": 0}


def test_a_reversal_takes_nothing_from_an_objective_that_was_not_open_for_the_completion():
    game = Game("""
templates:
  job:
  meta:
    objectives: {talk: {event: talk}, jobs: {ledger_event: contract_completed, count: 3, after: talk}}
""")
    meta, early = game.issue("meta"), game.claim("job").payouts[0].contract.contract_instance_id
    game.report("talk")
    game.claim("job")

    game.run(c.Reverse(PLAYER, early))

    assert game.progress(meta)["jobs"] == 1


def test_a_reversal_takes_nothing_from_an_offer_that_the_completion_only_unlocked():
    game = Game("""
boards: {main: , feats: {auto_issue: true}}
templates:
  job:
  bonus: {board: feats, requires: {completed: [job]}, objectives: {do: {ledger_event: contract_completed, count: 9}}}
""")
    first, second, _ = (game.claim("job").payouts[0].contract.contract_instance_id for _ in range(3))
    (bonus,) = (each.contract_instance_id for each in game.me.active_contracts)

    game.run(c.Reverse(PLAYER, first))
    assert game.progress(bonus) == {"do": 2}
    game.run(c.Reverse(PLAYER, second))

    assert game.progress(bonus) == {"do": 1}
