"""Where each command is sent."""

from litestar.types import Method

from questledger.domain.players.commands import Command
from questledger.domain.services.command_table import COMMANDS

PLAYER = "/v1/players/{player_id:str}"
CONTRACT = PLAYER + "/contracts/{contract_instance_id:str}"
BOARD = PLAYER + "/boards/{board_id:str}"
STANDING = PLAYER + "/standings/{faction_id:str}"

COMMAND_ROUTES: dict[type[Command], tuple[Method, str]] = {
    kind: (spec.route[0], PLAYER + spec.route[1].replace("}", ":str}")) for kind, spec in COMMANDS.items() if spec.route
}
