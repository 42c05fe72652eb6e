"""Outcome tables in CSV and Parquet files: a row per world and a column per outcome, read in bounded memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec import Struct

from questledger.adapters.files.spreadsheet import UNREADABLE_TABLE, Row, Sheet
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.outcomes.contexts import Column
from questledger.domain.outcomes.publication import MAX_OUTCOMES, Piece
from questledger.domain.refusals import Refused

# Cells are turned into numbers a block at a time, and handed on once there are enough for full-sized chunks.
_BLOCK_CELLS = 2**18
_HELD_CELLS = 2**24
_HELD_WORLDS = 2**17


class OutcomeFile(Struct, frozen=True):
    """A file as a table for `WorldSet`. Nothing is read until the writer iterates over it.

    `ignore` names columns to leave out. `progress` is told the share of the file that has been read.
    """

    path: Path
    ignore: Collection[str] = ()
    decimal_mark: str | None = None
    progress: Callable[[float], object] = lambda _: None
    label: str | None = None

    def __iter__(self) -> Iterator[Piece]:
        label = self.label or self.path.name
        try:
            with self.path.open("rb") as file:
                magic = file.read(4)
            if magic == b"PK\x03\x04":
                raise UNREADABLE_TABLE('This is a workbook or an archive. Save the table as "CSV UTF-8" or Parquet.')
            if magic == b"PAR1":
                from questledger.adapters.files.parquet import parquet_pieces

                yield from parquet_pieces(self.path, self.ignore, self.progress)
            else:
                yield from self._csv_pieces()
        except OSError as error:
            raise UNREADABLE_TABLE(f"{label}: {error.strerror or error}") from error
        except Refused as refused:
            raise UNREADABLE_TABLE(f"{label}: {refused}", **refused.refusal.facts) from refused
        self.progress(1)

    def _csv_pieces(self) -> Iterator[Piece]:
        sheet = Sheet(self.path, decimal_mark=self.decimal_mark)
        held: dict[str, list[Column]] = {name: [] for name in sheet.header if name and name not in self.ignore}
        if len(held) > MAX_OUTCOMES:
            raise UNREADABLE_TABLE(f"It has {len(held):,} columns, and the limit is {MAX_OUTCOMES:,}.")
        size, worlds = max(self.path.stat().st_size, 1), 0
        # Samplers such as Stan write comments between the rows.
        rows = (row for row in sheet.rows() if not row[1][0].startswith("#") or row[1][0][1:2].strip())
        while block := list(islice(rows, _BLOCK_CELLS // len(sheet.header) + 1)):
            columns = zip(*(cells for _, cells in block), strict=True)
            for position, (name, cells) in enumerate(zip(sheet.header, columns, strict=True)):
                if name in held:
                    held[name].append(_numbers(sheet, name, cells, block))
                elif not name:
                    _check_unnamed(sheet, position, cells, block)
            worlds += len(block)
            self.progress(sheet.chars_read / size)
            if worlds >= _HELD_WORLDS or worlds * len(held) >= _HELD_CELLS:
                yield from _drained(held)
                worlds = 0
        yield from _drained(held)


def _drained(held: dict[str, list[Column]]) -> Iterator[Piece]:
    for name, parts in held.items():
        if len({part.dtype for part in parts}) > 1 and any(part.dtype == np.int64 for part in parts):
            # Joined with floats, large integers would lose digits before the writer could notice.
            yield from ((name, part) for part in parts)
        elif parts:
            yield name, np.concatenate(parts)
        parts.clear()


def _check_unnamed(sheet: Sheet, position: int, cells: Sequence[str], block: list[Row]) -> None:
    for cell, (line, _) in zip(cells, block, strict=True):
        # pandas and R number the rows in a first column with no name.
        if cell.strip() and not (position == 0 and cell.strip().isdigit()):
            raise UNREADABLE_TABLE(f"Line {line} has {cell[:40]!r} in column {position + 1}, which has no name.")


def _numbers(sheet: Sheet, name: str, cells: Sequence[str], block: list[Row]) -> Column:
    if (values := _plain_numbers(sheet, cells)) is not None:
        return values
    known: dict[str, float] = {}
    for cell, (line, _) in zip(cells, block, strict=True):
        if cell not in known:
            try:
                number = sheet.number(cell, line, name)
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


def _plain_numbers(sheet: Sheet, cells: Sequence[str]) -> Column | None:
    """The cells as Python reads them, if that is sure to be how the sheet does."""
    text = "\n".join(cells)
    if "_" in text:
        return None
    if "." in text or "," in text:
        mark = sheet.decimal_mark
        if mark is None or ("," if mark == "." else ".") in text:
            return None
        if mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        return None
    return None if (np.abs(values) > MAX_QUANTITY).any() else values
