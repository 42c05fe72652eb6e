"""The codes that the API can refuse with, which are declared beside their rules."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import walk_packages

from questledger.domain.refusals import Refusal, RefusalCode

# The other adapters refuse only the command line, or with the domain's codes.
_PACKAGES = ("domain", "entrypoints.http", "adapters.outcome_store")
_MODULES = ("adapters.packs.loader", "adapters.files.text", "entrypoints.container.outcomes")
# It needs an optional library.
_SKIPPED = "questledger.entrypoints.http.routes.graphql"


def refusal_codes() -> list[str]:
    """Every code, in alphabetical order."""
    codes = set()
    for module in _module_names():
        for value in vars(import_module(module)).values():
            for each in value.values() if isinstance(value, dict) else [value]:
                if isinstance(each, RefusalCode | Refusal):
                    codes.add(each.name if isinstance(each, RefusalCode) else each.code)
    return sorted(codes)


def _module_names() -> Iterator[str]:
    yield from (f"questledger.{name}" for name in _MODULES)
    for package in (import_module(f"questledger.{name}") for name in _PACKAGES):
        found = walk_packages(package.__path__, f"{package.__name__}.")
        yield from (module.name for module in found if module.name != _SKIPPED)
