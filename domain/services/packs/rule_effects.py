"""What an edit of resets, decay, starting balances, counters and goals does to existing players."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from questledger.domain.content.goals import CompiledGoal
from questledger.domain.content.likeness import PackEdit
from questledger.domain.content.pack import Board, Counter, Decay, Faction, Pack, Template, board_id_of, boards_of
from questledger.domain.content.readings import readings_of
from questledger.domain.content.renames import TOP, Renames
from questledger.domain.content.schedule import FOREVER, schedule_of
from questledger.domain.content.timeline import Timeline
from questledger.domain.content.validation.reset_claims import resets_apart
from questledger.domain.content.validation.triggers import LEDGER_ATTRIBUTES, listeners_in
from questledger.domain.content.values import ContentId, Resets
from questledger.domain.content.zones import zone_named
from questledger.domain.players.player import Player
from questledger.domain.services.packs.player_effect import EVERYONE, PlayerEffect, effect_on

# A loss within this time comes before anyone is likely to notice a mistake.
_SOON = timedelta(days=1)
_RESETS_COMPARED = 12
_AT_A_RESET = {
    "items": "puts every balance back to its start",
    "skills": "puts all experience back to zero",
    "factions": "puts every standing back to its start, and lets the ranks pay again",
    "counters": "starts a new period of every count",
}


def rule_effects(edit: PackEdit, timeline: Timeline, now: datetime) -> list[PlayerEffect]:
    """The effects of time rules, counters and goals that the new pack adds or changes."""
    return [
        *_resets(edit, now),
        *_boards(edit, now),
        *_decay(edit),
        *_starts(edit),
        *_counters(edit),
        *_goals(edit, timeline, now),
    ]


def _resets(edit: PackEdit, now: datetime) -> Iterator[PlayerEffect]:
    for section, consequence in _AT_A_RESET.items():
        for id_, old, new in edit.kept(scope := (section, TOP)):
            if not (old.resets or new.resets) or (old.resets, edit.old.timezone) == (new.resets, edit.new.timezone):
                continue
            was, will = _next_reset(edit.old, old.resets, now), _next_reset(edit.new, new.resets, now)
            if was == will and not isinstance(new.resets, str):
                continue
            unsafe = will is not None and will - now < _SOON and (was is None or was - will > _SOON)
            if will is None:
                kind, detail = "reset_removed", "has no reset to come, so players keep what they have."
            elif was is None or unsafe:
                kind = "reset_added" if was is None else "reset_moved"
                detail = f"next resets at {will:%Y-%m-%d %H:%M} UTC, which {consequence}."
            else:
                kind, detail = "reset_moved", "resets at other times. A reset that is moved happens once."
            yield PlayerEffect(effect_on(kind, scope, id_, detail, unsafe=unsafe), section, id_)


def _boards(edit: PackEdit, now: datetime) -> Iterator[PlayerEffect]:
    """A limit for each period is all that stops some templates from paying again for what a player already has."""
    old_boards, new_boards = edit.before.get(scope := ("boards", TOP), {}), boards_of(edit.new)
    zone = zone_named(edit.new.timezone)
    for _, old, new in edit.kept(("templates", TOP)):
        before = old_boards.get(edit.renames.current("boards", board_id_of(edit.old, old)), Board())
        board = new_boards[board_id := board_id_of(edit.new, new)]
        if before.resets == board.resets or not _repeats_each_period(new):
            continue
        read = list(readings_of(edit.new, new))
        starts_again = any(each.is_needed and not resets_apart(board.resets, each.resets, zone) for each in read)
        if (read or board.on_reset == "claim") and not starts_again and _is_more_often(edit, before, board, now):
            detail = (
                "resets its templates more often than before, so `max_per_period` would pay again for the same "
                "standing, balance or count. Keep the earlier `resets`, or give the same ones to what they read."
            )
            effect = effect_on("resets_more_often", scope, board_id, detail, unsafe=True)
            for section, id_ in [(each.section, each.id) for each in read] or [EVERYONE]:
                yield PlayerEffect(effect, section, id_)


def _repeats_each_period(template: Template) -> bool:
    """Whether a new period lets a template pay again, with no cost and no new play."""
    counted = sum(1 for each in template.objectives.values() if each.counter)
    is_free = not template.cost and counted >= (template.objectives_needed or len(template.objectives))
    return bool(is_free and template.max_per_period and template.max_completions != 1)


def _is_more_often(edit: PackEdit, old: Board, new: Board, now: datetime) -> bool:
    """Whether the new schedule has more resets in the time that the old one's next few take, or the old has none."""
    was = list(islice(_resets_after(edit.old, old.resets, now), _RESETS_COMPARED))
    extra = next(islice(_resets_after(edit.new, new.resets, now), len(was), None), None)
    return extra is not None and (not was or extra <= was[-1])


def _resets_after(pack: Pack, resets: Resets | None, at: datetime) -> Iterator[datetime]:
    while end := _next_reset(pack, resets, at):
        yield (at := end)


def _next_reset(pack: Pack, resets: Resets | None, now: datetime) -> datetime | None:
    return schedule_of(resets, zone_named(pack.timezone)).period_at(now).end


def _decay(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(scope := ("factions", TOP)):
        if (decay := new.decays) is None or decay == old.decays:
            continue
        unsafe = _is_steep(new, decay) and not (old.decays and _is_steep(old, old.decays))
        detail = f"decays toward {decay.toward:,} at a new rate, from this publish on."
        detail += " Every standing goes at least halfway there within a day." if unsafe else ""
        effect = effect_on("decay_changed" if old.decays else "decay_added", scope, id_, detail, unsafe=unsafe)
        yield PlayerEffect(effect, "factions", id_, partial(_decays, id_, decay))


def _is_steep(faction: Faction, decay: Decay) -> bool:
    ticks = _SOON // decay.every
    if decay.percent is not None:
        return (1 - decay.percent / 100) ** ticks <= 0.5
    return 2 * ticks * (decay.amount or 0) >= max(faction.max - decay.toward, decay.toward - faction.min)


def _decays(id_: ContentId, decay: Decay, player: Player) -> bool:
    return player.standings[id_] != decay.toward


def _starts(edit: PackEdit) -> Iterator[PlayerEffect]:
    before = edit.before.get(scope := ("items", TOP), {})
    for id_, item in edit.new.items.items():
        if item.start > (before[id_].start if id_ in before else 0):
            detail = f"starts at {item.start:,}, which is given once to each player who has never held it."
            detail += " A rollback does not stop that."
            yield PlayerEffect(effect_on("start_raised", scope, id_, detail), *EVERYONE, partial(_never_held, id_))


def _never_held(id_: ContentId, player: Player) -> bool:
    return id_ not in player.items


def _counters(edit: PackEdit) -> Iterator[PlayerEffect]:
    for id_, old, new in edit.kept(scope := ("counters", TOP)):
        if (old.mode, old.of) != (new.mode, new.of):
            detail = (
                "changes its `mode` or `of`, so the counts that players have would mean something else, "
                "and could open rewards or be lost. Use a counter with a new id."
            )
            yield PlayerEffect(effect_on("counter_mode_changed", scope, id_, detail, unsafe=True), "counters", id_)
        elif _triggers(old, edit.renames) != _triggers(new, edit.renames):
            detail = "counts other events from now on. Players keep their counts."
            yield PlayerEffect(effect_on("counter_trigger_changed", scope, id_, detail), "counters", id_)


def _goals(edit: PackEdit, timeline: Timeline, now: datetime) -> Iterator[PlayerEffect]:
    """A total is kept by period and group, so an edit of either starts another total in the same time."""
    for id_, old, new in edit.kept(scope := ("goals", TOP)):
        first_id = edit.renames.first("goals", id_)
        before = CompiledGoal(id_, first_id, old, zone_named(edit.old.timezone), timeline)
        # An edit of `resets` moves only the end of the present period.
        resets, pack = (old.resets, edit.old) if old.resets and new.resets else (new.resets, edit.new)
        after = CompiledGoal(id_, first_id, replace(new, resets=resets), zone_named(pack.timezone), timeline)
        period = after.period_at(now)
        if period.end and period.end <= now:
            continue
        moments = (now,) if period.start == FOREVER.start else (now, period.start)
        replaced = {before.period_at(each).label for each in moments}
        if old.group_by == new.group_by:
            replaced.discard(period.label)
        if not replaced:
            continue
        detail = (
            "changes its periods or groups, so it starts again: what players have contributed would be lost, and those "
            "who have won could be paid again. End it with `until`, and start a goal with a new id from then."
        )
        effect = effect_on("goal_restarted", scope, id_, detail, unsafe=True)
        # A player's contributions stay under the id that the goal had when they were made.
        for held_id in edit.renames.ids("goals", id_):
            yield PlayerEffect(effect, "goals", held_id, partial(_contributed_in, held_id, replaced))


def _contributed_in(id_: ContentId, labels: set[str], player: Player) -> bool:
    return any(each.period in labels for each in player.contributions[id_].periods())


def _triggers(counter: Counter, renames: Renames) -> list[object]:
    """What a counter listens for, with the ids in its filters as they are now."""
    found: list[object] = []
    for at, listener in listeners_in((), counter):
        if isinstance(listener, str):
            found.append((at[:1], listener, None, {}))
            continue
        where = to_builtins(listener.where)
        if listener.ledger_event:
            sections, faction = LEDGER_ATTRIBUTES[listener.ledger_event], where.get("faction")
            parent = ContentId(faction) if isinstance(faction, str) else TOP
            where = {name: _current(each, renames, sections[name] or "", parent) for name, each in where.items()}
        found.append((at[:1], listener.event, listener.ledger_event, where))
    return found


def _current(wanted: Any, renames: Renames, section: str, faction_id: ContentId) -> object:
    if isinstance(wanted, dict):
        return {key: _current(inner, renames, section, faction_id) for key, inner in wanted.items()}
    if isinstance(wanted, str):
        return renames.current(section, ContentId(wanted), faction_id if section == "ranks" else TOP)
    return [_current(inner, renames, section, faction_id) for inner in wanted]
