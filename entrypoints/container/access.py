"""The services of keys and metrics."""

import secrets
import time
from collections.abc import Iterator

from dishka import AnyOf, Provider, Scope, decorate, provide, provide_all

from questledger.adapters.observability.metrics import MeteredAuditLog, MeteredFeed, MeteredWriter, Metrics
from questledger.adapters.observability.refusal_counts import CountingMetrics
from questledger.domain.ports.access import KeyStore, SecretSource
from questledger.domain.ports.ledger import AuditLog, Writer
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.domain.services.delivery.feed import Feed
from questledger.entrypoints.settings import Settings


def new_secret() -> str:
    """The secret of a new key."""
    return f"ql_{secrets.token_urlsafe(32)}"


class AccessProvider(Provider):
    """Keys, player tokens, and the decorators that record metrics."""

    scope = Scope.APP
    services = provide_all(Keys, PlayerTokens)
    metered_writer = decorate(MeteredWriter, provides=Writer)
    metered_log = decorate(MeteredAuditLog, provides=AuditLog)
    metered_feed = decorate(MeteredFeed, provides=Feed)

    @provide
    def secret_source(self) -> SecretSource:
        return new_secret

    @provide
    def key_cache(self, store: KeyStore, settings: Settings) -> Iterator[ApiKeyCache]:
        key_cache = ApiKeyCache(store, time.monotonic, settings.admin_key)
        yield key_cache
        key_cache.close()

    @provide
    def metrics(self, settings: Settings) -> AnyOf[Metrics, CountingMetrics]:
        return CountingMetrics(settings.metrics_folder)
