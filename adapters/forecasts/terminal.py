"""Reports, play-by-plays and progress for a terminal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from questledger.adapters.forecasts import tables
from questledger.domain.ports.system import Progress
from questledger.domain.simulation.comparison import Comparison
from questledger.domain.simulation.report import ForecastReport

_PIPE_WIDTH = 160


@contextmanager
def progress_bar(label: str, unit: str = "worlds") -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It shows from the first progress to the last."""
    console = Console(stderr=True)
    columns = (label, progress.BarColumn(), progress.MofNCompleteColumn(), unit, progress.TimeRemainingColumn())
    bar = progress.Progress(*columns, console=console, transient=True)
    task = bar.add_task(label, total=None)

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if console.is_terminal:
            (bar.start if done < total else bar.stop)()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def print_report(report: ForecastReport, by_kind: bool = False) -> None:
    """Print a report, with what needs action last."""
    main = [table for economy in report.economies[:1] for table in (tables.by_day(economy), *tables.causes(economy))]
    main = [tables.items(report), *main, tables.ranks(report), *(tables.by_kind(report) if by_kind else ())]
    if report.is_capture:
        _print(report, [*main, tables.dead_ends(report), tables.expectations(report)])
    else:
        rest = (tables.idleness, tables.dead_ends, tables.loops, tables.expectations)
        _print(report, [tables.assumptions(report), *main, *(table(report) for table in rest)])


def print_comparison(comparison: Comparison) -> None:
    """Print what moved, and what needs action in the new pack."""
    new = comparison.new
    rest = (tables.dead_ends, tables.loops, tables.expectations)
    _print(new, [tables.assumptions(new), *tables.shifts(comparison), *(table(new) for table in rest)])


def _print(report: ForecastReport, sections: Iterable[tables.Table]) -> None:
    print_tables(*tables.title_of(report), sections)


def print_tables(title: str, subtitle: str, sections: Iterable[tables.Table]) -> None:
    """Print a heading and tables."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(Text(title, "bold"), subtitle, sep="\n")
    for table in sections:
        console.print(Text(f"\n{table.title}", "bold"))
        if table.note:
            console.print(Text(table.note, "dim"))
        if table.rows:
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="")
            for name, side in zip(table.header, table.align, strict=True):
                grid.add_column(name, justify="left" if side == "l" else "right", overflow="fold")
            for at, row in enumerate(table.rows):
                grid.add_row(*map(Text, row), style="red" if at in table.alarms else None)
            console.print(grid)
