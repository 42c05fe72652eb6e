"""The change that moves a player's state from old ids to those in force."""

from collections import Counter
from collections.abc import Callable, Iterator
from operator import add
from typing import Any

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import DailyCount, ImportMarker, Player
from questledger.domain.players.usage import Draw, with_counts

RENAME = "rename"


def _both_days(one: DailyCount, other: DailyCount) -> DailyCount:
    earlier, later = sorted((one, other), key=lambda each: each.day)
    gains = with_counts(one.gains, other.gains) if one.gains and other.gains else later.gains
    return DailyCount(later.day, later.count + (earlier.count if later.day == earlier.day else 0), gains)


# For each field of a player that is keyed by content: its section, and how to combine two values. A player has two if
# a rename was first published without `formerly`. Amounts are moved by changes of their own, which leave a zero.
KEYED_FIELDS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    **{kind.held_in: (kind.section, add) for kind in ASSET_KINDS},
    "completions": ("templates", add),
    "period_completions": ("templates", with_counts),
    "cooldowns": ("templates", max),
    "cooldown_periods": ("templates", with_counts),
    "fractions": ("factions", lambda _, current: current),
    "excess": ("factions", lambda _, current: current),
    "draws": ("boards", lambda _, current: current),
    "pity": ("reward_tables", lambda old, current: max(current, old, key=lambda each: each.rolls)),
    "paid_ranks": ("factions", add),
    "capped_gains": ("caps", _both_days),
    "counters": ("counters", lambda old, current: max(current, old, key=lambda each: each[0].value)),
    "arms": ("experiments", lambda old, _: old),
    "peaks": ("factions", lambda old, current: (min(old[0], current[0]), max(old[1], current[1]))),
    "unlocked": ("templates", min),
    "counts_paid": ("templates", lambda old, current: max(old, current, key=lambda each: each.number)),
    "given_up": ("templates", with_counts),
}


class Rename(PositionalStruct, frozen=True, gc=False):
    """One id that changed. `faction_id` is the faction of a rank, under its id in force."""

    section: str
    old: ContentId
    new: ContentId
    faction_id: ContentId | None = None


class IdsRenamed(PositionalStruct, frozen=True, gc=False, tag=16):
    """What the player had under old ids is now under new ones. It lists them, so that it applies without any pack."""

    renames: tuple[Rename, ...]

    def apply(self, player: Player) -> None:
        moves = {(each.section, each.faction_id, each.old): each.new for each in self.renames}

        def new(section: str, id_: ContentId, faction_id: ContentId | None = None) -> ContentId:
            return moves.get((section, faction_id, id_), id_)

        def listed(section: str, ids: tuple[ContentId, ...], faction_id: ContentId | None = None) -> Any:
            return tuple(dict.fromkeys(new(section, id_, faction_id) for id_ in ids))

        def drawn(draw: Draw) -> Draw:
            return replace(draw, places=listed("templates", draw.places), earlier=tuple(map(drawn, draw.earlier)))

        for name, (section, combine) in KEYED_FIELDS.items():
            held = dict(getattr(player, name))
            for old, current in self._of(section):
                if old in held:
                    value = held.pop(old)
                    held[current] = combine(value, held[current]) if current in held else value
            setattr(player, name, held)
        player.paid_ranks = {id_: listed("ranks", paid, id_) for id_, paid in player.paid_ranks.items()}
        player.set_outright = listed("factions", player.set_outright)
        player.draws = {id_: drawn(each) for id_, each in player.draws.items()}
        player.contracts = {
            number: replace(each, template_id=new("templates", each.template_id), board_id=new("boards", each.board_id))
            for number, each in player.contracts.items()
        }
        # A rename does not count as activity, so a later import is still allowed.
        if player.may_be_imported():
            marker, granted, ranks = player.imported or ImportMarker(1, b""), Counter[ContentId](), {}
            for id_, amount in marker.granted.items():
                granted[new("items", id_)] += amount
            for id_, rank_ids in marker.listed_ranks.items():
                ranks[new("factions", id_)] = listed("ranks", rank_ids, new("factions", id_))
            player.imported = ImportMarker(player.seq, marker.digest, dict(granted), ranks)

    def _of(self, section: str) -> Iterator[tuple[ContentId, ContentId]]:
        return ((each.old, each.new) for each in self.renames if each.section == section)
