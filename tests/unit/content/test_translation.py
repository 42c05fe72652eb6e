from msgspec.structs import fields

from questledger.domain.content.conditions import Gate
from questledger.domain.content.renames import SECTIONS, TOP, Lineage, Renames
from questledger.domain.content.translation import translated_gate


def gate_with_every_field(id_):
    inner = Gate(items={id_: 1})
    return Gate(
        completed=(id_,),
        standing={id_: 1},
        rank={id_: "friend"},
        skill_xp={id_: 1},
        items={id_: 1},
        facts={"old": 1},
        all=(inner,),
        any=(inner,),
        not_=inner,
        meta="old",
        counters={id_: 1},
        experiment={id_: "rich"},
    )


def test_every_field_of_a_gate_follows_a_rename():
    renames = Renames(Lineage(section, TOP, "new", ("old", "new")) for section in SECTIONS)
    gate = gate_with_every_field("old")

    assert [field.name for field in fields(Gate) if not getattr(gate, field.name)] == []
    assert translated_gate(renames, gate) == gate_with_every_field("new")
