"""Excel workbooks, through openpyxl, as rows of text. Import this module only where it is used: openpyxl is large."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries

from questledger.adapters.files.text import UNREADABLE_TABLE, Source, open_source
from questledger.domain.refusals import Refused

MAX_UNPACKED_BYTES = 256 * 2**20
_EXCEL_DIGITS = 15
_MAX_ROWS = 2**20
# A row is read up to its last cell, so a few bytes can stand for 16,384 cells.
_MAX_CELLS = 2**25

# openpyxl warns of formatting that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def sheet_names(source: Source) -> list[str]:
    """The names of the worksheets that are not hidden."""
    with _opened(source) as book:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]


def sheet_rows(source: Source, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its number. A formula gives the result that was saved with it."""
    # openpyxl reads either formulas or results. The results are opened only if there is a formula.
    with _damage_refused(), closing(_cells(source, name, results=True)) as results:
        result_row: Any = (0, ())
        for line, cells in _cells(source, name, results=False):
            texts = [""] * len(cells)
            for position, cell in enumerate(cells):
                if cell is EMPTY_CELL:
                    continue
                if cell.data_type == "f":
                    while result_row[0] < line:
                        result_row = next(results)
                    cell = result_row[1][position]
                    if cell.value is None and cell.data_type != "str":
                        raise UNREADABLE_TABLE(
                            f"Line {line}: the formula in {cell.coordinate} has no saved result. "
                            "Open the workbook in a spreadsheet, and save it again.",
                            line=line,
                        )
                texts[position] = _text(cell)
            yield line, texts


def sheet_layout(source: Source, name: str) -> tuple[set[int], dict[int, str]]:
    """The numbers of the hidden rows, and the ranges of cells that are merged across rows, by their first row."""
    hidden, merged, line = set(), {}, 0
    # In read-only mode openpyxl gives neither, so they are read from the sheet's XML.
    with _opened(source) as book, book[name]._get_source() as xml:
        for _, element in iterparse(xml):
            if element.tag.endswith("}row"):
                line = int(float(element.get("r", line + 1)))
                if element.get("hidden") in ("1", "true"):
                    hidden.add(line)
                element.clear()
            elif element.tag.endswith("}mergeCell"):
                _, first, _, last = range_boundaries(cells := element.attrib["ref"])
                if first and first != last:
                    merged[first] = cells
    return hidden, merged


@contextmanager
def _opened(source: Source, results: bool = False) -> Iterator[Any]:
    with open_source(source) as stream, _damage_refused():
        if sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
            raise UNREADABLE_TABLE(
                f'The workbook unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB. Save it as "CSV UTF-8".'
            )
        with closing(load_workbook(stream, read_only=True, data_only=results, keep_links=False)) as book:
            yield book


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    # openpyxl has no error type of its own: a damaged part raises whatever its zip, XML or cell parser does.
    except Exception as error:
        raise UNREADABLE_TABLE(
            f"The file is a zip archive, but not a whole .xlsx workbook ({str(error)[:200]}). "
            'Save it as .xlsx or "CSV UTF-8".'
        ) from error


def _cells(source: Source, name: str, *, results: bool) -> Any:
    with _opened(source, results) as book:
        sheet = book[name]
        # Some programs record too small a size, and openpyxl would leave out the cells beyond it.
        sheet.reset_dimensions()
        room = _MAX_CELLS
        for line, cells in enumerate(sheet.iter_rows(), 1):
            if (room := room - len(cells)) < 0:
                raise UNREADABLE_TABLE(
                    f"The sheet has more than {_MAX_CELLS:,} cells, counting the empty ones within its rows. "
                    "Delete the columns to the right of the table, or save it as CSV.",
                    line=line,
                )
            if line > _MAX_ROWS:
                raise ValueError(f"a worksheet has at most {_MAX_ROWS:,} rows")
            yield line, cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 10**_EXCEL_DIGITS:
        # Excel has rounded a number this long, and its spelling must show that.
        return f"{value:.{_EXCEL_DIGITS - 1}E}"
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return _unambiguous(f"{Decimal(repr(value)).scaleb(2):f}") + "%"
    if value == int(value):
        # The format 000 shows the id 7 as 007.
        return str(int(value)).zfill(0 if cell.number_format.strip("0") else len(cell.number_format))
    return _unambiguous(repr(value))


def _unambiguous(number: str) -> str:
    """The number with a fourth decimal if it has three, so that they cannot be read as thousands."""
    return number + "0" if number[-4:-3] == "." and number[-3:].isdigit() else number
