"""What is recorded as one world is played: a row of numbers a day, and totals, but never its commands."""

from collections import Counter, defaultdict

from questledger.domain.content.assets import BALANCE_KINDS, ITEM
from questledger.domain.content.measures import Measure
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import BalancesChanged, StandingChanged
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.player import Player
from questledger.domain.players.rules.reputation import standing_of

# What is counted over all worlds and days: a topic, then its subjects.
Totals = Counter[tuple[str, ...]]

_OTHER_BALANCES = [(kind.field, kind.unit, f"peak_{kind.unit}") for kind in BALANCE_KINDS if kind is not ITEM]


class MetricsRecorder:
    """One world's measures. `rows` leaves out those that stay at zero."""

    def __init__(self, rules: Rulebook, days: int, totals: Totals) -> None:
        self.rows = defaultdict[Measure, list[int]](lambda: [0] * days)
        self.today = defaultdict[Measure, int](int)
        self.totals = totals
        self._rules = rules
        self._levels: dict[Measure, int] = {}
        self._templates: dict[int, ContentId] = {}
        for id_, faction in rules.pack.factions.items():
            start = standing_of(Player("", 0), id_, faction)
            self._levels |= {(family, id_): start for family in ("standing", "peak_standing", "lowest_standing")}

    def contract_issued(self, contract: Contract) -> None:
        """Record a contract, so that what it moves can be attributed to its template."""
        self._templates[contract.number] = contract.template_id
        self.totals["issued", contract.template_id] += 1

    def contract_ended(self, contract: Contract) -> None:
        """Record how a contract ended, once all that it moved is recorded."""
        del self._templates[contract.number]
        self.totals[contract.status, contract.template_id] += 1
        self.today[("contracts_completed",) if contract.status is Status.COMPLETED else ("contracts_lost",)] += 1

    def standing_changed(self, change: StandingChanged) -> None:
        """Record a change of standing."""
        levels, id_ = self._levels, change.faction_id
        standing = levels["standing", id_] = change.resulting
        if standing > levels["peak_standing", id_]:
            levels["peak_standing", id_] = standing
        elif standing < levels["lowest_standing", id_]:
            levels["lowest_standing", id_] = standing

    def close_day(self, day: int, player: Player) -> None:
        """Write the day's row."""
        rows = self.rows
        for measure, amount in self.today.items():
            rows[measure][day] = amount if amount < MAX_QUANTITY else MAX_QUANTITY
        for measure, amount in self._levels.items():
            rows[measure][day] = amount if amount < MAX_QUANTITY else MAX_QUANTITY
        for id_, amount in player.completions.items():
            rows["completions", id_][day] = amount
        self.today.clear()

    def balances_changed(self, change: BalancesChanged) -> None:
        """Record a change of balances, and its cause."""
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
