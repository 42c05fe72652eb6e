"""A board as a game client may see it, with no trace of the templates that are not released yet."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from questledger.domain.content.conditions import Completions, Gate, walk
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.rules.gates import Unmet
from questledger.domain.views.contracts import Offer
from questledger.domain.views.players import BoardView

# Replaces a condition that names an unreleased template, so that a locked template still has a reason.
UNDISCLOSED = Unmet("undisclosed", None, None, None)

_IsReleased = Callable[[ContentId], bool]
_AnyOffer = TypeVar("_AnyOffer", bound=Offer)


def released_only(view: BoardView, rules: Rulebook) -> BoardView:
    """The view without unreleased templates. Offers are released, and a player knows their own active contracts."""
    is_released = partial(rules.is_released, now=view.now)
    return replace(
        view,
        offers=[_offer(each, is_released) for each in view.offers],
        active=[_offer(each, is_released) for each in view.active],
        locked=[
            replace(each, unmet=_unmet(each.unmet, is_released))
            for each in view.locked
            if is_released(each.template_id)
        ],
    )


def _offer(offer: _AnyOffer, is_released: _IsReleased) -> _AnyOffer:
    gate = offer.requires_to_complete
    return replace(
        offer,
        excludes=tuple(filter(is_released, offer.excludes)),
        requires_to_complete=gate if gate and _names_only_released(gate, is_released) else None,
    )


def _unmet(conditions: list[Unmet], is_released: _IsReleased) -> list[Unmet]:
    shown = []
    for each in conditions:
        if each.kind == "any":
            shown.append(replace(each, needed=[_unmet(option, is_released) for option in each.needed]))
        elif _may_show(each, is_released):
            shown.append(each)
        elif UNDISCLOSED not in shown:
            shown.append(UNDISCLOSED)
    return shown


def _may_show(condition: Unmet, is_released: _IsReleased) -> bool:
    if isinstance(condition.needed, Gate):
        return _names_only_released(condition.needed, is_released)
    return not (condition.kind in ("completed", "excludes") and condition.id) or is_released(ContentId(condition.id))


def _names_only_released(gate: Gate, is_released: _IsReleased) -> bool:
    return all(is_released(part.id) for part, _, _ in walk(gate.condition) if isinstance(part, Completions))
