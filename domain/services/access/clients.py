"""What a game client may send with a token that has the scope `play`."""

from msgspec.structs import asdict, replace

from questledger.domain.content.rulebook import UNKNOWN_TEMPLATE
from questledger.domain.content.values import ContentId, Value
from questledger.domain.players.commands import Command, ContractCommand
from questledger.domain.players.decide import settle
from questledger.domain.players.ids import canonical_key, contract_number
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import unmet_requirements
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.access.policy import FORBIDDEN
from questledger.domain.views.released import ClientFilter

# No caller's key can begin with a tab, so a client cannot use up one of the backend's.
KEY_PREFIX = "\tclient "

# A field that is not listed, such as a new one, is for the backend alone.
_CLIENT_FIELDS = frozenset(
    {"player_id", "template_id", "board_id", "contract_instance_id", "objective_id", "amount", "quantity", "choice"}
    | {"idempotency_key", "correlation_id"}
)


def client_command(command: Command, facts: dict[str, Value]) -> Command:
    """A client's command, on its token's facts and in its own space of idempotency keys."""
    for name, value in asdict(command).items():
        if name not in _CLIENT_FIELDS and value not in (None, {}):
            raise FORBIDDEN(f"A game client cannot send `{name}`. Only the game's backend can.")
    if command.idempotency_key is not None:
        if not (key := canonical_key(command.idempotency_key)):
            raise INVALID_REQUEST("The idempotency key is blank.")
        command = replace(command, idempotency_key=KEY_PREFIX + key)
    return replace(command, facts=facts) if hasattr(command, "facts") else command


def as_sent(command: Command) -> Command:
    """A client's command without its token's facts. A retry may come with a newer token."""
    return replace(command, facts={}) if hasattr(command, "facts") else command


def check_client_may_play(context: RuleContext, command: Command) -> None:
    """Refuse a command on a board that is not open to clients. What a client may not see, it is told is not there."""
    for board_id in _boards_of(context, command):
        board = context.rules.boards.get(context.rules.id_of("boards", board_id))
        if not (board and board.board.client):
            raise FORBIDDEN(f"A game client cannot play the board {board_id!r}: it lacks `client: true`.")


def _boards_of(context: RuleContext, command: Command) -> list[ContentId]:
    rules = context.rules
    player, _ = settle(context.player, rules, context.now, context.secret)
    if isinstance(command, ContractCommand):
        # No command changes a contract that is not active.
        contract = player.contracts.get(contract_number(player.key, command.contract_instance_id) or 0)
        return [contract.board_id] if contract else []
    boards = []
    if (board_id := getattr(command, "board_id", None)) is not None:
        boards.append(rules.board(board_id, context.now).id)
    if (template_id := getattr(command, "template_id", None)) is not None:
        compiled = rules.template(template_id)
        # A claim completes a contract that is under way, which may date from when its template was on another board.
        under_way = [each.board_id for each in player.contracts.values() if each.template_id == compiled.id]
        may_be_in_other_arm = rules.pack.experiments and not under_way
        locks = list(unmet_requirements(context, compiled, {})) if may_be_in_other_arm else []
        if not ClientFilter(rules, context.now).lists(compiled.id, locks):
            raise UNKNOWN_TEMPLATE(f"The pack has no template {template_id!r}.")
        boards += [compiled.board_id, *under_way]
    return boards or [rules.board(rules.default_board, context.now).id]
