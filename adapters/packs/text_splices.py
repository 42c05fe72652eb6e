"""Writes translations into a pack file, and leaves its comments, order, anchors and line ends as they are."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from questledger.adapters.packs.files import decoded
from questledger.adapters.packs.json_tree import is_json
from questledger.adapters.packs.sources import original_offsets
from questledger.adapters.packs.yaml_tree import Node
from questledger.domain.content.texts import DEFAULT_LOCALE, locale_tag

# A node begins with its anchor, which stays.
_ANCHOR = re.compile(r"(?:&[\w-]+(?:\s|#.*)+)?")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
# What YAML would refuse, or read as a line break.
_NEEDS_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

_Splice = tuple[int, int, str]


def with_texts(file: Path, edits: list[tuple[Node, str, str]]) -> bytes:
    """A file's bytes once each of these texts has the given words in the given locale."""
    text, encoding = decoded(file.read_bytes())
    by_node: dict[int, tuple[Node, dict[str, str]]] = {}
    for node, locale, words in edits:
        by_node.setdefault(node.start, (node, {}))[1][locale] = words
    source = _Source(text, [node for node, _ in by_node.values()])
    pieces, kept = [], 0
    for start, end, new in sorted(each for node, words in by_node.values() for each in source.splices(node, words)):
        pieces += [text[kept:start], new]
        kept = end
    return "".join([*pieces, text[kept:]]).encode(encoding)


class _Source:
    """A file's text, and where some nodes are in it."""

    def __init__(self, text: str, nodes: list[Node]) -> None:
        self._text = text
        self._is_json = is_json(text.removeprefix("\ufeff"))
        self._line_end = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        parts = [each for node in nodes for each in (node, *_translations(node).values())]
        marks = sorted({mark for each in parts for mark in (each.start, each.end)})
        self._offsets = dict(zip(marks, original_offsets(text, marks), strict=True))

    def splices(self, node: Node, words: dict[str, str]) -> Iterator[_Splice]:
        """Replace a translation that is written, and add any other after the last."""
        if isinstance(node.value, str):
            every = {DEFAULT_LOCALE: node.value} | words
            entries = ", ".join(map(self._entry, every, every.values()))
            yield *self._span(node), f"{{{entries}}}" if len(every) > 1 else _quoted(every[DEFAULT_LOCALE])
            return
        written, added = _translations(node), []
        for locale, each in words.items():
            if old := written.get(locale_tag(locale)):
                yield *self._span(old), _quoted(each)
            else:
                added.append(self._entry(locale, each))
        if added:
            yield self._addition(self._span(node)[0], max(self._span(each)[1] for each in written.values()), added)

    def _addition(self, start: int, last_end: int, entries: list[str]) -> _Splice:
        text = self._text
        if text[start] == "{":
            return last_end, last_end, "".join(f", {entry}" for entry in entries)
        indent = " " * (start - max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) - 1)
        end = _end_of(_REST_OF_LINE, text, last_end)
        return end, end, "".join(self._line_end + indent + entry for entry in entries)

    def _span(self, node: Node) -> tuple[int, int]:
        start = _end_of(_ANCHOR, self._text, self._offsets[node.start])
        # A block scalar takes in the line ends that follow it.
        return start, start + len(self._text[start : self._offsets[node.end]].rstrip(" \t\r\n"))

    def _entry(self, locale: str, words: str) -> str:
        return f"{_quoted(locale) if self._is_json else locale}: {_quoted(words)}"


def _translations(node: Node) -> dict[str, Node]:
    return {locale_tag(locale): each for locale, each in node.value.items()} if isinstance(node.value, dict) else {}


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


def _quoted(words: str) -> str:
    """A string that JSON and YAML read alike."""
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(words, ensure_ascii=False))
