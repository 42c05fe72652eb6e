"""Checks of factions: bounds, ranks, spillover, caps, diminishing returns and decay."""

from questledger.domain.content.pack import Faction
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath


def rank_spans(faction: Faction) -> dict[ContentId, range]:
    """The standings at which each rank is held, lowest rank first. A rank that is never held has none."""
    ladder = sorted(faction.ranks, key=lambda rank_id: faction.ranks[rank_id].from_)
    starts = [faction.ranks[rank_id].from_ for rank_id in ladder] + [faction.max + 1]
    return {
        rank_id: range(max(starts[step], faction.min), min(starts[step + 1], faction.max + 1))
        for step, rank_id in enumerate(ladder)
    }


def check_factions(validator: Validator) -> None:
    """Find ranks that nobody can hold, and settings that contradict the bounds."""
    for faction_id, faction in validator.pack.factions.items():
        at: FieldPath = ("factions", faction_id)
        if faction.min > faction.max:
            cause = f"min ({faction.min}) is above max ({faction.max})"
            validator.error((*at, "min"), cause, (*at, "max"))
        else:
            _check_ranks(validator, at, faction)
            _check_decay(validator, at, faction)
        for other_id in faction.spillover:
            if other_id == faction_id:
                validator.error((*at, "spillover", other_id), "a faction cannot spill over into itself")
            validator.refer((*at, "spillover", other_id), "factions", other_id)
        for source, cap in faction.caps.items():
            if cap.up_to is None and cap.per_day is None:
                cause = "limits nothing: give it `up_to` or `per_day`"
                validator.warn((*at, "caps", source), cause, kind=WarningKind.INEFFECTIVE_CAP)
            elif cap.resets is not None and cap.per_day is None:
                cause = "has no effect without `per_day`"
                validator.warn((*at, "caps", source, "resets"), cause, kind=WarningKind.INEFFECTIVE_CAP)
        starts = set()
        for band in faction.diminishing:
            if band.from_ in starts:
                validator.error((*at, "diminishing"), f"two bands start at {band.from_}")
            starts.add(band.from_)
            if band.from_ > faction.max:
                validator.warn((*at, "diminishing"), f"the band from {band.from_} lies above max ({faction.max})")


def _check_decay(validator: Validator, at: FieldPath, faction: Faction) -> None:
    if (decay := faction.decays) is None:
        return
    if (decay.percent is None) == (decay.amount is None):
        validator.error((*at, "decays"), "needs exactly one of `percent` and `amount`")
    if not faction.min <= decay.toward <= faction.max:
        cause = f"is {decay.toward}, but standing stays from {faction.min} to {faction.max}"
        validator.error((*at, "decays", "toward"), cause, (*at, "min"), (*at, "max"))


def _check_ranks(validator: Validator, at: FieldPath, faction: Faction) -> None:
    starts: dict[int, ContentId] = {}
    for rank_id, rank in faction.ranks.items():
        if (twin := starts.setdefault(rank.from_, rank_id)) != rank_id:
            validator.error((*at, "ranks", rank_id, "from"), f"the rank '{twin}' also starts at {rank.from_}")
    if len(starts) < len(faction.ranks):
        return
    for rank_id, span in rank_spans(faction).items():
        if not span:
            cause = f"this rank cannot be reached: standing stays from {faction.min} to {faction.max}"
            validator.error((*at, "ranks", rank_id, "from"), cause, (*at, "min"), (*at, "max"))
        elif faction.start in span and faction.ranks[rank_id].reward is not None:
            validator.warn((*at, "ranks", rank_id, "reward"), "is never paid, because players start at this rank")
