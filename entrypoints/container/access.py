"""The stores and services of keys and metrics."""

from dishka import Provider

from questledger.entrypoints.settings import Settings


def access_providers(settings: Settings) -> list[Provider]:
    """The providers for the stores that the settings choose."""
    return []
