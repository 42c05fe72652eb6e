"""The rules of regeneration, decay and resets across pack versions, so that each applies only while it was in force."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import accumulate

from msgspec import Struct

from questledger.domain.content.dated_schedule import AnyOfSchedules, DatedSchedule
from questledger.domain.content.pack import Decay, Faction, Pack, Regeneration
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.schedule import FOREVER, Schedule, schedule_of
from questledger.domain.content.values import ContentId, Resets
from questledger.domain.content.zones import zone_named


class TimeRule(Struct, frozen=True, omit_defaults=True):
    """What time does to one item, skill, faction or counter, or when a board or a goal resets."""

    start: int = 0
    regenerates: Regeneration | None = None
    decays: Decay | None = None
    resets: Resets | None = None
    timezone: str = "UTC"
    # A faction with only its bounds.
    bounds: Faction | None = None


NO_RULE = TimeRule()
# Before the section of a board or a goal, it marks the record of its `resets`, which only cut time into periods.
_PERIODS_OF = "periods of "


class RuleChange(Struct, frozen=True):
    """From this pack version on, a piece of content has this rule."""

    version: int
    section: str
    id: ContentId
    rule: TimeRule = NO_RULE


class Timed(Struct):
    """One piece of content, under its id in force, and the rules that it has had. `key` outlives renames."""

    key: str
    section: str
    id: ContentId
    schedule: DatedSchedule
    rules: dict[int, TimeRule]

    def rule_in(self, version: int) -> TimeRule:
        """Its rule in a pack version."""
        for since in reversed(self.rules):
            if since <= version:
                return self.rules[since]
        return NO_RULE


class Timeline:
    """The time rules of every pack version up to one. `version` is the latest that changed any but a counter's."""

    def __init__(
        self, changes: Sequence[RuleChange], renames: Renames = NO_RENAMES, published_at: Sequence[datetime] = ()
    ) -> None:
        self.changes, self._renames = changes, renames
        # A version that was dated by a clock that ran ahead took effect no later than the next one.
        dates = [*accumulate(reversed(published_at), min)][::-1]
        self.dates = {
            each.version: dates[each.version - 1] if 1 < each.version <= len(dates) else FOREVER.start
            for each in changes
        }
        self.timed: dict[tuple[str, ContentId], Timed] = {}
        self._edited_periods: dict[str, DatedSchedule] = {}
        for (section, id_), rules in _by_content(changes, renames).items():
            if not section.startswith(_PERIODS_OF):
                self.timed[section, id_] = Timed(self.key_of(section, id_), section, id_, self._dated(rules), rules)
            elif len(rules := {version: rule for version, rule in rules.items() if rule.resets}) > 1:
                schedule = self._edited_periods[self.key_of(section.removeprefix(_PERIODS_OF), id_)] = self._dated(
                    rules
                )
                schedule.extend_back()
        # A counter is read by its period, so nothing has to happen to it when it resets.
        settled = [each for each in self.timed.values() if each.section != "counters"]
        self.assets = {each.key: each for each in settled if each.section != "boards"}
        self.boards = [each for each in settled if each.section == "boards"]
        self.versions = sorted({version for each in settled for version in each.rules})
        self.version = max(self.versions, default=0)
        self.resets = AnyOfSchedules([each.schedule for each in settled])
        self.board_resets = AnyOfSchedules([each.schedule for each in self.boards])

    def key_of(self, section: str, id_: ContentId) -> str:
        """What a player's ticks and resets of something are kept under."""
        return f"{section} {self._renames.first(section, id_)}"

    def periods_of(self, section: str, id_: ContentId, resets: Resets | None, zone: tzinfo) -> Schedule | DatedSchedule:
        """The periods of a board or a goal. An edit moves their ends as it moves the resets of everything else."""
        edited = self._edited_periods.get(self.key_of(section, id_)) if resets else None
        return edited or schedule_of(resets, zone)

    def _dated(self, rules: dict[int, TimeRule]) -> DatedSchedule:
        schedule = DatedSchedule()
        for version, rule in rules.items():
            schedule.change(self.dates[version], rule.resets, zone_named(rule.timezone))
        return schedule


def changes_after(
    known: Sequence[RuleChange], pack: Pack, version: int, renames: Renames = NO_RENAMES
) -> list[RuleChange]:
    """The record once `pack` has been published as this version. It only grows."""
    before = {name: rules[max(rules)] for name, rules in _by_content(known, renames).items()}
    after = {(section, id_): rule for section, id_, rule in _rules_of(pack)}
    changed = (name for name in before | after if before.get(name, NO_RULE) != after.get(name, NO_RULE))
    return [*known, *(RuleChange(version, *name, after.get(name, NO_RULE)) for name in changed)]


def _by_content(changes: Sequence[RuleChange], renames: Renames) -> dict[tuple[str, ContentId], dict[int, TimeRule]]:
    found = defaultdict[tuple[str, ContentId], dict[int, TimeRule]](dict)
    for each in changes:
        rules = found[each.section, renames.current(each.section.removeprefix(_PERIODS_OF), each.id)]
        # A rename that was first published without `formerly` removed one id and added the other.
        if rules.get(each.version, NO_RULE) == NO_RULE:
            rules[each.version] = each.rule
    return found


def _rules_of(pack: Pack) -> Iterator[tuple[str, ContentId, TimeRule]]:
    zone = pack.timezone
    for id_, item in pack.items.items():
        if item.start or item.regenerates or item.resets:
            yield "items", id_, TimeRule(item.start, item.regenerates, resets=item.resets, timezone=zone)
    for id_, faction in pack.factions.items():
        if faction.decays or faction.resets:
            bounds = Faction(faction.min, faction.max)
            yield "factions", id_, TimeRule(0, None, faction.decays, faction.resets, zone, bounds)
    claiming = {id_: board for id_, board in pack.boards.items() if board.on_reset == "claim"}
    periodic = ((_PERIODS_OF + "boards", pack.boards), (_PERIODS_OF + "goals", pack.goals))
    for section, defined in (("skills", pack.skills), ("counters", pack.counters), ("boards", claiming), *periodic):
        for id_, each in defined.items():
            if each.resets:
                yield section, id_, TimeRule(resets=each.resets, timezone=zone)
