"""Bringing a player, and what their journal recorded, under the ids in force."""

from collections.abc import Iterator

from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.renames import TOP, Renames
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.translation import translated_keys
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    BalancesChanged,
    Change,
    ContractEnded,
    InEndedSeason,
    RankPaid,
    Source,
    StandingChanged,
)
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import KEYED_FIELDS, RENAME, IdsRenamed, Rename

_SOURCE = Source(RENAME)
_KEYED = [(name, section, (section, TOP)) for name, (section, _) in KEYED_FIELDS.items()]


def renames_due(player: Player, rules: Rulebook) -> list[Rename]:
    """The old ids in a player's state."""
    former, due = rules.renames.former, list[Rename]()
    for name, section, scope in _KEYED:
        if (moves := former.get(scope)) and not moves.keys().isdisjoint((held := getattr(player, name)).keys()):
            due += [Rename(section, id_, moves[id_]) for id_ in held if id_ in moves]
    if moves := former.get(("templates", TOP)):
        named = [each.template_id for each in player.contracts.values()]
        for draw in player.draws.values():
            for record in (draw, *draw.earlier):
                named += record.places
        if not moves.keys().isdisjoint(named):
            due += [Rename("templates", id_, moves[id_]) for id_ in named if id_ in moves]
    if moves := former.get(("boards", TOP)):
        due += [
            Rename("boards", id_, moves[id_]) for each in player.contracts.values() if (id_ := each.board_id) in moves
        ]
    for id_, paid in player.paid_ranks.items():
        if moves := former.get(("ranks", faction_id := rules.renames.current("factions", id_))):
            due += [Rename("ranks", rank_id, moves[rank_id], faction_id) for rank_id in paid if rank_id in moves]
    if player.capped_gains:
        due += _caps_due(player, rules)
    return due and list(dict.fromkeys(due))


def rename(pending: PendingEntry, due: list[Rename]) -> None:
    """Move everything under these old ids. Amounts move as transfers and deltas, so the journal still sums."""
    player, balances = pending.player, dict[str, dict[ContentId, int]]()
    for kind in BALANCE_KINDS:
        for each in due:
            if each.section == kind.section and (amount := kind.held_by(player)[each.old]):
                moved = balances.setdefault(kind.field, {})
                moved.update({each.old: -amount, each.new: moved.get(each.new, 0) + amount})
    if balances:
        pending.record(BalancesChanged(_SOURCE, **balances))
    for each in due:
        if each.section == "factions" and (amount := player.standings.get(each.old, 0)):
            for id_, step in ((each.old, -amount), (each.new, amount)):
                pending.record(StandingChanged(_SOURCE, id_, step, step, player.standings.get(id_, 0) + step))
    pending.record(IdsRenamed(tuple(due)))


def translated_entry(renames: Renames, entry: Entry) -> Entry:
    """An earlier entry, with its payouts and ended contracts under the ids in force."""
    return replace(entry, changes=[_translated(renames, each) for each in entry.changes]) if renames.former else entry


def _translated(renames: Renames, change: Change) -> Change:
    if isinstance(change, BalancesChanged):
        balances = {kind.field: translated_keys(renames, kind.section, kind.of(change)) for kind in BALANCE_KINDS}
        return replace(change, external_items=translated_keys(renames, "items", change.external_items), **balances)
    if isinstance(change, StandingChanged):
        return replace(change, faction_id=renames.current("factions", change.faction_id))
    if isinstance(change, RankPaid):
        faction_id = renames.current("factions", change.faction_id)
        return replace(change, faction_id=faction_id, rank_id=renames.current("ranks", change.rank_id, faction_id))
    if isinstance(change, InEndedSeason):
        faction_id = renames.current("factions", change.change.faction_id)
        return replace(change, change=replace(change.change, faction_id=faction_id))
    if isinstance(change, ContractEnded):
        contract = change.contract
        template_id, board_id = (
            renames.current("templates", contract.template_id),
            renames.current("boards", contract.board_id),
        )
        return replace(change, contract=replace(contract, template_id=template_id, board_id=board_id))
    return change


def _caps_due(player: Player, rules: Rulebook) -> Iterator[Rename]:
    """A day's count is kept under its faction and the key of its cap, which may itself be an id."""
    for key in player.capped_gains:
        old_faction_id, _, name = map(ContentId, key.partition("\t"))
        faction_id = rules.renames.current("factions", old_faction_id)
        if name not in (caps := rules.faction(faction_id).caps):
            name = next((each for each in rules.renames.source_names(name) if each in caps), name)
        if (current := f"{faction_id}\t{name}") != key:
            yield Rename("caps", ContentId(key), ContentId(current))
