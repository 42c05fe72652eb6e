"""The stores and services of the feed and webhooks."""

from dishka import Provider

from questledger.entrypoints.settings import Settings


def delivery_providers(settings: Settings) -> list[Provider]:
    """The providers for the stores that the settings choose."""
    return []
