"""Replies as a game client may see them."""

from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import astuple, replace

from questledger.domain.content.conditions import AllOf, AnyOf, Completions, Gate, InArm, Not, walk
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.rules.gates import Unmet
from questledger.domain.refusals import Refusal
from questledger.domain.views.contracts import Instance, Offer, View
from questledger.domain.views.players import BoardView

# Replaces a condition that may not be shown, so that a locked template still has a reason.
UNDISCLOSED = Unmet("undisclosed", None, None, None)

_AnyOffer = TypeVar("_AnyOffer", bound=Offer)
_AnyBoard = TypeVar("_AnyBoard", bound=BoardView)


class ClientFilter:
    """Removes unreleased and hidden templates, experiments, the values of facts, and what only the backend uses.

    A player knows their own contracts.
    """

    def __init__(self, rules: Rulebook, now: datetime) -> None:
        self._rules = rules
        self._now = now

    def shows(self, template_id: ContentId) -> bool:
        """Whether a template may be named."""
        if (compiled := self._rules.templates.get(template_id)) is None:
            return True
        if compiled.template.hidden:
            return False
        return not compiled.windows or self._rules.is_released(template_id, self._now)

    def lists(self, template_id: ContentId, unmet: list[Unmet]) -> bool:
        """Whether a template that is locked by these conditions may be listed."""
        # No play moves a player to another arm of an experiment.
        return self.shows(template_id) and not _needs_other_arm(unmet)

    def board(self, view: _AnyBoard) -> _AnyBoard:
        """A board."""
        return replace(
            view,
            offers=list(map(self.offer, view.offers)),
            active=list(map(self.offer, view.active)),
            locked=[
                replace(each, unmet=self.unmet(each.unmet))
                for each in view.locked
                if self.lists(each.template_id, each.unmet)
            ],
        )

    def offer(self, offer: _AnyOffer) -> _AnyOffer:
        """An offer or a contract."""
        # A filter on a ledger event can name any template, and a seed bucket is the backend's own text.
        offer = replace(offer, seed_bucket="") if isinstance(offer, Instance) else offer
        objectives = offer.objectives
        for id_, each in offer.objectives.items():
            if each.where or each.reset_on or each.fail_on or each.minus_on:
                objectives = {**objectives, id_: replace(each, where={}, reset_on=(), fail_on=(), minus_on=())}
        if offer.fail_on or objectives is not offer.objectives:
            offer = replace(offer, objectives=objectives, fail_on=())
        gate = offer.requires_to_complete
        if not (gate or offer.excludes):
            return offer
        return replace(
            offer,
            excludes=tuple(filter(self.shows, offer.excludes)),
            requires_to_complete=gate if gate and self._shows_gate(gate) else None,
        )

    def unmet(self, conditions: list[Unmet]) -> list[Unmet]:
        """The reasons for a lock."""
        shown = []
        for each in conditions:
            if each.kind == "any":
                shown.append(replace(each, needed=list(map(self.unmet, each.needed))))
            elif (condition := self._condition(each)) is not UNDISCLOSED or UNDISCLOSED not in shown:
                shown.append(condition)
        return shown

    def receipt(self, value: Any) -> Any:
        """A receipt, with each board and contract in it filtered."""
        if isinstance(value, BoardView):
            value = self.board(value)
        if isinstance(value, Offer):
            return self.offer(value)
        if isinstance(value, View):
            fields = zip(value.__struct_fields__, astuple(value), strict=True)
            return replace(value, **{name: self.receipt(each) for name, each in fields})
        return list(map(self.receipt, value)) if isinstance(value, list) else value

    def refusal(self, refusal: Refusal) -> Refusal:
        """A refusal. Its sentence is kept only if every condition that it names may be shown."""
        if "unmet" not in refusal.facts:
            return refusal
        unmet = self.unmet(refusal.facts["unmet"])
        detail = "The player does not meet the conditions in `unmet`." if UNDISCLOSED in unmet else refusal.detail
        return replace(refusal, detail=detail, facts=refusal.facts | {"unmet": unmet})

    def _condition(self, condition: Unmet) -> Unmet:
        if (
            condition.kind == "experiment"
            or (condition.kind in ("completed", "excludes") and not self.shows(ContentId(condition.id or "")))
            or (isinstance(condition.needed, Gate) and not self._shows_gate(condition.needed))
        ):
            return UNDISCLOSED
        # With the time of day in it, a reply would never be the same twice.
        if condition.kind in ("facts", "not") or isinstance(condition.current, datetime):
            return replace(condition, current=None)
        return condition

    def _shows_gate(self, gate: Gate) -> bool:
        return not any(
            isinstance(part, InArm) or (isinstance(part, Completions) and not self.shows(part.id))
            for part, _, _ in walk(gate.condition)
        )


def _needs_other_arm(conditions: list[Unmet]) -> bool:
    return any(
        each.kind == "experiment"
        or (each.kind == "any" and all(map(_needs_other_arm, each.needed)))
        or (each.kind == "not" and _is_only_about_arms(each.needed))
        for each in conditions
    )


def _is_only_about_arms(gate: Gate) -> bool:
    return all(isinstance(part, (InArm, AllOf, AnyOf, Not)) for part, _, _ in walk(gate.condition))
