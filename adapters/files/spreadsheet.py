"""CSV as spreadsheets save it: finds the separator, the header and the decimal mark, and writes safe cells."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from questledger.domain.refusals import RefusalCode, RefusalKind

UNREADABLE_TABLE = RefusalCode("unreadable_table", RefusalKind.INVALID)

MAX_LINE_CHARS = 4 * 2**20
_SAMPLE_LINES = 200
# The comma comes last: where another separator fits as well, the commas are inside names or numbers.
_SEPARATORS = "\t;|,"
_TRUTHS = {"true": 1, "false": 0}
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
_NUMBER_LIKE = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,\s'\u2019]*(e[-+]?\d+)?[%)]?|[-+]?inf(inity)?|true|false", re.I)
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other}\s'\u2019]\d{{3}})+)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:e(?P<exponent>[-+]?\d{{1,3}}))?(?P<percent>\s?%)?"
    )
    for mark, other in (".,", ",.")
}
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")

Row = tuple[int, list[str]]


class _Layout(Struct, frozen=True):
    separator: str
    header_line: int
    header: list[str]
    fit: float


class Sheet:
    """A UTF-8 CSV file, or its bytes, read from the header down.

    `expected` names columns that mark the header, in lower case. Without it, the header is the row with the most
    words above the numbers. `decimal_mark` settles what `1.234` and `1,234` mean where the file does not show it.
    """

    def __init__(self, source: Path | bytes, expected: Collection[str] = (), decimal_mark: str | None = None) -> None:
        self._source = source
        self._given_mark = decimal_mark
        # How far the latest pass over the file has come, for a progress bar.
        self.chars_read = 0
        layout = _find_layout(self._sample(), expected)
        self.separator = layout.separator
        self.header_line = layout.header_line
        self.header = [original_text(name.strip()) for name in layout.header]
        seen: set[str] = set()
        for name in filter(None, self.header):
            if name in seen:
                raise UNREADABLE_TABLE(f"Line {self.header_line} names the column {name!r} twice.", column=name)
            seen.add(name)

    def rows(self) -> Iterator[Row]:
        """Each row that is not empty, with its line number. Cells are as written, one for each name in `header`."""
        width = len(self.header)
        reader = csv.reader(self._lines(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                line = reader.line_num
                if line <= self.header_line or not any(map(str.strip, cells)):
                    continue
                if len(cells) != width:
                    if any(map(str.strip, cells[width:])):
                        raise UNREADABLE_TABLE(
                            f"Line {line} has {len(cells)} cells, but the header on line {self.header_line} "
                            f"has {width}.",
                            line=line,
                        )
                    cells = cells[:width] + [""] * (width - len(cells))
                yield line, cells
        except csv.Error as error:
            raise UNREADABLE_TABLE(f"Line {reader.line_num} is not CSV: {error}.", line=reader.line_num) from error

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row as trimmed text by column name, with the guard of `safe_text` taken off."""
        for line, cells in self.rows():
            yield (
                line,
                {name: original_text(cell.strip()) for name, cell in zip(self.header, cells, strict=True) if name},
            )

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark of the first number that can be read only one way. Reads the file up to there."""
        if self._given_mark:
            return self._given_mark
        for _, cells in self.rows():
            joined = "".join(cells)
            if "." in joined or "," in joined:
                for cell in cells:
                    if len(marks := _marks_that_fit(_signed(cell))) == 1:
                        return marks[0]
        return None

    def number(self, cell: str, line: int, column: str) -> int | float | None:
        """The cell's number: an int if written as one, 1 or 0 for TRUE or FALSE, None if empty or marked missing."""
        text = _signed(cell)
        if text in _BLANKS:
            return None
        if text in _TRUTHS:
            return _TRUTHS[text]
        if text.lstrip("+-") in ("inf", "infinity"):
            return float("-inf" if text[0] == "-" else "inf")
        place = f"Line {line}, column {column!r}: {cell.strip()[:40]!r}"
        mark = self.decimal_mark if "." in text or "," in text else "."
        if mark is None and len(_marks_that_fit(text)) == 2 and ("," in text or self.separator != ","):
            raise UNREADABLE_TABLE(
                f"{place} could have decimals or thousands. Name the decimal mark, or save without digit grouping.",
                line=line,
                column=column,
            )
        found = _SPELLINGS[mark or "."].fullmatch(text) if len(text) <= 400 else None
        if not found or not (found["whole"] or found["fraction"]):
            clash = f" in a file whose decimal mark is {mark!r}" if _NUMBER_LIKE.fullmatch(text) and mark else ""
            raise UNREADABLE_TABLE(f"{place} is not a number{clash}.", line=line, column=column)
        whole = found["sign"] + re.sub(r"\D", "", found["whole"])
        if not (found["fraction"] or found["exponent"] or found["percent"]):
            return int(whole)
        exponent = int(found["exponent"] or 0) - (2 if found["percent"] else 0)
        return float(f"{whole}.{found['fraction'] or 0}e{exponent}")

    def _lines(self) -> Iterator[str]:
        raw = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source.open("rb")
        with io.TextIOWrapper(raw, encoding="utf-8-sig", newline="") as text:
            try:
                chars = 0
                while line := text.readline(MAX_LINE_CHARS + 1):
                    if len(line) > MAX_LINE_CHARS:
                        raise UNREADABLE_TABLE(f"A line is longer than {MAX_LINE_CHARS:,} characters.")
                    self.chars_read = chars = chars + len(line)
                    yield line
            except UnicodeDecodeError as error:
                raise UNREADABLE_TABLE('The file is not UTF-8 text. Save it as "CSV UTF-8".') from error

    def _sample(self) -> list[str]:
        lines, chars = [], 0
        for line in islice(self._lines(), _SAMPLE_LINES):
            lines.append(line)
            chars += len(line)
            if chars > 2**17 and len(lines) >= 20:
                break
        return lines


def safe_text(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def original_text(cell: str) -> str:
    """The text that `safe_text` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(target: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which no text is a formula. Numbers stay numbers. Open `target` with `newline=""`."""
    csv.writer(target).writerows([safe_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _signed(cell: str) -> str:
    text = cell.strip().lower().replace("\u2212", "-")
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _marks_that_fit(text: str) -> list[str]:
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text) and any(map(str.isdigit, text))]


def _find_layout(lines: list[str], expected: Collection[str]) -> _Layout:
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if declared and declared[1] in _SEPARATORS:
        layouts = [_layout(["\n", *lines[1:]], declared[1], expected)]
    else:
        layouts = [_layout(lines, separator, expected) for separator in _SEPARATORS]
        if layouts[-1] and layouts[-1].fit == 1 and len(layouts[-1].header) == 1:
            layouts.reverse()
    found = [layout for layout in layouts if layout]
    if not found:
        if not any(line.strip(" \r\n" + _SEPARATORS) for line in lines):
            raise UNREADABLE_TABLE("The file is empty.")
        wanted = f"with any of {', '.join(sorted(expected))}" if expected else "of column names above the numbers"
        raise UNREADABLE_TABLE(f"The file has no header row {wanted}.")
    best = max(found, key=lambda layout: (len(layout.header) > 1 and layout.fit >= 0.3, layout.fit))
    if len(best.header) == 1 and _NUMBER_LIKE.fullmatch(re.split(f"[{_SEPARATORS}]", best.header[0])[0].strip()):
        raise UNREADABLE_TABLE("The file has no header row of column names above the numbers.")
    return best


def _layout(lines: list[str], separator: str, expected: Collection[str]) -> _Layout | None:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error:
        return None
    index = _named_header(rows, expected) if expected else _wordiest_header(rows)
    if index is None:
        return None
    line, header = rows[index]
    body = [cells for _, cells in rows[index + 1 :]]
    named = max(position for position, name in enumerate(header, 1) if name.strip())
    fitting = sum(len(cells) >= named and not any(map(str.strip, cells[len(header) :])) for cells in body)
    return _Layout(separator, line, header, fitting / len(body) if body else 1)


def _named_header(rows: list[Row], expected: Collection[str]) -> int | None:
    hits = [sum(re.sub(r"[\s-]+", "_", cell.strip().lower()) in expected for cell in cells) for _, cells in rows]
    return hits.index(max(hits)) if any(hits) else None


def _wordiest_header(rows: list[Row]) -> int | None:
    if not rows:
        return None
    numeric = {
        position
        for _, cells in rows[max(len(rows) // 2, len(rows) - 3) :]
        for position, cell in enumerate(cells)
        if _NUMBER_LIKE.fullmatch(cell.strip())
    }
    best, most, previous_line = None, 0, 0
    for index, (line, cells) in enumerate(rows):
        texts = [cell.strip() for cell in cells]
        numbers = {position for position, text in enumerate(texts) if _NUMBER_LIKE.fullmatch(text)}
        words = {position for position, text in enumerate(texts) if text.lower() not in _BLANKS} - numbers
        if numbers and not words & numeric:
            break
        # Of two rows as wordy, a gap makes the first a title. With no gap the second may be damaged data,
        # which must be reported and not taken for the header.
        if len(words) > most or (words and len(words) == most and line > previous_line + 1 and numeric <= words):
            best, most = index, len(words)
        previous_line = line
    return best if numeric else max(range(len(rows)), key=lambda index: sum(map(bool, rows[index][1])))
