"""Reads the sources of one document as trees: YAML or JSON text in any Unicode encoding, or Python data."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from questledger.adapters.packs.json_tree import RepeatedKey, is_json, json_tree
from questledger.adapters.packs.yaml_composer import YamlComposer
from questledger.adapters.packs.yaml_tree import (
    MAX_BYTES,
    MAX_DEPTH,
    NUL_CAUSE,
    TOO_DEEP,
    Budget,
    Node,
    Remark,
    Unreadable,
    forbidden_cause,
)
from questledger.domain.content.validation.findings import FieldPath, format_path, safe_text

_FORBIDDEN = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
# What the parser is not shown: the CR of a CRLF, and a byte order mark, with which any document may start.
_DROPPED = re.compile(r"\r(?=\n)|\ufeff(?<![^\r\n]\ufeff)")


class SourceReader:
    """Reads the sources of one document, which share its limits."""

    def __init__(self, *, positions: bool = False) -> None:
        """Without `positions`, the nodes of a JSON text have none."""
        self.faults: list[Remark] = []
        self.is_whole = True
        self._budget = Budget()
        self._positions = positions
        self._without_positions: list[tuple[Node, str]] = []

    def add_positions(self) -> bool:
        """Give the JSON documents their positions, by parsing them as YAML. Returns whether there were any."""
        documents, self._without_positions = self._without_positions, []
        for root, text in documents:
            # YAML refuses a little JSON, such as a key of over 1,024 characters. Its faults then have no line.
            with suppress(Unreadable):
                [located] = YamlComposer(text, root.file, Budget(), []).documents()
                root.value, root.line = located.value, located.line
        return bool(documents)

    def reject(self, file: str, line: int | None, cause: str) -> None:
        """Record that a source cannot be read at all."""
        self.faults.append(Remark(file, line, "", cause))
        self.is_whole = False

    def from_text(self, text: str | bytes, file: str) -> list[Node]:
        """The documents in a YAML or JSON text."""
        try:
            if len(text) > MAX_BYTES:
                raise Unreadable(None, f"is larger than {MAX_BYTES // 2**20} MiB")
            text = text if isinstance(text, str) else text.decode(json.detect_encoding(text))
            text = _DROPPED.sub("", text).replace("\r", "\n")
            if found := _FORBIDDEN.search(text):
                raise Unreadable(text.count("\n", 0, found.start()) + 1, forbidden_cause(found[0]))
            return self._parse(text, file)
        except Unreadable as error:
            self.reject(file, *error.args)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            self.reject(file, line, f"is not {error.encoding.upper()} text ({error.reason}); save it as UTF-8")
        return []

    def from_data(self, data: object, file: str) -> list[Node]:
        """Python data as a document."""
        try:
            return [self._convert(data, file, ())]
        except Unreadable as error:
            self.reject(file, *error.args)
            return []

    def _parse(self, text: str, file: str) -> list[Node]:
        budget = self._budget
        if not self._positions and is_json(text):
            spent = budget.values, budget.chars
            try:
                root = json_tree(text, file, budget)
            except RepeatedKey:
                # The fault must give the lines of both.
                budget.values, budget.chars = spent
            else:
                self._without_positions.append((root, text))
                return [root]
        return YamlComposer(text, file, budget, self.faults).documents()

    def _convert(self, data: object, file: str, at: FieldPath) -> Node:
        if len(at) > MAX_DEPTH:
            raise Unreadable(None, TOO_DEEP)
        self._budget.spend(1, len(data) if isinstance(data, str) else 0, None)
        if isinstance(data, Mapping):
            entries: dict[str, Node] = {}
            for key, value in data.items():
                name = self._convert(key, file, at).value
                if not isinstance(name, str) or name in entries:
                    raise Unreadable(
                        None, f"{format_path(at) or 'the top level'} has a key that is repeated or not text"
                    )
                entries[name] = self._convert(value, file, (*at, name))
            return Node(entries, file, None)
        if isinstance(data, list | tuple):
            return Node([self._convert(value, file, (*at, index)) for index, value in enumerate(data)], file, None)
        try:
            if isinstance(data, str):
                if b"\0" in data.encode():
                    raise ValueError(NUL_CAUSE)
                return Node(str.__str__(data), file, None)
            if data is None or isinstance(data, int | float):
                return Node(json.dumps(data, allow_nan=False), file, None, bare=True)
            return self._convert(msgspec.to_builtins(data), file, at)
        except (TypeError, ValueError, RecursionError) as error:
            raise Unreadable(None, f"{format_path(at) or 'the top level'}: {safe_text(str(error))}") from None


def original_offsets(text: str, ends: list[int]) -> Iterator[int]:
    """Where nodes end in a file's own text, given their `end`s in rising order."""
    dropped, shift = _DROPPED.finditer(text), 0
    upcoming = next(dropped, None)
    for end in ends:
        while upcoming and upcoming.start() < end + shift:
            shift += 1
            upcoming = next(dropped, None)
        yield end + shift
