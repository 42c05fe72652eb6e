"""A backtest as tables of text, which the terminal, the page and the console show."""

from collections.abc import Iterable, Sequence

from questledger.adapters.forecasts.tables import MAX_ROWS, Table
from questledger.adapters.text.phrases import counted
from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.validation.findings import escaped, safe_text
from questledger.domain.services.backtests.report import Amount, BacktestReport, Figures, SourceResult

_LABELS = {kind.unit: kind.label for kind in ASSET_KINDS}
_ASSETS_WITH_PLAYERS = 6

# The cells that say what a number is, and the number.
_Line = tuple[Sequence[str], Figures]


def title_of(report: BacktestReport) -> tuple[str, str]:
    """A backtest's heading, and the lines under it."""
    window = report.window
    since = f"from {window.since:%Y-%m-%d %H:%M %Z}" if window.since else "from the start"
    lines = [
        f"{counted(report.commands, 'command')} of {counted(report.players, 'player')}, "
        f"{since} to {window.until:%Y-%m-%d %H:%M %Z}."
    ]
    if report.players_read < report.players_in_ledger:
        lines.append(
            f"This is a sample: {report.players_read:,} of {report.players_in_ledger:,} players were read, "
            "and totals are theirs alone."
        )
    if window.spans_publishes:
        lines.append(
            f"Other packs were in force before version {window.pack_version}, so that version was backtested too. "
            "Each difference is the draft less that version."
        )
    if report.not_replayable:
        lines.append(f"{report.not_replayable:,} entries of release 0.1.0 record no command, and are left out.")
    if report.players_unreadable:
        lines.append(f"{report.players_unreadable:,} players with a damaged journal are left out: run `audit replay`.")
    if report.goals_untested:
        lines.append(
            f"The draft's changes to shared goals are not tested ({', '.join(report.goals_untested)}): "
            "each goal pays here what it really paid. Use `simulate --compare` for those."
        )
    if not report.differs:
        lines.append(f"The draft makes no {'other ' if report.goals_untested else ''}difference.")
    return f"Backtest of {safe_text(report.pack_name)}" if report.pack_name else "Backtest", " ".join(lines)


def sections_of(report: BacktestReport) -> list[Table]:
    """What did not fit and the totals, then each breakdown that has a difference."""
    totals = [
        ([_name(each), flow], figures)
        for each in report.assets
        for flow, figures in (("gained", each.gained), ("lost", each.lost))
    ]
    templates = [
        line
        for each in report.templates
        for line in (([each.id, "completed"], each.completed), ([each.id, "refused"], each.refused), *_amounts(each))
    ]
    ranks = [line for each in report.ranks for line in (([each.id, "players"], each.players), *_amounts(each))]
    others = [line for each in report.other_sources for line in _amounts(each)]
    note = "Only what differs. Amounts are net."
    breakdowns = [
        _across_players(report),
        _extremes(report),
        _table(report, "By template", note, ["Template", ""], _differing(templates)),
        _table(
            report, "By rank", f"{note} Players are those who reach it at the end.", ["Rank", ""], _differing(ranks)
        ),
        _table(report, "By other source", note, ["Source", ""], _differing(others)),
    ]
    return [
        _refusals(report),
        _table(report, "In total", "Lost covers spending, costs, hand-ins and penalties.", ["Asset", ""], totals),
        *(table for table in breakdowns if table.rows),
    ]


def _refusals(report: BacktestReport) -> Table:
    refused, note = report.refused, f"{report.caveat} The draft accepts every command."
    if refused.draft:
        note = (
            f"{report.caveat} The draft refuses {refused.draft:,} of {report.commands:,} commands "
            f"({report.refused_percent:.3g}%), from {counted(report.players_refused.draft, 'player')}. "
            "Those pay nothing here, though real players would have done something else."
        )
    if refused.in_force:
        note += f" The pack in force refuses {refused.in_force:,}."
    if unused := report.reports_unused.draft:
        note += f" In the draft, {unused:,} reports of events no longer advance anything."
    lines = [([each.command, each.code], each.count) for each in report.refusals]
    return _table(report, "Play that no longer fits", note, ["Command", "Refused with"], lines)


def _across_players(report: BacktestReport) -> Table:
    rows = [
        [
            _name(each),
            f"{each.players_gaining:,}",
            f"{each.players_losing:,}",
            f"{each.percentiles[50].in_force:,}",
            f"{each.percentiles[50].draft:,}",
            *(_signed(each.percentiles[percent].difference) for percent in (5, 50, 95)),
        ]
        for each in report.assets
        if each.players_gaining or each.players_losing
    ]
    header = ["Asset", "Gain", "Lose", "Median before", "Median in draft", "p5", "p50", "p95"]
    note = "How many players gain and lose, the median net amount, and percentiles of each player's difference."
    return Table("Across players", note, header, "lrrrrrrr", rows[:MAX_ROWS])


def _extremes(report: BacktestReport) -> Table:
    affected = sorted(report.assets, key=lambda each: -each.players_gaining - each.players_losing)
    rows = [
        [_name(asset), escaped(each.player_id), f"{each.in_force:,}", f"{each.draft:,}", _signed(each.difference)]
        for asset in affected[:_ASSETS_WITH_PLAYERS]
        for each in (*asset.gain_most, *reversed(asset.lose_most))
    ]
    header, note = ["Asset", "Player", "Before", "Draft", "Difference"], "Of the assets that affect the most players."
    return Table("Who gains and loses most", note, header, "llrrr", rows)


def _table(report: BacktestReport, title: str, note: str, names: list[str], lines: Iterable[_Line]) -> Table:
    """Lines with their figures. Past the limit on rows, those that differ most are kept."""
    shown = [line for line in lines if line[1].paid or line[1].in_force or line[1].draft]
    if len(shown) > MAX_ROWS:
        note = f"{note} These are {MAX_ROWS} of {len(shown):,} rows; the JSON report has all."
        largest = sorted(range(len(shown)), key=lambda at: -abs(shown[at][1].difference))[:MAX_ROWS]
        shown = [shown[at] for at in sorted(largest)]
    spans = report.window.spans_publishes
    rows = [
        [
            *cells,
            *(f"{number:,}" for number in ((each.paid, each.in_force) if spans else (each.paid,))),
            f"{each.draft:,}",
            _signed(each.difference),
            f"{each.difference / abs(each.in_force):+.1%}" if each.difference and each.in_force else "",
        ]
        for cells, each in shown
    ]
    figures = ["Really", *[f"Version {report.window.pack_version}"] * spans, "Draft", "Difference", ""]
    return Table(title, note, [*names, *figures], "l" * len(names) + "r" * len(figures), rows)


def _amounts(source: SourceResult) -> list[_Line]:
    return [([source.id, _name(each)], each.net) for each in source.amounts]


def _differing(lines: list[_Line]) -> list[_Line]:
    return [line for line in lines if line[1].difference]


def _name(amount: Amount) -> str:
    return f"{amount.id} {_LABELS[amount.unit]}".rstrip()


def _signed(number: int) -> str:
    return f"{number:+,}" if number else "0"
