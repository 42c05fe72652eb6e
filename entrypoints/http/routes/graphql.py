"""A thin GraphQL schema over `ContextRepository`. It is imported on first use, as strawberry is an optional extra."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import strawberry
from graphql import GraphQLError
from strawberry.extensions import MaxAliasesLimiter, MaxTokensLimiter
from strawberry.scalars import JSON
from strawberry.schema.exceptions import CannotGetOperationTypeError

from questledger.domain.outcomes import answers
from questledger.domain.outcomes.contexts import OutcomeContext, ScopeType
from questledger.domain.outcomes.plans import QUERY_TOO_LARGE
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.http.routes.outcome_pages import MAX_PAGE_VALUES, pages_of

MAX_FIELDS = 500
MAX_ITEMS = 2 * MAX_PAGE_VALUES
_MAX_TOKENS = 1000
_MAX_ALIASES = 50
_MAX_CHARS = 50_000
# An object in the reply costs about as much to build as this many plain values.
_OBJECT_ITEMS = 20


class _Session:
    """One request. Its fields run one at a time on a budget, and share the contexts that it has found."""

    def __init__(self, repository: ContextRepository) -> None:
        self.repository = repository
        self._lock = asyncio.Lock()
        self._fields = self._items = 0

    @asynccontextmanager
    async def field(self) -> AsyncIterator[ContextRepository]:
        async with self._lock:
            self._fields += 1
            self.spend(0)
            await asyncio.sleep(0)
            yield self.repository

    def spend(self, items: int) -> None:
        self._items += items
        if self._fields > MAX_FIELDS or self._items > MAX_ITEMS:
            raise QUERY_TOO_LARGE(f"A request may make {MAX_FIELDS} reads and return {MAX_ITEMS:,} values.")


Info = strawberry.Info[_Session, None]


@strawberry.type
class Bin:
    """The worlds whose value is from `low` to `high`."""

    low: float
    high: float
    count: int


@strawberry.type
class Answer:
    """The distribution of an expression."""

    worlds: int
    total_worlds: int
    probability: float | None
    mean: float
    standard_error: float | None
    minimum: float
    maximum: float
    quantiles: JSON
    histogram: list[Bin]
    versions: JSON
    world_set: str
    catalog_version: int


@strawberry.type
class Outcome:
    """Something that can be asked, stored or derived."""

    outcome_id: str
    reference: str
    template: str | None
    description: str
    unit: str
    expression: str | None


@strawberry.type
class Context:
    """One scope at one version."""

    scope_id: str
    season_id: str
    context_version: int
    world_set: str
    worlds: int
    found: strawberry.Private[OutcomeContext]
    together: strawberry.Private[list[OutcomeContext]]
    pinned: strawberry.Private[int | None]

    @strawberry.field
    def outcome_ids(self, info: Info) -> list[str]:
        """The ids of the stored outcomes."""
        info.context.spend(len(self.found.stored_ids))
        return list(self.found.stored_ids)

    @strawberry.field
    async def outcomes(self, info: Info) -> list[Outcome]:
        """Everything that can be asked, derived outcomes included."""
        async with info.context.field() as repository:
            found: list[Any] = (await repository.discover(self.scope_id, self.context_version)).outcomes
            info.context.spend(len(found) * _OBJECT_ITEMS)
            return found

    @strawberry.field
    async def values(self, info: Info, outcome_ids: list[str], offset: int = 0, limit: int | None = None) -> JSON:
        """Values by outcome id, for a page of worlds."""
        if min(offset, limit or 0) < 0:
            raise INVALID_REQUEST("`offset` and `limit` cannot be negative.")
        async with info.context.field() as repository:
            (page,) = await pages_of(repository, [self.found], outcome_ids, offset, limit)
            info.context.spend(sum(map(len, page.values.values())))
            return JSON(page.values)

    @strawberry.field
    async def evaluate(self, info: Info, expression: str, given: str | None = None) -> Answer:
        """Evaluate an expression in every world, or in those where `given` holds."""
        async with info.context.field() as repository:
            query = answers.Query(self.scope_id, expression, given, self.pinned)
            answer: Any = await repository.query(query, self.together)
            return answer  # type: ignore[no-any-return]


@strawberry.type
class SeasonContext(Context):
    """A season, with the games that were asked for."""

    games: list[Context]


@strawberry.type
class Query:
    """The root queries. No version means the latest, and an absent scope is null."""

    @strawberry.field
    async def game_context(self, info: Info, game_id: str, context_version: int | None = None) -> Context | None:
        """One game."""
        async with info.context.field() as repository:
            found = await repository.contexts([game_id], (), context_version)
        if not found or found[0].manifest.scope_type is not ScopeType.GAME:
            return None
        return Context(**_fields(found[0], found, context_version))

    @strawberry.field
    async def season_context(
        self, info: Info, season_id: str, game_ids: list[str] | None = None, context_version: int | None = None
    ) -> SeasonContext | None:
        """A season and some of its games, all looked up at one moment."""
        async with info.context.field() as repository:
            found = await repository.contexts([season_id, *(game_ids or ())], (), context_version)
            info.context.spend(len(found) * _OBJECT_ITEMS)
        found = [context for context in found if context.manifest.season_id == season_id.strip()]
        if not found or found[0].manifest.scope_type is not ScopeType.SEASON:
            return None
        games = [Context(**_fields(game, found, context_version)) for game in found[1:]]
        return SeasonContext(**_fields(found[0], found, context_version), games=games)


def _fields(context: OutcomeContext, together: list[OutcomeContext], pinned: int | None) -> dict[str, Any]:
    names = ("scope_id", "season_id", "context_version", "world_set", "worlds")
    shown = {name: getattr(context.manifest, name) for name in names}
    return {**shown, "found": context, "together": together, "pinned": pinned}


class _Schema(strawberry.Schema):
    def process_errors(self, *_: Any, **__: Any) -> None:
        """Log nothing: refusals go in the reply, and `execute` raises anything else."""


_SCHEMA = _Schema(Query, extensions=[lambda: MaxTokensLimiter(_MAX_TOKENS), lambda: MaxAliasesLimiter(_MAX_ALIASES)])


async def execute(
    repository: ContextRepository, document: str, variables: dict[str, Any] | None, operation_name: str | None
) -> dict[str, Any]:
    """Run a document. A refusal becomes an error whose `extensions` hold its code and facts."""
    if not 0 < len(document) <= _MAX_CHARS:
        raise INVALID_REQUEST(f"`query` must be a GraphQL document of at most {_MAX_CHARS:,} characters.")
    try:
        result = await _SCHEMA.execute(document, variables, _Session(repository), operation_name=operation_name)
    except CannotGetOperationTypeError as error:
        raise INVALID_REQUEST(error.as_http_error_reason()) from error
    errors = [_formatted(error) for error in result.errors or ()]
    return {"data": result.data, **({"errors": errors} if errors else {})}


def _formatted(error: GraphQLError) -> dict[str, Any]:
    cause = error.original_error
    if isinstance(cause, Refused):
        return {**error.formatted, "extensions": {**cause.refusal.facts, "code": cause.refusal.code}}
    if cause and error.path and not isinstance(cause, GraphQLError):
        raise cause
    return dict(error.formatted)
