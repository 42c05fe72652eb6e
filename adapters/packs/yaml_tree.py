"""YAML, JSON or Python data as a tree that remembers its lines, read within limits and with scalars left as text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
from ruamel.yaml import events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from questledger.domain.content.validation.findings import FieldPath, format_path, safe_text

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
MAX_DEPTH = 64
MAX_FAULTS = 10_000

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_PLAIN_TAGS = frozenset((None, "tag:yaml.org,2002:str", "tag:yaml.org,2002:map", "tag:yaml.org,2002:seq"))
_TOO_DEEP = f"nests more than {MAX_DEPTH} levels deep"
_TOO_MANY = f"holds more than {MAX_VALUES:,} values or {MAX_BYTES // 2**20} MiB of text, counting each use of an alias"
_NUL = "holds a NUL character"
# What JSON allows in a string but libyaml refuses or folds: escaped surrogate pairs, and some raw characters.
_JSON_ONLY = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
# This libyaml refuses a colon within an unquoted word between braces, as in `{from: 2030-12-24T18:00}`, which YAML
# allows. Such a colon is never syntax, so it passes through the parser disguised as a Unicode noncharacter.
_INNER_COLON = re.compile(r":(?<=\w:)(?=[\w/])")
_MASK = "\ufdd0"
_MASK_IN_USE = re.compile(r"\ufdd0|\\(?:u|U0000)[fF][dD][dD]0")


class Remark(msgspec.Struct, frozen=True):
    """A fault or a warning, and where it is. Data that came from no text has no line."""

    file: str
    line: int | None
    path: str
    cause: str

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}:{self.line}"
        return ": ".join(part for part in (where, self.path, self.cause) if part)


class Node(msgspec.Struct, gc=False):
    """A scalar, list or mapping. A mapping's value has its key's line. Only a `bare` scalar can be other than text."""

    value: "str | list[Node] | dict[str, Node]"
    file: str
    line: int | None
    bare: bool = False
    # Where a scalar ends, in characters of the text as it was parsed.
    end: int = 0

    @property
    def is_empty(self) -> bool:
        """Whether no value, or null, was written."""
        return self.bare and self.value in _NULLS

    def remark(self, path: FieldPath, cause: str) -> Remark:
        """Say something about this value."""
        return Remark(self.file, self.line, format_path(path), cause)


class _Unreadable(Exception):
    """Ends the reading of one file, with a line and a cause."""


@dataclass(slots=True)
class _Open:
    """A list or mapping that is still being read."""

    node: Node
    key: Node | None
    anchor: str | None
    values_before: int
    chars_before: int
    height: int = 1
    merges: bool = False


class YamlTreeParser:
    """Reads the sources of one document, which share its limits."""

    def __init__(self) -> None:
        self.faults: list[Remark] = []
        self.is_whole = True
        self._values = 0
        self._chars = 0

    def give_up(self, file: str, line: int | None, cause: str) -> None:
        """Note a source that cannot be read at all."""
        self.faults.append(Remark(file, line, "", cause))
        self.is_whole = False

    def from_text(self, text: str | bytes, file: str) -> list[Node]:
        """The documents in a YAML or JSON text."""
        data = b""
        try:
            if len(text) > MAX_BYTES:
                raise _Unreadable(None, f"is larger than {MAX_BYTES // 2**20} MiB")
            text = _as_yaml(text if isinstance(text, str) else text.decode(json.detect_encoding(text)))
            text, masked = (text, 0) if _MASK_IN_USE.search(text) else _INNER_COLON.subn(_MASK, text)
            data = text.encode()
            return self._compose(CParser(data), file, masked > 0)
        except _Unreadable as error:
            self.give_up(file, *error.args)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            self.give_up(file, line, f"is not {error.encoding.upper()} text ({error.reason}); save it as UTF-8")
        except UnicodeEncodeError as error:
            self.give_up(file, error.object.count("\n", 0, error.start) + 1, "holds half of a surrogate pair")
        except ReaderError as error:
            cause = f"holds the control character U+{error.character:04X}" if error.character else _NUL
            self.give_up(file, data.count(b"\n", 0, error.position) + 1, cause)
        except MarkedYAMLError as error:
            self.give_up(file, error.problem_mark.line + 1, _syntax_cause(error, data))
        return []

    def from_data(self, data: object, file: str) -> list[Node]:
        """The document that Python data spells."""
        try:
            return [self._convert(data, file, ())]
        except _Unreadable as error:
            self.give_up(file, *error.args)
            return []

    def _spend(self, values: int, chars: int, line: int | None) -> None:
        self._values += values
        self._chars += chars
        if self._values > MAX_VALUES or self._chars > MAX_BYTES:
            raise _Unreadable(line, _TOO_MANY)

    def _convert(self, data: object, file: str, at: FieldPath) -> Node:
        if len(at) > MAX_DEPTH:
            raise _Unreadable(None, _TOO_DEEP)
        self._spend(1, len(data) if isinstance(data, str) else 0, None)
        if isinstance(data, Mapping):
            entries: dict[str, Node] = {}
            for key, value in data.items():
                name = self._convert(key, file, at).value
                if not isinstance(name, str) or name in entries:
                    raise _Unreadable(
                        None, f"{format_path(at) or 'the top level'} has a key that is repeated or not text"
                    )
                entries[name] = self._convert(value, file, (*at, name))
            return Node(entries, file, None)
        if isinstance(data, list | tuple):
            return Node([self._convert(value, file, (*at, index)) for index, value in enumerate(data)], file, None)
        try:
            if isinstance(data, str):
                if b"\0" in data.encode():
                    raise ValueError(_NUL)
                return Node(str.__str__(data), file, None)
            if data is None or isinstance(data, int | float):
                return Node(json.dumps(data, allow_nan=False), file, None, bare=True)
            return self._convert(msgspec.to_builtins(data), file, at)
        except (TypeError, ValueError, RecursionError) as error:
            raise _Unreadable(None, f"{format_path(at) or 'the top level'}: {safe_text(str(error))}") from None

    def _compose(self, parser: Any, file: str, is_masked: bool) -> list[Node]:
        # Built from events, because the parser's own composer recurses in C and has no limits.
        documents: list[Node] = []
        stack = [_Open(Node(documents, file, 1), None, None, 0, 0)]
        anchors: dict[str, tuple[Node, int, int, int]] = {}
        inside: list[Node] | dict[str, Node] = documents
        key: Node | None = None
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is events.ScalarEvent:
                text, line = event.value.replace(_MASK, ":") if is_masked else event.value, event.start_mark.line + 1
                node = Node(text, file, line, event.implicit[0], event.end_mark.index)
                self._spend(1, len(text), line)
                if not node.bare:
                    _check_tag(event)
                    if "\0" in text:
                        raise _Unreadable(line, _NUL)
                if event.anchor is not None:
                    anchors[event.anchor] = node, 1, len(text), 0
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                line = event.start_mark.line + 1
                if len(stack) > MAX_DEPTH:
                    raise _Unreadable(line, _TOO_DEEP)
                _check_tag(event)
                inside = {} if kind is events.MappingStartEvent else []
                stack.append(_Open(Node(inside, file, line), key, event.anchor, self._values, self._chars))
                self._spend(1, 0, line)
                key = None
                continue
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                done = stack.pop()
                node, key = done.node, done.key
                if done.merges and isinstance(inside, dict):
                    node.value = _merged(inside)
                if done.anchor is not None:
                    size = self._values - done.values_before, self._chars - done.chars_before
                    anchors[done.anchor] = node, *size, done.height
                stack[-1].height = max(stack[-1].height, done.height + 1)
                inside = stack[-1].node.value  # type: ignore[assignment]
            elif kind is events.AliasEvent:
                line = event.start_mark.line + 1
                if event.anchor not in anchors:
                    raise _Unreadable(line, f"the alias *{safe_text(event.anchor)} has no finished anchor above it")
                anchored, values, chars, height = anchors[event.anchor]
                self._spend(values, chars, line)
                if len(stack) + height > MAX_DEPTH + 1:
                    raise _Unreadable(line, _TOO_DEEP)
                stack[-1].height = max(stack[-1].height, height + 1)
                node = Node(anchored.value, file, line, anchored.bare, anchored.end)
            else:
                continue

            if isinstance(inside, list):
                inside.append(node)
            elif key is None:
                key = node
            else:
                name = key.value
                if not isinstance(name, str):
                    raise _Unreadable(key.line, "a key must be text, not a list or a mapping")
                node.line = key.line
                if name == "<<" and key.bare:
                    stack[-1].merges = True
                if inside.setdefault(name, node) is not node and len(self.faults) <= MAX_FAULTS:
                    cause = f"is written twice; the first is on line {inside[name].line}"
                    self.faults.append(node.remark((*_path(stack), name), cause))
                key = None
        return documents


def original_offsets(text: str, ends: list[int]) -> Iterator[int]:
    """Where nodes end in a file's own text, given their `end`s in rising order."""
    body = text.removeprefix("\ufeff")
    shift = len(text) - len(body)
    escapes = _JSON_ONLY.finditer(text) if _as_yaml(text) != body else iter(())
    escape = next(escapes, None)
    for end in ends:
        while escape and escape.start() < end + shift:
            shift += len(escape[0]) - len(_yaml_escape(escape))
            escape = next(escapes, None)
        yield end + shift


def _path(stack: list[_Open]) -> list[str | int]:
    return [str(inner.key.value) if inner.key else len(outer.node.value) for outer, inner in pairwise(stack[1:])]


def _check_tag(event: Any) -> None:
    if event.ctag is not None and event.tag not in _PLAIN_TAGS:
        cause = f"the YAML tag '{safe_text(event.tag)}' is not supported; put quotes around text that starts with '!'"
        raise _Unreadable(event.start_mark.line + 1, cause)


def _merged(entries: dict[str, Node]) -> dict[str, Node]:
    sources = entries.pop("<<")
    inherited: dict[str, Node] = {}
    for source in sources.value if isinstance(sources.value, list) else [sources]:
        if not isinstance(source.value, dict):
            raise _Unreadable(sources.line, "the merge key '<<' takes a mapping or a list of mappings")
        for name, node in source.value.items():
            inherited.setdefault(name, node)
    return inherited | entries


def _as_yaml(text: str) -> str:
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith("{") and _JSON_ONLY.search(text):
        try:
            msgspec.json.decode(text, type=msgspec.Raw)
        except (msgspec.DecodeError, RecursionError):
            return text
        return _JSON_ONLY.sub(_yaml_escape, text)
    return text


def _yaml_escape(match: re.Match[str]) -> str:
    character = json.loads(f'"{match[0]}"')
    return f"\\U{ord(character):08X}"


def _syntax_cause(error: MarkedYAMLError, data: bytes) -> str:
    cause = f"is not valid YAML or JSON: {error.problem}"
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    line = b"".join(data.splitlines()[error.problem_mark.line :][:1])
    if line.lstrip(b" ").startswith(b"\t"):
        return f"{cause}; indent with spaces, not tabs"
    if "unexpected ':'" in error.problem:
        return f"{cause}; put a space after the colon, or quotes around the text"
    if "mapping values" in error.problem or "alias" in (error.context or ""):
        return f"{cause}; check the indentation, and put quotes around text that holds ': ' or starts with '*'"
    return cause
