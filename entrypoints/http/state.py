"""What a running application holds, with its types."""

from typing import TYPE_CHECKING

from dishka import AsyncContainer
from litestar import Litestar
from litestar.types import Scope
from msgspec import Struct

from questledger.adapters.observability.metrics import Metrics
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.http.uploads import BodyReader

if TYPE_CHECKING:
    from questledger.entrypoints.http.authentication import Authenticator


class Services(Struct, frozen=True):
    """The services that most requests need, resolved once at start-up. The container has the others."""

    container: AsyncContainer
    authenticator: "Authenticator"
    bodies: BodyReader
    ledger: Ledger
    queries: PlayerQueries
    log: AuditLog
    metrics: Metrics


class Application(Litestar):
    """A Litestar application whose `services` are set before its first request."""

    services: Services


def services_of(scope: Scope) -> Services:
    """The services of the application that received a request."""
    app: Application = scope["app"]  # type: ignore[assignment]
    return app.services
