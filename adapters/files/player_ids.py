"""A file that lists players: one id a line, NDJSON, or a table with a `player_id` column."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from questledger.adapters.files.footers import is_footer_label
from questledger.adapters.files.layout import column_key
from questledger.adapters.files.player_table import check_row, check_title, id_in_cell, player_rows
from questledger.adapters.files.spreadsheet import DEFAULT_OPTIONS, ReadOptions, Sheet, is_workbook
from questledger.adapters.files.text import UNREADABLE_TABLE, text_lines
from questledger.domain.players.ids import player_id_of
from questledger.domain.refusals import Refused

_HEADER = re.compile(r"""(^|[,;|\t])[\s"]*player[\s_-]+id[\s"]*($|[,;|\t])""", re.IGNORECASE)
# A title may stand above a table's header.
_TITLE_LINES = 50


class _Listed(msgspec.Struct):
    player_id: str | int


def read_player_ids(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[str]:
    """Each id once, in the file's order. Other columns and fields are ignored."""
    ids: dict[str, None] = {}
    for line, text in _cells(path, options):
        try:
            ids[player_id_of(text)] = None
        except Refused as refused:
            raise UNREADABLE_TABLE(f"Line {line}: {refused}", line=line) from refused
    if not ids:
        raise UNREADABLE_TABLE("The file lists no players.")
    return list(ids)


def _cells(path: Path, options: ReadOptions) -> Iterator[tuple[int, str]]:
    def lines() -> Iterator[tuple[int, str]]:
        for line, text in enumerate(text_lines(path.open("rb"), options.encoding), 1):
            if text is None:
                raise UNREADABLE_TABLE(f"Line {line} is too long.", line=line)
            if text := text.strip():
                yield line, text

    first = [] if is_workbook(path) else [text for _, text in islice(lines(), _TITLE_LINES)]
    if first and first[0].startswith('{"'):
        yield from ((line, _json_id(line, text)) for line, text in lines())
        return
    cells = lines()
    if is_workbook(path) or any(map(_HEADER.search, first)):
        cells = _table_cells(Sheet(path, ["player_id"], options))
    for line, cell in cells:
        is_quoted = len(cell) > 2 and cell[0] == cell[-1] == '"'
        check_row(line, player_id := id_in_cell(cell[1:-1].replace('""', '"') if is_quoted else cell), [])
        yield line, player_id


def _table_cells(sheet: Sheet) -> Iterator[tuple[int, str]]:
    """The `player_id` column. Refuses a table that may list other players than its author saw in it."""
    column, line, cell = list(map(column_key, sheet.header)).index("player_id"), sheet.header_line, ""
    check_title(sheet, column)
    hidden = sheet.hidden_lines()
    for line, row in player_rows(sheet):
        if line in hidden:
            raise UNREADABLE_TABLE(
                f"Line {line} is hidden, as by a filter. Show every row, or copy those that you mean to a new sheet.",
                line=line,
            )
        yield line, (cell := row[column].strip())
    if is_footer_label(cell):
        raise UNREADABLE_TABLE(
            f"Line {line}: {cell[:40]!r} looks like a footer. Delete it or, if it is a player, move it up.", line=line
        )


def _json_id(line: int, text: str) -> str:
    try:
        return str(msgspec.json.decode(text, type=_Listed).player_id)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise UNREADABLE_TABLE(f"Line {line}: {error}.", line=line) from error
