from datetime import timedelta

import msgspec
import pytest

from questledger.domain.players.commands import Complete, Import, Underway
from tests.support.local_game import PLAYER, Game, refused


def gated(**template):
    game = Game(
        {
            "items": {"credits": {}},
            "skills": {"salvage": {}},
            "factions": {"guild": {"ranks": {"new": {"from": -100}, "known": {"from": 10}, "loved": {"from": 50}}}},
            "boards": {"main": {"max_active": 2, "resets": "0 0 * * *", "on_reset": "keep"}},
            "templates": {"intro": {}, "other": {}, "job": template},
        }
    )
    game.grant(items={"credits": 30}, skill_xp={"salvage": 100}, reputation={"guild": 20})
    game.finish("intro")
    return game


@pytest.mark.parametrize(
    ("gate", "holds"),
    [
        ({"completed": ["intro"]}, True),
        ({"completed": ["intro", "other"]}, False),
        ({"completed": {"intro": 2}}, False),
        ({"completed": {"other": {"max": 0}}}, True),
        ({"standing": {"guild": 20}}, True),
        ({"standing": {"guild": {"max": 19}}}, False),
        ({"rank": {"guild": "known"}}, True),
        ({"rank": {"guild": "loved"}}, False),
        ({"rank": {"guild": {"max": "new"}}}, False),
        ({"rank": {"guild": {"min": "new", "max": "known"}}}, True),
        ({"skill_xp": {"salvage": {"min": 101}}}, False),
        ({"items": {"credits": 30}}, True),
        ({"facts": {"level": {"min": 5}, "class": ["pilot", "smith"], "vip": True}}, True),
        ({"facts": {"level": 6}}, False),
        ({"facts": {"vip": 1}}, False),
        ({"facts": {"class": {"min": 0}}}, False),
        ({"facts": {"unsent": {"max": 3}}}, False),
        ({"any": [{"completed": ["other"]}, {"items": {"credits": 1}}]}, True),
        ({"any": [{"completed": ["other"]}, {"items": {"credits": 99}}]}, False),
        ({"all": [{"not": {"completed": ["other"]}}, {"any": [{"rank": {"guild": "known"}}]}]}, True),
        ({"not": {"completed": ["intro"]}}, False),
    ],
)
def test_a_gate_decides_both_the_board_and_the_issue(gate, holds):
    game, facts = gated(requires=gate), {"Level": 7, "class": "pilot", "vip": True}

    assert ("job" in game.offers(**facts)) is holds
    if holds:
        game.issue("job", facts=facts)
    else:
        with refused("requirements_unmet"):
            game.issue("job", facts=facts)


def test_a_refusal_lists_all_that_is_unmet_as_the_board_does():
    game = gated(
        requires={"completed": ["other"], "standing": {"guild": 40}, "any": [{"facts": {"level": {"min": 5}}}]}
    )

    with refused("requirements_unmet") as facts:
        game.issue("job", facts={"level": 2})

    level = {"kind": "facts", "id": "level", "current": 2, "needed": {"min": 5}}
    assert msgspec.to_builtins(facts["unmet"]) == [
        {"kind": "completed", "id": "other", "current": 0, "needed": {"min": 1}},
        {"kind": "standing", "id": "guild", "current": 20, "needed": {"min": 40}},
        {"kind": "any", "id": None, "current": None, "needed": [[level]]},
    ]
    assert game.board(PLAYER, "main", {"level": 2}).locked[0].unmet == facts["unmet"]


def test_a_gate_at_completion_is_checked_then():
    game = gated(requires_to_complete={"facts": {"zone": "pier"}})
    id_ = game.issue("job")

    with refused("requirements_unmet"):
        game.run(Complete(PLAYER, id_))

    assert game.run(Complete(PLAYER, id_, {"zone": "pier"})).contract.status == "completed"


@pytest.mark.parametrize(
    ("limit", "kind", "reopens_after"),
    [
        ({"cooldown": "PT30M"}, "cooldown", timedelta(minutes=30)),
        ({"max_per_period": 1}, "max_per_period", timedelta(hours=12)),
        ({"max_completions": 1}, "max_completions", None),
    ],
)
def test_limits_close_a_template_for_a_time_or_for_good(limit, kind, reopens_after):
    game = gated(**limit)
    game.finish("job")
    game.advance((reopens_after or timedelta(days=999)) - timedelta(seconds=1))

    with refused("requirements_unmet") as facts:
        game.issue("job")
    game.advance(timedelta(seconds=1))

    assert [unmet.kind for unmet in facts["unmet"]] == [kind]
    assert ("job" in game.offers()) is bool(reopens_after)


@pytest.mark.parametrize(("chosen", "rival"), [("job", "other"), ("other", "job")])
def test_completing_one_branch_fails_and_closes_the_other(chosen, rival):
    game = gated(excludes=["other"])
    rival_id = game.issue(rival)

    receipt = game.finish(chosen)

    assert [(each.contract_instance_id, each.status) for each in receipt.failed] == [(rival_id, "failed")]
    with refused("requirements_unmet"):
        game.issue(rival)


def test_a_template_cannot_run_twice_at_once():
    game = gated()
    game.issue("job")

    with refused("active_contract_exists"):
        game.issue("job")


@pytest.mark.parametrize("completed", ["once", "rival"])
def test_an_import_cannot_hold_a_contract_that_its_completions_have_closed(completed):
    game = Game({"templates": {"once": {"max_completions": 1, "excludes": ["rival"]}, "rival": {}}})

    with refused("requirements_unmet"):
        game.run(Import("p2", completions=[completed], active_contracts=[Underway("once")]))
