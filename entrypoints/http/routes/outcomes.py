"""Routes for outcome contexts: questions, reads, catalogs and upkeep."""

import asyncio
from importlib import import_module
from typing import Annotated, Any

from dishka.integrations.litestar import FromDishka
from litestar import get, post, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Meta, Struct

from questledger.domain.outcomes.answers import Answer, Query
from questledger.domain.outcomes.catalogs import OutcomeTemplate, SimulationCatalog, TemplateCatalog, TemplateChange
from questledger.domain.outcomes.contexts import CONTEXT_NOT_FOUND, Manifest
from questledger.domain.outcomes.discovery import Discovery
from questledger.domain.ports.outcomes import OutcomeMaintenance, OutcomeTemplateCatalog, OutcomeWriter
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.container.outcomes import require_extra
from questledger.entrypoints.http.routes import outcome_transfers
from questledger.entrypoints.http.routes.outcome_pages import ContextPage, OutcomeIds, Version, pages_of

UNKNOWN_TEMPLATE = RefusalCode("unknown_outcome_template", RefusalKind.MISSING)

Offset = Annotated[int, QueryParameter(ge=0, description="The first world to return, counted from 0.")]
Limit = Annotated[int | None, QueryParameter(ge=0, description="How many worlds to return. By default, up to 1,000.")]


class Pruning(Struct, forbid_unknown_fields=True):
    """How many versions of each scope to keep, in one season or in all."""

    keep: Annotated[int, Meta(ge=1)]
    season_id: str | None = None
    dry_run: bool = False


class GraphQLRequest(Struct, rename="camel"):
    """A GraphQL document and its variables."""

    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None


@post("/v1/outcomes/query", status_code=200)
async def query_outcomes(repository: FromDishka[ContextRepository], data: JSONBody[Query]) -> Answer:
    """Evaluate an expression in every world, or in those where `given` holds."""
    return await repository.query(data)


@get("/v1/outcomes/contexts/{scope_id:str}")
async def read_context(
    repository: FromDishka[ContextRepository],
    scope_id: FromPath[str],
    outcome_id: OutcomeIds = None,
    context_version: Version = None,
    offset: Offset = 0,
    limit: Limit = None,
) -> ContextPage:
    """Read a scope's values, a page of worlds at a time."""
    context = await repository.find(scope_id, context_version)
    return (await pages_of(repository, [context], outcome_id, offset, limit))[0]


@get("/v1/outcomes/contexts")
async def read_contexts(
    repository: FromDishka[ContextRepository],
    scope_id: FromQuery[list[str]],
    outcome_id: OutcomeIds = None,
    context_version: Version = None,
    offset: Offset = 0,
    limit: Limit = None,
) -> list[ContextPage]:
    """Read several seasons and games at once. Absent scopes are left out."""
    contexts = await repository.contexts(scope_id, (), context_version)
    return await pages_of(repository, contexts, outcome_id, offset, limit)


@get("/v1/outcomes/contexts/{scope_id:str}/outcomes")
async def discover_outcomes(
    repository: FromDishka[ContextRepository], scope_id: FromPath[str], context_version: Version = None
) -> Discovery:
    """List what can be asked of a scope."""
    return await repository.discover(scope_id, context_version)


@get("/v1/outcomes/seasons/{season_id:str}/simulation")
async def read_simulation(
    repository: FromDishka[ContextRepository], season_id: FromPath[str], context_version: Version = None
) -> SimulationCatalog:
    """Read the simulation catalog of a season."""
    manifest = (await repository.find(season_id, context_version)).manifest
    if manifest.scope_id != manifest.season_id or not (simulation := await repository.simulation(manifest)):
        raise CONTEXT_NOT_FOUND(f"{manifest.scope_id!r} is not a season with a simulation catalog.")
    return simulation


@get("/v1/outcomes/templates")
async def list_outcome_templates(templates: FromDishka[OutcomeTemplateCatalog]) -> TemplateCatalog:
    """Read the catalog of outcome templates."""
    return await templates.get_all()


@get("/v1/outcomes/templates/{outcome_id_template:str}")
async def read_outcome_template(
    templates: FromDishka[OutcomeTemplateCatalog], outcome_id_template: FromPath[str]
) -> OutcomeTemplate:
    """Read one outcome template."""
    if (template := await templates.try_get(outcome_id_template)) is None:
        raise UNKNOWN_TEMPLATE(f"The catalog has no template {outcome_id_template!r}.")
    return template


@put("/v1/outcomes/templates")
async def replace_outcome_templates(
    writer: FromDishka[OutcomeWriter], data: JSONBody[TemplateChange]
) -> TemplateCatalog:
    """Replace the catalog of outcome templates."""
    return await writer.put_templates(data.templates, data.catalog_version)


@get("/v1/outcomes/versions")
async def list_context_versions(
    maintenance: FromDishka[OutcomeMaintenance], season_id: FromQuery[str | None] = None
) -> list[Manifest]:
    """List every stored version, with its size."""
    return await maintenance.list_versions(season_id)


@post("/v1/outcomes/prune", status_code=200)
async def prune_contexts(maintenance: FromDishka[OutcomeMaintenance], data: JSONBody[Pruning]) -> list[Manifest]:
    """Delete old versions, and list them."""
    return await maintenance.prune(data.keep, data.season_id, data.dry_run)


@post("/v1/outcomes/graphql", status_code=200)
async def query_graphql(repository: FromDishka[ContextRepository], data: JSONBody[GraphQLRequest]) -> dict[str, Any]:
    """Ask `gameContext` and `seasonContext` in GraphQL. Needs the graphql extra."""
    require_extra("graphql", "strawberry")
    # The first import takes a moment, which the event loop cannot spare.
    graphql = await asyncio.to_thread(import_module, "questledger.entrypoints.http.routes.graphql")
    reply: dict[str, Any] = await graphql.execute(repository, data.query, data.variables, data.operation_name)
    return reply


ROUTES = [
    query_outcomes,
    read_context,
    read_contexts,
    discover_outcomes,
    *outcome_transfers.ROUTES,
    read_simulation,
    list_outcome_templates,
    read_outcome_template,
    replace_outcome_templates,
    list_context_versions,
    prune_contexts,
    query_graphql,
]
