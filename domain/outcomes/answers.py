"""Queries over outcome contexts, and the statistics that answer them."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from questledger.domain.outcomes.contexts import Column
from questledger.domain.outcomes.evaluation import UNDEFINED_RESULT
from questledger.domain.refusals import INVALID_REQUEST

MAX_BINS = 200
MAX_QUANTILES = 101

_Level = Annotated[float, Meta(ge=0, le=1)]


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    """An expression over a scope, in the worlds where `given` holds. No version means the latest."""

    scope_id: str
    expression: str
    given: str | None = None
    context_version: int | None = None
    quantiles: Annotated[tuple[_Level, ...], Meta(max_length=MAX_QUANTILES)] = (0.05, 0.25, 0.5, 0.75, 0.95)
    bins: Annotated[int, Meta(ge=1, le=MAX_BINS)] = 20


class Bin(Struct, frozen=True):
    """The worlds whose value is from `low` to `high`. Unless `high` is included, it starts the next bin."""

    low: int | float
    high: int | float
    count: int


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The distribution of an expression over `worlds` worlds: those of `total_worlds` where `given` holds."""

    worlds: int
    total_worlds: int
    # Only for an expression that is true or false.
    probability: float | None = None
    mean: float
    # None when a single world leaves no spread to measure.
    standard_error: float | None
    minimum: int | float
    maximum: int | float
    quantiles: dict[str, float]
    histogram: list[Bin]
    versions: dict[str, int]
    world_set: str
    catalog_version: int


class Provenance(Struct, frozen=True):
    """What an answer was computed from."""

    total_worlds: int
    versions: dict[str, int]
    world_set: str
    catalog_version: int


def check_query(query: Query) -> None:
    """Refuse a summary that cannot be given. A `Query` that was built in Python has not been validated by a decoder."""
    if not 1 <= query.bins <= MAX_BINS:
        raise INVALID_REQUEST(f"`bins` must be from 1 to {MAX_BINS}.")
    if len(query.quantiles) > MAX_QUANTILES or not all(0 <= level <= 1 for level in query.quantiles):
        raise INVALID_REQUEST(f"`quantiles` takes up to {MAX_QUANTILES} numbers from 0 to 1.")


def summarize(values: Column, query: Query, provenance: Provenance) -> Answer:
    """Describe one value per world. Quantiles interpolate linearly, as numpy's do by default."""
    worlds = len(values)
    ranks = [level * (worlds - 1) for level in query.quantiles]
    probability = None
    if values.dtype.kind == "b":
        trues = int(np.count_nonzero(values))
        falses = worlds - trues
        mean = probability = trues / worlds
        deviation = math.sqrt(mean * (1 - mean))
        low, high = int(not falses), int(trues > 0)
        quantiles = [0.0 if rank <= falses - 1 else 1.0 if rank >= falses else rank - falses + 1 for rank in ranks]
        histogram = [Bin(0, 0, falses), Bin(1, 1, trues)]
    else:
        # numpy sorts 32-bit values with vector instructions, and narrower ones without.
        ordered = values.astype(np.promote_types(values.dtype, np.int32))
        ordered.sort()
        low, high = ordered[0].item(), ordered[-1].item()
        mean, deviation = _moments(ordered, low, high)
        quantiles = [_quantile(ordered, rank) for rank in ranks]
        histogram = _histogram(ordered, low, high, query.bins)
    return Answer(
        worlds=worlds,
        total_worlds=provenance.total_worlds,
        probability=probability,
        mean=mean,
        standard_error=deviation / math.sqrt(worlds - 1) if worlds > 1 else None,
        minimum=low,
        maximum=high,
        quantiles=dict(zip(map(str, query.quantiles), quantiles, strict=True)),
        histogram=histogram,
        versions=provenance.versions,
        world_set=provenance.world_set,
        catalog_version=provenance.catalog_version,
    )


def _moments(ordered: Column, low: float, high: float) -> tuple[float, float]:
    if not math.isfinite(high - low):
        raise UNDEFINED_RESULT(
            f"The values run from {low} to {high}, so they have no mean. "
            "Compare them, bound them with min() and max(), or leave those worlds out with `given`."
        )
    if low == high:
        return float(low), 0.0
    # Scaling by a power of two is exact, and keeps sums and squares from overflowing or vanishing.
    exponent = max(math.frexp(max(-low, high))[1], -1000)
    scaled = ordered * math.ldexp(1, -exponent)
    mean = float(scaled.mean())
    scaled -= mean
    return math.ldexp(mean, exponent), math.ldexp(math.sqrt(np.square(scaled, out=scaled).mean()), exponent)


def _quantile(ordered: Column, rank: float) -> float:
    below, above = float(ordered[math.floor(rank)]), float(ordered[math.ceil(rank)])
    return below + (above - below) * (rank % 1)


def _histogram(ordered: Column, low: float, high: float, bins: int) -> list[Bin]:
    starts: list[float]
    if isinstance(low, int) and isinstance(high, int):
        starts = list(range(low, high + 1, (high - low) // bins + 1))
        ends = [*(start - 1 for start in starts[1:]), high]
    else:
        starts = sorted({low + (high - low) / bins * index for index in range(bins)})
        ends = [*starts[1:], high]
    cuts = [*ordered.searchsorted(np.array(starts, ordered.dtype)).tolist(), len(ordered)]
    return [
        Bin(start, end, after - before)
        for start, end, (before, after) in zip(starts, ends, pairwise(cuts), strict=True)
    ]
