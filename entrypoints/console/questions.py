"""An outcome expression, answered for one scope or for two side by side, on one scale."""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.expressions import reference
from questledger.domain.content.measures import FAMILIES
from questledger.domain.outcomes.answers import MAX_BINS, Answer, Query
from questledger.domain.refusals import RefusalKind, Refused
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.console.formatting import number

_NAMES_SHOWN = 40
_BARS = 20
_flow_in = re.compile(rf"\b(?:{'|'.join(name for name, each in FAMILIES.items() if each.flow)})\w*").search


class Side(Struct):
    """One scope's answer with its labelled bars, or why it has none."""

    label: str
    answer: Answer | None = None
    error: str = ""
    bars: list[tuple[str, int]] = []


class Asked(Struct):
    """What a question box shows. Every side is drawn from `low` to `high`, and up to `top`."""

    sides: list[Side] = []
    error: str = ""
    day_note: str = ""
    names: list[str] = []
    name_count: int = 0
    low: float = 0
    high: float = 0
    top: int = 0


async def ask(repository: ContextRepository, queries: Mapping[str, Query]) -> Asked:
    """Answer each query, by its label. A name that only one scope has is answered for that one."""
    asked = Asked()
    if not queries:
        return asked
    last = list(queries.values())[-1]
    stored = (await repository.find(last.scope_id, last.context_version)).stored_ids
    typed = re.split(r"\W", last.expression.strip()[-200:])[-1].lower()
    near = [each for each in stored if typed in each.lower()] or list(stored)
    asked.names, asked.name_count = [reference(each) for each in near[:_NAMES_SHOWN]], len(stored)
    if not last.expression.strip():
        return asked
    sides = [await _side(repository, label, query) for label, query in queries.items()]
    if not (answers := [side.answer for side in sides if side.answer]):
        return replace(asked, error=sides[-1].error)
    low, high = min(each.minimum for each in answers), max(each.maximum for each in answers)
    for side in sides:
        if side.answer and side.answer.probability is not None:
            side.bars = [("True" if each.low else "False", each.count) for each in side.answer.histogram]
        elif side.answer and len(answers) == 1:
            side.bars = [(_label(each.low, each.high), each.count) for each in side.answer.histogram]
        elif side.answer:
            side.bars = await _bars(repository, queries[side.label], low, high)
    return replace(asked, sides=sides, low=low, high=high, top=max(n for side in sides for _, n in side.bars))


def day_note(day: str, *expressions: str) -> str:
    """Says so if a question about one day names something that counts within that day only."""
    if not (day and (found := _flow_in(" ".join(expressions)))):
        return ""
    return (
        f"On a day, {found[0]} counts that day alone, not the days up to it. "
        f"For the total by then, run a forecast of {day} days and leave the day empty."
    )


async def _side(repository: ContextRepository, label: str, query: Query) -> Side:
    try:
        return Side(label, await repository.query(query))
    except Refused as refused:
        if refused.refusal.kind is RefusalKind.UNAVAILABLE:
            raise
        return Side(label, error=refused.refusal.detail)


async def _bars(repository: ContextRepository, query: Query, low: float, high: float) -> list[tuple[str, int]]:
    """Count values in bars that do not depend on the scope, by asking which bar each falls in."""
    is_whole = isinstance(low, int) and isinstance(high, int)
    width = (high - low) // _BARS + 1 if is_whole else (high - low) / _BARS or 1
    counts = [0] * min(_BARS, int((high - low) / width) + 1)
    which = replace(query, expression=f"(({query.expression}) - ({low!r})) // {width!r}", bins=MAX_BINS)
    for each in (await repository.query(which)).histogram:
        counts[min(round(each.low), len(counts) - 1)] += each.count
    starts = [low + at * width for at in range(len(counts))]
    return [(_label(start, start + width - is_whole), count) for start, count in zip(starts, counts, strict=True)]


def _label(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(map(number, (low, high))))
