"""An effect of a publish, and how to tell which players it concerns."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.renames import TOP, Scope, path_of
from questledger.domain.content.validation.findings import format_path
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import Player
from questledger.domain.views.effects import Effect

# The section and id that every player has something under.
EVERYONE = ("players", TOP)


class PlayerEffect(Struct, frozen=True):
    """An effect on the players who have something under `id` of `section`, and for whom `concerns` holds.

    Ids are those of the new pack.
    """

    effect: Effect
    section: str
    id: ContentId
    concerns: Callable[[Player], object] = bool


def effect_on(kind: str, scope: Scope, id_: ContentId, detail: str, *, unsafe: bool = False) -> Effect:
    """An effect of a change to one piece of content."""
    return Effect(kind, format_path(path_of(scope, id_)), detail, unsafe)


def holdings(player: Player) -> Iterator[tuple[str, ContentId]]:
    """The section and id of everything that a player has something under."""
    yield EVERYONE
    for kind in BALANCE_KINDS:
        yield from ((kind.section, id_) for id_, amount in kind.held_by(player).items() if amount)
    yield from (("factions", id_) for id_ in player.standings)
    yield from (("templates", id_) for id_ in player.completions)
    yield from (("reward_tables", id_) for id_ in player.pity)
    yield from (("boards", id_) for id_ in player.draws)
    yield from (("counters", id_) for id_ in player.counters)
    yield from (("experiments", id_) for id_ in player.arms)
    yield from (("goals", id_) for id_ in player.contributions)
    for contract in player.contracts.values():
        yield "templates", contract.template_id
        yield "boards", contract.board_id
