"""What a forecast measures in each world, and the outcome ids that it stores them under."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from questledger.domain.content.assets import ASSET_KINDS, BALANCE_KINDS, ITEM, REPUTATION, AssetKind
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import MAX_ID_CHARS

DEFAULT_KINDS = ("casual", "regular", "devoted")


class Family(NamedTuple):
    """Measures that differ only in their subject. A `flow` counts within a day, and adds up over a run."""

    slots: tuple[str, ...]
    description: str
    flow: bool = False


def _slots(kind: AssetKind) -> tuple[str]:
    return (f"{kind.noun}_id",)


def _balance_families(kind: AssetKind) -> dict[str, Family]:
    return {
        kind.unit: Family(_slots(kind), f"The {kind.label or 'amount'} held."),
        f"peak_{kind.unit}": Family(_slots(kind), f"The most {kind.label or 'of it'} held so far."),
    }


_ITEM, _FACTION, _RANK = _slots(ITEM), _slots(REPUTATION), ("faction_id", "rank_id")
_ARM = ("experiment_id", "arm_id")
FAMILIES = {
    "item": Family(_ITEM, "The balance held. For an external item, all that was delivered."),
    "earned": Family(_ITEM, "The amount gained.", flow=True),
    "spent": Family(_ITEM, "The amount spent, handed in, lost or reset.", flow=True),
    "peak_item": Family(_ITEM, "The highest balance so far."),
    "best_day": Family(_ITEM, "The most gained in one day so far."),
    **{name: each for kind in BALANCE_KINDS if kind is not ITEM for name, each in _balance_families(kind).items()},
    "standing": Family(_FACTION, "The standing held."),
    "peak_standing": Family(_FACTION, "The highest standing so far."),
    "lowest_standing": Family(_FACTION, "The lowest standing so far."),
    "reached": Family(_RANK, "Whether the player has held or passed through the rank."),
    "days_to": Family(_RANK, "The day on which the rank was reached: 0 for the first rank, missing if not yet."),
    "restricted_days_to": Family(
        _RANK,
        "The day on which the rank was reached, or the day after the last if it was not. "
        "Its mean is restricted to the run, and a quantile past the last day means not within the run.",
    ),
    "completions": Family(("template_id",), "Completions so far."),
    "counter": Family(("counter_id",), "The counter's value."),
    "peak_counter": Family(("counter_id",), "The counter's highest value so far, in any period."),
    "kind": Family(("player_kind",), "Whether the player is of this kind."),
    "arm": Family(_ARM, "Whether the player has been put in this arm of the experiment."),
    "sessions": Family((), "Sessions played.", flow=True),
    "empty_sessions": Family((), "Sessions with nothing at all to do.", flow=True),
    "played_minutes": Family((), "Minutes in sessions.", flow=True),
    "idle_minutes": Family((), "Minutes in sessions with nothing to do.", flow=True),
    "contracts_completed": Family((), "Contracts completed.", flow=True),
    "contracts_lost": Family((), "Contracts failed, abandoned or expired.", flow=True),
    "commands": Family((), "Commands decided.", flow=True),
}

# A family's name, then a value for each of its slots.
Measure = tuple[str, ...]


def subjects_of(pack: Pack, kinds: Iterable[str]) -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    """The values that each set of slots takes."""
    return {
        (): [()],
        **{_slots(kind): [(id_,) for id_ in kind.defined_in(pack)] for kind in ASSET_KINDS},
        _RANK: [(id_, rank_id) for id_, faction in pack.factions.items() for rank_id in faction.ranks],
        _ARM[:1]: [(id_,) for id_ in pack.experiments],
        _ARM: [(id_, arm_id) for id_, experiment in pack.experiments.items() for arm_id in experiment.arms],
        ("template_id",): [(id_,) for id_ in pack.templates],
        ("counter_id",): [(id_,) for id_ in pack.counters],
        ("player_kind",): [(kind,) for kind in kinds],
    }


def measures_of(pack: Pack, kinds: Iterable[str]) -> dict[str, Measure]:
    """Every measure of a pack, by outcome id. An id that is too long, or taken, ends in a hash."""
    subjects, measures = subjects_of(pack, kinds), dict[str, Measure]()
    for name, family in FAMILIES.items():
        for subject in subjects[family.slots]:
            outcome_id = "_".join(measure := (name, *subject))
            if len(outcome_id) > MAX_ID_CHARS or outcome_id in measures:
                digest = blake2b(repr(measure).encode(), digest_size=4).hexdigest()
                outcome_id = f"{outcome_id[: MAX_ID_CHARS - 9]}_{digest}"
            measures[outcome_id] = measure
    return measures


def day_scope(day: int) -> str:
    """What an expectation calls one day's scope. A stored day has its season's id in front."""
    return f"day_{day}"
