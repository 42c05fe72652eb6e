from datetime import timedelta

import pytest
from msgspec.structs import replace

from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players.commands import Abandon, Complete, Fail, Grant, Issue, Register, Spend
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items: {iron: {}, herb: {}, chip: {external: true}}
skills: {combat: {}}
factions: {guild: {}}
templates:
  escort:
    reward: {items: {iron: 3, herb: 1}, skill_xp: {combat: 50}, reputation: {guild: 5}}
    penalty: {items: {iron: -2}, reputation: {guild: -1}}
  patrol: {weight: 3}
  secret: {weight: 0}
"""


@pytest.fixture
def game():
    return Game(PACK)


def test_an_issued_contract_is_active_with_every_field_set(game):
    contract = game.run(Issue(PLAYER, "escort", seed_bucket="week-1")).contract

    assert (contract.template_id, contract.player_id, contract.status) == ("escort", PLAYER, "active")
    assert (contract.seed_bucket, contract.issued_at, contract.completed_at) == ("week-1", game.now, None)
    assert game.contract(PLAYER, contract.contract_instance_id) == contract == game.me.active_contracts[0]


def test_a_second_active_contract_is_refused_until_the_first_ends(game):
    first = game.issue("escort")

    with refused("active_contract_exists"):
        game.issue("patrol")
    game.run(Complete(PLAYER, first))

    assert game.issue("patrol") != first


def test_completion_pays_and_snapshots_the_grants(game):
    receipt = game.finish("escort")

    outcome, id_ = receipt.outcome, receipt.contract.contract_instance_id
    assert (receipt.contract.status, receipt.contract.completed_at) == ("completed", game.now)
    assert [(each.item_id, each.quantity) for each in outcome.granted_items] == [("iron", 3), ("herb", 1)]
    assert [(each.skill_id, each.amount) for each in outcome.granted_skill_xp] == [("combat", 50)]
    assert [(each.faction_id, each.amount) for each in outcome.granted_reputation] == [("guild", 5)]
    assert outcome.idempotency_key == f"{PLAYER}:contract_complete:{id_}"
    assert game.outcomes(PLAYER, id_).items == [outcome] == [game.outcome_by_key(outcome.idempotency_key)]
    assert (game.me.items, game.me.skill_xp, game.me.standings) == (
        {"iron": 3, "herb": 1},
        {"combat": 50},
        {"guild": 5},
    )
    assert [(delta.source_kind, delta.source_id) for delta in receipt.deltas] == [("contract_completion", id_)]


def test_a_replayed_completion_returns_the_first_receipt_and_pays_nothing(game):
    first = game.finish("escort")
    game.advance(timedelta(days=400))
    game.finish("escort")

    again = game.run(Complete(PLAYER, first.contract.contract_instance_id))

    assert again == replace(first, replayed=True)
    assert game.me.items["iron"] == 6


@pytest.mark.parametrize("ending", [Complete, Abandon, Fail])
@pytest.mark.parametrize("then", [Complete, Abandon, Fail])
def test_a_finished_contract_never_changes(game, ending, then):
    id_ = game.issue("escort")
    game.run(ending(PLAYER, id_))
    before = game.me, game.contract(PLAYER, id_)

    if then is ending:
        assert game.run(then(PLAYER, id_)).replayed
    else:
        with refused("instance_not_active"):
            game.run(then(PLAYER, id_))

    assert (game.me, game.contract(PLAYER, id_)) == before


@pytest.mark.parametrize(("ending", "status"), [(Abandon, "abandoned"), (Fail, "failed")])
def test_a_penalty_is_charged_and_stops_at_zero(game, ending, status):
    game.grant(items={"iron": 1})

    receipt = game.run(ending(PLAYER, id_ := game.issue("escort")))

    assert (receipt.contract.status, receipt.contract.completed_at) == (status, None)
    assert (game.me.items, game.me.standings) == ({"iron": 0}, {"guild": -1})
    assert receipt.transfers[0].items == {"iron": -1}
    assert game.outcomes(PLAYER, id_).items == []


def test_another_players_contract_is_not_found(game):
    game.run(Register("p2"))
    game.issue("patrol", "p2")

    with refused("instance_not_found"):
        game.run(Complete("p2", game.issue("escort")))


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (Issue("stranger", "escort"), "player_not_writable"),
        (Grant("stranger", {"iron": 1}, idempotency_key="k"), "player_not_writable"),
        (Issue(" ", "escort"), "invalid_ids"),
        (Issue(PLAYER, " "), "invalid_ids"),
        (Issue(PLAYER, "escort", seed_bucket=""), "invalid_ids"),
        (Complete(PLAYER, ""), "invalid_ids"),
        (Register("a\0b"), "invalid_ids"),
        (Register("caf\ufffd"), "invalid_ids"),
        (Register("x" * 129), "invalid_ids"),
        (Issue(PLAYER, "nothing"), "unknown_template"),
        (Issue(PLAYER, board_id="nowhere"), "unknown_board"),
        (Complete(PLAYER, "nothing"), "instance_not_found"),
        (Grant(PLAYER, {"iron": 1}), "idempotency_key_required"),
        (Grant(PLAYER, {"gold": 1}, idempotency_key="k"), "unknown_item"),
        (Grant(PLAYER, skill_xp={"magic": 1}, idempotency_key="k"), "unknown_skill"),
        (Grant(PLAYER, {"iron": 1}, reputation={"nobody": 1}, idempotency_key="k"), "unknown_faction"),
        (Grant(PLAYER, {"iron": -1}, idempotency_key="k"), "invalid_request"),
        (Grant(PLAYER, {"iron": 1.5}, idempotency_key="k"), "invalid_request"),
        (Grant(PLAYER, idempotency_key="k"), "invalid_request"),
        (Spend(PLAYER, {"iron": 1}, idempotency_key="k"), "insufficient_items"),
        (Spend(PLAYER, {"chip": 1}, idempotency_key="k"), "external_item"),
    ],
)
def test_a_bad_command_is_refused_by_name_and_writes_nothing(game, command, code):
    with refused(code):
        game.run(command)

    assert game.me.seq == 1


def test_ids_are_trimmed_and_only_content_ids_ignore_case(game):
    game.run(Register(" P1 "))

    contract = game.run(Issue(" p1 ", " ESCORT ")).contract

    assert (contract.player_id, contract.template_id) == ("p1", "escort")
    assert game.player("P1").active_contracts == []


def test_registering_again_changes_nothing(game):
    game.finish("escort")

    assert game.run(Register(PLAYER)) == game.me
    assert game.me.seq == 3


def test_a_payout_that_cannot_apply_whole_leaves_the_contract_active(game):
    game.grant(items={"herb": MAX_QUANTITY})
    id_ = game.issue("escort")

    with refused("balance_overflow"):
        game.run(Complete(PLAYER, id_))

    assert (game.status(id_), game.me.items, game.me.standings) == ("active", {"herb": MAX_QUANTITY}, {})


def test_a_refusal_does_not_use_up_its_key(game):
    spend = Spend(PLAYER, {"iron": 2}, idempotency_key="order-1")
    with refused("insufficient_items") as facts:
        game.run(spend)
    game.grant(items={"iron": 2})

    assert not game.run(spend).replayed
    assert facts["shortfall"] == [{"item_id": "iron", "current": 0, "needed": 2}]


def test_equal_grants_apply_once_for_each_key(game):
    grant = Grant(PLAYER, {"iron": 1, "herb": 2}, idempotency_key="a")
    first = game.run(grant)

    retried = game.run(replace(grant, items={"herb": 2, "iron": 1}, correlation_id="retry"))
    game.run(replace(grant, idempotency_key="b"))

    assert retried == replace(first, replayed=True)
    assert game.me.items == {"iron": 2, "herb": 4}


def test_a_key_belongs_to_one_player_and_one_request(game):
    game.run(Register("p2"))
    game.run(Grant(PLAYER, {"iron": 1}, idempotency_key="a"))

    assert not game.run(Grant("p2", {"iron": 1}, idempotency_key="a")).replayed
    with refused("idempotency_key_reused"):
        game.run(Grant(PLAYER, {"iron": 2}, idempotency_key="a"))
    with refused("idempotency_key_reused"):
        game.run(Spend(PLAYER, {"iron": 1}, idempotency_key="a"))


def test_a_keyed_issue_replays_after_its_contract_has_ended(game):
    issue = Issue(PLAYER, idempotency_key="match-7")
    first = game.run(issue)
    game.run(Complete(PLAYER, first.contract.contract_instance_id))

    assert game.run(issue) == replace(first, replayed=True)


def test_an_external_item_is_delivered_and_has_no_balance(game):
    receipt = game.grant(items={"chip": 2, "iron": 1})

    assert game.me.items == {"iron": 1}
    assert [delivery.items for delivery in receipt.deliveries] == [{"chip": 2}]
    assert game.journal(PLAYER).items[-1].deliveries == receipt.deliveries


def test_the_generator_follows_the_weights_and_repeats_itself():
    def picks(secret):
        game = Game(PACK, secret=secret)
        return [game.finish().contract.template_id for _ in range(800)]

    first = picks(b"one")

    assert first == picks(b"one") != picks(b"two")
    assert first.count("patrol") / 800 == pytest.approx(0.75, abs=0.05)
    assert "secret" not in first
