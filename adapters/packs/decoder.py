"""Reads a tree as any struct, guided by its annotations, and records every value that does not fit."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from questledger.adapters.packs.scalars import Scalar, ScalarError, describe, plain_value, scalar_for
from questledger.adapters.packs.yaml_tree import MAX_FAULTS, Node, Remark
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import FieldPath, safe_text

# Stands for a value that could not be read.
NOTHING: Any = object()

Read = Callable[[Node, FieldPath], Any]


class _TypeReader(NamedTuple):
    """How to read one type: from which kind of node, and what to call it."""

    written_as: type
    expected: str
    read: Read


class StructDecoder:
    """Reads as much as it can. What it must leave out is listed in `skipped`, and the reasons in `faults`."""

    def __init__(self) -> None:
        self.faults: list[Remark] = []
        self.skipped: set[FieldPath] = set()
        self._structs: dict[type, _TypeReader] = {}

    def read(self, node: Node, annotation: Any) -> Any:
        """The value of a node, or NOTHING."""
        return self._reader(annotation)(node, ())

    def _fault(self, node: Node, at: FieldPath, cause: str) -> Any:
        if len(self.faults) <= MAX_FAULTS:
            self.faults.append(node.remark(at, cause))
            self.skipped.add(at)
        return NOTHING

    def _reader(self, annotation: Any) -> Read:
        if annotation is Any:
            return self._read_anything
        options = _options(annotation)
        is_optional = NoneType in options
        shapes = [shape for option in options if (shape := self._container(option))]
        if scalars := [option for option in options if option is not NoneType and not _is_container(option)]:
            shapes.insert(0, self._scalar(scalar_for(scalars)))
        readers = {shape.written_as: shape.read for shape in shapes}
        expected = " or ".join(shape.expected for shape in shapes)
        empty = None if scalars else shapes[0]

        def read(node: Node, at: FieldPath) -> Any:
            if node.bare and node.is_empty:
                if is_optional:
                    return None
                if empty is not None:
                    return empty.read(Node(empty.written_as(), node.file, node.line), at)
            elif reader := readers.get(type(node.value)):
                return reader(node, at)
            return self._fault(node, at, f"expected {expected}, not {describe(node)}")

        return read

    def _scalar(self, scalar: Scalar) -> _TypeReader:
        parse = scalar.parse

        def read(node: Node, at: FieldPath) -> Any:
            try:
                return parse(node.value, node.bare)  # type: ignore[arg-type]
            except ScalarError as error:
                return self._fault(node, at, str(error) or f"expected {scalar.expected}, not {describe(node)}")

        return _TypeReader(str, scalar.expected, read)

    def _container(self, annotation: Any) -> _TypeReader | None:
        if not _is_container(annotation):
            return None
        bare = _unwrapped(annotation)
        if get_origin(bare) is None:
            return self._structs.get(bare) or self._struct(bare)
        shape = self._mapping(*get_args(bare)) if get_origin(bare) is dict else self._list(bare)
        return shape if bare is annotation else self._sized(shape, inspect.type_info(annotation))

    def _sized(self, shape: _TypeReader, info: Any) -> _TypeReader:
        info = info.type if isinstance(info, inspect.Metadata) else info
        least, most = getattr(info, "min_length", None) or 0, getattr(info, "max_length", None)

        def read(node: Node, at: FieldPath) -> Any:
            if len(node.value) < least:
                return self._fault(node, at, f"needs {least} or more entries")
            if most is not None and len(node.value) > most:
                return self._fault(node, at, f"has {len(node.value)} entries, over the limit of {most}")
            return shape.read(node, at)

        return shape._replace(read=read)

    def _list(self, annotation: Any) -> _TypeReader:
        build, read_entry = get_origin(annotation), self._reader(get_args(annotation)[0])

        def read(node: Any, at: FieldPath) -> Any:
            entries = [read_entry(entry, (*at, position)) for position, entry in enumerate(node.value)]
            # Leaving one entry out would shift the others away from their lines.
            if any(entry is NOTHING for entry in entries):
                self.skipped.add(at)
                return NOTHING
            return build(entries)

        return _TypeReader(list, "a list", read)

    def _mapping(self, key_type: Any, value_type: Any) -> _TypeReader:
        read_key, read_value = self._scalar(scalar_for(_options(key_type))).read, self._reader(value_type)

        def read(node: Any, at: FieldPath) -> Any:
            entries = {}
            firsts: dict[Any, Node] = {}
            for written, entry in node.value.items():
                key = read_key(Node(written, entry.file, entry.line, True), (*at, written))
                if key is NOTHING:
                    continue
                if key in firsts:
                    cause = f"is defined twice, since ids ignore case and outer spaces; {first_seen(firsts[key])}"
                    self._fault(entry, (*at, written), cause)
                    continue
                firsts[key] = entry
                if (value := read_value(entry, (*at, str(key)))) is not NOTHING:
                    entries[key] = value
            return entries

        return _TypeReader(dict, "a mapping", read)

    def _struct(self, struct: type[msgspec.Struct]) -> _TypeReader:
        declared = msgspec.structs.fields(struct)
        fields = {field.encode_name: field for field in declared}
        # Made on first use, because a struct may hold itself, and a small file uses few fields.
        reader_of = cache(lambda written: self._reader(fields[written].type))
        required = [(field.name, field.encode_name) for field in declared if field.required]
        suggester = Suggester(fields)

        def read(node: Any, at: FieldPath) -> Any:
            values = {}
            for written, entry in node.value.items():
                if field := fields.get(written):
                    if (value := reader_of(written)(entry, (*at, written))) is not NOTHING:
                        values[field.name] = value
                    continue
                hint = suggester.hint(written) or f"; the fields here are {', '.join(fields)}"
                self._fault(entry, (*at, written), f"unknown field '{safe_text(written)}'{hint}")
                if (meant := suggester.nearest(written)) and meant not in node.value:
                    self.skipped.add((*at, meant))
            if required and (absent := [written for name, written in required if name not in values]):
                if unexplained := [written for written in absent if (*at, written) not in self.skipped]:
                    self._fault(node, at, "needs " + " and ".join(f"`{written}`" for written in unexplained))
                self.skipped.add(at)
                return NOTHING
            try:
                return struct(**values)
            except (TypeError, ValueError) as error:
                return self._fault(node, at, str(error))

        expected = "{" + ", ".join(field.encode_name for field in declared) + "}" if len(declared) < 3 else "a mapping"
        self._structs[struct] = shape = _TypeReader(dict, expected, read)
        return shape

    def _read_anything(self, node: Node, at: FieldPath) -> Any:
        if isinstance(node.value, dict):
            return {key: self._read_anything(entry, (*at, key)) for key, entry in node.value.items()}
        if isinstance(node.value, list):
            return [self._read_anything(entry, (*at, position)) for position, entry in enumerate(node.value)]
        try:
            return None if node.is_empty else plain_value(node.value, node.bare)
        except ScalarError as error:
            return self._fault(node, at, str(error))


def first_seen(node: Node) -> str:
    """Say where the first of two definitions is."""
    return f"the first is at {node.file}" + ("" if node.line is None else f":{node.line}")


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) in (Union, UnionType):
        return list(get_args(annotation))
    return [annotation]


def _unwrapped(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _is_container(annotation: Any) -> bool:
    bare = _unwrapped(annotation)
    if origin := get_origin(bare):
        return origin in (dict, list, tuple, set, frozenset)
    return isinstance(bare, type) and issubclass(bare, msgspec.Struct)
