"""The stores and services of forecasts."""

from dishka import Provider

from questledger.entrypoints.settings import Settings


def simulation_providers(settings: Settings) -> list[Provider]:
    """The providers for the stores that the settings choose."""
    return []
