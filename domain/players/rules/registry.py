"""Which rule decides which command."""

from collections.abc import Callable
from typing import Any, TypeVar

from questledger.domain.players.commands import Command
from questledger.domain.players.pending import PendingEntry

Rule = Callable[[PendingEntry, Any], None]
R = TypeVar("R", bound=Rule)

RULES: dict[type[Command], Rule] = {}


def decides(*kinds: type[Command]) -> Callable[[R], R]:
    """Register a function as the rule of these commands. `decide` must import its module."""

    def register(rule: R) -> R:
        for kind in kinds:
            if RULES.setdefault(kind, rule) is not rule:
                raise TypeError(f"{kind.__name__} already has a rule.")
        return rule

    return register
