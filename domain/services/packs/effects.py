"""What the difference between two packs can do to existing players."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from questledger.domain.content.assets import ASSET_SECTIONS
from questledger.domain.content.likeness import PackEdit
from questledger.domain.content.pack import Faction, Item, RewardTable, Template
from questledger.domain.content.renames import NESTED, SECTIONS, TOP, Renames, Scope
from questledger.domain.content.strictness import changed_assumptions, loosened
from questledger.domain.content.timeline import Timeline
from questledger.domain.content.validation.findings import format_path
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import Player
from questledger.domain.players.rules.loot import pity_entries
from questledger.domain.players.rules.reputation import ranks_reached, standing_of
from questledger.domain.services.packs.player_effect import EVERYONE, PlayerEffect, effect_on
from questledger.domain.services.packs.rule_effects import rule_effects
from questledger.domain.views.effects import Effect

_FACTIONS, _TEMPLATES = ("factions", TOP), ("templates", TOP)
# What gates and objectives read, beside assets.
_READ_SECTIONS = ("counters", "experiments")
_IF_NOT_RENAMED = {
    **dict.fromkeys(("templates", "ranks", "boards", "goals"), "could be paid again"),
    "experiments": "could get another arm",
}


def player_effects(edit: PackEdit, timeline: Timeline, now: datetime) -> list[PlayerEffect]:
    """Every effect that depends on what players have. Most edits have none."""
    return [
        *_removals(edit, now),
        *_external_items(edit),
        *_factions(edit),
        *_completion_limits(edit),
        *_pity(edit),
        *rule_effects(edit, timeline, now),
    ]


def renamed(old: Renames, new: Renames) -> Iterator[tuple[Scope, ContentId, ContentId]]:
    """The scope, the id until now and the new id of everything that the new pack renames."""
    for lineage in new.lineages:
        parents = new.ids(NESTED[lineage.section], lineage.parent) if lineage.parent else (TOP,)
        for id_ in lineage.ids:
            if id_ != lineage.current and all(old.current(lineage.section, id_, each) == id_ for each in parents):
                yield (lineage.section, lineage.parent), id_, lineage.current


def rename_effect(scope: Scope, old_id: ContentId, new_id: ContentId) -> Effect:
    """The effect of a rename."""
    return effect_on("renamed", scope, new_id, f"was {old_id!r}. Players keep all that they have under that id.")


def returning_ids(edit: PackEdit, known: Renames) -> Iterator[Effect]:
    """The old ids that the new pack defines again, without saying that it renames them back."""
    for scope, old_id, new_id in renamed(known, edit.renames):
        content = edit.after.get(scope, {}).get(new_id)
        if content and not content.formerly:
            detail = (
                f"is an old id of {old_id!r}, and would take over all that players have under it. "
                f"If it is the same thing, add `formerly: [{old_id}]`. If not, choose a new id."
            )
            yield effect_on("old_id_returns", scope, new_id, detail, unsafe=True)


def expectation_effects(edit: PackEdit) -> Iterator[Effect]:
    """The expectations that the new pack drops or weakens."""
    for id_ in loosened(edit.old, edit.new, edit.renames):
        scope = ("expectations", TOP)
        if id_ in edit.new.expectations:
            detail = "is weakened, or measures something else, so it may pass what it used to refuse."
            yield effect_on("expectation_weakened", scope, id_, detail, unsafe=True)
        else:
            yield effect_on("expectation_dropped", scope, id_, "is dropped, so nothing tests it.", unsafe=True)


def profile_effects(edit: PackEdit) -> Iterator[Effect]:
    """The changes to the profile that the expectations are tested on."""
    for path in changed_assumptions(edit.old, edit.new, edit.renames):
        detail = "changes who plays in the forecast, so the expectations may pass what they used to refuse."
        yield Effect("expectation_weakened", format_path(("profile", *path)), detail, True)


def _removals(edit: PackEdit, now: datetime) -> Iterator[PlayerEffect]:
    for scope, removed in edit.removed.items():
        section = scope[0]
        lookalikes = dict(edit.lookalikes(scope)) if section in (*SECTIONS, "ranks") else {}
        for id_ in removed:
            if new_id := lookalikes.get(id_):
                yield from _looks_renamed(edit, scope, id_, new_id, now)
            elif (scope, id_) in edit.retired:
                continue
            elif section == "templates":
                effect = effect_on("removed", scope, id_, "is removed. Contracts under way keep their terms.")
                yield PlayerEffect(effect, section, id_, partial(_has_active_contract, id_))
            elif section in ASSET_SECTIONS:
                detail = "is removed. What players have stays stored, and nothing new pays it."
                yield from _holders_and_users(edit, effect_on("removed", scope, id_, detail), section, id_)
            elif section in _READ_SECTIONS:
                yield PlayerEffect(
                    effect_on("removed", scope, id_, "is removed. What players have stays stored."), section, id_
                )
                detail = "is removed, so contracts under way that need it could never be completed."
                yield from _users(edit, effect_on("contracts_stranded", scope, id_, detail, unsafe=True), section, id_)


def _looks_renamed(
    edit: PackEdit, scope: Scope, id_: ContentId, new_id: ContentId, now: datetime
) -> Iterator[PlayerEffect]:
    section, parent = scope
    removed, added = edit.removed[scope][id_], edit.added[scope][new_id]
    starts_again = isinstance(added, Item) and added.start > 0
    loses = "would be given its start again" if starts_again else _IF_NOT_RENAMED.get(section, "would start from zero")
    detail = (
        f"looks renamed to {new_id!r}, and players {loses}. "
        f"To keep what they have, add `formerly: [{id_}]` to {new_id!r}."
    )
    effect = effect_on("looks_renamed", scope, id_, detail, unsafe=True)
    if starts_again:
        yield PlayerEffect(effect, *EVERYONE, partial(_has_held, id_))
    if section == "templates":
        yield PlayerEffect(effect, section, id_, partial(_is_limited, id_, removed, id_ in edit.required, now))
    elif section == "reward_tables":
        yield PlayerEffect(effect, section, id_, partial(_loses_pity, id_, set()))
    elif section in (*ASSET_SECTIONS, *_READ_SECTIONS):
        yield from _holders_and_users(edit, effect, section, id_)
    elif section != "ranks":
        yield PlayerEffect(effect, section, id_)
    elif added.reward:
        yield PlayerEffect(effect, "factions", parent, partial(_was_paid, parent, id_))


def _holders_and_users(edit: PackEdit, effect: Effect, section: str, id_: ContentId) -> Iterator[PlayerEffect]:
    """An effect on those who hold an asset, or have a contract under way that pays, takes or needs it."""
    yield PlayerEffect(effect, section, id_)
    yield from _users(edit, effect, section, id_)


def _users(edit: PackEdit, effect: Effect, section: str, id_: ContentId) -> Iterator[PlayerEffect]:
    for template_id in edit.templates_using[section, id_]:
        yield PlayerEffect(effect, "templates", template_id, partial(_has_active_contract, template_id))


def _is_limited(id_: ContentId, template: Template, is_required: bool, now: datetime, player: Player) -> bool:
    """Whether it would matter to forget the player's contracts of a template."""
    if template.max_completions or template.max_per_period or template.excludes or is_required:
        return True
    return player.cooldowns.get(id_, now) > now or bool(template.cooldown and _has_active_contract(id_, player))


def _has_active_contract(id_: ContentId, player: Player) -> bool:
    return any(contract.template_id == id_ for contract in player.contracts.values())


def _has_held(id_: ContentId, player: Player) -> bool:
    return id_ in player.items


def _was_paid(faction_id: ContentId, rank_id: ContentId, player: Player) -> bool:
    return rank_id in player.paid_ranks.get(faction_id, ())


def _external_items(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(scope := ("items", TOP)):
        if new.external and not old.external:
            detail = "becomes external, and the balances that players hold would never reach the game's inventory."
            yield PlayerEffect(effect_on("made_external", scope, id_, detail, unsafe=True), "items", id_)


def _factions(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(_FACTIONS):
        if new.min > old.min or new.max < old.max:
            detail = f"goes from {new.min:,} to {new.max:,}, which cuts standings outside that."
            effect = effect_on("standings_cut", _FACTIONS, id_, detail, unsafe=True)
            yield PlayerEffect(effect, "factions", id_, partial(_is_cut, id_, old, new))
        scope = ("ranks", id_)
        for rank_id, rank in new.ranks.items():
            before = edit.before.get(scope, {}).get(rank_id)
            if rank.reward and not (before and before.reward and before.from_ == rank.from_):
                detail = "is already reached by players whom it has not paid. It pays when their standing next moves."
                effect = effect_on("rank_due", scope, rank_id, detail)
                yield PlayerEffect(effect, "factions", id_, partial(_is_due, id_, new, rank_id))


def _is_cut(id_: ContentId, old: Faction, new: Faction, player: Player) -> bool:
    return not new.min <= standing_of(player, id_, old) <= new.max


def _is_due(id_: ContentId, faction: Faction, rank_id: ContentId, player: Player) -> bool:
    if id_ in player.set_outright or _was_paid(id_, rank_id, player):
        return False
    return rank_id in ranks_reached(faction, player.standings[id_])


def _completion_limits(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(_TEMPLATES):
        if (limit := old.max_completions) and (new.max_completions is None or new.max_completions > limit):
            detail = f"no longer has `max_completions: {limit}`, so it pays again those who had reached that."
            effect = effect_on("limit_lifted", _TEMPLATES, id_, detail, unsafe=limit == 1 or not new.max_completions)
            yield PlayerEffect(effect, "templates", id_, partial(_has_completed, id_, limit))


def _has_completed(id_: ContentId, times: int, player: Player) -> bool:
    return player.completions.get(id_, 0) >= times


def _pity(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(scope := ("reward_tables", TOP)):
        if _unkeyed(old, edit.renames) - (kept := _unkeyed(new, edit.renames)):
            detail = "loses a pity entry, or changes its reward or its key, so the rolls counted toward it are lost."
            effect = effect_on("pity_lost", scope, id_, detail, unsafe=True)
            yield PlayerEffect(effect, "reward_tables", id_, partial(_loses_pity, id_, kept))
        if lost := sorted(old.pity_keys - new.pity_keys):
            detail = f"no longer has the pity key {lost[0]!r}, so the rolls that were counted under it are lost here."
            effect = effect_on("pity_lost", scope, id_, detail, unsafe=True)
            yield PlayerEffect(effect, *EVERYONE, partial(_has_shared_pity, lost))


def _has_shared_pity(keys: list[ContentId], player: Player) -> bool:
    return any(map(player.pity_keys.get, keys))


def _unkeyed(table: RewardTable, renames: Renames) -> set[str]:
    """The names of the pity counts that belong to the table itself."""
    rules = {name: table.entries[position].pity_rule for name, position in pity_entries(table, renames).items()}
    return {name for name, pity in rules.items() if pity and not pity.key}


def _loses_pity(id_: ContentId, kept: set[str], player: Player) -> bool:
    return any(misses for name, misses in player.pity[id_].misses.items() if name not in kept)
