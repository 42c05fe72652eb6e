"""The context that rules read, and the pending entry that they write to."""

from collections import deque
from datetime import datetime, timedelta
from itertools import takewhile

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import Change, CounterChanged, Source
from questledger.domain.players.journal import IdempotencyHistory, successor
from questledger.domain.players.player import Player

_CLOCK_SLACK = timedelta(minutes=1)
_NONE_LATE: dict[int, datetime] = {}


class RuleContext:
    """A player under one pack at one moment, with the secret that rolls come from."""

    __slots__ = ("is_settling", "now", "player", "rules", "secret")

    def __init__(self, player: Player, rules: Rulebook, now: datetime, secret: bytes) -> None:
        self.player = player
        self.rules = rules
        self.now = now
        self.secret = secret
        self.is_settling = False


class PendingEntry(RuleContext):
    """The changes of one entry so far. `player` already reflects them.

    While contracts are being settled, `now` is the moment of each step, and `player.changed_at` the present.
    """

    __slots__ = (
        "asked_for",
        "before",
        "cannot_refuse",
        "changes",
        "completed",
        "counter_change",
        "earned_ranks",
        "has_deferred",
        "has_facts",
        "history",
        "is_ending_step",
        "late",
        "listening",
        "may_have_waiting",
        "occurred_at",
        "reacted",
        "settled_at",
        "skipped_loot",
        "tag",
    )

    def __init__(
        self, player: Player, rules: Rulebook, now: datetime, secret: bytes, history: IdempotencyHistory, tag: int
    ) -> None:
        self.player, self.rules, self.now, self.secret = successor(player, now), rules, now, secret
        self.history, self.tag = history, tag
        self.changes: list[Change] = []
        self.earned_ranks: deque[tuple[ContentId, ContentId, Source]] | None = None
        # Settlement cannot be refused, so a payout that would overflow a balance is clamped instead.
        self.cannot_refuse = False
        # A fork whose result a caller learns although it is discarded rolls no tables, and lists them here.
        self.skipped_loot: list[ContentId] | None = None
        self.is_settling = False
        # False for a step that cannot be given facts, as a spend or a deadline. It pays nothing that one could bar.
        self.has_facts = False
        # While settling, the time of the player's last entry.
        self.settled_at = now
        # How many of the changes have been reacted to, and the player after those.
        self.reacted, self.before = 0, player
        # The templates that the present step has completed. What follows from it does not issue them again.
        self.completed: tuple[ContentId, ...] = ()
        # False once it is known that no finished contract waits for its gate.
        self.may_have_waiting = True
        # Whether a reward that resets tiers waits for the end of the step, and whether that has come.
        self.has_deferred = self.is_ending_step = False
        # The contract that the caller is completing with a multiplier. It does not complete itself first.
        self.asked_for = 0
        # The change of a counter that is being reacted to.
        self.counter_change: CounterChanged | None = None
        # When the event that is being reported occurred, if it says so.
        self.occurred_at: datetime | None = None
        # For each contract that was paid late or by a dated event, when it was earned. It is replaced, never changed.
        self.late = _NONE_LATE
        # For each type of event, the contracts that listen for it, and with how many triggers. None until it is needed.
        self.listening: dict[ContentId, dict[int, int]] | None = None

    def record(self, change: Change) -> None:
        """Make a change."""
        change.apply(self.player)
        self.changes.append(change)

    def changes_after(self, change: Change) -> list[Change]:
        """What has been recorded since one of this entry's changes, in order."""
        return [*takewhile(lambda each: each is not change, reversed(self.changes))][::-1]

    def is_past(self, reset_at: datetime) -> bool:
        """Whether a reset has happened to the player. Settling deals with what is due at that instant first."""
        return reset_at < self.now or reset_at <= (self.settled_at if self.is_settling else self.now)

    def fork(self) -> "PendingEntry":
        """A copy for tentative changes. Discard it, or `adopt` it. It starts as a step that has completed nothing."""
        fork = PendingEntry(self.player, self.rules, self.now, self.secret, self.history, self.tag)
        fork.player.seq, fork.player.changed_at = self.player.seq, self.player.changed_at
        fork.cannot_refuse, fork.is_settling, fork.settled_at = self.cannot_refuse, self.is_settling, self.settled_at
        fork.skipped_loot, fork.late, fork.counter_change = self.skipped_loot, self.late, self.counter_change
        fork.occurred_at, fork.has_facts = self.occurred_at, self.has_facts
        return fork

    def adopt(self, fork: "PendingEntry") -> None:
        """Keep the changes made in a fork. If it reacted to any, this entry must have had none to react to."""
        if fork.reacted:
            self.reacted, self.before, self.listening = len(self.changes) + fork.reacted, fork.before, None
        self.player, self.late = fork.player, fork.late
        self.changes += fork.changes
        self.completed += fork.completed


def time_for(player: Player, now: datetime) -> datetime:
    """The time as this player sees it. A node whose clock is slightly behind must not reopen a closed period."""
    if player.changed_at and now < player.changed_at < now + _CLOCK_SLACK:
        return player.changed_at
    return now
