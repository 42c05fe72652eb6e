"""The services of support work that need group commit."""

from dishka import Provider, Scope

from questledger.domain.support.imports import Imports
from questledger.domain.support.repairs import Repairs
from questledger.entrypoints.settings import Settings


def support_providers(settings: Settings) -> list[Provider]:
    """The services that send commands in bulk."""
    provider = Provider(Scope.APP)
    provider.provide_all(Imports, Repairs)
    return [provider]
