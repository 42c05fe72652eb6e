"""The terms of a contract: what its template says about finishing and paying it, with its ranges rolled."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import astuple, replace

from questledger.domain.content.assets import (
    ASSET_KINDS,
    Amounts,
    AssetKind,
    added,
    assets_in,
    negated,
    nonzero,
    percent_of,
)
from questledger.domain.content.conditions import Gate
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import (
    Board,
    Objective,
    Pack,
    RewardAmounts,
    RewardTable,
    Template,
    Trigger,
    Triggers,
)
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.values import ContentId, Range, Variable

# Picks a number in a range. The text names what is being rolled, so that two rolls differ.
Roller = Callable[[str, Range], int]


class PositionalStruct(Struct, frozen=True, array_like=True, gc=False):
    """A value that the journal keeps by field position: add fields last, with defaults, and never reorder."""


class Grants(PositionalStruct, frozen=True, gc=False):
    """Signed amounts of assets, with one field for each of `ASSET_KINDS`, in that order."""

    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    reputation: dict[ContentId, int] = {}

    @classmethod
    def by_kind(cls, amounts_of: Callable[[AssetKind], Amounts]) -> "Grants":
        """Grants with what the function gives for each kind."""
        return cls(*map(amounts_of, ASSET_KINDS))

    @classmethod
    def of(cls, holder: object, kinds: Iterable[AssetKind] = ASSET_KINDS) -> "Grants":
        """The amounts in a penalty, a command or a change."""
        return cls(**{kind.field: kind.of(holder) for kind in kinds})

    def __add__(self, other: "Grants") -> "Grants":
        return Grants(*map(added, astuple(self), astuple(other)))

    def __neg__(self) -> "Grants":
        return Grants(*map(negated, astuple(self)))

    def __sub__(self, other: "Grants") -> "Grants":
        return self + -other

    def scaled(self, percent: int) -> "Grants":
        """Each amount times a multiplier, truncated toward zero. What becomes zero is left out."""
        return Grants(
            *[
                {id_: share for id_, amount in amounts.items() if (share := percent_of(amount, percent))}
                for amounts in astuple(self)
            ]
        )

    def nonzero(self) -> "Grants":
        """The amounts other than zero."""
        return Grants(*map(nonzero, astuple(self)))

    def is_empty(self) -> bool:
        """Whether it lists no asset."""
        return not any(astuple(self))


class PinnedObjective(Struct, frozen=True, gc=False):
    """An objective with its target fixed. `after` holds the positions of the objectives that come first."""

    id: ContentId
    target: int
    trigger: Trigger | None = None
    hand_in: ContentId | None = None
    keeps_best: bool = False
    after: tuple[int, ...] = ()
    reset_on: tuple[Trigger, ...] = ()
    fail_on: tuple[Trigger, ...] = ()


class Terms(Struct, frozen=True, gc=False):
    """Everything that decides how a contract is finished and what it pays."""

    reward: Grants
    objectives: tuple[PinnedObjective, ...] = ()
    auto_complete: bool = False
    tables: tuple[tuple[ContentId, RewardTable], ...] = ()
    penalty: Grants | None = None
    time_limit: timedelta | None = None
    grace: timedelta | None = None
    cooldown: timedelta | None = None
    excludes: tuple[ContentId, ...] = ()
    fail_on: tuple[Trigger, ...] = ()
    requires_to_complete: Gate | None = None
    multiplier_percent: Range | None = None
    external_items: tuple[ContentId, ...] = ()
    # Each type of event that it listens for, and with how many triggers.
    listens_for: dict[ContentId, int] = {}

    def rolled(self, reward: Grants, targets: Iterable[int]) -> "Terms":
        """The same terms with other numbers."""
        objectives = zip(self.objectives, targets, strict=True)
        return replace(
            self,
            reward=reward,
            objectives=tuple(
                [objective if objective.target == n else replace(objective, target=n) for objective, n in objectives]
            ),
        )


def roll_payout(payout: RewardAmounts, roll: Roller, renames: Renames = NO_RENAMES) -> Grants:
    """Fix every range of a payout. What rolls zero is left out."""
    rolled = []
    for kind in ASSET_KINDS:
        amounts = {}
        for id_, amount in getattr(payout, kind.field).items():
            if (
                number := amount
                if isinstance(amount, int)
                else roll(f"{kind.noun}\0{renames.first(kind.section, id_)}", span_of(amount))
            ):
                amounts[id_] = number
        rolled.append(amounts)
    return Grants(*rolled)


def has_ranges(template: Template) -> bool:
    """Whether two offers of this template can differ."""
    amounts = [amount for _, _, amount in assets_in(template.reward)]
    return any(isinstance(amount, Variable) for amount in (*amounts, *(o.count for o in template.objectives.values())))


def lowest_terms(pack: Pack, template: Template, board: Board, excludes: tuple[ContentId, ...]) -> Terms:
    """A template's terms with every range at its minimum."""
    tables = tuple((id_, pack.reward_tables[id_]) for id_ in template.reward.tables)
    payouts = [template.reward, *(entry for _, table in tables for entry in table.entries)]
    penalty, fail_on, ids = template.penalty, _triggers(template.fail_on), list(template.objectives)
    objectives = tuple(_pinned_objective(id_, objective, ids) for id_, objective in template.objectives.items())
    triggers = [
        *fail_on,
        *(each for objective in objectives for each in (objective.trigger, *objective.reset_on, *objective.fail_on)),
    ]
    return Terms(
        reward=roll_payout(template.reward, lambda _, span: span.min),
        objectives=objectives,
        auto_complete=template.auto_complete,
        tables=tables,
        penalty=Grants.of(penalty) if penalty else None,
        time_limit=template.time_limit,
        grace=board.grace or None,
        cooldown=template.cooldown or None,
        excludes=excludes,
        fail_on=fail_on,
        requires_to_complete=template.requires_to_complete,
        multiplier_percent=template.multiplier_percent or pack.multiplier_percent,
        external_items=tuple({id_: None for payout in payouts for id_ in payout.items if pack.items[id_].external}),
        listens_for=dict(Counter(each.type for each in triggers if each)),
    )


def _pinned_objective(id_: ContentId, objective: Objective, siblings: list[ContentId]) -> PinnedObjective:
    after = objective.after if isinstance(objective.after, tuple) else (objective.after,)
    return PinnedObjective(
        id_,
        span_of(objective.count).min,
        Trigger(event=objective.event, where=objective.where) if objective.event else None,
        objective.hand_in,
        objective.mode == "best",
        tuple(siblings.index(earlier) for earlier in after),
        _triggers(objective.reset_on),
        _triggers(objective.fail_on),
    )


def _triggers(written: Triggers) -> tuple[Trigger, ...]:
    listed = written if isinstance(written, tuple) else (written,)
    return tuple(each if isinstance(each, Trigger) else Trigger(event=each) for each in listed)
