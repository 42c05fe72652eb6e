"""The prerequisite graph, and where its parts go on a page."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from questledger.domain.content.conditions import Completions, Gate, walk
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId

MAX_NODES = 60
NODE_WIDTH, NODE_HEIGHT = 176, 48
_COLUMN, _ROW, _MARGIN = 240, 64, 4


class Link(Struct, frozen=True):
    """`before` is `needed` for `after`, or `optional` as one of several ways, or `bars` it; or they are `rivals`."""

    before: ContentId
    after: ContentId
    kind: str


class Drawing(Struct, frozen=True):
    """Templates at their corners, and each link's kind and SVG path. `left_out` counts those that did not fit."""

    corners: dict[ContentId, tuple[int, int]]
    paths: list[tuple[str, str]]
    width: int
    height: int
    left_out: int


class Graph:
    """The templates of one pack that depend on each other, in connected chains."""

    def __init__(self, pack: Pack) -> None:
        self.links = defaultdict[ContentId, list[Link]](list)
        links: dict[Link, None] = {}
        for id_, template in pack.templates.items():
            for gate in filter(None, (template.requires, template.requires_to_complete)):
                links |= {Link(before, id_, kind): None for before, kind in _prerequisites(gate) if before != id_}
            links |= {Link(min(id_, rival), max(id_, rival), "rivals"): None for rival in template.excludes}
        for link in links:
            self.links[link.before].append(link)
            self.links[link.after].append(link)
        self._chain_of: dict[ContentId, list[ContentId]] = {}
        self.chains: list[list[ContentId]] = []
        for id_ in pack.templates:
            if id_ in self.links and id_ not in self._chain_of:
                self.chains.append(chain := list(self._around(id_)))
                self._chain_of |= dict.fromkeys(chain, chain)

    def drawing(self, centre: ContentId, most: int = MAX_NODES) -> Drawing | None:
        """The templates nearest to one, from left to right in the order of play. None if it stands alone."""
        if centre not in self._chain_of:
            return None
        shown = dict.fromkeys(islice(self._around(centre), most))
        every = dict.fromkeys(link for id_ in shown for link in self.links[id_])
        links = [link for link in every if link.before in shown and link.after in shown]
        earlier: dict[ContentId, list[ContentId]] = {id_: [] for id_ in shown}
        for link in links:
            if link.kind != "rivals":
                earlier[link.after].append(link.before)
        rows: dict[ContentId, int] = {}
        corners: dict[ContentId, tuple[int, int]] = {}
        columns = list(_columns(earlier))
        tallest = max(map(len, columns))
        for place, column in enumerate(columns):
            # Beside what it follows, so that few links cross.
            column.sort(key=lambda id_: sum(rows.get(each, 0) for each in earlier[id_]) / max(1, len(earlier[id_])))
            for at, id_ in enumerate(column):
                rows[id_] = at
                corners[id_] = (_MARGIN + place * _COLUMN, _MARGIN + at * _ROW)
        paths = [(link.kind, _path(corners[link.before], corners[link.after])) for link in links]
        width, height = len(columns) * _COLUMN - 24, (tallest - 1) * _ROW + NODE_HEIGHT + 2 * _MARGIN
        return Drawing(corners, paths, width, height, len(self._chain_of[centre]) - len(shown))

    def _around(self, centre: ContentId) -> Iterator[ContentId]:
        queue, seen = [centre], {centre}
        for id_ in queue:
            yield id_
            for link in self.links[id_]:
                if (other := link.before if link.after == id_ else link.after) not in seen:
                    seen.add(other)
                    queue.append(other)


def _prerequisites(gate: Gate) -> Iterator[tuple[ContentId, str]]:
    for condition, polarity, _ in walk(gate.condition):
        if isinstance(condition, Completions):
            # With no minimum, only completing the template too often matters.
            yield condition.id, (polarity if condition.needed.min else polarity.negated()).value


def _columns(earlier: dict[ContentId, list[ContentId]]) -> Iterator[list[ContentId]]:
    waiting = dict.fromkeys(earlier)
    while waiting:
        # Alternatives and bars can form a cycle, which has to be cut somewhere.
        column = [id_ for id_ in waiting if waiting.keys().isdisjoint(earlier[id_])] or [next(iter(waiting))]
        for id_ in column:
            del waiting[id_]
        yield column


def _path(start: tuple[int, int], end: tuple[int, int]) -> str:
    (x1, y1), (x2, y2) = ((x, y + NODE_HEIGHT // 2) for x, y in (start, end))
    if x1 == x2:
        side = x1 + NODE_WIDTH
        return f"M{side} {y1}C{side + 30} {y1} {side + 30} {y2} {side} {y2}"
    x1, x2 = (x1 + NODE_WIDTH, x2) if x1 < x2 else (x1, x2 + NODE_WIDTH)
    middle = (x1 + x2) // 2
    return f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}"
