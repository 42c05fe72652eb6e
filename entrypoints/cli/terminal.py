"""Terminal output: JSON or lines, columns, warnings and a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import click
import msgspec

_T = TypeVar("_T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def show(value: _T, as_json: bool, view: Callable[[_T], Iterable[str]]) -> None:
    """Print a value as JSON, or as the lines of its view."""
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(value)))
    else:
        click.echo("\n".join(map(printable, view(value))))


@contextmanager
def progress(label: str, weights: Sequence[int]) -> Iterator[list[Callable[[float], None]]]:
    """One bar on standard error, and for each weighted part of the work a function to report its progress."""
    from rich.console import Console
    from rich.progress import Progress

    console, done = Console(stderr=True), [0.0] * len(weights)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=sum(weights))

        def report(index: int, share: float) -> None:
            bar.advance(task, (share - done[index]) * weights[index])
            done[index] = share

        yield [partial(report, index) for index in range(len(weights))]


def warn(warnings: Iterable[object]) -> None:
    """Print a file's warnings on standard error."""
    for warning in warnings:
        click.echo(f"{warning} (warning)", err=True)


def columns(rows: list[list[str]], right: Sequence[int] = ()) -> Iterator[str]:
    """Rows as lines whose cells line up. `right` holds the indexes of the columns that align right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(gaps[at] + cell if at in right else cell + gaps[at] for at, cell in enumerate(row)).rstrip()


def printable(text: str) -> str:
    """The text with a space for each character that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)
