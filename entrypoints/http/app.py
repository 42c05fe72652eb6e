"""The Litestar application."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from copy import deepcopy

from dishka.integrations.litestar import inject
from litestar import Litestar
from litestar.handlers import HTTPRouteHandler

from questledger.domain.ledger.ledger import Ledger
from questledger.domain.ledger.ports import AuditLog
from questledger.domain.ledger.present import Present
from questledger.entrypoints.container import make_container
from questledger.entrypoints.http import commands, delivery, outcomes, packs, players, reference, service, support
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES, StrictRequest
from questledger.entrypoints.http.callers import Doorman, admitted
from questledger.entrypoints.http.problems import handle_exception
from questledger.entrypoints.settings import Settings
from questledger.entrypoints.startup import put_in_force
from questledger.entrypoints.worker import working


def create_app(settings: Settings) -> Litestar:
    """The API on the stores that the settings name. The database must be migrated."""
    assert settings.admin_key

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            container = app.state.container = make_container(settings)
            stack.push_async_callback(container.close)
            app.state.log = await container.get(AuditLog)
            app.state.ledger = await container.get(Ledger)
            app.state.present = await container.get(Present)
            if not settings.database_url:
                await put_in_force(container, settings.first_pack)
            if settings.run_worker:
                await stack.enter_async_context(working(container))
            yield

    app = Litestar(
        [
            *_guarded("commands", commands.ROUTES),
            *_guarded("players", players.ROUTES),
            *_guarded("pack", packs.ROUTES),
            *_guarded("delivery", delivery.ROUTES),
            *_guarded("support", support.ROUTES),
            *_guarded("outcome contexts", outcomes.ROUTES),
            *_guarded("service", [service.set_test_clock] if settings.test_clock else []),
            *service.OPEN_ROUTES,
            *reference.ROUTES,
        ],
        lifespan=[lifespan],
        exception_handlers={Exception: handle_exception},
        request_class=StrictRequest,
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=reference.openapi_config(),
        plugins=[reference.StructsLeftBlank()],
        logging_config=None,
    )
    app.state.app, app.state.doorman = app, Doorman(settings.admin_key)
    return app


def _guarded(tag: str, routes: Iterable[HTTPRouteHandler]) -> Iterator[HTTPRouteHandler]:
    """Routes that need a key. A `direct` one admits its own callers; the others may take services by `FromDishka`."""
    for route in map(deepcopy, routes):
        route.tags, route.security = [tag], reference.BEARER
        if not route.middleware:
            route.middleware = [admitted]
            route(inject(route.fn))
        yield route
