"""A simulated player: it sends commands to the real rules, and advances its own clock."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from math import log
from typing import Any

from msgspec import Struct

from questledger.domain.content.assets import ITEM
from questledger.domain.content.goals import tier_for
from questledger.domain.content.profile import Growth, Spending
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.schedule import NEVER
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.commands import Command, Event, GoalReward, Report, Settle
from questledger.domain.players.contract import Contract
from questledger.domain.players.decide import Decision, decide
from questledger.domain.players.ids import player_key
from questledger.domain.players.journal import IdempotencyHistory
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.gates import unmet_requirements
from questledger.domain.players.rules.rng import roll
from questledger.domain.players.rules.timekeeping import time_is_due
from questledger.domain.refusals import Refusal
from questledger.domain.simulation.bot_profile import ALL_ROLLS, BotProfile, drawn
from questledger.domain.simulation.goals import Win
from questledger.domain.simulation.metrics import MetricsRecorder

# A bot repeats no key or event id, so the rules need no idempotency history.
_NO_HISTORY = IdempotencyHistory()


class TraceStep(Struct, frozen=True):
    """One command of a world, when it was sent, and what the rules decided."""

    at: datetime
    command: Command
    result: Decision | Refusal


StepObserver = Callable[[TraceStep], object]


class SimulatedPlayer(RuleContext):
    """A player's current state and time. `on_ending` is called with each contract that ends."""

    def __init__(
        self,
        rules: Rulebook,
        bot_profile: BotProfile,
        player_id: str,
        now: datetime,
        secret: bytes,
        recorder: MetricsRecorder,
        on_ending: Callable[[Contract], None],
        observer: StepObserver | None,
    ) -> None:
        super().__init__(Player(player_id, player_key(secret, player_id)), rules, now, secret)
        self.id = player_id
        self.commands = 0
        self.session_end = now
        self.facts: dict[Any, Any] = {}
        # The shared goals that are yet to be won, latest first.
        self.wins: list[Win] = []
        self._bot_profile = bot_profile
        self._recorder = recorder
        self._on_ending = on_ending
        self._observer = observer
        self.spending: dict[ContentId, Spending] = {}
        self._effort: dict[int | ContentId, timedelta] = {}
        self._reported = defaultdict[ContentId, int](int)
        self._settled_at = now
        self._ambient_due: dict[ContentId, datetime] = {}
        self._next_ambient = NEVER

    def roll(self, purpose: str) -> int:
        """A roll that depends only on its purpose, so that two packs get the same random numbers."""
        return roll(self.secret, f"bot\0{self.id}\0{purpose}")

    def send(self, command: Command) -> bool:
        """Put a command through the rules, and say whether they accepted it."""
        if self.wins and self.wins[-1].at < self.now:
            self._collect_wins()
        self.commands += 1
        result = decide(self.player, self.rules, command, self.now, self.secret, _NO_HISTORY)
        if self._observer:
            self._observer(TraceStep(self.now, command, result))
        if isinstance(result, Refusal):
            self._recorder.totals["refused", result.code] += 1
            return False
        self.player = result.player
        for entry in result.entries:
            for contract in self._recorder.record(entry):
                self._effort.pop(contract.number, None)
                self._on_ending(contract)
        return True

    def is_open(self, compiled: CompiledTemplate) -> bool:
        """Whether the player meets a template's requirements now."""
        return not any(unmet_requirements(self, compiled, self.facts))

    def key(self) -> str:
        """An idempotency key or event id for the next command."""
        return f"bot-{self.commands}"

    def report(self, event: ContentId, amount: int, attributes: dict[str, Any], facts: dict[str, Any]) -> None:
        """Send one event. Attributes that are not given are those that the pack's counters look for."""
        if event in self._bot_profile.attributes.counters:
            attributes = self._bot_profile.attributes.for_counters(event, self._reported[event]) | attributes
            self._reported[event] += 1
        self.send(Report(self.id, [Event(self.key(), event, amount, attributes)], facts))

    def catch_up(self) -> None:
        """Pay goals that were won and let time take effect, so that the player's state is what a read would show."""
        if self.wins:
            self._collect_wins()
        player, timeline = self.player, self.rules.timeline
        if (player.due_at and player.due_at <= self.now) or (
            timeline.version
            and time_is_due(player, timeline, max(self._settled_at, player.changed_at or self.now), self.now)
        ):
            self._settled_at = self.now
            self.send(Settle(self.id))

    def affordable_at(self, cost: Grants) -> datetime:
        """When regeneration alone will have made up what the player lacks of a cost's items."""
        moments = []
        for id_, price in cost.items.items():
            if (lacking := price - self.player.items.get(id_, 0)) > 0:
                rule = self.rules.pack.items[id_].regenerates
                tick = self.player.ticks.get(self.rules.timeline.key_of(ITEM.section, id_))
                if not (rule and tick and price <= rule.up_to):
                    return NEVER
                # Looking again after a day keeps the date in range.
                ticks = min((lacking - 1) // rule.amount, timedelta(days=1) // rule.every)
                moments.append(tick.due_at + ticks * rule.every)
        return max(moments, default=NEVER)

    def begin_session(self, start: datetime, end: datetime, day: int, hours_played: float) -> None:
        """Start a session, with the facts that the game knows by now."""
        self.now, self.session_end, self.facts = start, end, {}
        for name, fact in self._bot_profile.facts.items():
            if isinstance(fact, Growth):
                grown = fact.start + int((fact.per_hour * hours_played + fact.per_day * day + 1e-9) // 1)
                self.facts[name] = max(-MAX_QUANTITY, min(grown, MAX_QUANTITY if fact.max is None else fact.max))
            else:
                self.facts[name] = fact[self.roll(f"fact\0{name}") % len(fact)] if isinstance(fact, tuple) else fact
        for event in self._bot_profile.ambient:
            self._schedule_ambient(event)

    def spend_time(self, number: int | ContentId, span: timedelta) -> bool:
        """Put time into a contract or offer, and say whether the session had that much. If not, the next goes on."""
        done_at = self.now + (span - self._effort.pop(number) if number in self._effort else span)
        if done_at > self.session_end:
            self._effort[number] = span - (done_at - self.session_end)
            self.wait(self.session_end)
            return False
        if self._next_ambient <= done_at:
            self.wait(done_at)
        elif done_at > self.now:
            self.now = done_at
        return True

    def wait(self, until: datetime) -> None:
        """Advance the clock, and report the ambient events that fall due."""
        while self._next_ambient <= until:
            self.now = self._next_ambient
            event = min(self._ambient_due, key=self._ambient_due.__getitem__)
            rate = self._bot_profile.ambient[event]
            self.report(event, drawn(rate.amount, self.roll(f"amount\0{self.now}")), rate.attributes, self.facts)
            self._schedule_ambient(event)
        self.now = until

    def _collect_wins(self) -> None:
        """No command has been sent since these were won, so the player's contributions are those that count."""
        due = []
        while self.wins and self.wins[-1].at < self.now:
            due.append(self.wins.pop())
        held = self.player.contributions
        for win in due:
            own = held.get(win.goal_id)
            if own and own.period == win.period and (tier_id := tier_for(win.thresholds, own.amount)):
                terms = (win.goal_id, win.period, tier_id, self.rules.version)
                self.send(GoalReward(self.id, self.player.seq, *terms, idempotency_key=f"goal-{self.commands}"))

    def _schedule_ambient(self, event: ContentId) -> None:
        gap = self._bot_profile.gaps[event] * -log((self.roll(f"chance\0{event}\0{self.now}") + 1) / ALL_ROLLS)
        self._ambient_due[event] = self.now + gap + timedelta.resolution
        self._next_ambient = min(self._ambient_due.values())
