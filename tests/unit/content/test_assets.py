import pytest
from msgspec.structs import fields

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, assets_in
from questledger.domain.content.terms import Grants
from questledger.domain.players.commands import Reverse
from tests.support.local_game import PLAYER, Game


def test_grants_has_a_field_for_each_kind_in_order():
    assert [field.name for field in fields(Grants)] == [kind.field for kind in ASSET_KINDS]


def test_grants_add_subtract_and_scale_by_kind():
    pay, more = Grants({"gold": 5}, reputation={"gold": -3}), Grants({"gold": 1, "herb": 1})

    assert pay + more == Grants({"gold": 6, "herb": 1}, reputation={"gold": -3})
    assert (pay - pay).nonzero().is_empty()
    assert list(assets_in((pay + more).scaled(50))) == [(ITEM, "gold", 3), (REPUTATION, "gold", -1)]


@pytest.mark.parametrize("kind", ASSET_KINDS, ids=lambda kind: kind.field)
def test_every_kind_is_offered_paid_journaled_worded_and_reversed(kind):
    game = Game({kind.section: {"x": {}}, "templates": {"job": {"reward": {kind.field: {"x": 7}}}}})

    contract = game.finish("job").contract
    game.grant(**{kind.field: {"x": 2}})

    assert kind.of(contract.reward) == {"x": 7}
    assert kind.held_by(game.me) == {"x": 9}
    assert [kind.of(entry) for entry in game.journal(PLAYER).items[-2:]] == [{"x": 7}, {"x": 2}]
    assert [(line.unit, line.amount) for line in game.story(PLAYER).items[-1].lines] == [(kind.unit, 2)]
    game.run(Reverse(PLAYER, contract.contract_instance_id))
    assert kind.held_by(game.me) == {"x": 2}


@pytest.mark.parametrize("kind", ASSET_KINDS, ids=lambda kind: kind.field)
def test_every_kind_follows_a_rename(kind):
    def pack(id_, **definition):
        return {kind.section: {id_: definition}, "templates": {"job": {"reward": {kind.field: {id_: 7}}}}}

    game = Game(pack("old"))
    game.finish("job")

    assert "looks_renamed" in [effect.kind for effect in game.effects(pack("new"))]
    game.publish(pack("new", formerly=["old"]))
    game.finish("job")

    assert kind.held_by(game.me) == {"new": 14}
    assert game.verify() == []
