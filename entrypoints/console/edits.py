"""The differences between two packs, a page at a time."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.values import ContentId

# A difference outside the templates, or a template before and after.
Edit = Difference | tuple[ContentId, Template | None, Template | None]


def edits_between(old: Pack, new: Pack) -> list[Edit]:
    """Templates are told apart by their bytes, which is quick. Only those of one page are compared by field."""
    encode = msgspec.json.Encoder().encode
    pairs = ((id_, old.templates.get(id_), new.templates.get(id_)) for id_ in old.templates | new.templates)
    rest = diff_packs(replace(old, templates={}), replace(new, templates={}))
    return [*rest, *(pair for pair in pairs if encode(pair[1]) != encode(pair[2]))]


def differences_in(edits: Iterable[Edit]) -> list[Difference]:
    """Each field that these edits change."""
    return [difference for edit in edits for difference in _differences(edit)]


def _differences(edit: Edit) -> Iterator[Difference]:
    if isinstance(edit, Difference):
        yield edit
    else:
        id_, before, after = edit
        yield from diff_packs(*(Pack(templates={id_: each} if each else {}) for each in (before, after)))
