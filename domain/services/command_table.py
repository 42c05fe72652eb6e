"""The table of commands. Receipts, routes, the batch, the access policy and the timeline are all derived from it."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from questledger.domain.players import commands
from questledger.domain.players.commands import Command
from questledger.domain.players.decide import Decision
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.registry import RULES
from questledger.domain.ports.access import Role
from questledger.domain.views import receipts
from questledger.domain.views.contracts import View


class CommandSpec(Struct, frozen=True):
    """Everything about a command but its fields and its rule."""

    # Builds the reply. Its return type is the documented reply of the route.
    receipt: Callable[[RuleContext, Any, Decision], View]
    # The title of its entries in a player's timeline. A command without one writes no entry of its own kind.
    headline: str | None = None
    # Who may send it, besides an admin.
    roles: frozenset[Role] = frozenset()
    # The method, and the path under the player's own. A command without one is internal.
    route: tuple[Literal["POST", "PUT"], str] | None = None


_GAME, _SUPPORT = frozenset({Role.GAME_SERVER}), frozenset({Role.SUPPORT})
_CONTRACT = "/contracts/{contract_instance_id}"

COMMANDS: dict[type[Command], CommandSpec] = {
    commands.Register: CommandSpec(receipts.registered, "Registered", _GAME, ("PUT", "")),
    commands.Issue: CommandSpec(receipts.issued, "Took a contract", _GAME | _SUPPORT, ("POST", "/contracts")),
    commands.Complete: CommandSpec(
        receipts.completed, "Completed a contract", _GAME, ("POST", _CONTRACT + "/complete")
    ),
    commands.Claim: CommandSpec(receipts.progressed, "Claimed", _GAME, ("POST", "/claims")),
    commands.Abandon: CommandSpec(
        receipts.ended, "Abandoned a contract", _GAME | _SUPPORT, ("POST", _CONTRACT + "/abandon")
    ),
    commands.Fail: CommandSpec(receipts.ended, "Failed a contract", _GAME | _SUPPORT, ("POST", _CONTRACT + "/fail")),
    commands.HandIn: CommandSpec(receipts.progressed, "Handed in items", _GAME, ("POST", _CONTRACT + "/hand-in")),
    commands.Report: CommandSpec(receipts.reported, "The game reported events", _GAME, ("POST", "/events")),
    commands.Reroll: CommandSpec(receipts.rerolled, "Rerolled a board", _GAME, ("POST", "/boards/{board_id}/reroll")),
    commands.ChangeReputation: CommandSpec(
        receipts.moved, "Reputation changed", _GAME | _SUPPORT, ("POST", "/reputation")
    ),
    commands.SetStanding: CommandSpec(
        receipts.moved, "A standing was set", _SUPPORT, ("PUT", "/standings/{faction_id}")
    ),
    commands.Grant: CommandSpec(receipts.moved, "Received a grant", _GAME | _SUPPORT, ("POST", "/grants")),
    commands.Spend: CommandSpec(receipts.moved, "Spent items", _GAME | _SUPPORT, ("POST", "/spends")),
    commands.Reverse: CommandSpec(
        receipts.reversed_, "Support reversed a contract", _SUPPORT, ("POST", _CONTRACT + "/reverse")
    ),
    commands.Void: CommandSpec(receipts.ended, "Support voided a contract", _SUPPORT, ("POST", _CONTRACT + "/void")),
    commands.Reterm: CommandSpec(
        receipts.adjusted, "Support changed a contract's terms", _SUPPORT, ("POST", _CONTRACT + "/reterm")
    ),
    commands.SetProgress: CommandSpec(
        receipts.adjusted, "Support set progress", _SUPPORT, ("PUT", _CONTRACT + "/objectives/{objective_id}")
    ),
    commands.ForceComplete: CommandSpec(
        receipts.completed, "Support completed a contract", _SUPPORT, ("POST", _CONTRACT + "/force-complete")
    ),
    commands.Correct: CommandSpec(receipts.moved, "Support corrected balances", _SUPPORT, ("POST", "/corrections")),
    commands.Freeze: CommandSpec(receipts.freeze_changed, "Frozen", _SUPPORT, ("POST", "/freeze")),
    commands.Unfreeze: CommandSpec(receipts.freeze_changed, "Unfrozen", _SUPPORT, ("POST", "/unfreeze")),
    commands.Import: CommandSpec(receipts.moved, "Imported", _GAME, ("POST", "/import")),
    commands.Restart: CommandSpec(receipts.registered, "Started afresh", _GAME | _SUPPORT, ("POST", "/restart")),
    commands.MassGrant: CommandSpec(receipts.moved, "Received a mass grant"),
    commands.ReverseMassGrant: CommandSpec(receipts.moved, "Support reversed a mass grant"),
    commands.GoalReward: CommandSpec(receipts.moved, "A shared goal was won"),
    commands.Settle: CommandSpec(receipts.moved, "Finished work was settled"),
}


def check_complete(base: type[Command] = Command) -> None:
    """Raise unless each command that derives from `base` has a rule and a row."""
    for kind in base.__subclasses__():
        if kind.__subclasses__():
            check_complete(kind)
        elif kind not in RULES:
            raise TypeError(f"{kind.__name__} has no rule: mark one with @decides, in a module that `decide` imports.")
        elif kind not in COMMANDS:
            raise TypeError(f"{kind.__name__} has no row in COMMANDS.")


check_complete()
