"""A report as tables of text, which the terminal and the page both show."""

from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct

from questledger.adapters.text.phrases import counted
from questledger.adapters.text.simulation import signed_assets
from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.diff import render_differences
from questledger.domain.content.validation.findings import escaped, safe_text
from questledger.domain.simulation.comparison import Comparison, OutcomeDiff
from questledger.domain.simulation.estimates import Estimate, figure
from questledger.domain.simulation.loops import Loop
from questledger.domain.simulation.report import Economy, ForecastReport, PercentileSeries, RankProgress

MAX_ROWS = 60
_DAYS_SHOWN = 7
_CAUSES_SHOWN = 8
_IDS_SHOWN = 5
_RANKS_NOTE = "When that share of all players has reached the rank. A dash means not within the run."
_RANKS_HEADER = ["Faction", "Rank", "Reached", "10% by", "Half by", "90% by"]


class Table(Struct, frozen=True):
    """A titled table. `align` has an l or an r for each column, and `alarms` the positions of rows that need action."""

    title: str
    note: str
    header: Sequence[str] = ()
    align: str = ""
    rows: Sequence[Sequence[str]] = ()
    alarms: Sequence[int] = ()


def title_of(report: ForecastReport) -> tuple[str, str]:
    """A report's heading, and the line under it."""
    if report.is_capture:
        return (
            f"Real players of {safe_text(report.pack_name)}" if report.pack_name else "Real players",
            f"The first {report.days} days of {report.worlds:,} players, who joined from {report.start:%a %Y-%m-%d}: "
            f"{report.commands:,} journal entries.",
        )
    return (
        f"Forecast of {safe_text(report.pack_name)}" if report.pack_name else "Forecast",
        f"{counted(report.worlds, 'player')} for {counted(report.days, 'day')} "
        f"from {report.start:%a %Y-%m-%d}, seed {report.seed}: {report.commands:,} commands through the real rules.",
    )


def expectations(report: ForecastReport) -> Table:
    """Each expectation and its verdict."""
    rows = [[each.result, each.id, each.expected, each.found, each.interval] for each in report.verdicts]
    failed = [at for at, each in enumerate(report.verdicts) if each.result == "failed"]
    note = "" if rows else "The pack states none."
    return Table("Expectations", note, ["Result", "Name", "Expected", "Found", "95% interval"], "llllr", rows, failed)


def items(report: ForecastReport) -> Table:
    """Every item that moved, in one line each."""
    rows = [
        [
            safe_text(each.name),
            *(figure(sum(series.mean) / report.days) for series in (each.earned, each.spent)),
            _spread(each.balance, report.days),
        ]
        for each in report.economies
    ]
    note = "Means per player. A balance is the median, then the 5th to the 95th percentile."
    header = ["Item", "In a day", "Out a day", f"Balance on day {report.days}"]
    return listed("Items", note if rows else "No item was paid.", header, "lrrr", rows)


def by_day(economy: Economy) -> Table:
    """One item on a few days spread over the run."""
    count = len(economy.balance.p50)
    days = sorted({min(2, count), *(1 + (count - 1) * step // (_DAYS_SHOWN - 1) for step in range(_DAYS_SHOWN))})
    rows = [
        [str(day), *(_spread(series, day) for series in (economy.earned, economy.spent, economy.balance))]
        for day in days
    ]
    note = "The median player, then the 5th to the 95th percentile."
    return Table(f"{safe_text(economy.name)} by day", note, ["Day", "In", "Out", "Balance"], "rrrr", rows)


def causes(economy: Economy) -> list[Table]:
    """Where an item comes from, and where it goes."""
    tables = []
    for title, amounts in (("Sources", economy.sources), ("Sinks", economy.sinks)):
        ranked, total = list(amounts.items()), sum(amounts.values())
        if len(rest := ranked[_CAUSES_SHOWN:]) > 1:
            ranked[_CAUSES_SHOWN:] = [(f"{len(rest)} others", sum(amount for _, amount in rest))]
        rows = [[cause, figure(amount), _percent(100 * amount / total)] for cause, amount in ranked]
        header = ["Cause", "Per player", "Share"]
        tables.append(Table(f"{title} of {safe_text(economy.name)}", "" if rows else "None.", header, "lrr", rows))
    return tables


def ranks(report: ForecastReport) -> Table:
    """The days to each rank."""
    note = _RANKS_NOTE if report.ranks else "There is no rank to reach."
    return listed("Days to each rank", note, _RANKS_HEADER, "llrrrr", map(_rank, report.ranks))


def by_kind(report: ForecastReport) -> list[Table]:
    """What each kind of player holds at the end, and their days to each rank."""
    held = [
        [f"{id_}{label}", each.kind, _spread(series, report.days)]
        for each in report.kinds
        for label, by_id in (("", each.balances), (" standing", each.standings))
        for id_, series in by_id.items()
    ]
    order = {row[0]: None for row in held}
    held.sort(key=lambda row: list(order).index(row[0]))
    note = "The median player, then the 5th to the 95th percentile."
    return [
        listed("Balances by kind", note, ["Of", "Kind", f"On day {report.days}"], "llr", held),
        *(
            listed(f"Days to each rank: {each.kind}", _RANKS_NOTE, _RANKS_HEADER, "llrrrr", map(_rank, each.ranks))
            for each in report.kinds
            if each.ranks
        ),
    ]


def _rank(rank: RankProgress) -> list[str]:
    days = ("-" if day is None else f"day {day}" for day in (rank.day_p10, rank.day_p50, rank.day_p90))
    return [rank.faction_id, rank.rank_id, _percent(rank.reached.value), *days]


def dead_ends(report: ForecastReport) -> Table:
    """The templates that were never offered or never finished."""
    rows = [
        [each.template_id, "never finished" if each.offered_percent else "never offered", each.cause]
        for each in report.templates
        if each.cause
    ]
    note = "" if rows else "None: every template was offered, and someone finished it."
    return listed(
        "Never offered or never finished", note, ["Template", "Finding", "Why"], "lll", rows, needs_action=True
    )


def templates(report: ForecastReport) -> Table:
    """How much each template is played."""
    rows = (
        [
            each.template_id,
            *map(_percent, (each.offered_percent, each.finished_percent)),
            *map(figure, (each.completions, each.losses)),
        ]
        for each in sorted(report.templates, key=lambda each: -each.completions)
    )
    note = "Completions and losses (failed, expired or abandoned) are means per player."
    offered = "Taken by" if report.is_capture else "Offered to"
    header = ["Template", offered, "Finished by", "Completions", "Losses"]
    return listed("Templates", note, header, "lrrrr", rows, count=len(report.templates))


def idleness(report: ForecastReport) -> Table:
    """Who is left with nothing to do."""
    rows = [
        [each.kind, f"{each.players:,}", figure(each.minutes_per_day), figure(each.completions_per_day)]
        + [_percent(share) for share in (each.idle_percent, each.ran_out_percent, each.stranded_percent)]
        for each in report.cohorts
    ]
    note = "Idle is the share of play time. The stranded had nothing at all to do on the last day that they played."
    header = ["Kind", "Players", "Min/day", "Done/day", "Idle", "Ever ran out", "Stranded"]
    alarms = [at for at, each in enumerate(report.cohorts) if each.stranded_percent]
    return Table("Players left with nothing to do", note, header, "lrrrrrr", rows, alarms)


def loops(report: ForecastReport) -> Table:
    """The loops that pay without limit, and what the search for them left out."""
    rows = [[loop_name(each), signed_assets(each, BALANCE_KINDS)] for each in report.loops]
    coverage = report.loop_coverage
    notes = ["No cooldown, limit, gate or cost stops a player from repeating these."] if rows else []
    if coverage is None:
        notes.append("This run is from an older version, which missed loops through reputation. Run it again.")
    else:
        if not coverage.is_complete:
            notes.append("The search stopped at its limit of work, so there may be loops that are not listed.")
        elif not rows:
            notes.append("None found among the templates that bots completed.")
        skipped = [
            f"{label} ({_some(ids)})"
            for label, ids in (
                ("templates that no bot completed", coverage.never_completed),
                ("hidden templates", coverage.hidden),
            )
            if ids
        ]
        skipped += ["loops with a cooldown or a completion limit", "what the game itself grants or spends"]
        notes.append(f"Not examined: {'; '.join(skipped)}.")
    header = ["Templates", "Gain per contract"]
    return listed("Loops that pay without limit", " ".join(notes), header, "ll", rows, needs_action=True)


def loop_name(loop: Loop) -> str:
    """A loop's templates, like `favour + oath (abandoned)`."""
    return " + ".join(f"{id_} (abandoned)" if id_ in loop.abandoned else id_ for id_ in loop.template_ids)


def assumptions(report: ForecastReport) -> Table:
    """What the forecast assumes."""
    rows = [
        [each.topic, safe_text(each.subject), escaped(each.text), "assumed" if each.assumed else "profile"]
        for each in report.assumptions
    ]
    note = "Events come at these rates while a player pursues them. A profile replaces whatever is assumed."
    return listed("What was assumed", note, ["Topic", "Of", "Value", "From"], "llll", rows)


def shifts(comparison: Comparison) -> list[Table]:
    """The edits between two packs, what moved, and what only may have."""
    edits = [[line] for line in render_differences(comparison.edits).split("\n")]
    moved = [_shift(each) for each in comparison.shifts if each.moved]
    unclear = [_shift(each) for each in comparison.shifts if not each.moved]
    header = ["Outcome", "Old", "New", "Change", "95% interval"]
    note = "Means per player over the run, with the same players and the same random numbers under both packs."
    if any(each.outcome_id.startswith("restricted_days_to_") for each in comparison.shifts):
        note += f" In a restricted mean, a player who never reaches the rank counts as day {comparison.new.days + 1}."
    if any(each.outcome_id.startswith("days_to_") for each in comparison.shifts):
        note += " This run is from an older version, whose days to a rank leave out players who never reach it."
    rest = "By chance, one unchanged outcome in twenty appears to move. " if unclear else ""
    rest += f"{comparison.identical:,} outcomes are the same for every player."
    return [
        listed("Edits", "", ["Field"], "l", edits),
        listed("What moved", note if moved else "Nothing, beyond sampling error.", header, "lrrrr", moved),
        listed("Within sampling error", rest, header, "lrrrr", unclear),
    ]


def _shift(shift: OutcomeDiff) -> list[str]:
    return change_cells(shift.outcome_id, shift.old, shift.new, shift.change)


def change_cells(outcome_id: str, old: float, new: float, change: Estimate) -> list[str]:
    """An outcome, its two means, their difference, and its interval."""
    unit = "%" if outcome_id.startswith("reached_") else ""
    interval = "too few players"
    if change.low is not None and change.high is not None:
        interval = f"{_plus(change.low)} to {_plus(change.high)}"
    return [outcome_id, figure(old) + unit, figure(new) + unit, _plus(change.value), interval]


def listed(
    title: str,
    note: str,
    header: list[str],
    align: str,
    rows: Iterable[Sequence[str]],
    *,
    needs_action: bool = False,
    count: int = 0,
) -> Table:
    """A table of at most `MAX_ROWS` rows. Given their `count`, it does not make the rest."""
    kept = list(islice(rows, MAX_ROWS) if count else rows)
    if (count := count or len(kept)) > MAX_ROWS:
        note = f"{note} These are the first {MAX_ROWS} of {count:,}: --json has them all.".strip()
    return Table(title, note, header, align, kept[:MAX_ROWS], range(len(kept) if needs_action else 0))


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:_IDS_SHOWN]) + (f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else "")


def _spread(series: PercentileSeries, day: int) -> str:
    return f"{series.p50[day - 1]:,.0f} ({series.p5[day - 1]:,.0f} to {series.p95[day - 1]:,.0f})"


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.1 else ">99.9%" if 99.9 < share < 100 else f"{round(share, 1):g}%"


def _plus(number: float) -> str:
    return ("+" if number > 0 else "") + figure(number)
