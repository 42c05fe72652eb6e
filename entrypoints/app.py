"""The Litestar application."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from copy import deepcopy

from dishka.integrations.litestar import inject
from litestar import Litestar, Router
from litestar.handlers import HTTPRouteHandler

from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.observability.refusal_counts import RefusalCounts
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.console.mount import console_mount
from questledger.entrypoints.container import make_container
from questledger.entrypoints.http import reference
from questledger.entrypoints.http.authentication import Authenticator
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES, StrictRequest
from questledger.entrypoints.http.fast_path import FastApplication, FastPath, check_fast_paths
from questledger.entrypoints.http.inputs import record_inputs
from questledger.entrypoints.http.middleware import api_middleware
from questledger.entrypoints.http.problems import handle_exception
from questledger.entrypoints.http.route_table import RouteTable
from questledger.entrypoints.http.routes import (
    clients,
    commands,
    delivery,
    docs,
    goals,
    keys,
    metrics,
    outcomes,
    packs,
    players,
    population,
    service,
    support,
)
from questledger.entrypoints.http.state import Application, Services
from questledger.entrypoints.http.uploads import BodyReader
from questledger.entrypoints.settings import Settings
from questledger.entrypoints.startup import activate_pack
from questledger.entrypoints.worker import working


def create_app(settings: Settings) -> Application:
    """The API on the stores that the settings name. The database must be migrated."""
    assert settings.admin_key

    @asynccontextmanager
    async def lifespan(_: Litestar) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            container = make_container(settings)
            stack.push_async_callback(container.close)
            key_cache = await container.get(ApiKeyCache)
            app.services = Services(
                container=container,
                authenticator=Authenticator(key_cache, await container.get(PlayerTokens)),
                bodies=BodyReader(),
                ledger=await container.get(Ledger),
                queries=await container.get(PlayerQueries),
                log=await container.get(AuditLog),
                metrics=await container.get(Metrics),
            )
            stack.callback(asyncio.create_task(key_cache.follow()).cancel)
            stack.callback(asyncio.create_task(app.services.bodies.enforce_deadlines()).cancel)
            refusals = await container.get(RefusalCounts)
            stack.push_async_callback(refusals.flush)
            stack.callback(asyncio.create_task(refusals.follow()).cancel)
            if not settings.database_url:
                # `serve` has already tested this pack.
                await activate_pack(container, settings.first_pack, is_tested=True)
            if settings.run_worker:
                await stack.enter_async_context(working(container))
            yield

    app = FastApplication(
        [
            *_guarded("commands", commands.ROUTES),
            *_guarded("players", players.ROUTES),
            *_guarded("game clients", clients.ROUTES),
            *_guarded("players", population.ROUTES),
            *_guarded("goals", goals.ROUTES),
            *_guarded("pack", packs.ROUTES),
            *_guarded("delivery", delivery.ROUTES),
            *_guarded("support", support.ROUTES),
            *_guarded("outcome contexts", outcomes.ROUTES),
            *_guarded("keys", keys.ROUTES),
            *_guarded("service", metrics.ROUTES),
            *_guarded("service", [service.set_test_clock] if settings.test_clock else []),
            *service.OPEN_ROUTES,
            *docs.ROUTES,
            console_mount(),
            *_demo_game(settings),
        ],
        lifespan=[lifespan],
        exception_handlers={Exception: handle_exception},
        request_class=StrictRequest,
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=reference.openapi_config(),
        plugins=[reference.SkipStructSchemas()],
        logging_config=None,
    )
    app.allow_origins(settings.cors_origins)
    check_fast_paths(app)
    app.fast_routes = RouteTable(app, "fast_path")
    record_inputs(app)
    return app


def _demo_game(settings: Settings) -> Iterator[Router]:
    """Anyone may play it, so only `demo` asks for it, and no other command imports it."""
    if settings.demo_game:
        from questledger.entrypoints.demo_game.backend import game_routes

        yield game_routes(*settings.demo_game)


def _guarded(tag: str, routes: Iterable[HTTPRouteHandler]) -> Iterator[HTTPRouteHandler]:
    """Routes under the policy, by their handler's name. Those off the fast path may take `FromDishka` services."""
    for route in map(deepcopy, routes):
        route.tags, route.security = [tag], reference.BEARER
        route.opt["action"] = route.handler_name
        middleware = route.middleware or []
        if not any(isinstance(each, FastPath) for each in middleware):
            route.middleware = [api_middleware, *middleware]
            route(inject(route.fn))
        yield route
