"""Players in files: NDJSON or CSV to import, and the JSON of an export."""

import re
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from questledger.adapters.files.spreadsheet import UNREADABLE_TABLE, Sheet, original_text
from questledger.domain.content.values import content_id
from questledger.domain.players.commands import Import
from questledger.domain.refusals import Refused
from questledger.domain.services.support.exports import Export
from questledger.domain.services.support.imports import Row

MAX_LINE_BYTES = 4 * 2**20

_BOM = b"\xef\xbb\xbf"
_NUMBERS = ("items", "skill_xp", "standings", "completions")
_GROUPS = (*_NUMBERS, "paid_ranks", "active", "progress")
# Room for stray cells, so that a row that has some is one bad row and not the end of the file.
_SPARE_COLUMNS = 32
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")
_FOOTER = re.compile(r"((grand |sub)?totals?|sum|average):?|```", re.IGNORECASE)
# Warehouses and data frames export 5 as "5" or 5.0.
_decode = msgspec.json.Decoder(Import, strict=False).decode
_encode = msgspec.json.Encoder().encode

# A column's place, its name as written, its group and the id after the dot.
_Column = tuple[int, str, str, str]


class PlayerFile:
    """A file of players: NDJSON if it begins with a brace, and otherwise CSV."""

    def __init__(self, path: Path, decimal_mark: str | None = None) -> None:
        self._path = path
        self._decimal_mark = decimal_mark
        self._size = max(1, path.stat().st_size)
        self.share_read = 0.0

    def rows(self) -> Iterator[Row]:
        """Each row's player, or what is wrong with it. A player's second row is wrong."""
        with self._path.open("rb") as file:
            first = file.read(4096).removeprefix(_BOM).lstrip()[:1]
        if first == b"[":
            raise UNREADABLE_TABLE(
                "The file is a JSON array. Put each player on a line of their own, as `jq -c '.[]'` does."
            )
        # A nameless database lives in a temporary file, so memory stays flat however many players there are.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (player_id TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID")
            for line, row in self._json_rows() if first == b"{" else self._table_rows():
                if isinstance(row, Import):
                    id_ = row.player_id.strip()
                    if id_ and not seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (id_, line)).rowcount:
                        (earlier,) = seen.execute("SELECT line FROM seen WHERE player_id = ?", (id_,)).fetchone()
                        row = f"The player {id_!r} is already on line {earlier}."
                yield line, row

    def _json_rows(self) -> Iterator[Row]:
        with self._path.open("rb") as file:
            for line, text in enumerate(bounded_lines(file), 1):
                self.share_read = file.tell() / self._size
                if text is None:
                    yield line, f"The line is longer than {MAX_LINE_BYTES:,} bytes."
                elif text := text.removeprefix(_BOM).strip():
                    try:
                        row: Import | str = _decode(text)
                    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                        row = f"{error}."
                    yield line, row

    def _table_rows(self) -> Iterator[Row]:
        sheet = Sheet(self._path, ["player_id"], self._decimal_mark)
        columns = _columns(sheet)
        sheet.header += [""] * _SPARE_COLUMNS
        unnamed = [place for place, name in enumerate(sheet.header) if not name]
        for line, cells in sheet.rows():
            self.share_read = min(1.0, sheet.chars_read / self._size)
            try:
                if stray := next((cells[place] for place in unnamed if cells[place].strip()), None):
                    raise UNREADABLE_TABLE(f"The cell {stray[:40]!r} is under no column name.")
                row: Import | str = msgspec.convert(_record(sheet, columns, line, cells), Import)
            except Refused as refused:
                row = refused.refusal.detail.replace(f"Line {line}, column", "Column", 1)
            except msgspec.ValidationError as error:
                row = f"{error}."
            yield line, row


def bounded_lines(file: BinaryIO) -> Iterator[bytes | None]:
    """The lines of a binary file, with None for one that is too long to hold."""
    while line := file.readline(MAX_LINE_BYTES + 1):
        too_long = len(line) > MAX_LINE_BYTES
        while too_long and line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)
        yield None if too_long else line


async def export_json(export: Export) -> AsyncIterator[bytes]:
    """An export as one JSON object, in pieces."""
    yield _encode(export.holdings)[:-1]
    for name, pages in export.histories.items():
        yield b',\n"%b":[' % name.encode()
        separator = b"\n"
        async for items in pages:
            if items:
                yield separator + b",\n".join(map(_encode, items))
                separator = b",\n"
        yield b"\n]"
    yield b"}\n"


def _columns(sheet: Sheet) -> list[_Column]:
    columns: dict[tuple[str, str], _Column] = {}
    for place, name in enumerate(sheet.header):
        group, _, id_ = name.partition(".")
        group, id_ = re.sub(r"[\s-]+", "_", group.strip().lower()), content_id(id_)
        well_named = group in _GROUPS and id_ and (group != "progress" or "." in id_)
        if name and not (well_named or (group, id_) == ("player_id", "")):
            raise UNREADABLE_TABLE(
                f"Line {sheet.header_line} has the column {name!r}. Columns are player_id, items.ITEM, skill_xp.SKILL, "
                "standings.FACTION, completions.TEMPLATE, paid_ranks.FACTION, active.TEMPLATE and "
                "progress.TEMPLATE.OBJECTIVE."
            )
        if name and columns.setdefault((group, id_), (place, name, group, id_))[0] != place:
            raise UNREADABLE_TABLE(f"Line {sheet.header_line} names the column {name!r} twice.")
    return list(columns.values())


def _record(sheet: Sheet, columns: list[_Column], line: int, cells: list[str]) -> dict[str, Any]:
    record: dict[str, Any] = {"player_id": "", "paid_ranks": {}} | {group: {} for group in _NUMBERS}
    active: dict[str, dict[str, int]] = {}
    for place, name, group, id_ in columns:
        if not (cell := cells[place].strip()):
            continue
        if group == "player_id":
            if _ROUNDED_ID.fullmatch(cell):
                raise UNREADABLE_TABLE(
                    f"The player id {cell!r} was rounded by a spreadsheet. Save that column as text."
                )
            if _FOOTER.fullmatch(cell):
                raise UNREADABLE_TABLE(f"{cell!r} looks like a footer. If it is a player, import them from NDJSON.")
            record[group] = original_text(cell)
        elif group == "paid_ranks":
            record[group][id_] = [rank for rank in map(str.strip, re.split("[,;|]", cell)) if rank]
        elif not (number := int(cell) if cell.isdecimal() and len(cell) < 20 else _whole(sheet, cell, line, name)):
            continue
        elif group == "active":
            active.setdefault(id_, {})
        elif group == "progress":
            template_id, _, objective_id = id_.rpartition(".")
            active.setdefault(template_id, {})[objective_id] = number
        else:
            record[group][id_] = number
    return record | {"active_contracts": [{"template_id": id_, "progress": done} for id_, done in active.items()]}


def _whole(sheet: Sheet, cell: str, line: int, column: str) -> int:
    # NULL is how a database writes nothing. #N/A and NaN are look-ups that failed, and zero would lose a balance.
    number = 0 if cell.lower() == "null" else sheet.number(cell, line, column)
    if number is None or (isinstance(number, float) and not number.is_integer()):
        raise UNREADABLE_TABLE(f"Line {line}, column {column!r}: {cell[:40]!r} is not a whole number.")
    return int(number)
