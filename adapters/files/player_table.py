"""A table of players, with a column for each item, skill, standing and so on, as import commands."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec

from questledger.adapters.files.footers import PlayerFooters
from questledger.adapters.files.layout import column_key
from questledger.adapters.files.numbers import NUMBER_LIKE, NumberReader
from questledger.adapters.files.spreadsheet import Sheet, original_text
from questledger.adapters.files.text import UNREADABLE_TABLE
from questledger.domain.content.values import content_id
from questledger.domain.players.commands import Import
from questledger.domain.services.support.imports import Row

NUMBER_GROUPS = ("items", "skill_xp", "standings", "completions", "period_completions", "counters", "pity")
_GROUPS = (*NUMBER_GROUPS, "paid_ranks", "active", "progress")
# A file that was joined to another keeps its byte order mark.
_ID_COLUMN = re.compile(r'[\ufeff\s"]*player[\s_-]+id[\s"]*', re.IGNORECASE)
# What a spreadsheet makes of an id that looks like a long number or a date.
_CONVERTED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d+|\d{4}-\d\d-\d\dT00:00:00")
# An id that was written as a number with decimals or separators. A data frame does so to a column that has a gap.
_FORMATTED_ID = re.compile(r"\d+[.,]0+|\d{1,3}(,\d{3})+(\.0+)?")
# Exporters write ="007" or '007 so that a spreadsheet keeps the leading zeros.
_TEXT_FORMULA = re.compile(r"""="([^"]*)"|'(\d+)""")
_FAILED_LOOKUP = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)|NULL|\\N")


class _Column(NamedTuple):
    """A column's position, its name as written, and the parts of that name: `items.gold` is a group and an id."""

    position: int
    name: str
    group: str
    id: str


def table_rows(sheet: Sheet) -> Iterator[Row]:
    """Each row's player, or what is wrong with that row alone. Raises a fault that puts other rows in doubt."""
    columns = _columns(sheet)
    id_column = columns.pop(("player_id", ""))
    check_title(sheet, id_column.position)
    ranks = [column for column in columns.values() if column.group == "paid_ranks"]
    counts = [column for column in columns.values() if column.group != "paid_ranks"]
    unnamed = [position for position, name in enumerate(sheet.header) if not name]
    reader = sheet.number_reader({column.name for column in counts}, whole_only=True)
    footers, previous_line = PlayerFooters(), sheet.header_line
    for (line, cells), (next_line, _) in pairwise(chain(player_rows(sheet), [(0, [])])):
        player_id = id_in_cell(cells[id_column.position].strip())
        check_row(line, player_id, [cells[position] for position in unnamed if position or not cells[0].isdecimal()])
        numbers, error = _numbers(reader, counts, line, cells)
        is_footer = footers.is_footer(
            player_id,
            {column.name: number for column, number in numbers.items()},
            is_bare=not any(cells[column.position].strip() for column in columns.values()),
            is_set_apart=not next_line or line > previous_line + 1,
        )
        if is_footer:
            error = f"{player_id[:40]!r} looks like a footer. If it is a player, import them from NDJSON."
        else:
            previous_line = line
        if _FAILED_LOOKUP.fullmatch(player_id):
            error = f"{player_id[:40]!r} is a missing value, and not a player id."
        paid = {column.id: names for column in ranks if (names := _rank_ids(cells[column.position]))}
        yield line, error or _command(player_id, numbers, paid)


def _columns(sheet: Sheet) -> dict[tuple[str, str], _Column]:
    columns: dict[tuple[str, str], _Column] = {}
    for position, name in enumerate(sheet.header):
        if not name:
            continue
        group, _, id_ = name.partition(".")
        group, id_ = column_key(group), content_id(id_)
        well_named = group in _GROUPS and id_ and (group != "progress" or "." in id_)
        if not (well_named or (group, id_) == ("player_id", "")):
            raise UNREADABLE_TABLE(
                f"Line {sheet.header_line} has the column {name!r}. Columns are player_id, items.ITEM, skill_xp.SKILL, "
                "standings.FACTION, completions.TEMPLATE, period_completions.TEMPLATE, counters.COUNTER, pity.KEY, "
                "paid_ranks.FACTION, active.TEMPLATE and progress.TEMPLATE.OBJECTIVE."
            )
        if (group, id_) in columns:
            raise UNREADABLE_TABLE(f"Line {sheet.header_line} names the column {name!r} twice.")
        columns[group, id_] = _Column(position, name, group, id_)
    return columns


def player_rows(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header. Refuses another header, as in joined files, unless it names the same columns."""
    for line, cells in sheet.rows():
        if merged := sheet.merged_lines().get(line):
            raise UNREADABLE_TABLE(
                f"Line {line}: the cells {merged} are merged. Unmerge them, and give each row its own value.", line=line
            )
        if sheet.separator and "\n" in "".join(cells):
            _check_no_row_inside(sheet, line, cells)
        if not any(map(_ID_COLUMN.fullmatch, cells)):
            yield line, cells
        elif [column_key(cell.strip('\ufeff"')) for cell in cells] != list(map(column_key, sheet.header)):
            raise UNREADABLE_TABLE(
                f"Line {line} is a second header, with other columns than line {sheet.header_line}. "
                "Put each table in a file of its own.",
                line=line,
            )


def _check_no_row_inside(sheet: Sheet, line: int, cells: list[str]) -> None:
    """Two stray quotes, such as ditto marks, make one cell of the rows between them."""
    position = list(map(column_key, sheet.header)).index("player_id")
    for inner in (text.split(sheet.separator) for cell in cells for text in cell.splitlines()[1:]):
        if len(inner) == len(sheet.header) > 1 and len(inner[position].split()) == 1:
            raise UNREADABLE_TABLE(
                f"Line {line}: a cell runs over several lines, and {inner[position][:40]!r} in it looks like a player. "
                "Check its quotes, or remove its line breaks.",
                line=line,
            )


def id_in_cell(cell: str) -> str:
    """A player id without what protects it from a spreadsheet."""
    return (formula[2] or formula[1]) if (formula := _TEXT_FORMULA.fullmatch(cell)) else original_text(cell)


def check_title(sheet: Sheet, id_position: int) -> None:
    """Refuse a table whose header was sorted in among its players, as those above it would pass for a title."""
    row = sheet.row_above_header()
    has_id = id_position < len(row) and len(row[id_position].split()) == 1
    if has_id and sum(bool(cell.strip()) for cell in row) >= min(2, sum(map(bool, sheet.header))):
        raise UNREADABLE_TABLE(
            f"Line {sheet.header_line} is the header, but the row above it looks like a player, as after sorting. "
            "Move the header to the top, or leave an empty row below the title.",
            line=sheet.header_line,
        )


def check_row(line: int, player_id: str, unnamed_cells: list[str]) -> None:
    """Refuse a row that has a cell under no column, or an id that a spreadsheet has changed."""
    if stray := next(filter(str.strip, unnamed_cells), None):
        raise UNREADABLE_TABLE(f"Line {line}: the cell {stray[:40]!r} is under no column name.", line=line)
    if "\n" in player_id or "\r" in player_id:
        raise UNREADABLE_TABLE(f"Line {line}: the player id runs over several lines. Check its quotes.", line=line)
    if _CONVERTED_ID.fullmatch(player_id):
        raise UNREADABLE_TABLE(
            f"Line {line}: a spreadsheet has rounded the player id {player_id[:40]!r}, or made it a date. "
            "Export the ids again, into a column of text.",
            line=line,
        )
    if _FORMATTED_ID.fullmatch(player_id):
        raise UNREADABLE_TABLE(
            f"Line {line}: the player id {player_id[:40]!r} was saved as a formatted number. "
            "Export the ids again as text. If that is the real id, import the player from NDJSON.",
            line=line,
        )


def _numbers(
    reader: NumberReader, columns: list[_Column], line: int, cells: list[str]
) -> tuple[dict[_Column, int], str | None]:
    """The numbers in a row, and what is wrong with the first cell that holds something else."""
    numbers, error = {}, None
    for column in columns:
        cell = cells[column.position].strip()
        if cell.isdecimal() and len(cell) < 20:
            numbers[column] = int(cell)
        # NULL is how a database writes nothing. #N/A and NaN are look-ups that failed, and zero would lose a balance.
        elif cell and cell.lower() not in ("null", r"\n"):
            if (number := reader.whole_number(cell, line, column.name)) is not None:
                numbers[column] = number
                if number < 0 and column.group != "standings" and error is None:
                    error = f"Column {column.name!r}: {cell[:40]!r} is below zero."
            elif error is None:
                kind = "a whole number" if NUMBER_LIKE.fullmatch(cell) else "a number"
                error = f"Column {column.name!r}: {cell[:40]!r} is not {kind}."
    return numbers, error


def _rank_ids(cell: str) -> list[str]:
    return [] if cell.strip() in ("NULL", r"\N") else [rank for rank in map(str.strip, re.split("[,;|]", cell)) if rank]


def _command(player_id: str, numbers: dict[_Column, int], paid_ranks: dict[str, list[str]]) -> Import | str:
    record: dict[str, Any] = {"player_id": player_id, "paid_ranks": paid_ranks}
    progress: dict[str, dict[str, int]] = {}
    active = {}
    for column, number in numbers.items():
        if column.group in NUMBER_GROUPS:
            record.setdefault(column.group, {})[column.id] = number
            continue
        template_id = column.id
        if column.group == "progress":
            template_id, _, objective_id = column.id.rpartition(".")
            progress.setdefault(template_id, {})[objective_id] = number
        if number:
            active[template_id] = True
    for column, number in numbers.items():
        if column.group == "active" and not number and column.id in active:
            return f"Column {column.name!r} says that the contract is not active, but the row gives it progress."
    record["active_contracts"] = [
        {"template_id": id_, "progress": progress.get(id_, {}), "only_if_active": id_ not in active}
        for id_ in active | progress
    ]
    try:
        return msgspec.convert(record, Import)
    except msgspec.ValidationError as error:
        return f"{error}."
