"""The result of a backtest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import Goal, Pack
from questledger.domain.content.renames import Renames
from questledger.domain.content.values import ContentId
from questledger.domain.services.backtests.tally import (
    NO_CAUSE,
    OTHER,
    PLAYERS_NAMED,
    RANK,
    TEMPLATE,
    AssetId,
    BacktestTotals,
    Cause,
    Side,
)

CAVEAT = (
    "Players did not get to react. They send the commands that they really sent, at the same times, whatever the "
    "draft offers, pays or charges."
)
PERCENTILES = (5, 25, 50, 75, 95)


class BacktestWindow(Struct, frozen=True):
    """The play that was read, and the version in force. If it `spans_publishes`, others were in force in it too."""

    since: datetime | None
    until: datetime
    pack_version: int
    spans_publishes: bool


class Figures(Struct, frozen=True):
    """A number as it really was, under the pack in force and under the draft, and the draft's less the one before."""

    paid: int
    in_force: int
    draft: int
    difference: int


class Amount(Struct, frozen=True):
    """The net amount of one asset."""

    unit: str
    id: ContentId
    net: Figures


class PlayerDifference(Struct, frozen=True):
    """One player's net amount of an asset."""

    player_id: str
    in_force: int
    draft: int
    difference: int


class AssetResult(Amount, frozen=True):
    """An asset in total and across players. `percentiles` are of players' net amounts, and of their differences."""

    gained: Figures
    lost: Figures
    players_gaining: int
    players_losing: int
    percentiles: dict[int, Figures]
    gain_most: list[PlayerDifference]
    lose_most: list[PlayerDifference]


class SourceResult(Struct, frozen=True):
    """What one cause moved."""

    id: str
    amounts: list[Amount]


class TemplateResult(SourceResult, frozen=True):
    """A template's rewards, costs and penalties, its completions, and the refusals of commands about it."""

    completed: Figures
    refused: Figures


class RankResult(SourceResult, frozen=True):
    """A rank's rewards, and how many players' standings reach it at the end. Its id is `faction:rank`."""

    players: Figures


class RefusalResult(Struct, frozen=True):
    """How often one kind of command is refused with one code."""

    command: str
    code: str
    count: Figures


class BacktestReport(Struct, frozen=True):
    """Figures are of the `players` who have an entry in the window, among those read. None is scaled to the ledger."""

    caveat: str
    pack_name: str | None
    window: BacktestWindow
    players_in_ledger: int
    players_read: int
    players_unreadable: int
    players: int
    commands: int
    not_replayable: int
    differs: bool
    refused: Figures
    refused_percent: float
    players_refused: Figures
    # Reports of events that advanced something, and are accepted but advance nothing.
    reports_unused: Figures
    refusals: list[RefusalResult]
    assets: list[AssetResult]
    templates: list[TemplateResult]
    ranks: list[RankResult]
    other_sources: list[SourceResult]
    # Goals that the draft adds, removes or changes. They pay as they really did, so no figure shows the change.
    goals_untested: list[ContentId]


def report_of(
    totals: BacktestTotals, in_force: Pack, draft: Pack, window: BacktestWindow, renames: Renames, in_ledger: int
) -> BacktestReport:
    """The report of a backtest's totals, under the draft's ids."""
    counts = defaultdict[tuple[str, Cause], list[int]](_zeros)
    for (side, counted, cause), count in totals.counts.items():
        counts[counted, _current(renames, cause)][side] += count
    by_cause = defaultdict[Cause, defaultdict[AssetId, list[int]]](lambda: defaultdict(_zeros))
    flows = defaultdict[tuple[AssetId, bool], list[int]](_zeros)
    for (side, cause, asset, is_gain), amount in totals.moved.items():
        by_cause[_current(renames, cause)][asset][side] += amount
        flows[asset, is_gain][side] += amount
    histograms = defaultdict[tuple[Side, AssetId], Counter[int]](Counter)
    for (side, asset, amount), count in totals.histogram.items():
        histograms[side, asset][amount] = count

    def sources(kind: str) -> list[tuple[Cause, list[Amount]]]:
        causes = {*by_cause, *(cause for counted, cause in counts if counted != "refusal")}
        return [
            (cause, [Amount(*asset, _figures(sides)) for asset, sides in sorted(by_cause[cause].items())])
            for cause in sorted(causes)
            if cause[0] == kind
        ]

    def count_of(counted: str, cause: Cause) -> Figures:
        return _figures(counts.get((counted, cause), _zeros()))

    refusals = [RefusalResult(*cause, count_of(name, cause)) for name, cause in sorted(counts) if name == "refusal"]
    refused = _sum([sides for (counted, _), sides in counts.items() if counted == "refusal"])
    every = [*counts.values(), *(sides for assets in by_cause.values() for sides in assets.values())]
    seen = totals.seen
    return BacktestReport(
        CAVEAT,
        draft.name,
        window,
        in_ledger,
        seen["read"],
        seen["unreadable"],
        seen["players"],
        seen["commands"],
        seen["not_replayable"],
        bool(totals.extremes) or any(_figures(sides).difference for sides in every),
        refused,
        100 * refused.draft / seen["commands"],
        count_of("refused_players", NO_CAUSE),
        count_of("reports_unused", NO_CAUSE),
        sorted(refusals, key=lambda each: -each.count.draft),
        [_asset(asset, flows, histograms, totals) for asset in sorted({asset for asset, _ in flows})],
        [
            TemplateResult(cause[1], amounts, count_of("completed", cause), count_of("refused", cause))
            for cause, amounts in sources(TEMPLATE)
        ],
        [RankResult(cause[1], amounts, count_of("reached", cause)) for cause, amounts in sources(RANK)],
        [SourceResult(cause[1], amounts) for cause, amounts in sources(OTHER)],
        _changed_goals(in_force, draft, renames),
    )


def _changed_goals(in_force: Pack, draft: Pack, renames: Renames) -> list[ContentId]:
    old = {renames.current("goals", id_): _rules_of(goal) for id_, goal in in_force.goals.items()}
    new = {id_: _rules_of(goal) for id_, goal in draft.goals.items()}
    return sorted(id_ for id_ in old | new if old.get(id_) != new.get(id_))


def _rules_of(goal: Goal) -> Goal:
    return replace(goal, names=None, descriptions=None, meta=None, formerly=())


def _asset(
    asset: AssetId,
    flows: dict[tuple[AssetId, bool], list[int]],
    histograms: dict[tuple[Side, AssetId], Counter[int]],
    totals: BacktestTotals,
) -> AssetResult:
    gained, lost, differences = flows[asset, True], flows[asset, False], histograms[Side.DIFFERENCE, asset]
    percentiles = zip(*(_percentiles(histograms[side, asset], totals.seen["players"]) for side in Side), strict=True)
    changes = [PlayerDifference(id_, net, net + step, step) for step, id_, net in totals.extremes.get(asset, ())]
    return AssetResult(
        *asset,
        _sum([gained, lost]),
        _figures(gained),
        _figures([-amount for amount in lost]),
        sum(count for amount, count in differences.items() if amount > 0),
        sum(count for amount, count in differences.items() if amount < 0),
        {percent: Figures(*sides) for percent, sides in zip(PERCENTILES, percentiles, strict=True)},
        [each for each in reversed(changes) if each.difference > 0][:PLAYERS_NAMED],
        [each for each in changes if each.difference < 0][:PLAYERS_NAMED],
    )


def _percentiles(histogram: Counter[int], players: int) -> list[int]:
    """By the nearest rank. Players whom the histogram leaves out have zero."""
    amounts, counts = zip(*sorted([*histogram.items(), (0, players - histogram.total())]), strict=True)
    ends = list(zip(amounts, accumulate(counts), strict=True))
    return [next(amount for amount, end in ends if 100 * end >= percent * players) for percent in PERCENTILES]


def _current(renames: Renames, cause: Cause) -> Cause:
    kind, id_ = cause
    if kind == RANK:
        faction_id, _, rank_id = map(ContentId, id_.partition(":"))
        return kind, f"{renames.current('factions', faction_id)}:{renames.current('ranks', rank_id, faction_id)}"
    return (kind, renames.current("templates", ContentId(id_))) if kind == TEMPLATE else cause


def _zeros() -> list[int]:
    return [0, 0, 0]


def _figures(sides: Sequence[int]) -> Figures:
    paid, in_force, draft = sides
    return Figures(paid, in_force, draft, draft - in_force)


def _sum(rows: list[list[int]]) -> Figures:
    return _figures([sum(column) for column in zip(_zeros(), *rows, strict=True)])
