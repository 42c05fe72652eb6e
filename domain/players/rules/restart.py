"""A new start for a player who was erased."""

from questledger.domain.players.changes import Restarted
from questledger.domain.players.commands import Restart
from questledger.domain.players.ids import player_id_of
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.registry import decides
from questledger.domain.refusals import RefusalCode, RefusalKind

PLAYER_NOT_ERASED = RefusalCode("player_not_erased", RefusalKind.CONFLICT)


@decides(Restart)
def restart(pending: PendingEntry, command: Restart) -> None:
    """Give a tombstone its id again. For a player who has been restarted, it is a retry and changes nothing."""
    player = pending.player
    if not player.player_id:
        pending.record(Restarted(player_id_of(command.player_id)))
    elif not player.erased_seq:
        raise PLAYER_NOT_ERASED(f"The player {player.player_id!r} has not been erased, so nothing was reset.")
