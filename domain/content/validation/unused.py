"""Warnings about tables, counters, experiments and parameters that nothing uses. They need a valid pack."""

from collections.abc import Iterator

from questledger.domain.content.assets import assets_in
from questledger.domain.content.formulas import parameters_in
from questledger.domain.content.goals import tiers_of
from questledger.domain.content.pack import Described, Template
from questledger.domain.content.payouts import tables_under, with_options
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.texts import PLACEHOLDER
from questledger.domain.content.validation.findings import WarningKind, safe_text
from questledger.domain.content.validation.triggers import listeners_in, parameter_of
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, Variable, content_id


def check_unused(validator: Validator) -> None:
    """Find what is defined and never read, and names in braces that no parameter fills."""
    pack = validator.pack
    rewards = [rank.reward for faction in pack.factions.values() for rank in faction.ranks.values() if rank.reward]
    rewards += [reward for template in pack.templates.values() for reward in with_options(template.reward)]
    rewards += [tier.reward for *_, tier in tiers_of(pack)]
    rolled = set(tables_under(pack, rewards))
    for table_id in pack.reward_tables:
        if table_id not in rolled:
            validator.warn(("reward_tables", table_id), "no reward rolls this table", kind=WarningKind.UNUSED_TABLE)
    if pack.counters or pack.experiments:
        _check_read(validator)
    for template_id, template in pack.templates.items():
        if template.parameters:
            _check_parameters(validator, ("templates", template_id), template)


def _check_read(validator: Validator) -> None:
    pack, read = validator.pack, set[tuple[str | None, ContentId | None]]()
    for template in pack.templates.values():
        read.update(("counters", objective.counter) for objective in template.objectives.values())
        read.update((each.section, each.id) for _, each, _ in template.requirements())
    for section, cause, kind in (
        ("counters", "no gate or objective reads this counter", WarningKind.UNUSED_COUNTER),
        ("experiments", "no gate asks for an arm of this experiment", WarningKind.UNUSED_EXPERIMENT),
    ):
        for id_ in getattr(pack, section):
            if (section, id_) not in read:
                validator.warn((section, id_), cause, kind=kind)


def _check_parameters(validator: Validator, at: FieldPath, template: Template) -> None:
    used = set(_in_formulas_and_filters(template))
    described: list[tuple[FieldPath, Described]] = [(at, template)]
    described += [((*at, "objectives", id_), objective) for id_, objective in template.objectives.items()]
    for place, content in described:
        for here, written in _placeholders(place, content):
            used.add(name := content_id(written))
            if name not in template.parameters:
                hint = Suggester(template.parameters).hint(name)
                cause = f"{{{safe_text(written)}}} is no parameter of this template, so it is shown as written{hint}"
                validator.warn(here, cause, kind=WarningKind.UNKNOWN_PLACEHOLDER)
    for name in template.parameters:
        if name not in used:
            cause = "no formula, filter or text uses this parameter"
            validator.warn((*at, "parameters", name), cause, kind=WarningKind.UNUSED_PARAMETER)


def _in_formulas_and_filters(template: Template) -> Iterator[ContentId]:
    holders = [*with_options(template.reward), *([template.cost] if template.cost else [])]
    amounts = [amount for holder in holders for _, _, amount in assets_in(holder)]
    for amount in (*amounts, *(objective.count for objective in template.objectives.values())):
        if isinstance(amount, Variable) and amount.formula is not None:
            yield from parameters_in(amount.formula)
    for _, listener in listeners_in((), template):
        if not isinstance(listener, str):
            yield from filter(None, map(parameter_of, listener.where.values()))


def _placeholders(at: FieldPath, content: Described) -> Iterator[tuple[FieldPath, str]]:
    for field, text in (("name", content.names), ("description", content.descriptions)):
        for locale, words in text.items() if isinstance(text, dict) else [("", text or "")]:
            for written in dict.fromkeys(PLACEHOLDER.findall(words)):
                yield (*at, field, locale) if locale else (*at, field), written
