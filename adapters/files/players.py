"""Players in files: NDJSON, CSV or Excel to import, and the JSON of an export."""

import json
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from questledger.adapters.files.player_table import NUMBER_GROUPS, table_rows
from questledger.adapters.files.spreadsheet import DEFAULT_OPTIONS, ReadOptions, Sheet, is_workbook
from questledger.adapters.files.text import MAX_LINE_CHARS, UNREADABLE_TABLE, text_lines
from questledger.domain.players.commands import Import
from questledger.domain.refusals import Refused
from questledger.domain.services.support.exports import Export
from questledger.domain.services.support.imports import Row

# Warehouses and data frames export 5 as "5" or 5.0.
_decode = msgspec.json.Decoder(Import, strict=False).decode
_encode = msgspec.json.Encoder().encode
_PLAIN_NUMBER = re.compile(r"-?\d+(\.0{1,2}|\.0{4,})?")

Progress = Callable[[float], object]


class PlayerFile:
    """A file of players: NDJSON if it begins with a brace, and otherwise a table."""

    def __init__(self, path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        self._path = path
        self._options = options
        self._size = max(1, path.stat().st_size)

    @contextmanager
    def checked_rows(
        self, reading: Progress = lambda _: None, taking: Progress = lambda _: None
    ) -> Iterator[Iterator[Row]]:
        """Read the whole file, and then give each row's player or what is wrong with that row.

        A fault that puts the reading of the file in doubt is raised on entry, before any row is given. The callbacks
        are told the share of the file that has been read, and of the rows that have been taken.
        """
        # A database with no name is a temporary file, so memory stays flat however many players there are.
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE rows (line INTEGER PRIMARY KEY, player_id TEXT UNIQUE, record, error)")
            last_line = 0
            try:
                for last_line, row in self._rows(reading):
                    _store(spool, last_line, row)
            except Refused as refused:
                raise UNREADABLE_TABLE(f"{refused} Nothing was imported.", **refused.refusal.facts) from refused

            def rows() -> Iterator[Row]:
                for line, record, error in spool.execute("SELECT line, record, error FROM rows ORDER BY line"):
                    taking(line / last_line)
                    yield line, error or _decode(record)

            yield rows()

    def _rows(self, progress: Progress) -> Iterator[Row]:
        with self._path.open("rb") as stream:
            lines = () if is_workbook(self._path) else text_lines(stream, self._options.encoding)
            texts = ("{" if line is None else line for line in lines)
            start = next((text.lstrip()[0] for text in texts if text.strip()), "")
        if start == "[":
            raise UNREADABLE_TABLE(
                "The file is a JSON array. Put each player on a line of their own, as `jq -c '.[]'` does."
            )
        if start == "{":
            stream = self._path.open("rb")
            for line, text in enumerate(text_lines(stream, self._options.encoding), 1):
                progress(stream.tell() / self._size)
                if text is None:
                    yield line, f"The line is longer than {MAX_LINE_CHARS:,} characters."
                elif text.strip():
                    yield line, _json_player(text)
        else:
            sheet = Sheet(self._path, ["player_id"], self._options)
            for row in table_rows(sheet):
                progress(min(1.0, sheet.chars_read / self._size))
                yield row


def _store(spool: sqlite3.Connection, line: int, row: Import | str) -> None:
    if isinstance(row, Import):
        id_ = row.player_id.strip() or None
        if spool.execute("INSERT OR IGNORE INTO rows VALUES (?, ?, ?, NULL)", (line, id_, _encode(row))).rowcount:
            return
        (earlier,) = spool.execute("SELECT line FROM rows WHERE player_id = ?", (id_,)).fetchone()
        row = f"The player {id_!r} is already on line {earlier}, which is the row that counts."
    spool.execute("INSERT INTO rows VALUES (?, NULL, NULL, ?)", (line, row))


def _json_player(text: str) -> Import | str:
    try:
        player = _decode(text)
        _check_json(text)
    except (ValueError, RecursionError) as error:
        return f"{error}."
    return player


def _checked_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses what msgspec would silently accept: a key that is repeated, and "12.000" as 12."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"The key {key[:40]!r} is given twice")
        fields[key] = value
        if key in (*NUMBER_GROUPS, "progress") and isinstance(value, dict):
            for number in value.values():
                if isinstance(number, str) and not _PLAIN_NUMBER.fullmatch(number):
                    raise ValueError(f"{number[:40]!r} in {key} may be grouped or rounded. Write it in plain digits")
    return fields


_check_json = json.JSONDecoder(object_pairs_hook=_checked_object).decode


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
