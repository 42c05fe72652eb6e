"""What is recorded as one world is played: a row of numbers a day, and totals, but never its commands."""

from collections import Counter, defaultdict
from datetime import datetime

from questledger.domain.content.assets import BALANCE_KINDS, ITEM
from questledger.domain.content.measures import Measure
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import (
    BalancesChanged,
    ContractEnded,
    ContractIssued,
    CounterChanged,
    StandingChanged,
)
from questledger.domain.players.commands import Import, name_of
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.reputation import standing_of
from questledger.domain.players.rules.tallies import counter_value

# What is counted over all worlds and days: a topic, then its subjects.
Totals = Counter[tuple[str, ...]]

IMPORT = name_of(Import)
_MEASURED = frozenset({BalancesChanged, StandingChanged, ContractIssued, ContractEnded, CounterChanged})
_OTHER_BALANCES = [(kind.field, kind.unit, f"peak_{kind.unit}") for kind in BALANCE_KINDS if kind is not ITEM]


class MetricsRecorder:
    """One world's measures. `rows` leaves out those that stay at zero.

    If it `counts_issues`, there is also a row of each template's issues in a day, which is no outcome.
    """

    def __init__(self, rules: Rulebook, days: int, totals: Totals, counts_issues: bool) -> None:
        self.rows = defaultdict[Measure, list[int]](lambda: [0] * days)
        self.today = defaultdict[Measure, int](int)
        self.totals = totals
        self._rules = rules
        self._counts_issues = counts_issues
        self._levels: dict[Measure, int] = {}
        self._templates: dict[int, ContentId] = {}
        self.start_from(Player("", 0))

    def start_from(self, player: Player) -> None:
        """Take what a player has as their starting point. None of it counts as earned."""
        self.today.clear()
        self._templates = {number: contract.template_id for number, contract in player.contracts.items()}
        self._levels = {
            (family, id_): amount
            for kind in BALANCE_KINDS
            for id_, amount in kind.held_by(player).items()
            for family in (kind.unit, f"peak_{kind.unit}")
        }
        for id_, faction in self._rules.pack.factions.items():
            start = standing_of(player, id_, faction)
            for family in ("standing", "first_standing", "peak_standing", "lowest_standing"):
                self._levels[family, id_] = start
        for id_, tallies in player.counters.items():
            self._levels["peak_counter", id_] = max((each.value for each in tallies), default=0)

    def record(self, entry: Entry) -> tuple[Contract, ...]:
        """Record a journal entry, and return the contracts that it ended. A player's arrival is for `start_from`."""
        ended: tuple[Contract, ...] = ()
        if entry.seq == 1 or entry.kind == IMPORT:
            return ended
        for change in entry.changes:
            if type(change) not in _MEASURED:
                continue
            if type(change) is BalancesChanged:
                self._balances_changed(change)
            elif type(change) is StandingChanged:
                self._standing_changed(change)
            elif type(change) is ContractIssued:
                self._templates[change.contract.number] = change.contract.template_id
                self.totals["issued", change.contract.template_id] += 1
                if self._counts_issues:
                    self.today["issued", change.contract.template_id] += 1
            elif type(change) is ContractEnded:
                ended += (change.contract,)
            elif type(change) is CounterChanged:
                peak = "peak_counter", change.counter_id
                self._levels[peak] = max(change.value, self._levels.get(peak, 0))
        # What a contract moves is attributed to its template, and may come after its ending.
        for contract in ended:
            self._templates.pop(contract.number, None)
            self.totals[contract.status, contract.template_id] += 1
            if contract.status is not Status.VOIDED:
                self.today[("contracts_completed" if contract.status is Status.COMPLETED else "contracts_lost",)] += 1
        return ended

    def retract(self, change: BalancesChanged) -> None:
        """Take back a change that was recorded early, because an entry is about to record it. Peaks stay."""
        for kind in BALANCE_KINDS:
            for id_, amount in kind.of(change).items():
                self._levels[kind.unit, id_] -= amount
        for id_, amount in change.items.items():
            self.today["spent" if amount < 0 else "earned", id_] -= abs(amount)
            self.totals["out" if amount < 0 else "in", id_, change.source.kind, ""] -= abs(amount)

    def _standing_changed(self, change: StandingChanged) -> None:
        levels, id_ = self._levels, change.faction_id
        # A real player's journal may name a faction that the pack has dropped.
        if ("standing", id_) not in levels:
            return
        standing = levels["standing", id_] = change.resulting
        if standing > levels["peak_standing", id_]:
            levels["peak_standing", id_] = standing
        elif standing < levels["lowest_standing", id_]:
            levels["lowest_standing", id_] = standing

    def close_day(self, day: int, player: Player, at: datetime) -> None:
        """Write the day's row. Counters are read `at` a moment."""
        rows = self.rows
        for measure, amount in self.today.items():
            rows[measure][day] = amount if amount < MAX_QUANTITY else MAX_QUANTITY
        for measure, amount in self._levels.items():
            rows[measure][day] = amount if amount < MAX_QUANTITY else MAX_QUANTITY
        for id_, amount in player.completions.items():
            rows["completions", id_][day] = amount
        for id_, arm_id in player.arms.items():
            rows["arm", id_, arm_id][day] = 1
        if player.counters:
            context = RuleContext(player, self._rules, at, b"")
            for id_ in player.counters:
                rows["counter", id_][day] = counter_value(context, id_, at)
        self.today.clear()

    def _balances_changed(self, change: BalancesChanged) -> None:
        levels, cause = self._levels, change.source.id or self._templates.get(change.source.contract, "")
        items = change.items | change.external_items if change.external_items else change.items
        for id_, amount in items.items():
            held = levels["item", id_] = levels.get(("item", id_), 0) + amount
            if amount < 0:
                self.today["spent", id_] -= amount
                self.totals["out", id_, change.source.kind, cause] -= amount
            else:
                self.today["earned", id_] += amount
                self.totals["in", id_, change.source.kind, cause] += amount
                if held > levels.get(("peak_item", id_), 0):
                    levels["peak_item", id_] = held
        for field, family, peak in _OTHER_BALANCES:
            for id_, amount in getattr(change, field).items():
                held = levels[family, id_] = levels.get((family, id_), 0) + amount
                if held > levels.get((peak, id_), 0):
                    levels[peak, id_] = held
