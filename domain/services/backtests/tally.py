"""What one version of the rules paid one player, and the totals over players."""

from collections import Counter, defaultdict
from enum import IntEnum

from msgspec import Struct, field

from questledger.domain.content.assets import AssetKind
from questledger.domain.content.renames import Renames
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded, Source
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry
from questledger.domain.players.movements import movements_in
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import RENAME
from questledger.domain.players.rules.reputation import ranks_reached, standing_of

TEMPLATE, RANK, OTHER = "template", "rank", "other"
NO_CAUSE = ("", "")
PLAYERS_NAMED = 5

# One of the three above, and a template's id, `faction:rank` or a kind of source.
Cause = tuple[str, str]
# A unit, such as `item`, and an id.
AssetId = tuple[str, ContentId]


class Side(IntEnum):
    """What was really paid, what the pack in force and the draft would pay, and the draft less the pack in force."""

    PAID = 0
    IN_FORCE = 1
    DRAFT = 2
    DIFFERENCE = 3


class PlayerTotals:
    """One player's amounts and counts on one side."""

    def __init__(self) -> None:
        # By cause, asset and whether it is a gain.
        self.moved = defaultdict[tuple[Cause, AssetKind, ContentId, bool], int](int)
        # By what is counted, and its subject.
        self.counts = defaultdict[tuple[str, Cause], int](int)

    def add(self, entry: Entry, before: Player) -> None:
        """Count an entry. `before` is the player before the command that wrote it."""
        if entry.kind == RENAME:
            return
        last = None
        for source, kind, id_, amount in movements_in(entry):
            if source is not last:
                cause, last = _cause(source, entry, before), source
            self.moved[cause, kind, id_, amount > 0] += amount
        for change in entry.changes:
            if type(change) is ContractEnded and change.contract.status is Status.COMPLETED:
                self.counts["completed", (TEMPLATE, change.contract.template_id)] += 1

    def add_refusal(self, command: str, code: str, template_id: str | None) -> None:
        """Count a command that these rules refuse."""
        self.counts["refusal", (command, code)] += 1
        self.counts["refused_players", NO_CAUSE] = 1
        if template_id:
            self.counts["refused", (TEMPLATE, template_id)] += 1

    def add_ranks(self, player: Player, rules: Rulebook) -> None:
        """Count the ranks that a player's last standings reach."""
        for id_ in player.standings:
            if (faction := rules.faction(id_)).ranks:
                for rank_id in ranks_reached(faction, standing_of(player, id_, faction)):
                    self.counts["reached", (RANK, f"{id_}:{rank_id}")] = 1


class BacktestTotals(Struct):
    """Sums over players, whose size depends on the pack and not on the number of players."""

    # Of players, commands and entries.
    seen: Counter[str] = field(default_factory=Counter)
    moved: Counter[tuple[Side, Cause, AssetId, bool]] = field(default_factory=Counter)
    counts: Counter[tuple[Side, str, Cause]] = field(default_factory=Counter)
    # How many players had each net amount, to three digits. Those with none are left out.
    histogram: Counter[tuple[Side, AssetId, int]] = field(default_factory=Counter)
    # The players with the least and the greatest difference: that, their id, and their net under the pack in force.
    extremes: dict[AssetId, list[tuple[int, str, int]]] = {}

    def add_player(
        self, player_id: str, tallies: tuple[PlayerTotals, PlayerTotals, PlayerTotals], renames: Renames
    ) -> None:
        """Add a player's tally of each side, with assets under the draft's ids."""
        nets = [defaultdict[AssetId, int](int) for _ in tallies]
        for side, tally, net in zip(Side, tallies, nets, strict=False):
            for (cause, kind, id_, is_gain), amount in tally.moved.items():
                asset = kind.unit, renames.current(kind.section, id_)
                self.moved[side, cause, asset, is_gain] += amount
                net[asset] += amount
            for (name, cause), count in tally.counts.items():
                self.counts[side, name, cause] += count
        _, in_force, draft = nets
        nets.append(defaultdict(int, {asset: draft[asset] - in_force[asset] for asset in {*draft, *in_force}}))
        for side, net in zip(Side, nets, strict=True):
            self.histogram.update((side, asset, _rounded(amount)) for asset, amount in net.items() if amount)
        for asset, difference in nets[Side.DIFFERENCE].items():
            if difference:
                self._keep_extremes(asset, [(difference, player_id, in_force[asset])])

    def add(self, other: "BacktestTotals") -> None:
        """Add the totals of other players."""
        self.seen.update(other.seen)
        self.moved.update(other.moved)
        self.counts.update(other.counts)
        self.histogram.update(other.histogram)
        for asset, players in other.extremes.items():
            self._keep_extremes(asset, players)

    def _keep_extremes(self, asset: AssetId, players: list[tuple[int, str, int]]) -> None:
        kept = self.extremes[asset] = sorted(self.extremes.get(asset, []) + players)
        del kept[PLAYERS_NAMED:-PLAYERS_NAMED]


def _cause(source: Source, entry: Entry, before: Player) -> Cause:
    if source.from_caller:
        return OTHER, entry.kind
    if source.kind == "rank_reward" and source.id:
        return RANK, source.id
    if source.contract:
        if contract := before.contracts.get(source.contract):
            return TEMPLATE, contract.template_id
        for change in entry.changes:
            if type(named := getattr(change, "contract", None)) is Contract and named.number == source.contract:
                return TEMPLATE, named.template_id
    return OTHER, source.kind


def _rounded(amount: int) -> int:
    return amount if -1000 < amount < 1000 else round(amount, 3 - len(str(abs(amount))))
