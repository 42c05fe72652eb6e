"""Files that commands write, and the options that name them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TextIO

import click


@contextmanager
def writing(file: Path, encoding: str) -> Iterator[TextIO]:
    """A text file to write, whose failures are the command's errors."""
    try:
        with file.open("w", encoding=encoding, newline="") as stream:
            yield stream
    except OSError as error:
        raise click.ClickException(f"cannot write {file}: {error.strerror}") from None


@contextmanager
def whole_output(file: str) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is replaced only by a whole export."""
    if file == "-":
        yield sys.stdout.buffer
        return
    try:
        with TemporaryDirectory(dir=Path(file).parent) as folder:
            with (partial := Path(folder) / "export").open("wb") as output:
                yield output
            partial.replace(file)
    except OSError as error:
        raise click.FileError(file, error.strerror) from error


def _in_a_folder(context: click.Context, parameter: click.Parameter, file: Path | None) -> Path | None:
    if file and not file.parent.is_dir():
        raise click.ClickException(f"cannot write {file}: its folder does not exist")
    return file


# The option of a file to write. One that cannot be written is refused before the work, and not after it.
output_option = partial(
    click.option, type=click.Path(path_type=Path, dir_okay=False, writable=True), callback=_in_a_folder
)
html_option = output_option("--html", help="Also write the report as one HTML file.")


def write_page(html: Path | None, render: Callable[[], str]) -> None:
    """Write a report's page, if one was asked for."""
    if html:
        with writing(html, "utf-8") as stream:
            stream.write(render())
        click.echo(f"Wrote {html}", err=True)
