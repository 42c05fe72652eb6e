"""The stores and services of support work."""

from dishka import Provider

from questledger.entrypoints.settings import Settings


def support_providers(settings: Settings) -> list[Provider]:
    """The providers for the stores that the settings choose."""
    return []
