"""Finds a table's separator and its header row, which may stand below a title."""

import csv
import re
from collections.abc import Collection

from msgspec import Struct

from questledger.adapters.files.numbers import MISSING, NUMBER_LIKE
from questledger.adapters.files.text import UNREADABLE_TABLE

# The comma comes last: where another separator fits as well, the commas are inside names or numbers.
_SEPARATORS = "\t;|,"

# A line number, and the cells of the row that starts there.
Row = tuple[int, list[str]]


class Layout(Struct, frozen=True):
    """Where a table starts. `fit` is the share of the sampled rows that are as wide as the header."""

    separator: str
    header_line: int
    header: list[str]
    fit: float


def csv_layout(lines: list[str], expected: Collection[str]) -> Layout | None:
    """The layout that best fits the first lines of a CSV file, or None if none has a header."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if declared and declared[1] in _SEPARATORS:
        layouts = [_split_layout(["\n", *lines[1:]], declared[1], expected)]
    else:
        layouts = [_split_layout(lines, separator, expected) for separator in _SEPARATORS]
        if layouts[-1] and layouts[-1].fit == 1 and len(layouts[-1].header) == 1:
            layouts.reverse()
    found = [layout for layout in layouts if layout]
    if not found:
        return None
    best = max(found, key=lambda layout: (len(layout.header) > 1 and layout.fit >= 0.3, layout.fit))
    is_data = len(best.header) == 1 and NUMBER_LIKE.fullmatch(re.split(f"[{_SEPARATORS}]", best.header[0])[0].strip())
    return None if is_data else best


def rows_layout(rows: list[Row], expected: Collection[str], separator: str = "") -> Layout | None:
    """The layout of rows that are already split into cells, or None if they have no header."""
    rows = [row for row in rows if any(map(str.strip, row[1]))]
    index = _named_header(rows, expected) if expected else _header_above_numbers(rows)
    if index is None:
        return None
    line, header = rows[index]
    body = [cells for _, cells in rows[index + 1 :]]
    named = max(position for position, name in enumerate(header, 1) if name.strip())
    fitting = sum(len(cells) >= named and not any(map(str.strip, cells[len(header) :])) for cells in body)
    return Layout(separator, line, header, fitting / len(body) if body else 1)


def no_header(lines: list[str], expected: Collection[str]) -> Exception:
    """The refusal of a file in whose first lines no layout was found."""
    if not any(line.strip(" \r\n" + _SEPARATORS) for line in lines):
        return UNREADABLE_TABLE("The file is empty.")
    wanted = f"with any of {', '.join(sorted(expected))}" if expected else "of column names above the numbers"
    return UNREADABLE_TABLE(f"The file has no header row {wanted}.")


def column_key(name: str) -> str:
    """A column's name without regard to case, spaces or hyphens: `Player ID` is `player_id`."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _split_layout(lines: list[str], separator: str, expected: Collection[str]) -> Layout | None:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        # Reading the rows reports it, by line.
        pass
    return rows_layout(rows, expected, separator)


def _named_header(rows: list[Row], expected: Collection[str]) -> int | None:
    hits = [sum(column_key(cell) in expected for cell in cells) for _, cells in rows]
    return hits.index(max(hits)) if any(hits) else None


def _header_above_numbers(rows: list[Row]) -> int | None:
    """The row with the most words above the first row of numbers."""
    if not rows:
        return None
    numeric = {
        position
        for _, cells in rows[max(len(rows) // 2, len(rows) - 3) :]
        for position, cell in enumerate(cells)
        if NUMBER_LIKE.fullmatch(cell.strip())
    }
    best, most, previous_line = None, 0, 0
    for index, (line, cells) in enumerate(rows):
        texts = [cell.strip() for cell in cells]
        numbers = {position for position, text in enumerate(texts) if NUMBER_LIKE.fullmatch(text)}
        words = {position for position, text in enumerate(texts) if text.lower() not in MISSING} - numbers
        if numbers and not words & numeric:
            break
        # If two rows have as many words, a gap makes the first a title. With no gap the second may be damaged data,
        # which must be reported and not taken for the header.
        if len(words) > most or (words and len(words) == most and line > previous_line + 1 and numeric <= words):
            best, most = index, len(words)
        previous_line = line
    return best if numeric else max(range(len(rows)), key=lambda index: sum(map(bool, rows[index][1])))
