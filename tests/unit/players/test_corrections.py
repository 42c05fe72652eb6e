from datetime import timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items: {gold: {}, ore: {}, chip: {external: true}}
skills: {combat: {}}
factions: {guild: {}}
boards: {main: {max_active: 5}}
templates:
  job: {reward: {items: {gold: 1000}}}
  hunt: {objectives: {kills: {event: kill, count: 5}}, auto_complete: true, reward: {items: {gold: 7000}}}
  smelt:
    objectives: {ore: {hand_in: ore, count: 6}}
    requires_to_complete: {facts: {at_forge: true}}
    time_limit: PT1H
    reward: {items: {gold: 9}}
    penalty: {reputation: {guild: -4}}
"""
WHY = {"reason": "ticket 12"}


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def half_smelted(game):
    game.grant(items={"ore": 4})
    contract_id = game.issue("smelt")
    game.run(c.HandIn(PLAYER, contract_id, "ore", 4, idempotency_key=game.key()))
    return contract_id


@pytest.mark.parametrize("reason", [None, "", " \t"])
def test_support_commands_need_a_reason(game, reason):
    id_, fields = game.issue("hunt"), {"reason": reason, "idempotency_key": "k"}
    for command in (
        *(kind(PLAYER, id_, **fields) for kind in (c.Void, c.Reterm, c.ForceComplete)),
        *(kind(PLAYER, **fields) for kind in (c.Freeze, c.Unfreeze, c.Correct)),
        c.SetProgress(PLAYER, id_, "kills", 1, **fields),
    ):
        with refused("reason_required"):
            game.run(command)


def test_set_progress_records_its_actor_and_completes_what_completes_itself(game):
    contract_id = game.issue("hunt")
    first = c.SetProgress(PLAYER, contract_id, "Kills", 4, idempotency_key="a", **WHY)
    game.run(first, actor="desk")
    entry = game.journal(PLAYER).items[-1]

    last = game.run(c.SetProgress(PLAYER, contract_id, "kills", 5, idempotency_key="b", **WHY))

    assert (entry.actor, entry.reason, entry.amendments[0].progress) == ("desk", "ticket 12", {"kills": 4})
    assert (last.contract.status, len(last.payouts), game.me.items) == ("completed", 1, {"gold": 7000})
    assert game.run(first).contract.objectives["kills"].current == 4


def test_set_progress_refuses_what_the_objective_cannot_hold(game):
    hunt, smelt = game.issue("hunt"), game.issue("smelt")
    for code, *arguments in (
        ("invalid_request", hunt, "kills", 6),
        ("unknown_objective", hunt, "pets", 1),
        ("objective_not_open", smelt, "ore", 1),
    ):
        with refused(code):
            game.run(c.SetProgress(PLAYER, *arguments, idempotency_key="k", **WHY))


def test_a_forced_completion_skips_objectives_and_gates_and_pays_once(game):
    contract_id = game.issue("smelt")

    receipts = [game.run(kind(PLAYER, contract_id, **WHY)) for kind in (c.ForceComplete, c.ForceComplete, c.Complete)]

    assert ([each.replayed for each in receipts], game.me.items) == ([False, True, True], {"gold": 9})


def test_a_void_returns_hand_ins_once_and_costs_nothing(game):
    void = c.Void(PLAYER, contract_id := half_smelted(game), **WHY)

    assert [game.run(void).replayed for _ in range(2)] == [False, True]
    with refused("nothing_to_reverse"):
        game.run(c.Reverse(PLAYER, contract_id))
    assert (game.status(contract_id), game.me.items, game.me.standings) == ("voided", {"ore": 4}, {})


@pytest.mark.parametrize(("limit", "hours"), [("PT3H", 3), ("PT1M", 1)])
def test_a_reterm_keeps_progress_returns_the_excess_and_never_shortens(game, limit, hours):
    contract_id, issued_at = half_smelted(game), game.now
    game.advance(timedelta(minutes=30))
    game.publish(PACK.replace("count: 6", "count: 3").replace("gold: 9", "gold: 2").replace("PT1H", limit))

    contract = game.run(c.Reterm(PLAYER, contract_id, **WHY)).contract

    assert (contract.pack_version, contract.expires_at) == (2, issued_at + timedelta(hours=hours))
    assert (game.progress(contract_id), game.me.items) == ({"ore": 3}, {"ore": 1})
    assert game.run(c.Reterm(PLAYER, contract_id, **WHY)).replayed
    game.advance(timedelta(hours=hours, minutes=-31))
    assert game.run(c.Complete(PLAYER, contract_id, {"at_forge": True})).transfers[0].items == {"gold": 2}


def test_a_correction_moves_balances_both_ways_or_not_at_all(game):
    game.grant(items={"gold": 5}, skill_xp={"combat": 5})

    with refused("insufficient_items"):
        game.run(c.Correct(PLAYER, {"ore": 1}, {"combat": -6}, idempotency_key="k", **WHY))
    receipt = game.run(
        c.Correct(PLAYER, {"ore": 1, "gold": -5, "chip": -1}, {"combat": -2}, idempotency_key="k", **WHY)
    )

    assert (game.me.items, game.me.skill_xp) == ({"gold": 0, "ore": 1}, {"combat": 3})
    assert receipt.deliveries[0].items == {"chip": -1}


def test_a_frozen_player_cannot_play_but_retries_replay_and_support_can_correct(game):
    paid, hunt = game.finish("job").contract.contract_instance_id, game.issue("hunt")
    retries = [c.Grant(PLAYER, {"ore": 1}, idempotency_key="g"), c.Report(PLAYER, [c.Event("e1", "kill")])]
    for command in retries:
        game.run(command)

    assert [game.run(c.Freeze(PLAYER, **WHY)).replayed for _ in range(2)] == [False, True]

    for command in (
        c.Issue(PLAYER, "job"),
        c.Complete(PLAYER, hunt),
        c.Abandon(PLAYER, hunt),
        c.Spend(PLAYER, {"gold": 1}, idempotency_key="s"),
        c.Grant(PLAYER, {"gold": 1}, idempotency_key="s"),
        c.Report(PLAYER, [c.Event("e1", "kill"), c.Event("e2", "kill")]),
    ):
        with refused("player_not_writable"):
            game.run(command)
    assert all(game.run(command).replayed for command in [*retries, c.Complete(PLAYER, paid)])
    assert game.run(c.Register(PLAYER)).frozen
    game.run(c.Reverse(PLAYER, paid))
    game.run(c.Correct(PLAYER, {"ore": -1}, idempotency_key="c", **WHY))
    game.run(c.Unfreeze(PLAYER, **WHY))
    assert game.report("kill").counted and game.me.items == {"gold": 0, "ore": 0}


@pytest.mark.parametrize("hold", [lambda game: game.run(c.Freeze(PLAYER, **WHY)), lambda game: game.pause("smelt")])
def test_a_contract_that_could_not_be_finished_expires_at_no_cost(game, hold):
    contract_id = game.issue("smelt")
    hold(game)
    game.advance(timedelta(hours=2))

    game.run(c.Settle(PLAYER))

    assert (game.journal(PLAYER).items[-1].kind, game.status(contract_id), game.me.standings) == (
        "expire",
        "expired",
        {},
    )


def test_a_pause_locks_the_template_holds_its_payouts_and_outlasts_a_publish(game):
    job, hunt = game.issue("job"), game.issue("hunt")
    game.run(c.Register("p2"))
    assert [game.pause(id_).changed for id_ in ("JOB", "job", "hunt")] == [True, False, True]
    game.publish(PACK.replace("7000", "7"))

    for command in (c.Issue("p2", "job"), c.Complete(PLAYER, job)):
        with refused("template_paused"):
            game.run(command)
    locked = {each.template_id: each.unmet[0].kind for each in game.board("p2", "main").locked}
    assert locked == {"job": "paused", "hunt": "paused"}
    assert game.run(c.Issue("p2")).contract.template_id == "smelt"
    assert game.report("kill", 5).ignored[0].result == "template_paused" and game.me.items == {}

    assert game.run(c.Reterm(PLAYER, hunt, **WHY)).transfers[0].items == {"gold": 7}
    game.resume("job")
    assert game.run(c.Complete(PLAYER, job)).transfers[0].items == {"gold": 1000}
    assert [pause.template_id for pause in game.pauses()] == ["hunt"]


def test_a_dropped_template_can_be_paused_and_a_mistyped_one_cannot(game):
    job = game.issue("job")
    game.publish(PACK.replace("job:", "other:"))

    game.pause("job")

    with refused("template_paused"):
        game.run(c.Complete(PLAYER, job))
    with refused("unknown_template"):
        game.pause("jbo")


def test_a_preview_gives_the_real_receipt_and_leaves_no_trace(game):
    command, lines = c.Complete(PLAYER, game.issue("job")), len(game.audit_log())

    previewed = game.preview(command)
    with refused("insufficient_items"):
        game.preview(c.Spend(PLAYER, {"gold": 1}))

    assert (game.me.items, len(game.audit_log())) == ({}, lines)
    assert previewed == game.run(command)
