"""Discovery: the stored and derived outcomes that a scope has."""

from collections.abc import Iterator, Mapping
from itertools import islice, product

from msgspec import Struct

from questledger.domain.content.expressions import parse, reference
from questledger.domain.outcomes.catalogs import (
    OutcomeTemplate,
    SimulationCatalog,
    TemplateCatalog,
    filled,
    leaves_of,
)
from questledger.domain.outcomes.contexts import Manifest, OutcomeContext
from questledger.domain.outcomes.plans import Plan
from questledger.domain.refusals import Refused

MAX_DERIVED_LISTED = 5000


class Askable(Struct, frozen=True, omit_defaults=True):
    """An outcome, with its spelling in an expression. A derived one has the `expression` that defines it."""

    outcome_id: str
    reference: str
    template: str | None = None
    description: str = ""
    unit: str = ""
    expression: str | None = None


class Discovery(Struct, frozen=True):
    """A scope's outcomes, stored then derived. `complete` is false if there were too many derived ones to try."""

    context: Manifest
    outcomes: list[Askable]
    complete: bool
    catalog_version: int
    simulation: SimulationCatalog | None


def discover(
    context: OutcomeContext,
    peers: Mapping[str, OutcomeContext],
    catalog: TemplateCatalog,
    simulation: SimulationCatalog | None,
) -> Discovery:
    """List the stored outcomes, and the derived ones whose leaves all exist in the scope or its `peers`."""
    slots = simulation.slots if simulation else {}
    outcomes = [_describe(each, catalog.template_of(each), slots, stored=True) for each in context.stored_ids]
    candidates = _candidates(context, peers, catalog, slots)
    for outcome_id in dict.fromkeys(islice(candidates, MAX_DERIVED_LISTED)):
        plan = Plan(peers, catalog, slots, suggests=False)
        try:
            plan.add(parse(reference(outcome_id)), context.manifest.scope_id)
        except Refused:
            continue
        if not plan.unresolved and outcome_id not in context.stored_ids:
            outcomes.append(_describe(outcome_id, catalog.template_of(outcome_id), slots, stored=False))
    return Discovery(context.manifest, outcomes, next(candidates, None) is None, catalog.catalog_version, simulation)


def _describe(
    outcome_id: str, template: OutcomeTemplate | None, slots: Mapping[str, list[str]], stored: bool
) -> Askable:
    if template is None:
        return Askable(outcome_id, reference(outcome_id))
    binding = template.listed_bindings(outcome_id, slots)[:1]
    description, expression = (
        filled(text, binding[0]) if binding else text for text in (template.description, template.expression or "")
    )
    return Askable(
        outcome_id,
        reference(outcome_id),
        template.outcome_id_template,
        description,
        template.unit,
        None if stored else expression,
    )


def _candidates(
    context: OutcomeContext,
    peers: Mapping[str, OutcomeContext],
    catalog: TemplateCatalog,
    slots: Mapping[str, list[str]],
) -> Iterator[str]:
    derived = [template for template in catalog.templates if template.expression]
    # A slot that the run does not list takes the values that it has in the ids that definitions read.
    patterns = {(text, scoped) for template in derived for text, scoped in _slotted_leaves(template)}
    values: dict[str, dict[str, None]] = {}
    for text, scoped in sorted(patterns):
        pattern = OutcomeTemplate(text)
        for known in peers if scoped else context.stored_ids:
            for binding in pattern.bindings(known):
                for slot, value in binding.items():
                    values.setdefault(slot, {})[value] = None
    for template in derived:
        names = template.parts[1::2]
        for choice in product(*(slots.get(slot) or values.get(slot, ()) for slot in names)):
            yield filled(template.outcome_id_template, dict(zip(names, choice, strict=True)))


def _slotted_leaves(template: OutcomeTemplate) -> Iterator[tuple[str, bool]]:
    for scope_id, outcome_id in leaves_of(template):
        yield from ((text, scoped) for text, scoped in ((scope_id, True), (outcome_id, False)) if text and "{" in text)
