"""The prerequisite graph."""

from questledger.domain.content.conditions import Gate
from questledger.domain.content.pack import Pack, Template
from questledger.entrypoints.console.graph import MAX_NODES, Graph


def after(*ids):
    return Gate(completed=ids)


def test_links_tell_needs_from_choices_and_bars_and_a_circle_is_still_drawn():
    gates = {"a": Gate(not_=after("c")), "b": after("a"), "c": Gate(any=(after("a"), after("b"))), "alone": None}
    graph = Graph(Pack(templates={id_: Template(requires=gate) for id_, gate in gates.items()}))
    links = {(link.before, link.after): link.kind for each in graph.links.values() for link in each}
    assert links == {("c", "a"): "bars", ("a", "b"): "needed", ("a", "c"): "optional", ("b", "c"): "optional"}
    assert len(set(graph.drawing("a").corners.values())) == 3
    assert graph.drawing("alone") is None


def test_a_long_chain_is_drawn_in_order_around_the_template_asked_for():
    graph = Graph(Pack(templates={f"t{n}": Template(requires=after(f"t{n - 1}") if n else None) for n in range(5000)}))
    drawing = graph.drawing("t2500")
    numbers = [int(id_[1:]) for id_ in sorted(drawing.corners, key=drawing.corners.get)]
    assert numbers == list(range(numbers[0], numbers[0] + MAX_NODES))
    assert (abs(numbers[MAX_NODES // 2] - 2500) <= 1, drawing.left_out) == (True, 5000 - MAX_NODES)
