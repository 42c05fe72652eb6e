"""One version of a pack, indexed so that a command costs the same however large the pack is."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import accumulate
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, REPUTATION, AssetKind
from questledger.domain.content.dated_schedule import DatedSchedule
from questledger.domain.content.goals import CompiledGoal
from questledger.domain.content.listeners import Listeners
from questledger.domain.content.pack import Board, Counter, Faction, Pack, Template, Window, boards_of, default_board
from questledger.domain.content.pauses import PauseHistory, PauseSpan
from questledger.domain.content.renames import NO_RENAMES, TOP, Renames
from questledger.domain.content.schedule import Schedule, occurrence, placed, schedule_of
from questledger.domain.content.terms import PinnedObjective, Terms, counter_objective, has_ranges, lowest_terms
from questledger.domain.content.timeline import RuleChange, Timeline, changes_after
from questledger.domain.content.translation import translated_pack, translated_terms
from questledger.domain.content.values import MAX_STANDING, ContentId, content_id
from questledger.domain.content.zones import zone_named
from questledger.domain.refusals import INVALID_IDS, RefusalCode, RefusalKind, Refused

UNKNOWN_TEMPLATE = RefusalCode("unknown_template", RefusalKind.MISSING)
UNKNOWN_BOARD = RefusalCode("unknown_board", RefusalKind.MISSING)
UNKNOWN_COUNTER = RefusalCode("unknown_counter", RefusalKind.MISSING)
UNKNOWN_GOAL = RefusalCode("unknown_goal", RefusalKind.MISSING)
UNKNOWN_ASSET = {kind: RefusalCode(f"unknown_{kind.noun}", RefusalKind.MISSING) for kind in ASSET_KINDS}

# Stands in for a faction that a contract's terms name and the pack no longer does.
_RETIRED_FACTION = Faction(min=-MAX_STANDING, max=MAX_STANDING)


class EarlierVersion(Struct, frozen=True):
    """What contracts need of a pack that is no longer in force.

    That is each template's terms, and the pack with only the templates that the rules issue by themselves.
    """

    terms: dict[ContentId, Terms]
    pack: Pack


TermsByVersion = dict[int, EarlierVersion]


class TermsNotLoaded(Exception):
    """A contract's pack version has not been read yet. A service reads it and asks again."""

    def __init__(self, version: int) -> None:
        super().__init__(f"the terms of pack version {version} are not loaded")
        self.version = version


class CompiledTemplate(Struct, frozen=True):
    """A template, compiled for the rules. When `ranged`, each offer rolls its own numbers into `terms`.

    `version` is the pack version that it is from.
    """

    id: ContentId
    template: Template
    board_id: ContentId
    terms: Terms
    ranged: bool
    windows: tuple[Window, ...]
    version: int
    zone: tzinfo

    def windows_at(self, now: datetime) -> list[Window]:
        """Its own window and its board's, with a recurring one as the opening that is current or next."""
        return [occurrence(each, self.zone, now) for each in self.windows]

    def closes_at(self, now: datetime) -> datetime | None:
        """When a window closes and withdraws the unfinished contracts that are issued at this moment."""
        ends = (each.until.astimezone(UTC) for each in self.windows_at(now) if each.until and each.on_close != "keep")
        return min(ends, default=None)


class CompiledCounter(Struct, frozen=True):
    """A counter, the objective that counts as it does, and its resets under every pack version."""

    counter: Counter
    objective: PinnedObjective
    schedule: DatedSchedule
    grace: timedelta


class Pool:
    """Templates to draw from by weight."""

    def __init__(self, templates: Iterable[CompiledTemplate]) -> None:
        self.templates = [compiled for compiled in templates if compiled.template.weight]
        self._ends = list(accumulate(compiled.template.weight for compiled in self.templates))

    def pick(self, roll: int) -> CompiledTemplate:
        """The template that a large uniform number selects."""
        return self.templates[bisect_right(self._ends, roll % self._ends[-1])]


class BoardRules(Struct, frozen=True):
    """A board with its resets and the templates that it shows. `seed` is the id that seeds its draws."""

    id: ContentId
    board: Board
    schedule: Schedule | DatedSchedule
    shown: list[CompiledTemplate]
    pool: Pool
    seed: ContentId


class Rulebook:
    """A checked pack, ready for the rules to read."""

    def __init__(
        self,
        pack: Pack,
        version: int = 1,
        earlier_terms: TermsByVersion | None = None,
        renames: Renames = NO_RENAMES,
        published_at: Sequence[datetime] = (),
        time_rules: Sequence[RuleChange] | None = None,
    ) -> None:
        """Without `time_rules`, the record of them over all versions, those of this pack have always been in force."""
        self.pack = pack
        self.version = version
        self.renames = renames
        # When each version was published, oldest first.
        self.published_at = published_at
        self._economies: dict[int, Rulebook] = {}
        self._translated: dict[tuple[int, ContentId], Terms] = {}
        # For replies: the terms of each template that were last shown, the pack that named them, and their fields.
        self.shown_terms: dict[ContentId, tuple[Terms, Pack, tuple[Any, ...]]] = {}
        # For each template with ranges, the terms of the last offer and of the last contract, and what decided them.
        self.offer_terms: dict[ContentId, tuple[object, Terms]] = {}
        self.contract_terms: dict[ContentId, tuple[Any, Terms]] = {}
        self._earlier_terms = {} if earlier_terms is None else earlier_terms
        # Rises with each publish, pause and resumption. A commit applies only on the revision that it was decided on.
        self.revision = version
        self.paused = frozenset[ContentId]()
        self.pauses = PauseHistory()
        self.zone = zone_named(pack.timezone)
        self.days = schedule_of("0 0 * * *", self.zone)
        self.default_board = default_board(pack)
        self.external_items = frozenset(id_ for id_, item in pack.items.items() if item.external)
        self.templates = self._in_force = self._compile_templates()
        if time_rules is None:
            self.timeline = Timeline(changes_after((), pack, version, renames), renames)
        else:
            self.timeline = Timeline(time_rules, renames, published_at)
        self.counters = self._compile_counters(pack)
        terms = {id_: compiled.terms for id_, compiled in self.templates.items()}
        self.listeners = Listeners(pack, (each.objective for each in self.counters.values()), terms)
        # Whether anything follows from a command's changes, other than through the contracts that a player has.
        self.reacts = bool(self.listeners.types or self.timeline.version or pack.experiments)
        self.reacts |= any(goal.ledger_event for goal in pack.goals.values())
        shown = defaultdict[ContentId, list[CompiledTemplate]](list)
        for compiled in self.templates.values():
            if not compiled.template.hidden:
                shown[compiled.board_id].append(compiled)
        self.boards = {
            id_: BoardRules(
                id_,
                board,
                self.timeline.periods_of("boards", id_, board.resets, self.zone),
                shown[id_],
                Pool(shown[id_]),
                renames.first("boards", id_),
            )
            for id_, board in boards_of(pack).items()
        }
        self.goals = {
            id_: CompiledGoal(id_, renames.first("goals", id_), each, self.zone, self.timeline)
            for id_, each in pack.goals.items()
        }
        self.goals_by_event: dict[ContentId, list[CompiledGoal]] = {}
        for goal in self.goals.values():
            self.goals_by_event.setdefault(goal.trigger.type, []).append(goal)

    @cached_property
    def pity_keys(self) -> set[ContentId]:
        """The keys of the pack's shared pity counts."""
        return {key for table in self.pack.reward_tables.values() for key in table.pity_keys}

    @property
    def longest_grace(self) -> timedelta:
        """How long after a reset a late event can still count for anything."""
        counters = (each.grace for each in self.counters.values() if each.counter.resets)
        return max((*counters, *(each.board.grace for each in self.boards.values())))

    def revised(self, revision: int, spans: Iterable[PauseSpan]) -> "Rulebook":
        """The same content, with these pauses. Those that have ended come in the order in which they did."""
        rules = copy(self)
        rules.pauses = PauseHistory(
            replace(each, template_id=self.renames.current("templates", each.template_id)) for each in spans
        )
        rules.revision, rules.paused = revision, frozenset(rules.pauses.paused_since)
        return rules

    def terms(self, version: int, template_id: ContentId) -> Terms:
        """A template's terms in any pack version, under the ids in force, with every range at its minimum."""
        if version == self.version:
            return (self._in_force.get(template_id) or self.template(template_id)).terms
        terms = self._earlier(version).terms
        if not self.renames.former:
            return terms[template_id]
        if (translated := self._translated.get((version, template_id))) is None:
            (pinned,) = (terms[id_] for id_ in self.renames.ids("templates", template_id) if id_ in terms)
            translated = self._translated[version, template_id] = translated_terms(self.renames, template_id, pinned)
        return translated

    def pack_of(self, version: int) -> Pack:
        """Any version's content, under its own ids. That of an earlier one lacks most templates."""
        return self.pack if version == self.version else self._earlier(version).pack

    def version_at(self, at: datetime, now: datetime, is_deadline: bool = True) -> int:
        """The pack version in force at a moment. At one instant, the order is deadline, publish, resumption.

        A version that is dated in the future, as after a step of the clock, counts as in force.
        """
        version = self.version
        for published_at in reversed(self.published_at):
            if version == 1 or not (at <= published_at <= now and (is_deadline or at < published_at)):
                break
            version -= 1
        return version

    def with_economy_of(self, version: int) -> "Rulebook":
        """These rules, with the content of any version that settling a player reads, under the ids in force."""
        if version == self.version:
            return self
        if (economy := self._economies.get(version)) is None:
            pack = translated_pack(self.renames, self.pack_of(version))
            time_rules = [each for each in self.timeline.changes if each.version <= version]
            economy = Rulebook(pack, version, None, self.renames, self.published_at, time_rules)
            economy.counters = self._compile_counters(economy.pack)
            self._economies[version] = economy
        rules = copy(self)
        rules.pack, rules.external_items = economy.pack, economy.external_items
        rules.zone, rules.days = economy.zone, economy.days
        rules.templates, rules.boards = economy.templates, economy.boards
        rules.counters, rules.listeners = economy.counters, economy.listeners
        rules.reacts = self.reacts or economy.reacts
        return rules

    def id_of(self, section: str, named: str, parent: ContentId = TOP) -> ContentId:
        """The id in force for what a caller names, which may be an old id. The pack need not define it."""
        return self.renames.current(section, content_id(named), parent)

    def template(self, template_id: str) -> CompiledTemplate:
        """The template that a caller names."""
        # An id in force needs no spelling or renaming, and callers usually send one.
        templates: dict[Any, CompiledTemplate] = self.templates
        if (compiled := templates.get(template_id) or templates.get(self.id_of("templates", template_id))) is None:
            raise _unknown(UNKNOWN_TEMPLATE, "template", template_id)
        return compiled

    def board(self, board_id: str, released_by: datetime | None = None) -> BoardRules:
        """The board that a caller names. Given `released_by`, one whose window opens later is unknown."""
        board = self.boards.get(self.id_of("boards", board_id))
        window = board.board.available if board else None
        if board is None or (released_by and window and _opens_after(self._in_zone(window), released_by)):
            raise _unknown(UNKNOWN_BOARD, "board", board_id)
        return board

    def goal(self, goal_id: str) -> CompiledGoal:
        """The goal that a caller names."""
        if (compiled := self.goals.get(self.id_of("goals", goal_id))) is None:
            raise _unknown(UNKNOWN_GOAL, "goal", goal_id)
        return compiled

    def is_released(self, template_id: ContentId, now: datetime) -> bool:
        """False until the windows of a template and of its board have opened."""
        compiled = self.templates.get(template_id)
        return not (compiled and any(_opens_after(window, now) for window in compiled.windows))

    def asset_id(self, kind: AssetKind, named: str) -> ContentId:
        """The id of the item, skill or faction that a caller names."""
        if (id_ := self.id_of(kind.section, named)) not in getattr(self.pack, kind.section):
            raise _unknown(UNKNOWN_ASSET[kind], kind.noun, named)
        return id_

    def counter_id(self, named: str) -> ContentId:
        """The id of the counter that a caller names."""
        if (id_ := self.id_of("counters", named)) not in self.counters:
            raise _unknown(UNKNOWN_COUNTER, "counter", named)
        return id_

    def faction_id(self, named: str) -> ContentId:
        """The id of the faction that a caller names."""
        return self.asset_id(REPUTATION, named)

    def faction(self, faction_id: ContentId) -> Faction:
        """A faction's rules. One that was removed has no ranks, and no bounds of its own."""
        return self.pack.factions.get(faction_id, _RETIRED_FACTION)

    def _earlier(self, version: int) -> EarlierVersion:
        if (earlier := self._earlier_terms.get(version)) is None:
            raise TermsNotLoaded(version)
        return earlier

    def _compile_templates(self) -> dict[ContentId, CompiledTemplate]:
        rivals = defaultdict[ContentId, set[ContentId]](set)
        for id_, template in self.pack.templates.items():
            for rival in template.excludes:
                rivals[id_].add(rival)
                rivals[rival].add(id_)
        boards = boards_of(self.pack)
        templates = {}
        for id_, template in self.pack.templates.items():
            board_id = template.board or self.default_board
            board = boards[board_id]
            terms = lowest_terms(self.pack, template, board, tuple(sorted(rivals.get(id_, ()))))
            windows = tuple(self._in_zone(window) for window in (board.available, template.available) if window)
            templates[id_] = CompiledTemplate(
                id_, template, board_id, terms, has_ranges(template), windows, self.version, self.zone
            )
        return templates

    def _compile_counters(self, pack: Pack) -> dict[ContentId, CompiledCounter]:
        timed, never = self.timeline.timed, DatedSchedule()
        usual_grace = max(timedelta(hours=1), *(each.grace for each in boards_of(pack).values()))
        return {
            id_: CompiledCounter(
                each,
                counter_objective(id_, each),
                found.schedule if (found := timed.get(("counters", id_))) else never,
                usual_grace if each.grace is None else each.grace,
            )
            for id_, each in pack.counters.items()
        }

    def _in_zone(self, window: Window) -> Window:
        from_, until = (moment and placed(moment, self.zone) for moment in (window.from_, window.until))
        return replace(window, from_=from_, until=until, meta=None)


def _opens_after(window: Window, moment: datetime) -> bool:
    return window.from_ is not None and window.from_ > moment


def _unknown(code: RefusalCode, kind: str, named: str) -> Refused:
    if not named.strip():
        return INVALID_IDS(f"The {kind} id is empty.")
    return code(f"The pack has no {kind} {named!r}.")
