"""The record of an event, and what it adds to counters and shared goals."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Step, with_step
from questledger.domain.players.player import Contribution, CountPaid, Player, Rise, Tally


class ObjectiveEffect(PositionalStruct, frozen=True, gc=False):
    """What an event did to one objective, or why it did nothing. Without an objective, it is about the contract.

    With a `contract` of 0, it is about the counter `objective_id`.
    """

    contract: int
    objective_id: ContentId | None
    result: str
    current: int = 0
    target: int = 0


class EventRecorded(PositionalStruct, frozen=True, gc=False, tag=10):
    """An event was seen, and so can never count again."""

    event_id: str
    event_type: ContentId
    amount: int
    effects: tuple[ObjectiveEffect, ...] = ()

    def apply(self, player: Player) -> None:
        """Its effects are changes of their own."""


class LedgerEventRaised(PositionalStruct, frozen=True, gc=False, tag=30):
    """The rules raised an event about `subject`, such as a template or an item, and it reached something."""

    event_type: ContentId
    subject: str
    amount: int
    effects: tuple[ObjectiveEffect, ...]

    def apply(self, player: Player) -> None:
        """Its effects are changes of their own."""


class StepsKept(PositionalStruct, frozen=True, gc=False):
    """A counter keeps the steps of its tally at position `follows`, and maybe one more, less those that it `drops`."""

    step: Step | None
    follows: int | None
    before_steps: int
    # The bounds of a slice.
    drops: tuple[int, int] = (0, 0)


class CounterChanged(PositionalStruct, frozen=True, gc=False, tag=21):
    """A counter moved by `step` to `value`, in the period that holds `at`, because of `cause` and maybe a `contract`.

    Of the counter's tallies, this goes on from the one at position `extends`. Those at `keeps` and `awaited` stay.
    A change that `logs` nothing forgets the tally's steps. It does not pay again the offers that it is `caused_by`.
    """

    counter_id: ContentId
    value: int
    step: int
    at: datetime
    cause: str
    extends: int | None = None
    keeps: int | None = None
    contract: int = 0
    seen: bytes = b""
    awaited: tuple[int, ...] = ()
    logs: StepsKept | None = None
    caused_by: tuple[ContentId, ...] = ()

    def apply(self, player: Player) -> None:
        tallies = player.counters.get(self.counter_id, ())
        before = Tally(0, self.at, player.seq) if self.extends is None else tallies[self.extends]
        # A late reset, or a reward's, can leave later events counted.
        rise = tallies[self.logs.follows].rise if self.logs and self.logs.follows is not None else before.rise
        if self.step > 0 or self.cause == "import":
            player.rises += 1
            rise = Rise(max(rise.at, self.at) if rise else self.at, player.rises, self.cause == "import")
        for id_ in self.caused_by:
            player.counts_paid = {**player.counts_paid, id_: CountPaid(player.rises)}
        tally = Tally(self.value, max(before.at, self.at), before.seq, before.seen + self.seen, rise=rise)
        if log := self.logs:
            steps = () if log.follows is None else tallies[log.follows].steps
            steps = with_step(steps, log.step) if log.step else steps
            steps = steps[: log.drops[0]] + steps[log.drops[1] :]
            tally = replace(tally, steps=steps, before_steps=log.before_steps)
        kept = (tally,) if self.keeps is None else (tally, tallies[self.keeps], *(tallies[at] for at in self.awaited))
        player.counters = {**player.counters, self.counter_id: kept}


class CountersChecked(PositionalStruct, frozen=True, gc=False, tag=33):
    """The player's counters were compared with the targets of this pack version. 0 asks for that again."""

    version: int

    def apply(self, player: Player) -> None:
        player.counters_checked = self.version


class Contributed(PositionalStruct, frozen=True, gc=False, tag=42):
    """An event added `amount` to a goal. The player's contribution in this period is now `resulting`."""

    goal_id: ContentId
    period: str
    group: str
    amount: int
    resulting: int
    event_id: str | None = None

    def apply(self, player: Player) -> None:
        held = player.contributions.get(self.goal_id)
        other = held and held.other
        if held and held.period != self.period:
            latest = max((each for each in held.periods() if each.period != self.period), key=lambda each: each.period)
            other = Contribution(latest.period, latest.group, latest.amount)
        contribution = Contribution(self.period, self.group, self.resulting, other)
        player.contributions = {**player.contributions, self.goal_id: contribution}
