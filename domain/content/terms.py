"""The terms of a contract: what its template says about finishing and paying it, with its ranges rolled."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from questledger.domain.content.formulas import ParameterValues, span_of, value_of
from questledger.domain.content.pack import (
    LEDGER_PREFIX,
    Board,
    Cost,
    Counter,
    Objective,
    Pack,
    Prestige,
    RewardAmounts,
    RewardTable,
    Template,
    Trigger,
    Triggers,
)
from questledger.domain.content.payouts import external_items_of, tables_under, with_options
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.values import MAX_QUANTITY, Amount, ContentId, Filter, Match, Range, Variable, as_tuple

# Fixes an amount. The text names what is being rolled, so that two rolls differ.
Roller = Callable[[str, Range | Variable], int]
Tables = Mapping[ContentId, RewardTable]

# The most values that a `distinct` counter or objective keeps.
MAX_DISTINCT = 1000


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
    """An objective with its target fixed. `after` holds the positions of the objectives that come first.

    A counter is one too, whose target is as far as it can count.
    """

    id: ContentId
    target: int
    trigger: Trigger | None = None
    hand_in: ContentId | None = None
    keeps_best: bool = False
    after: tuple[int, ...] = ()
    reset_on: tuple[Trigger, ...] = ()
    fail_on: tuple[Trigger, ...] = ()
    minus_on: tuple[Trigger, ...] = ()
    distinct_of: str | None = None
    counter: ContentId | None = None

    def triggers(self) -> tuple[Trigger, ...]:
        """Everything that it listens for."""
        return (*filter(None, [self.trigger]), *self.reset_on, *self.fail_on, *self.minus_on)


class Option(Struct, frozen=True, gc=False):
    """One of the rewards that a player chooses from."""

    id: ContentId
    reward: Grants
    tables: tuple[ContentId, ...] = ()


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
    # Each type of event that it listens for, and with how many triggers. Each counter that it reads has a type too.
    listens_for: dict[ContentId, int] = {}
    cost: Grants | None = None
    options: tuple[Option, ...] = ()
    # Every table that it can roll, through its options and through other tables too.
    all_tables: dict[ContentId, RewardTable] = {}
    objectives_needed: int | None = None
    resets: Prestige | None = None
    # The gate of a prestige, which is checked again at its payout.
    requires_again: Gate | None = None
    cooldown_after: tuple[str, ...] = ()
    parameters: dict[ContentId, int | str] = {}
    # Whether it listens for a ledger event or reads a counter.
    reacts: bool = False
    # Whether it has a `distinct` objective.
    counts_values: bool = False
    is_hidden: bool = False

    def resets_counter(self, counter_id: ContentId) -> bool:
        """Whether its reward resets this counter."""
        return self.resets is not None and counter_id in self.resets.counters

    @property
    def resets_assets(self) -> bool:
        """Whether its reward resets more than counters."""
        return bool(self.resets and (self.resets.items or self.resets.skills or self.resets.factions))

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

    def pinned(self, parameters: dict[ContentId, int | str], options: Iterable[Grants], cost: Grants | None) -> "Terms":
        """The same terms with these parameters in their filters, and other options and cost."""
        objectives, fail_on = self.objectives, self.fail_on
        if parameters:
            objectives = tuple(_with_parameters(each, parameters) for each in objectives)
            fail_on = _filled(fail_on, parameters)
        rolled = self.options and tuple(
            replace(option, reward=reward) for option, reward in zip(self.options, options, strict=True)
        )
        return replace(self, parameters=parameters, objectives=objectives, fail_on=fail_on, options=rolled, cost=cost)


def roll_payout(payout: RewardAmounts | Cost, roll: Roller, renames: Renames = NO_RENAMES, label: str = "") -> Grants:
    """Fix every amount of a payout. What rolls zero is left out."""
    rolled = []
    for kind in ASSET_KINDS:
        amounts = {}
        for id_, amount in getattr(payout, kind.field).items():
            if not isinstance(amount, int):
                amount = roll(f"{label}{kind.noun}\0{renames.first(kind.section, id_)}", amount)
            if amount:
                amounts[id_] = amount
        rolled.append(amounts)
    return Grants(*rolled)


def roll_terms(template_id: ContentId, template: Template, terms: Terms, roll: Roller, renames: Renames) -> Terms:
    """The terms of one offer: its parameters first, and then every range and formula."""
    values: dict[ContentId, int | str] = {
        id_: roll(f"parameter\0{id_}", each)
        if isinstance(each, Range)
        else each[roll(f"parameter\0{id_}", Range(0, len(each) - 1))]
        for id_, each in template.parameters.items()
    }

    def fix(name: str, amount: Range | Variable) -> int:
        return (
            value_of(amount.formula, values) if isinstance(amount, Variable) and amount.formula else roll(name, amount)
        )

    targets = [
        count if isinstance(count := each.count, int) else fix(renames.first("objectives", id_, template_id), count)
        for id_, each in template.objectives.items()
    ]
    terms = terms.rolled(roll_payout(template.reward, fix, renames), targets)
    if not (values or terms.options or terms.cost):
        return terms
    options = [roll_payout(each, fix, renames, f"option\0{id_}\0") for id_, each in template.reward.choose.items()]
    return terms.pinned(values, options, roll_payout(template.cost, fix, renames, "cost\0") if template.cost else None)


def has_ranges(template: Template) -> bool:
    """Whether two offers of this template can differ."""
    payouts = (template.reward, *template.reward.choose.values(), *filter(None, [template.cost]))
    amounts: list[Amount] = [amount for payout in payouts for _, _, amount in assets_in(payout)]
    amounts += [objective.count for objective in template.objectives.values()]
    return bool(template.parameters) or any(isinstance(amount, Variable) for amount in amounts)


def lowest_terms(pack: Pack, template: Template, board: Board, excludes: tuple[ContentId, ...]) -> Terms:
    """A template's terms with every range and formula at its minimum."""

    def lowest(_: str, amount: Amount | Range) -> int:
        return span_of(amount, template.parameters).min

    reward, choose = template.reward, template.reward.choose
    tables = {id_: pack.reward_tables[id_] for id_ in tables_under(pack, with_options(reward))}
    penalty, fail_on, ids = template.penalty, _triggers(template.fail_on), list(template.objectives)
    objectives = tuple(_objective(id_, each, lowest("", each.count), ids) for id_, each in template.objectives.items())
    listens_for = types_of(objectives, fail_on)
    return Terms(
        reward=roll_payout(reward, lowest),
        objectives=objectives,
        auto_complete=template.auto_complete,
        tables=tuple((id_, tables[id_]) for id_ in reward.tables),
        penalty=Grants.of(penalty) if penalty else None,
        time_limit=template.time_limit,
        grace=board.grace or None,
        cooldown=template.cooldown or None,
        excludes=excludes,
        fail_on=fail_on,
        requires_to_complete=template.requires_to_complete,
        multiplier_percent=template.multiplier_percent or pack.multiplier_percent,
        external_items=external_items_of(pack, reward),
        listens_for=listens_for,
        cost=roll_payout(template.cost, lowest) if template.cost else None,
        options=tuple(Option(id_, roll_payout(each, lowest), each.tables) for id_, each in choose.items()),
        all_tables=tables,
        objectives_needed=template.objectives_needed,
        resets=reward.resets,
        requires_again=template.requires if reward.resets else None,
        cooldown_after=template.cooldown_after,
        reacts=any(type_.startswith(LEDGER_PREFIX) for type_ in listens_for),
        counts_values=any(each.distinct_of for each in objectives),
        is_hidden=template.hidden,
    )


def types_of(objectives: Sequence[PinnedObjective], fail_on: Iterable[Trigger]) -> dict[ContentId, int]:
    """The value of `Terms.listens_for`."""
    types = [each.type for each in (*fail_on, *(each for objective in objectives for each in objective.triggers()))]
    return dict(collections.Counter(types + [counter_type(each.counter) for each in objectives if each.counter]))


def counter_type(counter_id: ContentId) -> ContentId:
    """The key in `Terms.listens_for` for changes of a counter."""
    return ContentId(f"{LEDGER_PREFIX}counter {counter_id}")


def counter_objective(id_: ContentId, counter: Counter) -> PinnedObjective:
    """A counter as the objective that counts in the same way."""
    return _counting(id_, counter, MAX_DISTINCT if counter.mode == "distinct" else MAX_QUANTITY)


def _counting(id_: ContentId, written: Objective | Counter, target: int) -> PinnedObjective:
    event, ledger_event = written.event, written.ledger_event
    return PinnedObjective(
        id_,
        target,
        Trigger(event, written.where, ledger_event=ledger_event) if event or ledger_event else None,
        keeps_best=written.mode == "best",
        reset_on=_triggers(written.reset_on),
        minus_on=_triggers(written.minus_on),
        distinct_of=written.of if written.mode == "distinct" else None,
    )


def _objective(id_: ContentId, objective: Objective, target: int, siblings: list[ContentId]) -> PinnedObjective:
    return replace(
        _counting(id_, objective, target),
        hand_in=objective.hand_in,
        after=tuple(siblings.index(earlier) for earlier in as_tuple(objective.after)),
        fail_on=_triggers(objective.fail_on),
        counter=objective.counter,
    )


def _triggers(written: Triggers) -> tuple[Trigger, ...]:
    listed: tuple[ContentId | Trigger, ...] = as_tuple(written)
    return tuple(each if isinstance(each, Trigger) else Trigger(event=each) for each in listed)


def _with_parameters(objective: PinnedObjective, values: ParameterValues) -> PinnedObjective:
    return replace(
        objective,
        trigger=objective.trigger and _filled([objective.trigger], values)[0],
        reset_on=_filled(objective.reset_on, values),
        fail_on=_filled(objective.fail_on, values),
        minus_on=_filled(objective.minus_on, values),
    )


def _filled(triggers: Sequence[Trigger], values: ParameterValues) -> tuple[Trigger, ...]:
    if not triggers:
        return ()

    def filled(wanted: Filter) -> Filter:
        if not isinstance(wanted, Match):
            return wanted
        if wanted.parameter:
            return values[wanted.parameter]
        return wanted if wanted.not_ is None else replace(wanted, not_=filled(wanted.not_))

    return tuple(
        replace(each, where={name: filled(wanted) for name, wanted in each.where.items()}) if each.where else each
        for each in triggers
    )
