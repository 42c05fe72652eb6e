"""A table in a CSV file or an Excel workbook, read from its header down, and CSV written with safe cells."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TextIO

from msgspec import Struct

from questledger.adapters.files.layout import Layout, Row, csv_layout, no_header, rows_layout
from questledger.adapters.files.numbers import NUMBER_LIKE, NumberReader
from questledger.adapters.files.text import MAX_LINE_CHARS, UNREADABLE_TABLE, Source, open_source, text_lines

_SAMPLE_LINES = 200
_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
}
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
# `#N/A` is a value. A spreadsheet may have quoted a comment, or padded it with separators.
_COMMENT = re.compile(r'"?#([\s,;]|$)')


class ReadOptions(Struct, frozen=True):
    """What a file may not show by itself: whether `1.234` has decimals, its text encoding, and which worksheet."""

    decimal_mark: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


DEFAULT_OPTIONS = ReadOptions()


class Sheet:
    """A table with a header row.

    `expected` names columns that mark the header, in lower case. Without it, the header is the row with the most
    words above the numbers. With `comments`, lines that start with `# ` are not rows.
    """

    def __init__(
        self,
        source: Source,
        expected: Collection[str] = (),
        options: ReadOptions = DEFAULT_OPTIONS,
        *,
        comments: bool = False,
    ) -> None:
        self._source = source
        self._options = options
        self._has_comments = comments
        self._worksheet: str | None = None
        self._is_last_line_ended = True
        # How far the latest pass over a CSV file has come, for a progress bar.
        self.chars_read = 0
        layout = self._workbook_layout(expected) if is_workbook(source) else self._csv_layout(expected)
        self.separator = layout.separator
        self.header_line = layout.header_line
        self.header = [original_text(name.strip()) for name in layout.header]
        seen: set[str] = set()
        for name in filter(None, self.header):
            if name in seen:
                raise UNREADABLE_TABLE(f"Line {self.header_line} names the column {name!r} twice.", column=name)
            seen.add(name)

    def rows(self, *, ragged: bool = False, on_comment: Callable[[int, str], object] | None = None) -> Iterator[Row]:
        """Each row that is not empty, with its line number. Cells are as written, one for each name in `header`.

        A row with too many or too few cells is refused, as its values may be in the wrong columns. With `ragged`,
        a row may leave out its last cells, unless the file ends there. `on_comment` is given each comment.
        """
        width, header, first_width = len(self.header), None, 0
        named = max(position for position, name in enumerate(self.header, 1) if name)
        for line, cells in self._all_rows(on_comment):
            if line == self.header_line:
                header = cells
            # Files that were joined end to end repeat their header.
            if line <= self.header_line or cells == header or not any(map(str.strip, cells)):
                continue
            count, first_width = len(cells), first_width or len(cells)
            if count != width or first_width > width:
                is_csv = self._worksheet is None
                if any(map(str.strip, cells[width:])):
                    raise self._wrong_width(line, count, "Put quotes around a cell that holds the separator.")
                if is_csv and count < named and not (ragged and self._is_last_line_ended):
                    raise self._wrong_width(line, count, "The row or the file may be cut short.")
                # A separator may end every row. If it ends only some, a cell such as 1,200 has been split in two.
                if is_csv and max(count, first_width) > width and count != first_width:
                    raise UNREADABLE_TABLE(
                        f"Line {line} has {count} cells, but the first row has {first_width} and the header has "
                        f"{width}. Put quotes around a cell that holds the separator.",
                        line=line,
                    )
                cells = cells[:width] + [""] * (width - count)
            yield line, cells

    def records(self, *, ragged: bool = False) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row as trimmed text by column name, without the apostrophe that `safe_cell` adds."""
        for line, cells in self.rows(ragged=ragged):
            yield (
                line,
                {name: original_text(cell.strip()) for name, cell in zip(self.header, cells, strict=True) if name},
            )

    def row_above_header(self) -> list[str]:
        """The last row of what was taken for a title. A title need not be valid CSV, so quotes are not read."""
        if self.header_line == 1:
            return []
        if self._worksheet is not None:
            return next(islice(self._workbook_rows(self._worksheet), self.header_line - 2, None))[1]
        return next(islice(self._lines(), self.header_line - 2, None)).split(self.separator or "\n")

    def hidden_lines(self) -> set[int]:
        """The rows of a worksheet that are hidden. `rows` gives them like any other."""
        return self._layout[0]

    def merged_lines(self) -> dict[int, str]:
        """The ranges of a worksheet that are merged across rows, by their first row. Only that row has the value."""
        return self._layout[1]

    @cached_property
    def _layout(self) -> tuple[set[int], dict[int, str]]:
        if self._worksheet is None:
            return set(), {}
        from questledger.adapters.files.workbook import sheet_layout

        return sheet_layout(self._source, self._worksheet)

    def number_reader(self, columns: Collection[str], *, whole_only: bool = False) -> NumberReader:
        """A reader for the numbers in these columns. No other column is evidence of the decimal mark."""
        positions = [position for position, name in enumerate(self.header) if name in columns]

        def cells() -> Iterator[str]:
            for _, row in self.rows(ragged=True):
                if "." in (joined := "".join(row)) or "," in joined:
                    yield from (row[position] for position in positions)

        mark = self._options.decimal_mark
        return NumberReader(cells, mark, comma_separated=self.separator == ",", whole_only=whole_only)

    def _wrong_width(self, line: int, count: int, advice: str) -> Exception:
        return UNREADABLE_TABLE(
            f"Line {line} has {count} cell{'s' * (count > 1)}, but the header on line {self.header_line} has "
            f"{len(self.header)}. {advice if self.separator else 'Each value needs a column name.'}",
            line=line,
        )

    def _all_rows(self, on_comment: Callable[[int, str], object] | None) -> Iterator[Row]:
        for line, cells in self._csv_rows() if self._worksheet is None else self._workbook_rows(self._worksheet):
            if line == self.header_line or not (cells and self._is_comment(cells[0])):
                yield line, cells
            elif on_comment:
                on_comment(line, cells[0])

    def _is_comment(self, text: str) -> bool:
        return self._has_comments and _COMMENT.match(text) is not None

    def _csv_rows(self) -> Iterator[Row]:
        lines = self._lines()
        # A title need not be valid CSV.
        for line, text in enumerate(islice(lines, self.header_line - 1), 1):
            if self._is_comment(text):
                yield line, [text]
        reader = csv.reader(self._quotes_checked(lines), delimiter=self.separator, skipinitialspace=True)
        line = self.header_line
        try:
            for cells in reader:
                if cells and cells[-1].endswith("\0"):
                    if cells != ["\0"]:
                        raise csv.Error("a quote is never closed")
                    return
                yield line, cells
                line = self.header_line + reader.line_num
        except csv.Error as error:
            raise UNREADABLE_TABLE(f"Line {line} is not CSV: {error}.", line=line) from error

    def _quotes_checked(self, lines: Iterator[str]) -> Iterator[str]:
        """The lines and then a NUL, which no file holds. It is a row of its own unless a quote was left open."""
        for line in lines:
            self._is_last_line_ended = line.endswith(("\n", "\r"))
            yield line
        yield "\0"

    def _lines(self) -> Iterator[str]:
        chars = 0
        for number, line in enumerate(text_lines(open_source(self._source), self._options.encoding), 1):
            if line is None:
                raise UNREADABLE_TABLE(f"Line {number} is longer than {MAX_LINE_CHARS:,} characters.", line=number)
            self.chars_read = chars = chars + len(line)
            yield line

    def _csv_layout(self, expected: Collection[str]) -> Layout:
        lines, chars = [], 0
        for line in islice(self._lines(), _SAMPLE_LINES):
            lines.append(line)
            chars += len(line)
            if chars > 2**17 and sum(not self._is_comment(each) for each in lines) >= 20:
                break
        uncommented = ["\n" if self._is_comment(line) else line for line in lines]
        # A header may itself start like a comment, as `# of wins` does.
        if layout := csv_layout(uncommented, expected) or csv_layout(lines, expected):
            return layout
        raise no_header(lines, expected)

    def _workbook_rows(self, name: str) -> Iterator[Row]:
        from questledger.adapters.files.workbook import sheet_rows

        return sheet_rows(self._source, name)

    def _workbook_layout(self, expected: Collection[str]) -> Layout:
        from questledger.adapters.files.workbook import sheet_names

        names, wanted = sheet_names(self._source), self._options.sheet
        chosen = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
        if not chosen:
            raise UNREADABLE_TABLE(f"The workbook has no sheet {wanted!r}. It has {', '.join(map(repr, names))}.")
        layouts, lines, with_numbers = {}, [], set()
        for name in chosen:
            rows = list(islice(self._workbook_rows(name), _SAMPLE_LINES))
            lines += ["".join(cells) for _, cells in rows]
            uncommented = [(line, cells) for line, cells in rows if cells and not self._is_comment(cells[0])]
            if layout := rows_layout(uncommented, expected) or rows_layout(rows, expected):
                layouts[name] = layout
                if any(NUMBER_LIKE.fullmatch(cell) for _, cells in rows[layout.header_line :] for cell in cells):
                    with_numbers.add(name)
        if with_numbers and not expected:
            # The others are notes.
            layouts = {name: layout for name, layout in layouts.items() if name in with_numbers}
        if len(layouts) > 1:
            raise UNREADABLE_TABLE(f"The sheets {', '.join(map(repr, layouts))} each hold a table. Give `--sheet`.")
        if not layouts:
            raise no_header(lines, expected)
        self._worksheet, layout = layouts.popitem()
        return layout


def is_workbook(source: Source) -> bool:
    """Whether a file is a zip archive, as an .xlsx workbook is. Refuses other binary formats by name."""
    with open_source(source) as stream:
        start = stream.read(4)
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise UNREADABLE_TABLE(f'The file is {name}. Save the table as .xlsx or "CSV UTF-8".')
    return start == _ZIP


def safe_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def original_text(cell: str) -> str:
    """The text that `safe_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(target: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write CSV in which no text is a formula. Numbers stay numbers. Open `target` with `newline=""`."""
    csv.writer(target).writerows([safe_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
