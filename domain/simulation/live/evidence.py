"""What one real player's journal says of their habits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from msgspec import Struct, field

from questledger.domain.content.assets import BALANCE_KINDS, Amounts
from questledger.domain.content.measures import Measure
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId, Value, as_tuple
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.changes import (
    BalancesChanged,
    ContractEnded,
    ContractIssued,
    Contributed,
    EventRecorded,
    StandingChanged,
)
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.simulation.live.capture import MeasuredPlayer, measured
from questledger.domain.simulation.live.observation import CLAIM, GIFTS, PLAY, Attendance, ObservationWindow
from questledger.domain.simulation.metrics import IMPORT

# What time went into: a template and one of its objectives, or `ERRAND`.
Task = tuple[str, str]
ERRAND: Task = ("", "")


class Visit(Struct, frozen=True, gc=False):
    """One session: the day and the hours played before it, the facts sent in it, and what was spent and then held."""

    day: int
    hours: float
    minutes: int
    facts: dict[ContentId, Value]
    spent: Amounts
    held: Amounts


class Evidence(Struct):
    """One player's habits. `steps` counts the events that advanced each task, and `seconds` its share of their play.

    Each moment of play is shared equally among the contracts that had something left to do.
    """

    key: int
    joined: date
    attendance: Attendance
    visits: list[Visit] = []
    steps: Counter[Task] = field(default_factory=Counter)
    seconds: defaultdict[Task, float] = field(default_factory=lambda: defaultdict(float))
    # By type of event and amount.
    amounts: Counter[tuple[ContentId, int]] = field(default_factory=Counter)
    # The same, of events that counted only outside contracts: for a counter or a shared goal.
    ambient: Counter[tuple[ContentId, int]] = field(default_factory=Counter)
    # Every type of event that the game reported.
    events: set[ContentId] = set()
    endings: Counter[tuple[ContentId, Status]] = field(default_factory=Counter)
    # The whole days that the oldest contract that they completed had run.
    longest_days: int = 0
    # Completions by a claim, which take no time.
    claims: Counter[ContentId] = field(default_factory=Counter)
    multipliers: Counter[int] = field(default_factory=Counter)
    # The group of their latest contribution to each shared goal.
    groups: dict[ContentId, str] = {}
    imported: Grants = Grants()
    # Gifts from the game before the player had done anything, and later.
    welcome: Grants = Grants()
    gifts: Grants = Grants()
    # Sessions, issues and completions, as an array by day.
    daily: dict[Measure, Column] = {}


class _StudiedPlayer(MeasuredPlayer):
    def __init__(self, window: ObservationWindow, key: int) -> None:
        super().__init__(window, key, counts_issues=True)
        self.evidence = Evidence(key, self.joined, self.attendance)
        self._templates: dict[int, ContentId] = {}
        self._facts: dict[ContentId, Value] = {}
        # The objectives that events have finished, by contract, and the tasks of each contract that has any left.
        self._finished = defaultdict[int, set[str]](set)
        self._open: list[list[Task]] = []
        self._counted_until: datetime | None = None

    def on_entry(self, entry: Entry) -> None:
        super().on_entry(entry)
        evidence, entry = self.evidence, translated_entry(self.window.renames, entry)
        if entry.kind == IMPORT:
            player = self.player
            evidence.imported = Grants.by_kind(lambda kind: kind.held_by(player))
        elif self.is_welcome(entry):
            evidence.welcome += _given(entry)
        elif entry.kind in GIFTS:
            evidence.gifts += _given(entry)
        elif entry.seq > 1 and entry.kind in PLAY and self.session_start:
            self._on_play(entry, self.session_start)
        self._count_endings(entry)
        self._open = list(filter(None, map(self._tasks_of, self.player.contracts.values())))

    def on_session(self, minutes: int) -> None:
        super().on_session(minutes)
        hours = (self.attendance.minutes - minutes) / 60
        self.evidence.visits.append(Visit(self.day, hours, minutes, self._facts, self.spent, self.held))
        self._facts, self._counted_until = {}, None

    def _on_play(self, entry: Entry, session_start: datetime) -> None:
        """Count the entry's steps, and share the time before it among the tasks that were open."""
        evidence, tasks = self.evidence, list[Task]()
        contributing = {change.event_id for change in entry.changes if type(change) is Contributed}
        if not self._facts and (inputs := inputs_of(entry)):
            self._facts = dict(normalize_facts(inputs.get("facts", {})))
        for change in entry.changes:
            if type(change) is ContractIssued:
                template_id = self.window.renames.current("templates", change.contract.template_id)
                self._templates[change.contract.number] = template_id
            elif type(change) is EventRecorded:
                evidence.events.add(change.event_type)
                tasks += (advanced := self._advanced_by(change))
                is_counted = any(each.result == "advanced" and not each.contract for each in change.effects)
                if not advanced and (is_counted or change.event_id in contributing):
                    evidence.ambient[change.event_type, change.amount] += 1
            elif type(change) is ContractEnded and not change.contract.progress and entry.kind != CLAIM:
                tasks.append(ERRAND)
        seconds = max(0.0, (entry.recorded_at - (self._counted_until or session_start)).total_seconds())
        self._counted_until = entry.recorded_at
        evidence.steps.update(tasks)
        # An automatic offer has no contract before its first step.
        busy = self._open + [[task] for task in dict.fromkeys(tasks) if not any(task in each for each in self._open)]
        for own in busy if seconds else ():
            for task in own:
                evidence.seconds[task] += seconds / len(busy) / len(own)

    def _tasks_of(self, contract: Contract) -> list[Task]:
        if (template := self.window.pack.templates.get(contract.template_id)) is None:
            return []
        finished = self._finished.get(contract.number, ())
        left = {id_: each for id_, each in template.objectives.items() if each.event and id_ not in finished}
        tasks: list[Task] = [
            (contract.template_id, id_) for id_, each in left.items() if left.keys().isdisjoint(as_tuple(each.after))
        ]
        return tasks if template.objectives else [ERRAND]

    def _advanced_by(self, event: EventRecorded) -> list[Task]:
        """The objective that an event most likely was for: of those that it advanced, the one with most filters."""
        found, templates = [], self.window.pack.templates
        for effect in event.effects:
            template_id = self._templates.get(effect.contract)
            if effect.result != "advanced" or template_id not in templates or not effect.objective_id:
                continue
            objective_id = self.window.renames.current("objectives", effect.objective_id, template_id)
            if effect.current >= effect.target:
                self._finished[effect.contract].add(objective_id)
            objective = templates[template_id].objectives.get(objective_id)
            # A bot's first attempt at a best meets the target, so all the attempts are one step.
            if objective and objective.event and (objective.mode != "best" or effect.current >= effect.target):
                found.append((len(objective.where), objective.mode != "best", template_id, objective_id))
        if not found:
            return []
        _, is_sum, *task = max(found)
        self.evidence.amounts[event.event_type, event.amount] += is_sum
        return [(task[0], task[1])]

    def _count_endings(self, entry: Entry) -> None:
        evidence = self.evidence
        for contract in (change.contract for change in entry.changes if type(change) is ContractEnded):
            self._finished.pop(contract.number, None)
            if contract.status is Status.COMPLETED:
                evidence.claims[contract.template_id] += entry.kind == CLAIM
                evidence.multipliers[contract.multiplier_percent] += 1
                if contract.slot >= 0:
                    evidence.longest_days = max(evidence.longest_days, (entry.recorded_at - contract.issued_at).days)
            if contract.status is not Status.EXPIRED or not contract.expires_without_penalty or contract.progress:
                evidence.endings[contract.template_id, contract.status] += 1


def _given(entry: Entry) -> Grants:
    """What a gift itself gave, without the spillover and the rank rewards that followed."""
    given = Grants()
    for change in entry.changes:
        if isinstance(change, BalancesChanged | StandingChanged) and (
            change.source.from_caller or change.source.kind == entry.kind
        ):
            if isinstance(change, BalancesChanged):
                given += Grants.of(change, BALANCE_KINDS) + Grants(change.external_items)
            else:
                given += Grants(reputation={change.faction_id: change.requested})
    return given


class HabitSurvey(Struct, frozen=True):
    """Gathers the evidence of each player who has been there for a whole day, and has played."""

    window: ObservationWindow

    def follow(self, key: int) -> _StudiedPlayer:
        return _StudiedPlayer(self.window, key)

    def summarize(self, players: Sequence[_StudiedPlayer]) -> list[Evidence]:
        seen = [each for each in players if each.attendance.sessions]
        tables = measured(seen, self.window.days)
        kept = {
            measure: table for measure, table in tables.items() if measure[0] in ("sessions", "issued", "completions")
        }
        for position, each in enumerate(seen):
            each.evidence.joined = each.joined
            each.evidence.groups = {id_: held.group for id_, held in each.player.contributions.items()}
            each.evidence.daily = {
                measure: table[:, position] for measure, table in kept.items() if table[:, position].any()
            }
        return [each.evidence for each in seen]
