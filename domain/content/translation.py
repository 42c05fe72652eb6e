"""Content of an earlier pack version, under the ids in force."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.conditions import Gate, RankBounds
from questledger.domain.content.pack import Faction, Pack, Rank, RewardTable
from questledger.domain.content.renames import Renames
from questledger.domain.content.terms import Grants, Terms
from questledger.domain.content.values import ContentId

T = TypeVar("T")


def translated_keys(renames: Renames, section: str, by_id: Mapping[ContentId, T]) -> dict[ContentId, T]:
    """A mapping whose keys are ids of one section, all from one pack version."""
    return {renames.current(section, id_): value for id_, value in by_id.items()}


def translated_grants(renames: Renames, grants: Grants) -> Grants:
    """Amounts of assets."""
    return Grants(**_assets(renames, grants))


def translated_terms(renames: Renames, template_id: ContentId, terms: Terms) -> Terms:
    """The terms of a template."""
    current = renames.current
    return replace(
        terms,
        reward=translated_grants(renames, terms.reward),
        objectives=tuple(
            replace(
                objective,
                id=current("objectives", objective.id, template_id),
                hand_in=objective.hand_in and current("items", objective.hand_in),
            )
            for objective in terms.objectives
        ),
        tables=tuple((current("reward_tables", id_), translated_table(renames, table)) for id_, table in terms.tables),
        penalty=terms.penalty and translated_grants(renames, terms.penalty),
        excludes=tuple(current("templates", id_) for id_ in terms.excludes),
        requires_to_complete=terms.requires_to_complete and translated_gate(renames, terms.requires_to_complete),
        external_items=tuple(current("items", id_) for id_ in terms.external_items),
    )


def translated_economy(renames: Renames, pack: Pack) -> Pack:
    """The parts of a pack that a payout reads besides its contract's terms."""
    factions = {id_: _faction(renames, id_, faction) for id_, faction in pack.factions.items()}
    ranks = (rank for faction in pack.factions.values() for rank in faction.ranks.values())
    table_ids = {id_ for rank in ranks if rank.reward for id_ in rank.reward.tables}
    tables = {id_: translated_table(renames, pack.reward_tables[id_]) for id_ in table_ids}
    return Pack(
        timezone=pack.timezone,
        items=translated_keys(renames, "items", pack.items),
        factions=translated_keys(renames, "factions", factions),
        reward_tables=translated_keys(renames, "reward_tables", tables),
    )


def translated_table(renames: Renames, table: RewardTable) -> RewardTable:
    """A reward table."""
    return replace(table, entries=tuple(replace(entry, **_assets(renames, entry)) for entry in table.entries))


def translated_gate(renames: Renames, gate: Gate) -> Gate:
    """A gate, and every gate within it."""
    completed = gate.completed
    ranks = {faction_id: _ranks(renames, faction_id, needed) for faction_id, needed in gate.rank.items()}
    return replace(
        gate,
        completed=translated_keys(renames, "templates", completed)
        if isinstance(completed, dict)
        else tuple(renames.current("templates", id_) for id_ in completed),
        standing=translated_keys(renames, "factions", gate.standing),
        rank=translated_keys(renames, "factions", ranks),
        skill_xp=translated_keys(renames, "skills", gate.skill_xp),
        items=translated_keys(renames, "items", gate.items),
        counters=translated_keys(renames, "counters", gate.counters),
        experiment=translated_keys(renames, "experiments", gate.experiment),
        all=tuple(translated_gate(renames, inner) for inner in gate.all),
        any=tuple(translated_gate(renames, inner) for inner in gate.any),
        not_=gate.not_ and translated_gate(renames, gate.not_),
    )


def _faction(renames: Renames, id_: ContentId, faction: Faction) -> Faction:
    ranks = {renames.current("ranks", rank_id, id_): _rank(renames, rank) for rank_id, rank in faction.ranks.items()}
    return replace(faction, ranks=ranks, spillover=translated_keys(renames, "factions", faction.spillover))


def _rank(renames: Renames, rank: Rank) -> Rank:
    if rank.reward is None:
        return rank
    tables = tuple(renames.current("reward_tables", id_) for id_ in rank.reward.tables)
    return replace(rank, reward=replace(rank.reward, tables=tables, **_assets(renames, rank.reward)))


def _ranks(renames: Renames, faction_id: ContentId, needed: ContentId | RankBounds) -> ContentId | RankBounds:
    if not isinstance(needed, RankBounds):
        return renames.current("ranks", needed, faction_id)
    low, high = (id_ and renames.current("ranks", id_, faction_id) for id_ in (needed.min, needed.max))
    return RankBounds(min=low, max=high)


def _assets(renames: Renames, holder: object) -> dict[str, Any]:
    return {kind.field: translated_keys(renames, kind.section, kind.of(holder)) for kind in ASSET_KINDS}
