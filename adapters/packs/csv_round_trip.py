"""Exports a pack's numbers to a spreadsheet, and applies edits by rewriting only the numbers that changed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, TextIO, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from questledger.adapters.files.spreadsheet import Sheet, write_rows
from questledger.adapters.packs.document import Checked, files_of
from questledger.adapters.packs.files import decoded, save
from questledger.adapters.packs.loader import PACK_FORMAT
from questledger.adapters.packs.sources import original_offsets
from questledger.adapters.packs.yaml_tree import Node
from questledger.domain.content.pack import Described, Pack
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import FieldPath, format_path, safe_text
from questledger.domain.content.values import content_id
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

INVALID_SHEET = RefusalCode("invalid_sheet", RefusalKind.INVALID)

HEADER = ("path", "name", "value", "unit", "exported", "also_sets")
MAX_FAULTS = 50
_MINUTE = timedelta(minutes=1)

Edits = TypeVar("Edits")


class PackNumber(Struct, frozen=True):
    """A number as it is written. Aliases give it several paths. A duration counts in minutes."""

    paths: list[str]
    name: str
    value: int | float | timedelta
    node: Node

    @property
    def number(self) -> int | float:
        """The value as a cell holds it."""
        return cell_value(self.value)


def cell_value(value: int | float | timedelta) -> int | float:
    """A number without needless decimals, or a duration in minutes."""
    number = round(value / _MINUTE, 8) if isinstance(value, timedelta) else value
    return int(number) if number == int(number) else number


class NumberEdit(Struct, frozen=True):
    """A number that a sheet changes, and the text that takes its place."""

    figure: PackNumber
    text: str

    def __str__(self) -> str:
        node = self.figure.node
        return f"{node.file}:{node.line}: {' and '.join(self.figure.paths)}: {node.value} -> {self.text}"


def pack_numbers(checked: Checked[Pack]) -> list[PackNumber]:
    """Every number that a pack's files spell out, in their order."""
    figures: dict[tuple[str, int], PackNumber] = {}
    for path, name, value, node in walk(checked.value, checked.tree):
        if not isinstance(value, int | float | timedelta) or isinstance(value, bool):
            continue
        # An alias shares its anchor's position. JSON has no aliases, and may be read without positions.
        place = node.file, node.end or id(node)
        figures.setdefault(place, PackNumber([], name, value, node)).paths.append(format_path(path))
    return list(figures.values())


def export_numbers(checked: Checked[Pack], target: TextIO) -> int:
    """Write a row for each number, and return how many there are."""
    rows = []
    for each in pack_numbers(checked):
        unit = "minutes" if isinstance(each.value, timedelta) else ""
        rows.append([each.paths[0], each.name, each.number, unit, each.number, " ".join(each.paths[1:21])])
    write_rows(target, [HEADER, *rows])
    return len(rows)


def apply_numbers(path: Path, sheet: Sheet, *, dry_run: bool = False) -> list[NumberEdit]:
    """Write a sheet's changes into the pack's files: all of them or, if the result would not be valid, none."""
    edits = _edits(pack_numbers(PACK_FORMAT.read(path, positions=True, warn=False)), sheet)
    by_file = defaultdict[str, list[NumberEdit]](list)
    for edit in edits:
        by_file[edit.figure.node.file].append(edit)
    if edits:
        rewritten, _ = read_rewritten(path, by_file, _rewritten)
        if not dry_run:
            save(rewritten)
    return edits


def pack_with(path: Path, figure: PackNumber, number: int | float) -> Pack:
    """The pack as it would be with one of its numbers rewritten. No file is changed."""
    edit = NumberEdit(figure, _yaml_text(figure, number, str(number), figure.node.line or 0))
    return read_rewritten(path, {figure.node.file: [edit]}, _rewritten)[1]


def read_rewritten(
    path: Path, edits: Mapping[str, Edits], rewrite: Callable[[Path, Edits], bytes]
) -> tuple[dict[Path, bytes], Pack]:
    """The bytes of a pack's files with these edits, by file name, and the pack that they make, if it is valid."""
    rewritten = {file: rewrite(file, edits[name]) for file, name in files_of(path) if name in edits}
    try:
        return rewritten, PACK_FORMAT.read(path, rewritten, warn=False).value
    except Refused as refused:
        raise INVALID_SHEET(f"Nothing was changed, because the pack would not be valid:\n{refused}") from None


def walk(value: Any, node: Node, at: FieldPath = (), name: str = "") -> Iterator[tuple[FieldPath, str, Any, Node]]:
    """Each value that is written outside `meta`: its path, the name of what it belongs to, itself, and its node."""
    yield at, name, value, node
    if isinstance(node.value, str):
        return
    if isinstance(node.value, list):
        for position, (entry, inner) in enumerate(zip(value, node.value, strict=True)):
            yield from walk(entry, inner, (*at, position), name)
    elif isinstance(value, Struct):
        fields = dict(zip(value.__struct_encode_fields__, astuple(value), strict=True))
        name = name_within(name, value) if at else name
        for key, inner in node.value.items():
            if key != "meta":
                yield from walk(fields[key], inner, (*at, key), name)
    else:
        for key, inner in node.value.items():
            id_ = key if key in value else content_id(key)
            yield from walk(value[id_], inner, (*at, id_), name)


def name_within(outer: str, value: object) -> str:
    """The name of what holds a value, followed by the value's own if it has one."""
    own = value.name if isinstance(value, Described) else None
    return ": ".join(filter(None, (outer, own)))


def _edits(figures: list[PackNumber], sheet: Sheet) -> list[NumberEdit]:
    columns = {name.lower(): name for name in sheet.header}
    if missing := [name for name in ("path", "value") if name not in columns]:
        raise INVALID_SHEET(f"The sheet has no column {missing[0]!r}. Start from `questledger pack export --csv`.")
    exact = {path: figure for figure in figures for path in figure.paths}
    folded, suggester = {path.lower(): figure for path, figure in exact.items()}, Suggester(exact)
    requested: dict[str, tuple[int, NumberEdit]] = {}
    faults = []
    # A list's entry is named by its position. These have changed since the export, so they may be other entries.
    changed_entries: set[str] = set()
    edited_entries: dict[int, str] = {}
    reader = sheet.number_reader([columns[name] for name in ("value", "exported") if name in columns])
    for line, record in sheet.records(ragged=True):
        path, cell = record[columns["path"]], record[columns["value"]]
        if not path and not record.get(columns.get("exported", "value")):
            continue
        try:
            if (figure := exact.get(path) or folded.get(path.lower())) is None:
                raise INVALID_SHEET(f"Line {line}: the pack has no number at '{safe_text(path)}'{suggester.hint(path)}")
            wanted = reader.number(cell, line, "value")
            exported = reader.number(record.get(columns.get("exported", ""), ""), line, "exported")
            if wanted is None or cell.lower() in ("true", "false"):
                raise INVALID_SHEET(f"Line {line}: {safe_text(path)} needs a number. Remove the row to leave it alone.")
            entry = path.lower().rpartition("]")[0]
            if entry and exported is not None and figure.number not in (exported, wanted):
                changed_entries.add(entry)
            # A row that nobody touched must not undo a later edit of the pack, or round a long number.
            if wanted in (exported, figure.number):
                continue
            # Refuses 12.000, and the 1.23457E+11 that a spreadsheet saves for a long number. 1.2E+03 was typed.
            if isinstance(figure.value, int) and ("e" not in cell.lower() or abs(wanted) >= 10**11):
                reader.whole_number(cell, line, "value")
            if exported not in (None, figure.number):
                raise INVALID_SHEET(
                    f"Line {line}: {safe_text(path)} was exported as {exported}, and the pack now has {figure.number}. "
                    "Export again, or clear its `exported` cell to overwrite it."
                )
            _check_unit(figure, record.get(columns.get("unit", ""), ""), line)
            if entry and exported is not None:
                edited_entries[line] = entry
            edit = NumberEdit(figure, _yaml_text(figure, wanted, cell, line))
            first_line, first = requested.setdefault(figure.paths[0], (line, edit))
            if first.text != edit.text:
                raise INVALID_SHEET(f"Lines {first_line} and {line} give {figure.paths[0]} different values.")
        except Refused as refused:
            faults.append(str(refused))
            if len(faults) == MAX_FAULTS:
                break
    faults += [
        f"Line {line}: {safe_text(entry)}] has changed or moved in the pack since the export. "
        "Export again, or clear this row's `exported` cell to edit it anyway."
        for line, entry in edited_entries.items()
        if entry in changed_entries
    ]
    if faults:
        raise INVALID_SHEET("\n".join(["Nothing was changed:", *faults[:MAX_FAULTS]]))
    return [edit for _, edit in requested.values()]


def _check_unit(figure: PackNumber, unit: str, line: int) -> None:
    if unit.isdecimal():
        raise INVALID_SHEET(f"Line {line}: its unit is '{safe_text(unit)}'. Quote a number that has a comma.")
    if isinstance(figure.value, timedelta) and not "minutes".startswith(unit.lower()):
        raise INVALID_SHEET(f"Line {line}: give {figure.paths[0]} in minutes, not in '{safe_text(unit)}'.")


def _yaml_text(figure: PackNumber, number: int | float, cell: str, line: int) -> str:
    place = f"Line {line}: {figure.paths[0]}"
    if not abs(number) < 10**17:
        raise INVALID_SHEET(f"{place} cannot be as large as '{safe_text(cell)}'.")
    # A spreadsheet reads 50% as a half, and a pack's percentages are out of 100.
    if cell.endswith("%"):
        raise INVALID_SHEET(f"{place} is '{safe_text(cell)}'. Write it as a plain number, with no percent sign.")
    if isinstance(figure.value, timedelta):
        seconds = round(number * 60)
        size, form = next(
            each for each in ((86400, "P{}D"), (3600, "PT{}H"), (60, "PT{}M"), (1, "PT{}S")) if not seconds % each[0]
        )
        return "-" * (seconds < 0) + form.format(abs(seconds) // size)
    if number == int(number):
        return str(int(number))
    if isinstance(figure.value, int):
        raise INVALID_SHEET(f"{place} must be a whole number, not '{safe_text(cell)}'. Round it in the sheet.")
    return repr(number)


def _rewritten(file: Path, edits: list[NumberEdit]) -> bytes:
    (text, encoding), pieces, kept = decoded(file.read_bytes()), [], 0
    edits = sorted(edits, key=lambda edit: edit.figure.node.end)
    for edit, end in zip(edits, original_offsets(text, [edit.figure.node.end for edit in edits]), strict=True):
        old = str(edit.figure.node.value)
        # A closing quote may follow it.
        if (start := text.rfind(old, max(kept, end - len(old) - 1), end)) < 0:
            raise INVALID_SHEET(f"Nothing was changed: {edit.figure.paths[0]} is not written plainly on one line.")
        pieces += [text[kept:start], edit.text]
        kept = start + len(old)
    return "".join([*pieces, text[kept:]]).encode(encoding)
