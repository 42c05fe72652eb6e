"""Outcome tables in CSV, Excel and Parquet: a row per world and a column per outcome, read in bounded memory."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec import Struct

from questledger.adapters.files.footers import ColumnSummary, summary_kind
from questledger.adapters.files.layout import Row
from questledger.adapters.files.numbers import NumberReader
from questledger.adapters.files.spreadsheet import DEFAULT_OPTIONS, ReadOptions, Sheet
from questledger.adapters.files.stan import StanFit, stan_fit
from questledger.adapters.files.text import UNREADABLE_TABLE
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.outcomes.contexts import Column
from questledger.domain.outcomes.publication import MAX_OUTCOMES, Piece
from questledger.domain.refusals import Refused

# Cells are turned into numbers a block at a time, and handed on once there are enough for full-sized chunks.
_BLOCK_CELLS = 2**18
_HELD_CELLS = 2**24
_HELD_WORLDS = 2**17


class OutcomeFile(Struct):
    """A file as a table for `WorldSet`. Nothing is read until the writer iterates over it.

    `ignore` names columns to leave out. `progress` is told the share of the file that has been read.
    """

    path: Path
    ignore: Collection[str] = ()
    options: ReadOptions = DEFAULT_OPTIONS
    progress: Callable[[float], object] = lambda _: None
    label: str | None = None
    # Set once the file has been read, if Stan wrote it.
    fit: StanFit | None = None

    def __iter__(self) -> Iterator[Piece]:
        with self.named_in_errors():
            with self.path.open("rb") as file:
                is_parquet = file.read(4) == b"PAR1"
            if is_parquet:
                from questledger.adapters.files.parquet import parquet_pieces

                yield from parquet_pieces(self.path, self.ignore, self.progress)
            else:
                yield from self._sheet_pieces()
        self.progress(1)

    @property
    def name(self) -> str:
        """What messages call the file."""
        return self.label or self.path.name

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Put the file's name before the message of a refusal or an I/O error."""
        try:
            yield
        except OSError as error:
            raise UNREADABLE_TABLE(f"{self.name}: {error.strerror or error}") from error
        except Refused as refused:
            raise UNREADABLE_TABLE(f"{self.name}: {refused}", **refused.refusal.facts) from refused

    def _sheet_pieces(self) -> Iterator[Piece]:
        sheet = Sheet(self.path, options=self.options, comments=True)
        summaries = {name: ColumnSummary() for name in sheet.header if name and name not in self.ignore}
        if len(summaries) > MAX_OUTCOMES:
            raise UNREADABLE_TABLE(f"It has {len(summaries):,} columns, and the limit is {MAX_OUTCOMES:,}.")
        self.fit = stan_fit(sheet)
        reader, held = sheet.number_reader(summaries), {name: list[Column]() for name in summaries}
        rows = islice(sheet.rows(), self.fit.leading_rows if self.fit else 0, None)
        size, worlds, last_line = max(self.path.stat().st_size, 1), 0, 0

        def summarized() -> Iterator[Piece]:
            for name, values in _drained(held):
                summaries[name].add(values)
                yield name, values

        while block := list(islice(rows, _BLOCK_CELLS // len(sheet.header) + 1)):
            columns = zip(*(cells for _, cells in block), strict=True)
            for position, (name, cells) in enumerate(zip(sheet.header, columns, strict=True)):
                if name in held:
                    held[name].append(_numbers(reader, name, cells, block))
                elif not name:
                    _check_unnamed(position, cells, block)
            worlds, last_line = worlds + len(block), block[-1][0]
            self.progress(sheet.chars_read / size)
            if worlds >= _HELD_WORLDS or worlds * len(held) >= _HELD_CELLS:
                yield from summarized()
                worlds = 0
        yield from summarized()
        if not (self.fit and self.fit.is_counted) and (kind := summary_kind(summaries.values())):
            raise UNREADABLE_TABLE(
                f"Line {last_line} is the {kind} of the rows above it. Delete it or, if it is a world, move it up.",
                line=last_line,
            )


class JoinedFiles(Struct, frozen=True):
    """Files with the same outcomes as one table, in the order given: the chains of a fit, or the parts of a run."""

    files: Sequence[OutcomeFile]

    def __iter__(self) -> Iterator[Piece]:
        self._check_distinct()
        first, expected = self.files[0], set[str]()
        for file in self.files:
            names = set()
            for name, values in file:
                names.add(name)
                yield name, values
            expected = expected or names
            if not names and len(self.files) > 1:
                raise UNREADABLE_TABLE(f"{file.name} has no rows.")
            if odd := sorted(names ^ expected):
                has, lacks = (file, first) if odd[0] in names else (first, file)
                raise UNREADABLE_TABLE(f"{has.name} has the column {odd[0]!r}, and {lacks.name} does not.")
            if first.fit and file.fit and first.fit.model != file.fit.model:
                raise UNREADABLE_TABLE(
                    f"{first.name} is a fit of the model {first.fit.model!r}, and {file.name} of {file.fit.model!r}."
                )

    def _check_distinct(self) -> None:
        seen: dict[bytes, OutcomeFile] = {}
        for file in self.files if len(self.files) > 1 else ():
            with file.named_in_errors(), file.path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").digest()
            if digest in seen:
                raise UNREADABLE_TABLE(f"{file.name} is the same as {seen[digest].name}: its worlds would count twice.")
            seen[digest] = file


def _drained(held: dict[str, list[Column]]) -> Iterator[Piece]:
    for name, parts in held.items():
        if len({part.dtype for part in parts}) > 1 and any(part.dtype == np.int64 for part in parts):
            # Joined with floats, large integers would lose digits before the writer could notice.
            yield from ((name, part) for part in parts)
        elif parts:
            yield name, np.concatenate(parts)
        parts.clear()


def _check_unnamed(position: int, cells: Sequence[str], block: list[Row]) -> None:
    for cell, (line, _) in zip(cells, block, strict=True):
        # pandas and R number the rows in a first column with no name.
        if cell.strip() and not (position == 0 and cell.strip().isdigit()):
            raise UNREADABLE_TABLE(f"Line {line} has {cell[:40]!r} in column {position + 1}, which has no name.")


def _numbers(reader: NumberReader, name: str, cells: Sequence[str], block: list[Row]) -> Column:
    if (values := _plain_numbers(reader, cells)) is not None:
        return values
    known: dict[str, float] = {}
    for cell, (line, _) in zip(cells, block, strict=True):
        if cell not in known:
            try:
                number = reader.number(cell, line, name)
            except Refused as refused:
                hint = "If the column is not an outcome, pass its name as `ignore`."
                raise UNREADABLE_TABLE(f"{refused} {hint}", **refused.refusal.facts) from None
            known[cell] = np.nan if number is None else number
    numbers = [known[cell] for cell in cells]
    huge = [number for number in known.values() if isinstance(number, int) and abs(number) > MAX_QUANTITY]
    if not huge:
        return np.array(numbers, np.float64)
    if max(map(abs, huge)) >= 2**63 or not all(isinstance(number, int) for number in known.values()):
        raise UNREADABLE_TABLE(f"Column {name!r} holds {str(huge[0])[:40]}, which has more digits than can be kept.")
    return np.array(numbers, np.int64)


def _plain_numbers(reader: NumberReader, cells: Sequence[str]) -> Column | None:
    """The cells as Python reads them, if that is sure to be how `reader` does."""
    text = "\n".join(cells)
    if "_" in text:
        return None
    if "." in text or "," in text:
        mark = reader.decimal_mark
        if mark is None or ("," if mark == "." else ".") in text:
            return None
        if mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        return None
    return None if (np.abs(values) > MAX_QUANTITY).any() else values
