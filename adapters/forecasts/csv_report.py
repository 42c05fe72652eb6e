"""A report as one CSV table: a row for each figure, ready for a filter or a pivot table."""

from collections.abc import Iterator
from typing import TextIO

from msgspec.structs import asdict, astuple

from questledger.adapters.files.spreadsheet import write_rows
from questledger.adapters.forecasts.tables import loop_name
from questledger.domain.content.assets import BALANCE_KINDS, assets_in
from questledger.domain.simulation.comparison import Comparison
from questledger.domain.simulation.report import ForecastReport, PercentileSeries, RankProgress

HEADER = ("section", "subject", "measure", "day", "value", "p5", "p25", "p50", "p75", "p95", "low", "high", "note")

Row = dict[str, object]


def write_sheet(target: TextIO, result: ForecastReport | Comparison) -> None:
    """Write every figure. A comparison gives its changes, then the new pack's report."""
    rows = _report(result) if isinstance(result, ForecastReport) else _comparison(result)
    write_rows(target, [HEADER])
    write_rows(target, ([_cell(row.get(name)) for name in HEADER] for row in rows))


def _comparison(comparison: Comparison) -> Iterator[Row]:
    for edit in comparison.edits:
        yield _row("edit", edit.path, edit.kind, None, note=f"{edit.before} -> {edit.after}")
    for each in comparison.shifts:
        yield _row("comparison", each.outcome_id, "old", each.old)
        yield _row("comparison", each.outcome_id, "new", each.new)
        yield _row("comparison", each.outcome_id, "change", **asdict(each.change), note="moved" if each.moved else "")
    yield from _report(comparison.new)


def _report(report: ForecastReport) -> Iterator[Row]:
    for name in ("worlds", "days", "seed", "commands"):
        yield _row("run", report.pack_name, name, getattr(report, name))
    for economy in report.economies:
        for name, series in (("in", economy.earned), ("out", economy.spent), ("balance", economy.balance)):
            yield from _series_rows("item", economy.item_id, name, series)
        for section, amounts in (("source", economy.sources), ("sink", economy.sinks)):
            yield from (_row(section, economy.item_id, cause, amount) for cause, amount in amounts.items())
    for faction_id, series in report.standings.items():
        yield from _series_rows("faction", faction_id, "standing", series)
    yield from _rank_rows("rank", report.ranks)
    for summary in report.kinds:
        for measure, by_id in (("kind_balance", summary.balances), ("kind_standing", summary.standings)):
            for id_, series in by_id.items():
                yield from _series_rows(f"kind:{summary.kind}", id_, measure, series)
        yield from _rank_rows(f"kind:{summary.kind}", summary.ranks, "kind_")
    for usage in report.templates:
        for name in ("offered_percent", "finished_percent", "completions", "losses"):
            yield _row("template", usage.template_id, name, getattr(usage, name))
        if usage.cause:
            finding = "never_finished" if usage.offered_percent else "never_offered"
            yield _row("template", usage.template_id, finding, 1, note=usage.cause)
    for cohort in report.cohorts:
        yield from (_row("players", cohort.kind, name, value) for name, value in list(asdict(cohort).items())[1:])
    for day, percent in enumerate(report.ran_out_percent, 1):
        yield _row("players", "(all)", "ran_out_percent", percent, day=day)
    for loop in report.loops:
        for kind, id_, gain in assets_in(loop, BALANCE_KINDS):
            yield _row("loop", loop_name(loop), f"{kind.unit}_{id_}", gain)
    if coverage := report.loop_coverage:
        for cause, ids in (("hidden", coverage.hidden), ("never_completed", coverage.never_completed)):
            yield from (_row("loop_search", id_, "not_examined", 1, note=cause) for id_ in ids)
        yield _row("loop_search", None, "is_complete", int(coverage.is_complete))
    for verdict in report.verdicts:
        found = asdict(verdict.estimate) if verdict.estimate else {"value": None}
        yield _row("expectation", verdict.id, verdict.result, **found, note=verdict.expected)
    for each in report.assumptions:
        yield _row("assumed" if each.assumed else "profile", each.subject, each.topic, None, note=each.text)


def _rank_rows(section: str, ranks: list[RankProgress], prefix: str = "") -> Iterator[Row]:
    for rank in ranks:
        subject = f"{rank.faction_id}:{rank.rank_id}"
        yield _row(section, subject, f"{prefix}reached_percent", **asdict(rank.reached))
        yield from (
            _row(section, subject, prefix + name, getattr(rank, name)) for name in ("day_p10", "day_p50", "day_p90")
        )


def _series_rows(section: str, subject: str, measure: str, series: PercentileSeries) -> Iterator[Row]:
    for day, (mean, *percentiles) in enumerate(zip(*astuple(series), strict=True), 1):
        yield _row(section, subject, measure, mean, day=day, **dict(zip(HEADER[5:10], percentiles, strict=True)))


def _row(section: str, subject: str | None, measure: str, value: object, **rest: object) -> Row:
    return {"section": section, "subject": subject, "measure": measure, "value": value, **rest}


def _cell(value: object) -> object:
    return (int(value) if value.is_integer() else round(value, 4)) if isinstance(value, float) else value
