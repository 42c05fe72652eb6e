"""Checks of what objectives and counters listen for: triggers, their filters, and modes."""

from collections.abc import Iterator, Mapping

from questledger.domain.content.pack import Counter, Goal, LedgerEvent, Objective, Template, Trigger, Triggers
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.terms import MAX_DISTINCT
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import Bounds, ContentId, FieldPath, Filter, Match, Parameter, Range, as_tuple

# The attributes of each ledger event, and the section whose ids are their values, if one is.
LEDGER_ATTRIBUTES: dict[LedgerEvent, dict[str, str | None]] = {
    "contract_completed": {"template": "templates", "board": "boards"},
    "contract_failed": {"template": "templates", "board": "boards"},
    "rank_reached": {"faction": "factions", "rank": "ranks"},
    "item_gained": {"item": "items", "source": None},
    "item_spent": {"item": "items", "source": None},
}

# What has an `event` or a `ledger_event`, and filters.
Listener = Trigger | Objective | Counter | Goal
# A template's parameters, or None outside its objectives and `fail_on`.
Parameters = Mapping[ContentId, Parameter] | None


def listeners_in(at: FieldPath, holder: Template | Objective | Counter) -> Iterator[tuple[FieldPath, Listener | str]]:
    """Everything that listens for events in a template, an objective or a counter. Plain text is an event type."""
    if isinstance(holder, Template):
        if holder.fail_on:
            yield from _listed((*at, "fail_on"), holder.fail_on)
        for objective_id, objective in holder.objectives.items():
            yield from listeners_in((*at, "objectives", objective_id), objective)
        return
    yield at, holder
    if holder.reset_on:
        yield from _listed((*at, "reset_on"), holder.reset_on)
    if holder.minus_on:
        yield from _listed((*at, "minus_on"), holder.minus_on)
    if isinstance(holder, Objective) and holder.fail_on:
        yield from _listed((*at, "fail_on"), holder.fail_on)


def _listed(at: FieldPath, triggers: Triggers) -> list[tuple[FieldPath, Listener | str]]:
    if isinstance(triggers, tuple):
        return [((*at, position), trigger) for position, trigger in enumerate(triggers)]
    return [(at, triggers)]


def innermost(wanted: Filter) -> Filter:
    """A filter without the `not` around it."""
    while isinstance(wanted, Match) and wanted.not_ is not None:
        wanted = wanted.not_
    return wanted


def parameter_of(wanted: Filter) -> ContentId | None:
    """The parameter that a filter compares with, if it does."""
    return inner.parameter if isinstance(inner := innermost(wanted), Match) else None


def check_listeners(validator: Validator, at: FieldPath, holder: Template | Counter) -> None:
    """Find filters that nothing can pass, in a template's objectives and `fail_on`, or in a counter."""
    parameters = holder.parameters if isinstance(holder, Template) else None
    for place, listener in listeners_in(at, holder):
        if not isinstance(listener, str):
            check_listener(validator, place, listener, parameters)


def check_listener(validator: Validator, at: FieldPath, listener: Listener, parameters: Parameters = None) -> None:
    """Check the filters of one trigger."""
    event = listener.ledger_event
    for attribute, wanted in listener.where.items():
        here = (*at, "where", attribute)
        check_filter(validator, here, wanted, parameters)
        if event and _has_attribute(validator, here, event, attribute):
            _check_ids(validator, here, listener, LEDGER_ATTRIBUTES[event][attribute], wanted, parameters or {})


def check_filter(validator: Validator, at: FieldPath, wanted: Filter | Bounds, parameters: Parameters = None) -> None:
    """Check one filter, or the bounds of a gate."""
    if wanted == ():
        validator.error(at, "no value passes an empty list")
    if isinstance(wanted, Bounds):
        validator.ordered(at, wanted)
    if not isinstance(wanted, Match):
        return
    if wanted.not_ is not None:
        check_filter(validator, (*at, "not"), wanted.not_, parameters)
    has_test = (wanted.min, wanted.max, wanted.not_) != (None, None, None)
    if wanted.parameter is None:
        if not has_test:
            validator.error(at, "needs `min`, `max`, `not` or `parameter`")
    elif parameters is None:
        validator.error((*at, "parameter"), "works only in a template's objectives and `fail_on`")
    elif has_test:
        validator.error((*at, "parameter"), "stands alone or under `not`, never beside `min`, `max` or `not`")
    else:
        validator.refer_within((*at, "parameter"), (*at[:2], "parameters"), parameters, wanted.parameter)


def check_mode(validator: Validator, at: FieldPath, counted: Objective | Counter) -> None:
    """Find settings that do not go with the mode of an objective or a counter."""
    mode = (*at, "mode")
    if counted.mode == "distinct":
        if counted.of is None:
            validator.error(mode, "`distinct` needs `of`: the attribute whose values are counted", (*at, "of"))
        elif counted.ledger_event:
            _has_attribute(validator, (*at, "of"), counted.ledger_event, counted.of)
        if counted.reset_on:
            validator.error((*at, "reset_on"), "does not go with `mode: distinct`")
    elif counted.of is not None:
        validator.error((*at, "of"), "needs `mode: distinct`", mode)
    if counted.minus_on and counted.mode != "sum":
        validator.error((*at, "minus_on"), "works only with `mode: sum`")


def check_distinct_count(validator: Validator, at: FieldPath, count: int) -> None:
    """A set of distinct values has a limit, so a higher count is never reached."""
    if count > MAX_DISTINCT:
        validator.error(at, f"`distinct` counts at most {MAX_DISTINCT:,} values, not {count:,}")


def _has_attribute(validator: Validator, at: FieldPath, event: LedgerEvent, attribute: str) -> bool:
    if attribute not in (known := LEDGER_ATTRIBUTES[event]):
        hint = Suggester(known).hint(attribute) or f"; it has {' and '.join(known)}"
        validator.error(at, f"{event} has no attribute '{safe_text(attribute)}'{hint}")
    return attribute in known


def _check_ids(
    validator: Validator,
    at: FieldPath,
    listener: Listener,
    section: str | None,
    wanted: Filter,
    parameters: Mapping[ContentId, Parameter],
) -> None:
    """The attributes of ledger events are text, and most are ids."""
    while isinstance(wanted, Match) and wanted.not_ is not None and wanted.min is None and wanted.max is None:
        wanted = wanted.not_
    values = parameters.get(wanted.parameter, ()) if isinstance(wanted, Match) and wanted.parameter else wanted
    for value in as_tuple(values):
        if isinstance(value, Bounds | Range):
            validator.error(at, "is text, so no range of numbers matches it")
        elif not isinstance(value, str):
            validator.error(at, f"is text, so put quotes around {str(value).lower()}")
        elif section == "ranks":
            _check_rank(validator, at, listener.where.get("faction"), value)
        elif section is not None:
            validator.refer(at, section, value)


def _check_rank(validator: Validator, at: FieldPath, faction_id: Filter | None, rank_id: str) -> None:
    factions = validator.pack.factions
    if isinstance(faction_id, str) and (faction := factions.get(ContentId(faction_id))):
        validator.refer_within(at, ("factions", faction_id, "ranks"), faction.ranks, rank_id)
    elif rank_id not in validator.rank_ids:
        validator.error(at, f"no faction has the rank '{safe_text(rank_id)}'", ("factions",))
