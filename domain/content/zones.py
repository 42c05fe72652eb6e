"""Time zones, read from the tzdata package and never from the host, so that every server has the same rules."""

from functools import cache
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


class _PackagedZone(ZoneInfo):
    def __reduce__(self) -> tuple[Any, ...]:
        # A zone that was read from a file cannot be pickled, and forecasts send times to other processes.
        return zone_named, (self.key,)


@cache
def zone_names() -> frozenset[str]:
    """Every IANA name."""
    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="utf-8").split())


@cache
def zone_named(name: str) -> ZoneInfo:
    """The zone with this IANA name."""
    if name not in zone_names():
        raise ZoneInfoNotFoundError(name)
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as rules:
        return _PackagedZone.from_file(rules, key=name)
