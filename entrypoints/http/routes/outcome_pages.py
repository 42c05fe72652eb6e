"""A context's values as JSON, a page of worlds at a time."""

from collections.abc import Sequence
from typing import Annotated

from litestar.params import QueryParameter
from msgspec import Struct

from questledger.domain.outcomes.contexts import READ_TOO_LARGE, Manifest, OutcomeContext, widened
from questledger.domain.services.forecasts.repository import ContextRepository

MAX_PAGE_VALUES = 200_000
_DEFAULT_WORLDS = 1000

Version = Annotated[int | None, QueryParameter(ge=1, description="A version to pin. By default, the latest.")]
OutcomeIds = Annotated[list[str] | None, QueryParameter(description="Repeat it for each outcome. By default, all.")]


class ContextPage(Struct):
    """Values from the world `offset` on. True and false are 1 and 0; a missing or infinite value is null."""

    context: Manifest
    outcome_ids: list[str]
    offset: int
    next_offset: int | None
    values: dict[str, list[float | None]]


async def pages_of(
    repository: ContextRepository,
    contexts: Sequence[OutcomeContext],
    outcome_ids: Sequence[str] | None,
    offset: int,
    limit: int | None,
) -> list[ContextPage]:
    """The same worlds of each context. With no limit, as many as make a modest reply."""
    widths = [len(context.projection(outcome_ids)) for context in contexts]
    if limit is None:
        limit = min(_DEFAULT_WORLDS, max(MAX_PAGE_VALUES // max(sum(widths), 1), 1))
    values = sum(
        width * max(min(limit, each.manifest.worlds - offset), 1) for width, each in zip(widths, contexts, strict=True)
    )
    if values > MAX_PAGE_VALUES:
        raise READ_TOO_LARGE(
            f"That is {values:,} values, and a reply holds {MAX_PAGE_VALUES:,}. Ask for fewer, or export the scope."
        )
    windows = await repository.window(contexts, outcome_ids, slice(offset, offset + limit))
    return [
        ContextPage(
            context.manifest,
            list(columns),
            offset,
            offset + limit if offset + limit < context.manifest.worlds else None,
            {name: widened(column).tolist() for name, column in columns.items()},
        )
        for context, columns in zip(contexts, windows, strict=True)
    ]
