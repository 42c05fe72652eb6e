"""The stores and services of outcome contexts."""

from dishka import Provider

from questledger.entrypoints.settings import Settings


def outcome_providers(settings: Settings) -> list[Provider]:
    """The providers for the store that the settings choose."""
    return []
