"""Files that commands write."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
