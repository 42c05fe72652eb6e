"""The prerequisite graph."""

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.content.conditions import Gate
from questledger.domain.content.pack import Pack, Template
from questledger.entrypoints.console.graph import MAX_NODES, Graph


@pytest.mark.parametrize(
    ("gate", "kinds"),
    [
        ("{completed: [a]}", ["needed"]),
        ("{any: [{completed: [a]}, {facts: {vip: true}}]}", ["optional"]),
        ("{not: {completed: [a]}}", ["bars"]),
        ("{completed: {a: {max: 0}}}", ["bars"]),
        ("{completed: {a: {max: 4}}}", ["limits"]),
        ("{not: {completed: {a: 5}}}", ["limits"]),
        ("{completed: {a: {min: 0}}}", []),
    ],
)
def test_a_link_says_what_completing_one_template_means_for_another(gate, kinds):
    graph = Graph(parse_pack(f"templates: {{a: {{}}, b: {{requires: {gate}}}}}"))
    assert [link.kind for link in graph.links.get("b", ())] == kinds


def test_a_long_chain_is_drawn_in_order_around_the_template_asked_for():
    chain = {f"t{n}": Template(requires=Gate(completed=(f"t{n - 1}",)) if n else None) for n in range(5000)}
    graph = Graph(Pack(templates=chain | {"alone": Template()}))
    drawing = graph.drawing("t2500")
    numbers = [int(id_[1:]) for id_ in drawing.links_to]
    assert numbers == list(range(numbers[0], numbers[0] + MAX_NODES))
    assert (abs(numbers[MAX_NODES // 2] - 2500) <= 1, drawing.left_out) == (True, 5000 - MAX_NODES)
    assert graph.drawing("alone") is None
