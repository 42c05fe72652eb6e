"""Changes to the player as a whole: freezes, imports, restarts and the arms of experiments."""

from msgspec.structs import replace

from questledger.domain.content.assets import added
from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import ImportMarker, PityState, Player
from questledger.domain.players.usage import PeriodCount


class FreezeChanged(PositionalStruct, frozen=True, gc=False, tag=13):
    """The player was frozen or unfrozen."""

    frozen: bool

    def apply(self, player: Player) -> None:
        player.frozen = self.frozen


class HistoryImported(PositionalStruct, frozen=True, gc=False, tag=14):
    """Completion counts and paid ranks came from another system, in place of any before."""

    digest: bytes
    completions: dict[ContentId, int]
    paid_ranks: dict[ContentId, tuple[ContentId, ...]]
    listed_ranks: dict[ContentId, tuple[ContentId, ...]] = {}

    def apply(self, player: Player) -> None:
        granted = player.imported.granted if player.imported else {}
        player.imported = ImportMarker(player.seq, self.digest, granted, self.listed_ranks)
        player.completions, player.paid_ranks, player.counters_checked = self.completions, self.paid_ranks, 0


class LimitsImported(PositionalStruct, frozen=True, gc=False, tag=29):
    """Pity counts and the present period's completions came from another system, in place of any before."""

    pity_keys: dict[ContentId, int]
    pity: dict[ContentId, PityState]
    period_completions: dict[ContentId, PeriodCount] = {}

    def apply(self, player: Player) -> None:
        player.pity_keys, player.pity, player.period_completions = self.pity_keys, self.pity, self.period_completions


class KeyUsed(PositionalStruct, frozen=True, gc=False, tag=15):
    """A command found nothing to change. Its entry only uses up the idempotency key, and blocks no import."""

    def apply(self, player: Player) -> None:
        if player.may_be_imported():
            ImportKeptOpen({}).apply(player)


class ImportKeptOpen(PositionalStruct, frozen=True, gc=False, tag=40):
    """A player who has not played was `granted` items. They can still be imported, and then keep these."""

    granted: dict[ContentId, int]

    def apply(self, player: Player) -> None:
        marker = player.imported or ImportMarker(1, b"")
        granted = {id_: amount for id_, amount in added(marker.granted, self.granted).items() if amount > 0}
        player.imported = replace(marker, seq=player.seq, granted=granted)


class Restarted(PositionalStruct, frozen=True, gc=False, tag=41):
    """An erased player started afresh. Entries and contracts are numbered on, so that no earlier id is used again."""

    player_id: str

    def apply(self, player: Player) -> None:
        player.player_id, player.erased_seq, player.issued = self.player_id, player.seq - 1, player.seq
        player.imported = ImportMarker(player.seq, b"")


class ArmAssigned(PositionalStruct, frozen=True, gc=False, tag=23):
    """The player first played while an experiment was in force."""

    experiment_id: ContentId
    arm: ContentId

    def apply(self, player: Player) -> None:
        player.arms = {**player.arms, self.experiment_id: self.arm}
