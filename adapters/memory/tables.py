"""Everything that the memory stores hold."""

from datetime import datetime

from msgspec import Struct

from questledger.domain.content.pack import Pack
from questledger.domain.content.pauses import PauseSpan
from questledger.domain.content.renames import Renames
from questledger.domain.content.timeline import RuleChange
from questledger.domain.content.values import ContentId
from questledger.domain.ports.commit import ContractRow, HashedEntry
from questledger.domain.ports.ledger import VersionedPlayer
from questledger.domain.ports.packs import PackVersion, Pause, Revision


class PlayerRows(Struct):
    """One player's part of every table. Entry n of the journal has the feed position `positions[n]`.

    The journal of a player who was erased begins with the notice, whatever its seq.
    """

    head: VersionedPlayer
    journal: list[HashedEntry] = []
    positions: list[int] = []
    keys: dict[str, int] = {}
    event_ids: dict[str, int] = {}
    contracts: dict[int, ContractRow] = {}
    active_slots: dict[tuple[ContentId, int], int] = {}

    def index_of(self, seq: int) -> int:
        """Where an entry is in the journal. It is negative for one that was erased."""
        return seq - self.journal[0].entry.seq


class Tables:
    """Shared by the memory stores and their writer. No method of theirs suspends, so each is atomic."""

    def __init__(self) -> None:
        self.players: dict[int, PlayerRows] = {}
        self.packs: list[tuple[PackVersion, Pack, Renames, list[RuleChange]]] = []
        self.pauses: dict[ContentId, Pause] = {}
        self.ended_pauses: list[PauseSpan] = []
        self.revision = 0
        self.revisions = [Revision(0, 0, [])]
        self.test_now: datetime | None = None
        # Whose entry is at each position of the feed, from 1. A position that its player's rows lack is a gap.
        self.feed: list[int] = []

    def revise(self) -> None:
        """Start a new revision of the rules."""
        self.revision += 1
        self.revisions.append(Revision(self.revision, len(self.packs), sorted(self.pauses)))

    def append(self, rows: PlayerRows, entries: list[HashedEntry]) -> None:
        """Add entries to a player's journal, and to the end of the feed."""
        rows.journal += entries
        rows.positions += range(len(self.feed) + 1, len(self.feed) + len(entries) + 1)
        self.feed += [rows.head.player.key] * len(entries)
