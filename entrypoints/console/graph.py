"""The prerequisite graph, and the part of it that a page shows. `graph.js` lays that out."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from questledger.domain.content.conditions import Completions, Polarity
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.values import ContentId

MAX_NODES = 300


class Link(Struct, frozen=True):
    """What completing `before` means for `after`.

    It is `needed`, or `optional` as one of several ways. It `bars` it at once, or `limits` it by closing it after
    several completions. `rivals` bar each other.
    """

    before: ContentId
    after: ContentId
    kind: str


class Drawing(Struct, frozen=True):
    """Templates, each with the links that lead to it. `left_out` counts those of the chain that did not fit."""

    links_to: dict[ContentId, list[Link]]
    left_out: int


class Graph:
    """The templates of one pack that depend on each other, in connected chains."""

    def __init__(self, pack: Pack) -> None:
        self.links = defaultdict[ContentId, list[Link]](list)
        links: dict[Link, None] = {}
        for id_, template in pack.templates.items():
            links |= {Link(before, id_, kind): None for before, kind in _prerequisites(template) if before != id_}
            links |= {Link(min(id_, rival), max(id_, rival), "rivals"): None for rival in template.excludes}
        for link in links:
            self.links[link.before].append(link)
            self.links[link.after].append(link)
        self._order = {id_: position for position, id_ in enumerate(pack.templates)}
        self._chain_of: dict[ContentId, list[ContentId]] = {}
        self.chains: list[list[ContentId]] = []
        for id_ in pack.templates:
            if id_ in self.links and id_ not in self._chain_of:
                self.chains.append(chain := list(self._around(id_)))
                self._chain_of |= dict.fromkeys(chain, chain)

    def drawing(self, centre: ContentId, most: int = MAX_NODES) -> Drawing | None:
        """The templates nearest to one, in the pack's order. None if it stands alone."""
        if centre not in self._chain_of:
            return None
        shown = set(islice(self._around(centre), most))
        links_to = {
            id_: [link for link in self.links[id_] if link.after == id_ and link.before in shown]
            for id_ in sorted(shown, key=self._order.__getitem__)
        }
        return Drawing(links_to, len(self._chain_of[centre]) - len(shown))

    def _around(self, centre: ContentId) -> Iterator[ContentId]:
        queue, seen = [centre], {centre}
        for id_ in queue:
            yield id_
            for link in self.links[id_]:
                if (other := link.before if link.after == id_ else link.after) not in seen:
                    seen.add(other)
                    queue.append(other)


def _prerequisites(template: Template) -> Iterator[tuple[ContentId, str]]:
    for _, condition, polarity in template.requirements():
        if not isinstance(condition, Completions):
            continue
        least, most = condition.needed.min or 0, condition.needed.max
        if polarity is Polarity.BARS:
            yield condition.id, "optional" if not least else "bars" if (least, most) == (1, None) else "limits"
        elif least:
            yield condition.id, polarity.value
        elif most is not None:
            yield condition.id, "limits" if most else "bars"
