"""A typed document: a file, a folder, a text or Python data, read as a struct with every fault named at once."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar, get_origin, get_type_hints

import msgspec

from questledger.adapters.packs.decoder import NOTHING, StructDecoder, first_seen
from questledger.adapters.packs.sources import SourceReader
from questledger.adapters.packs.yaml_tree import MAX_BYTES, MAX_FAULTS, Node, Remark
from questledger.domain.content.validation.findings import FieldPath, Finding, WarningKind, escaped
from questledger.domain.content.values import content_id
from questledger.domain.refusals import RefusalCode

SUFFIXES = (".yaml", ".yml", ".json")
SCHEMA_SUFFIX = ".schema.json"
_MAX_UNGROUPED_WARNINGS = 5

T = TypeVar("T", bound=msgspec.Struct)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Reading makes many objects that all stay in use, so a collection meanwhile would only take time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Checked(msgspec.Struct, Generic[T], frozen=True):
    """A document with no faults, its warnings, and the tree that it was read from."""

    value: T
    warnings: list[Remark]
    tree: Node


class Format(msgspec.Struct, Generic[T], frozen=True):
    """A kind of document: its root struct, the code that refuses it, and any checks beyond its shape."""

    root: type[T]
    refusal: RefusalCode
    check: Callable[[T], Iterable[Finding]] | None = None

    @_gc_paused()
    def read(
        self, path: Path, drafts: Mapping[Path, bytes] | None = None, *, positions: bool = False, warn: bool = True
    ) -> Checked[T]:
        """Read a file, or merge every YAML and JSON file under a folder. `drafts` stand in for some files.

        Finding positions in JSON is slow, so it is done only for `positions`, a fault, or a warning if `warn` is set.
        """
        reader = SourceReader(positions=positions)
        documents = []
        room = MAX_BYTES
        try:
            for file, name in files_of(path):
                with file.open("rb") as stream:
                    data = (drafts or {}).get(file) or stream.read(room + 1)
                room -= len(data)
                if room < 0:
                    reader.reject(_name(path), None, f"is larger than {MAX_BYTES // 2**20} MiB")
                    break
                documents += reader.from_text(data, name)
        except OSError as error:
            reader.reject(_name(error.filename or path), None, f"cannot be read: {error.strerror}")
        return self._finish(reader, documents, _name(path), warn)

    @_gc_paused()
    def parse(self, text: str | bytes, name: str, *, warn: bool = True) -> Checked[T]:
        """Read YAML or JSON text, which faults call `name`."""
        reader = SourceReader()
        return self._finish(reader, reader.from_text(text, _name(name)), _name(name), warn)

    @_gc_paused()
    def parse_files(self, files: Mapping[str, bytes], name: str) -> Checked[T]:
        """Merge the texts of a folder, each under the name that faults give it."""
        reader = SourceReader()
        documents = [each for file, data in files.items() for each in reader.from_text(data, _name(file))]
        return self._finish(reader, documents, _name(name), True)

    def convert(self, data: object, name: str) -> Checked[T]:
        """Read Python data, which faults call `name`."""
        reader = SourceReader()
        return self._finish(reader, reader.from_data(data, name), name, True)

    def _finish(self, reader: SourceReader, documents: list[Node], name: str, warn: bool) -> Checked[T]:
        documents = [document for document in documents if not document.is_empty]
        # Publishing a file that was saved empty by accident would remove all content.
        if not documents and reader.is_whole:
            reader.reject(name, None, "is empty: it holds no YAML or JSON content")
        source_faults, is_whole = list(reader.faults), reader.is_whole
        root = self._merge(reader, documents, name)
        decoder = StructDecoder()
        value = decoder.read(root, self.root) if documents else NOTHING
        faults, warnings = reader.faults + decoder.faults, defaultdict[WarningKind, list[Remark]](list)
        if self.check and value is not NOTHING and reader.is_whole and len(faults) <= MAX_FAULTS:
            skipped, nodes = _SkippedValues(decoder.skipped), _NodeFinder(root)
            for finding in self.check(value):
                if (warn or finding.is_error) and len(faults) <= MAX_FAULTS and not skipped.explains(finding):
                    remark = nodes.nearest(finding.path).remark(finding.path, finding.cause)
                    (faults if finding.is_error else warnings[finding.kind]).append(remark)
        if (warnings or len(faults) > len(source_faults)) and reader.add_positions():
            reader.faults, reader.is_whole = source_faults, is_whole
            return self._finish(reader, documents, name, warn)
        if faults:
            listed = _in_order(faults)[:MAX_FAULTS]
            if len(faults) > MAX_FAULTS:
                listed.append(Remark(name, None, "", f"has more faults than the {MAX_FAULTS:,} listed"))
            raise self.refusal("\n".join(map(str, listed)), faults=listed)
        return Checked(value, _grouped(warnings), root)

    def _merge(self, reader: SourceReader, documents: list[Node], name: str) -> Node:
        hints = get_type_hints(self.root)
        sections = {
            field.encode_name for field in msgspec.structs.fields(self.root) if get_origin(hints[field.name]) is dict
        }
        merged: dict[str, Node] = {}
        for document in documents:
            if not isinstance(document.value, dict):
                reader.reject(document.file, document.line, "expected a mapping of `field: value` at the top level")
                continue
            for key, node in document.value.items():
                first = merged.get(key)
                if key == "$schema" or (key in sections and node.is_empty):
                    continue
                if first is None:
                    # Copied, because an alias may share the mapping that later files add to.
                    copy = dict(node.value) if isinstance(node.value, dict) else node.value
                    merged[key] = msgspec.structs.replace(node, value=copy)
                elif key in sections and isinstance(first.value, dict) and isinstance(node.value, dict):
                    for written, entry in node.value.items():
                        if (twin := first.value.setdefault(written, entry)) is not entry:
                            reader.faults.append(_twice(twin, entry, (key, written)))
                else:
                    reader.faults.append(_twice(first, node, (key,)))
        return Node(merged, documents[0].file, documents[0].line) if documents else Node(merged, name, None)


class _SkippedValues:
    """The values that could not be read. A finding that rests on one would only repeat its fault, or be wrong."""

    def __init__(self, places: set[FieldPath]) -> None:
        self._places = places
        self._around = {place[:length] for place in places for length in range(len(place))}

    def explains(self, finding: Finding) -> bool:
        return bool(self._places) and any(
            place in self._around or any(place[: length + 1] in self._places for length in range(len(place)))
            for place in (finding.path, *finding.basis)
        )


class _NodeFinder:
    """Finds the node that a path names, though its ids may be written in another case."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._by_id: dict[int, dict[str, Node]] = {}

    def nearest(self, path: FieldPath) -> Node:
        node = self._root
        for part in path:
            inner = None
            if isinstance(node.value, list) and isinstance(part, int):
                inner = node.value[part] if part < len(node.value) else None
            elif isinstance(node.value, dict) and isinstance(part, str):
                inner = node.value.get(part) or self._ids(node.value).get(part)
            if inner is None:
                break
            node = inner
        return node

    def _ids(self, entries: dict[str, Node]) -> dict[str, Node]:
        if id(entries) not in self._by_id:
            self._by_id[id(entries)] = {content_id(written): node for written, node in reversed(entries.items())}
        return self._by_id[id(entries)]


def _twice(first: Node, second: Node, at: FieldPath) -> Remark:
    return second.remark(at, f"is defined twice; {first_seen(first)}")


def files_of(path: Path) -> Iterator[tuple[Path, str]]:
    """The files of the document at a path, each with the name that remarks and nodes give it."""
    return ((file, _name(file)) for file in (_files(path, set()) if path.is_dir() else [path]))


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        name = entry.name.lower()
        if name.startswith(".") or name.endswith(SCHEMA_SUFFIX):
            continue
        if not entry.is_dir():
            if name.endswith(SUFFIXES):
                yield entry
        elif entry.resolve() not in seen:
            yield from _files(entry, seen)


def _name(path: Path | str) -> str:
    return escaped(str(path))


def _grouped(warnings: Mapping[WarningKind, list[Remark]]) -> list[Remark]:
    """The most important kind first. Many warnings of one kind become one, with the rest as its `similar`."""
    listed = []
    for kind in sorted(warnings):
        first, *rest = _in_order(warnings[kind])
        listed += (
            [first, *rest] if len(rest) < _MAX_UNGROUPED_WARNINGS else [msgspec.structs.replace(first, similar=rest)]
        )
    return listed


def _in_order(remarks: list[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda remark: (remark.file, remark.line or 0))
