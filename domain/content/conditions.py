"""A gate as designers write it, and the typed conditions that it compiles to."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from questledger.domain.content.assets import ITEM, REPUTATION, SKILL_XP, AssetKind
from questledger.domain.content.values import Bounds, Content, ContentId, FieldPath, Filter, Integer, as_tuple

MAX_GATE_DEPTH = 16
AT_LEAST_ONCE = Bounds(min=1)


class RankBounds(Content, frozen=True):
    """Holds from the rank `min` to the rank `max`."""

    min: ContentId | None = None
    max: ContentId | None = None


class Gate(Content, frozen=True, dict=True):
    """Conditions that must all hold. A plain number or rank means at least that."""

    completed: tuple[ContentId, ...] | dict[ContentId, Integer | Bounds] = ()
    standing: dict[ContentId, Integer | Bounds] = {}
    rank: dict[ContentId, ContentId | RankBounds] = {}
    skill_xp: dict[ContentId, Integer | Bounds] = {}
    items: dict[ContentId, Integer | Bounds] = {}
    facts: dict[ContentId, Filter] = {}
    all: tuple["Gate", ...] = ()
    any: tuple["Gate", ...] = ()
    not_: "Gate | None" = field(name="not", default=None)
    meta: Any = None
    counters: dict[ContentId, Integer | Bounds] = {}
    experiment: dict[ContentId, ContentId | tuple[ContentId, ...]] = {}

    @cached_property
    def condition(self) -> "AllOf":
        """The gate, compiled on first use."""
        return _compile(self, (), 1)

    @property
    def can_close(self) -> bool:
        """Whether more play can close it, because it has an upper bound or a negation."""
        parts = (part for part, _, _ in walk(self.condition))
        return any(
            isinstance(part, Not) or getattr(getattr(part, "needed", None), "max", None) is not None for part in parts
        )


class Requirement(Struct, frozen=True, gc=False):
    """Compares one thing about a player with `needed`.

    `at` is its path within the outermost gate, and `kind` the field that it was written under. `section` is the part
    of the pack that defines `id`, if any does.
    """

    at: FieldPath
    kind: str
    section: str | None
    id: ContentId
    needed: Filter | Bounds | RankBounds


class Completions(Requirement, frozen=True, gc=False):
    """How often the player has completed a template."""

    needed: Bounds


class Holding(Requirement, frozen=True, gc=False):
    """How much of an asset the player has."""

    needed: Bounds
    asset_kind: AssetKind


class RankHeld(Requirement, frozen=True, gc=False):
    """The player's rank with a faction."""

    needed: RankBounds


class FactGiven(Requirement, frozen=True, gc=False):
    """A fact that the caller states."""

    needed: Filter


class Counted(Requirement, frozen=True, gc=False):
    """The value of one of the player's counters."""

    needed: Bounds


class InArm(Requirement, frozen=True, gc=False):
    """The player's arm of an experiment."""

    needed: tuple[ContentId, ...]


class AllOf(Struct, frozen=True, gc=False):
    """One gate: holds if every part does."""

    at: FieldPath
    parts: tuple["Condition", ...]


class AnyOf(Struct, frozen=True, gc=False):
    """Holds if one of the options does."""

    at: FieldPath
    options: tuple[AllOf, ...]


class Not(Struct, frozen=True, gc=False):
    """Holds if `inner` does not. `gate` is `inner` as it was written, which replies show."""

    at: FieldPath
    inner: AllOf
    gate: Gate


Condition = Completions | Holding | RankHeld | FactGiven | Counted | InArm | AllOf | AnyOf | Not


class Polarity(StrEnum):
    """What a nested condition means for the whole gate: required, one of several alternatives, or negated."""

    NEEDED = "needed"
    OPTIONAL = "optional"
    BARS = "bars"

    def negated(self) -> "Polarity":
        """The polarity under one more `not`."""
        return Polarity.OPTIONAL if self is Polarity.BARS else Polarity.BARS


def walk(
    condition: Condition, polarity: Polarity = Polarity.NEEDED, depth: int = 0
) -> Iterator[tuple[Condition, Polarity, int]]:
    """A condition and all within it, depth first, each with its polarity and the number of gates around it."""
    yield condition, polarity, depth
    if isinstance(condition, AllOf):
        for part in condition.parts:
            yield from walk(part, polarity, depth + 1)
    elif isinstance(condition, AnyOf):
        if polarity is Polarity.NEEDED and len(condition.options) > 1:
            polarity = Polarity.OPTIONAL
        for option in condition.options:
            yield from walk(option, polarity, depth)
    elif isinstance(condition, Not):
        yield from walk(condition.inner, polarity.negated(), depth)


def _compile(gate: Gate, at: FieldPath, depth: int) -> AllOf:
    """The parts are in the order in which replies list what is unmet."""
    if depth > MAX_GATE_DEPTH:
        return AllOf(at, ())  # Validation refuses such a pack.
    parts: list[Condition] = []
    for position, id_ in enumerate(gate.completed):
        key, times = (id_, gate.completed[id_]) if isinstance(gate.completed, dict) else (position, AT_LEAST_ONCE)
        parts.append(Completions((*at, "completed", key), "completed", "templates", id_, _bounds(times)))
    parts += _holdings(at, "standing", REPUTATION, gate.standing)
    for id_, rank in gate.rank.items():
        ranks = rank if isinstance(rank, RankBounds) else RankBounds(min=rank)
        parts.append(RankHeld((*at, "rank", id_), "rank", "factions", id_, ranks))
    parts += _holdings(at, "skill_xp", SKILL_XP, gate.skill_xp)
    parts += _holdings(at, "items", ITEM, gate.items)
    for id_, wanted in gate.facts.items():
        parts.append(FactGiven((*at, "facts", id_), "facts", None, id_, wanted))
    for id_, count in gate.counters.items():
        parts.append(Counted((*at, "counters", id_), "counters", "counters", id_, _bounds(count)))
    for id_, arms in gate.experiment.items():
        parts.append(InArm((*at, "experiment", id_), "experiment", "experiments", id_, as_tuple(arms)))
    for position, inner in enumerate(gate.all):
        parts.append(_compile(inner, (*at, "all", position), depth + 1))
    if gate.any:
        options = (_compile(inner, (*at, "any", position), depth + 1) for position, inner in enumerate(gate.any))
        parts.append(AnyOf((*at, "any"), tuple(options)))
    if gate.not_ is not None:
        parts.append(Not((*at, "not"), _compile(gate.not_, (*at, "not"), depth + 1), gate.not_))
    return AllOf(at, tuple(parts))


def _holdings(at: FieldPath, name: str, kind: AssetKind, needs: Mapping[ContentId, int | Bounds]) -> list[Holding]:
    return [Holding((*at, name, id_), name, kind.section, id_, _bounds(need), kind) for id_, need in needs.items()]


def _bounds(need: int | Bounds) -> Bounds:
    return need if isinstance(need, Bounds) else Bounds(min=need)
