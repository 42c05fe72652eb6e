"""Catalogs: what outcome ids mean, which are derived from others, and what a simulation was run on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from questledger.domain.content.expressions import Expression, parse
from questledger.domain.outcomes.contexts import checked_id
from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_CATALOG = RefusalCode("invalid_catalog", RefusalKind.INVALID)
DERIVED_CYCLE = RefusalCode("derived_outcome_cycle", RefusalKind.INVALID)

MAX_TEMPLATES = 1000
MAX_LEAVES = 10_000
MAX_SLOTS = 3
MAX_DERIVATION_DEPTH = 32

_SLOT = re.compile(r"\{(\w+)\}")

Binding = dict[str, str]


class OutcomeTemplate(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """A family of outcome ids, such as `wins_{participant_id}`. With an expression, its outcomes are derived."""

    outcome_id_template: str
    description: str = ""
    unit: str = ""
    expression: str | None = None

    @cached_property
    def parts(self) -> list[str]:
        """Fixed text and slot names in turn, starting and ending with text."""
        return _SLOT.split(self.outcome_id_template)

    @property
    def shape(self) -> tuple[str, ...]:
        """The fixed text. Templates of one shape spell the same ids."""
        return tuple(self.parts[::2])

    @cached_property
    def definition(self) -> Expression | None:
        """The parsed expression, its slots still open."""
        if self.expression is None:
            return None
        return parse(self.expression, f"the definition of {self.outcome_id_template}")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches the ids that the template spells."""
        # Taking each fixed text at its first place finds a match if there is one, with no backtracking.
        first, *rest = map(re.escape, self.shape)
        return re.compile(first + "".join(f"(?>.+?{text})" for text in rest[:-1]) + (f".+{rest[-1]}" if rest else ""))

    def bindings(self, outcome_id: str) -> Iterator[Binding]:
        """Each way to fill the slots that spells the id."""
        if len(self.parts) <= 2 * MAX_SLOTS + 1 and self.pattern.fullmatch(outcome_id):
            yield from _bindings(self.parts, outcome_id)

    def listed_bindings(self, outcome_id: str, slots: Mapping[str, list[str]]) -> list[Binding]:
        """The one way to spell the id or, if there are several, those whose values `slots` allows."""
        bindings = list(self.bindings(outcome_id))
        if len(bindings) == 1:
            return bindings
        return [each for each in bindings if all(value in slots.get(slot, (value,)) for slot, value in each.items())]


class TemplateCatalog(Struct, frozen=True, dict=True):
    """Every template, at one catalog version. Version 0 is the empty catalog of a new store."""

    catalog_version: int = 0
    templates: tuple[OutcomeTemplate, ...] = ()

    @cached_property
    def _by_precedence(self) -> list[OutcomeTemplate]:
        return sorted(self.templates, key=lambda template: -sum(map(len, template.shape)))

    def template_of(self, outcome_id: str) -> OutcomeTemplate | None:
        """The template that spells the id. Of several, the one with the most fixed text."""
        return next((each for each in self._by_precedence if each.pattern.fullmatch(outcome_id)), None)


class TemplateChange(Struct, frozen=True, forbid_unknown_fields=True):
    """The whole catalog. With `catalog_version`, it replaces only that version."""

    templates: list[OutcomeTemplate]
    catalog_version: int | None = None


class Simulation(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a run says of itself. `slots` lists each slot's values: `{"participant_id": ["KC", "HOU"]}`."""

    description: str = ""
    slots: dict[str, list[str]] = {}
    meta: dict[str, Any] = {}


class SimulationCatalog(Struct, frozen=True, kw_only=True):
    """The run behind one version of a season, and the games that share its worlds."""

    season_id: str
    context_version: int
    world_set: str
    worlds: int
    game_ids: list[str]
    description: str
    slots: dict[str, list[str]]
    meta: dict[str, Any]


def slots_of(text: str) -> list[str]:
    """The names of the slots in an id."""
    return _SLOT.findall(text)


def filled(text: str, binding: Mapping[str, str]) -> str:
    """The id with its slots filled."""
    return _SLOT.sub(lambda slot: binding.get(slot[1], slot[0]), text) if binding else text


def leaves_of(template: OutcomeTemplate) -> list[tuple[str | None, str]]:
    """The (scope id, outcome id) pairs that a derived outcome reads, their slots still open."""
    nodes = template.definition.nodes if template.definition else []
    return list(dict.fromkeys(node.value for node in nodes if node.operation == "outcome"))


def check_templates(templates: Iterable[OutcomeTemplate]) -> tuple[OutcomeTemplate, ...]:
    """The templates as a catalog holds them. Refuses duplicates, bad slots, bad expressions and cycles."""
    checked = tuple(templates)
    if len(checked) > MAX_TEMPLATES:
        raise INVALID_CATALOG(f"A catalog holds at most {MAX_TEMPLATES:,} templates, not {len(checked):,}.")
    shapes: dict[tuple[str, ...], str] = {}
    for template in checked:
        _check_slots(template)
        name, shape = template.outcome_id_template, template.shape
        if shape in shapes:
            raise INVALID_CATALOG(f"The templates {shapes[shape]!r} and {name!r} spell the same ids.")
        shapes[shape] = name
    if sum(len(leaves_of(template)) for template in checked) > MAX_LEAVES:
        raise INVALID_CATALOG(f"A catalog's definitions may name at most {MAX_LEAVES:,} outcomes between them.")
    catalog, heights = TemplateCatalog(0, checked), dict[str, int]()
    for template in checked:
        _height(template, catalog, [], heights)
    return checked


def check_derivation(path: list[str], name: str) -> None:
    """Refuse to expand a template inside itself, or below too many others."""
    if name in path:
        cycle = [*path[path.index(name) :], name]
        raise DERIVED_CYCLE(f"A derived outcome depends on itself: {' -> '.join(cycle)}.", cycle=cycle)
    _check_depth(len(path) + 1, name)


def _check_depth(depth: int, name: str) -> None:
    if depth > MAX_DERIVATION_DEPTH:
        raise INVALID_CATALOG(f"Derived outcomes nest more than {MAX_DERIVATION_DEPTH} deep at {name!r}.")


def _check_slots(template: OutcomeTemplate) -> None:
    name, texts, slots = template.outcome_id_template, template.shape, template.parts[1::2]
    if checked_id(name, "template") != name or re.search("[{}]", "".join(texts)):
        raise INVALID_CATALOG(f"The template {name!r} has a stray space or brace. A slot looks like {{team}}.")
    if len(slots) > MAX_SLOTS or len(set(slots)) < len(slots) or not all(texts[1:-1]) or not any(texts):
        raise INVALID_CATALOG(
            f"The template {name!r} needs fixed text, between its slots too, and at most {MAX_SLOTS} different slots."
        )
    for scope_id, outcome_id in leaves_of(template):
        checked_id(outcome_id, "outcome")
        for slot in slots_of(f"{scope_id or ''} {outcome_id}"):
            if slot not in slots:
                raise INVALID_CATALOG(f"The definition of {name!r} uses the slot {{{slot}}}, which its id lacks.")


def _height(template: OutcomeTemplate, catalog: TemplateCatalog, path: list[str], heights: dict[str, int]) -> int:
    name = template.outcome_id_template
    if name not in heights and template.expression is not None:
        check_derivation(path, name)
        # An open slot stands for any value, so it is replaced by one character that no fixed text holds.
        below = (catalog.template_of(_SLOT.sub("\x00", outcome_id)) for _, outcome_id in leaves_of(template))
        heights[name] = 1 + max((_height(each, catalog, [*path, name], heights) for each in below if each), default=0)
        _check_depth(heights[name], name)
    return heights.get(name, 0)


def _bindings(parts: list[str], text: str) -> Iterator[Binding]:
    rest = text[len(parts[0]) :]
    if len(parts) == 1:
        if not rest:
            yield {}
    elif len(parts) == 3:
        if len(rest) > len(parts[2]):
            yield {parts[1]: rest.removesuffix(parts[2])}
    else:
        end = 0
        while (end := rest.find(parts[2], end + 1)) > 0:
            for others in _bindings(parts[2:], rest[end:]):
                yield {parts[1]: rest[:end], **others}
