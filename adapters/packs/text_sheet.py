"""Exports a pack's names and descriptions to a spreadsheet, with a column for each locale, and applies its edits."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from hashlib import blake2b
from operator import getitem
from pathlib import Path
from typing import TextIO

import msgspec
from msgspec import Struct

from questledger.adapters.files.spreadsheet import Sheet, write_rows
from questledger.adapters.packs.csv_round_trip import INVALID_SHEET, MAX_FAULTS, read_rewritten, walk
from questledger.adapters.packs.document import Checked
from questledger.adapters.packs.files import save
from questledger.adapters.packs.loader import PACK_FORMAT
from questledger.adapters.packs.text_splices import with_texts
from questledger.adapters.packs.yaml_tree import Node
from questledger.domain.content.locales import by_locale, locales_of, texts_in
from questledger.domain.content.pack import Pack
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.texts import DEFAULT_LOCALE, locale_tag
from questledger.domain.content.validation.findings import FieldPath, format_path, safe_text
from questledger.domain.refusals import Refused

# Narrower than a pack's locales, so that a column such as `notes` is none.
is_language = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,5}").fullmatch


class PackText(Struct, frozen=True):
    """A text as it is written, by locale tag. Aliases give it several paths."""

    paths: list[FieldPath]
    translations: dict[str, str]
    node: Node


class TextEdit(Struct, frozen=True):
    """A translation that a sheet adds or changes."""

    text: PackText
    locale: str
    words: str

    def __str__(self) -> str:
        node, paths = self.text.node, " and ".join(map(format_path, self.text.paths))
        return f"{node.file}:{node.line}: {paths}: {self.locale}: {safe_text(self.words)}"


class AppliedTexts(Struct, frozen=True):
    """What a sheet changed, and its columns that name no locale."""

    edits: list[TextEdit]
    ignored_columns: list[str]


def export_texts(checked: Checked[Pack], target: TextIO, more_locales: Sequence[str] = ()) -> int:
    """Write a row for each text, and return how many there are."""
    texts = _pack_texts(checked)
    locales = locales_of(
        [{DEFAULT_LOCALE: ""}, *dict(texts_in(checked.value)).values(), dict.fromkeys(more_locales, "")]
    )
    rows = [
        [
            format_path(each.paths[0]),
            *(each.translations.get(tag, "") for tag in locales),
            " ".join(f"{tag}:{_digest(words)}" for tag, words in each.translations.items()),
        ]
        for each in texts
    ]
    write_rows(target, [["path", *locales.values(), "exported"], *rows])
    return len(rows)


def is_text_sheet(sheet: Sheet) -> bool:
    """Whether a sheet holds texts, and not numbers."""
    return "value" not in map(str.lower, sheet.header) and any(map(is_language, sheet.header))


def apply_texts(path: Path, sheet: Sheet, *, dry_run: bool = False) -> AppliedTexts:
    """Write a sheet's changes into the pack's files: all of them or, if any cannot be made, none."""
    checked = PACK_FORMAT.read(path, positions=True, warn=False)
    known = locales_of(dict(texts_in(checked.value)).values()) | {DEFAULT_LOCALE: DEFAULT_LOCALE}
    columns = [name for name in sheet.header if is_language(name) or locale_tag(name) in known]
    edits = _edits(_pack_texts(checked), sheet, {name: known.get(locale_tag(name), name) for name in columns})
    by_file: dict[str, list[tuple[Node, str, str]]] = {}
    for edit in edits:
        by_file.setdefault(edit.text.node.file, []).append((edit.text.node, edit.locale, edit.words))
    if edits:
        rewritten, pack = read_rewritten(path, by_file, with_texts)
        _check_result(checked.value, pack, edits)
        if not dry_run:
            save(rewritten)
    ignored = [name for name in sheet.header if name not in columns and name.lower() not in ("", "path", "exported")]
    return AppliedTexts(edits, ignored)


def _pack_texts(checked: Checked[Pack]) -> list[PackText]:
    shown, texts = dict(texts_in(checked.value)), dict[tuple[str, int], PackText]()
    for at, _, _, node in walk(checked.value, checked.tree):
        if at in shown:
            place = node.file, node.start or id(node)
            texts.setdefault(place, PackText([], by_locale(shown[at]), node)).paths.append(at)
    return list(texts.values())


def _edits(texts: list[PackText], sheet: Sheet, locales: dict[str, str]) -> list[TextEdit]:
    columns = {name.lower(): name for name in sheet.header}
    if "path" not in columns:
        raise INVALID_SHEET("The sheet has no column 'path'. Start from `questledger pack export --texts`.")
    by_path = {format_path(path).lower(): text for text in texts for path in text.paths}
    suggester, requested, faults = Suggester(by_path), dict[tuple[FieldPath, str], tuple[int, TextEdit]](), []
    for line, record in sheet.records(ragged=True):
        path, exported = record[columns["path"]], record.get(columns.get("exported", ""), "")
        cells = [(locale, _tidied(record[name])) for name, locale in locales.items() if record[name]]
        try:
            if cells and (text := by_path.get(path.lower())) is None:
                raise INVALID_SHEET(f"Line {line}: the pack has no text at '{safe_text(path)}'{suggester.hint(path)}")
            for edit in _changed(text, cells, exported.split(), line) if cells and text else ():
                place = edit.text.paths[0], locale_tag(edit.locale)
                first_line, first = requested.setdefault(place, (line, edit))
                if first.words != edit.words:
                    raise INVALID_SHEET(f"Lines {first_line} and {line} give {path} different texts in {edit.locale}.")
        except Refused as refused:
            faults.append(str(refused))
    if faults:
        raise INVALID_SHEET("\n".join(["Nothing was changed:", *faults[:MAX_FAULTS]]))
    return [edit for _, edit in requested.values()]


def _changed(text: PackText, cells: list[tuple[str, str]], exported: list[str], line: int) -> Iterator[TextEdit]:
    digests = dict(each.partition(":")[::2] for each in exported)
    for locale, words in cells:
        then = digests.get(tag := locale_tag(locale), _digest(""))
        now = _digest(text.translations.get(tag, ""))
        # A cell that nobody touched must not undo a later edit of the pack.
        if _digest(words) in (then, now):
            continue
        if exported and then != now:
            raise INVALID_SHEET(
                f"Line {line}: {format_path(text.paths[0])} has changed in {locale} both here and in the pack. "
                "Export again, or clear its `exported` cell to overwrite it."
            )
        yield TextEdit(text, locale, words)


def _check_result(before: Pack, after: Pack, edits: list[TextEdit]) -> None:
    """An anchor, an alias or a merge key can carry an edit further than was meant, or hide it."""
    wanted = {at: by_locale(text) for at, text in texts_in(before)}
    for edit in edits:
        for at in edit.text.paths:
            wanted[at][locale_tag(edit.locale)] = edit.words
    found = {at: by_locale(text) for at, text in texts_in(after)}
    if wrong := [format_path(at) for at in wanted if wanted[at] != found.get(at)]:
        raise INVALID_SHEET(f"Nothing was changed: {wrong[0]} shares a part through a YAML alias. Edit it in the pack.")
    if _other_values(before) != _other_values(after):
        raise INVALID_SHEET("Nothing was changed: a YAML alias uses an edited text as something else. Write it out.")


def _other_values(pack: Pack) -> object:
    data = msgspec.to_builtins(pack)
    for (*parents, field), _ in texts_in(pack):
        del reduce(getitem, parents, data)[field]
    return data


def _tidied(words: str) -> str:
    return words.strip().replace("\r\n", "\n").replace("\r", "\n")


def _digest(words: str) -> str:
    return blake2b(_tidied(words).encode(), digest_size=5).hexdigest()
