"""Where each command is sent."""

from litestar.types import Method

from questledger.domain.players import commands
from questledger.domain.players.commands import Command

PLAYER = "/v1/players/{player_id:str}"
CONTRACT = PLAYER + "/contracts/{contract_instance_id:str}"
BOARD = PLAYER + "/boards/{board_id:str}"
STANDING = PLAYER + "/standings/{faction_id:str}"

COMMAND_ROUTES: dict[type[Command], tuple[Method, str]] = {
    commands.Register: ("PUT", PLAYER),
    commands.Issue: ("POST", PLAYER + "/contracts"),
    commands.Complete: ("POST", CONTRACT + "/complete"),
    commands.Abandon: ("POST", CONTRACT + "/abandon"),
    commands.Fail: ("POST", CONTRACT + "/fail"),
    commands.HandIn: ("POST", CONTRACT + "/hand-in"),
    commands.Report: ("POST", PLAYER + "/events"),
    commands.Reroll: ("POST", BOARD + "/reroll"),
    commands.ChangeReputation: ("POST", PLAYER + "/reputation"),
    commands.SetStanding: ("PUT", STANDING),
    commands.Grant: ("POST", PLAYER + "/grants"),
    commands.Spend: ("POST", PLAYER + "/spends"),
    commands.Reverse: ("POST", CONTRACT + "/reverse"),
    commands.Void: ("POST", CONTRACT + "/void"),
    commands.Reterm: ("POST", CONTRACT + "/reterm"),
    commands.SetProgress: ("PUT", CONTRACT + "/objectives/{objective_id:str}"),
    commands.ForceComplete: ("POST", CONTRACT + "/force-complete"),
    commands.Correct: ("POST", PLAYER + "/corrections"),
    commands.Freeze: ("POST", PLAYER + "/freeze"),
    commands.Unfreeze: ("POST", PLAYER + "/unfreeze"),
    commands.Import: ("POST", PLAYER + "/import"),
}
