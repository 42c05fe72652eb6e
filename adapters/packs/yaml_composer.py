"""Builds trees from YAML events. The library's own composer has no limits, and would resolve scalars."""

import re
from collections.abc import Iterator
from typing import Any

from yaml import events

from questledger.adapters.packs.yaml_events import yaml_events
from questledger.adapters.packs.yaml_tree import (
    MAX_DEPTH,
    MAX_FAULTS,
    TOO_DEEP,
    Budget,
    Node,
    Remark,
    Unreadable,
    checked_text,
    forbidden_cause,
)
from questledger.domain.content.validation.findings import FieldPath, safe_text

_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_CORE}str")
_TAGS = (*_TEXT_TAGS, *(_CORE + kind for kind in ("int", "float", "bool", "null", "map", "seq")))
_ONLY_IN_QUOTES = re.compile(r"[\x7f-\x84\x86-\x9f]")


class YamlComposer:
    """Reads one text, whose line ends must be `\\n`. Keys that are written twice are added to `faults`."""

    def __init__(self, text: str, file: str, budget: Budget, faults: list[Remark]) -> None:
        self._text = text
        self._events = yaml_events(text)
        self._file = file
        self._budget = budget
        self._faults = faults
        self._deepest = 0
        # Each anchor's node, and the values, characters and levels of nesting that a use of it adds.
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}

    def documents(self) -> list[Node]:
        """The root of each document."""
        return [self._node(event, ()) for event in self._events if isinstance(event, events.NodeEvent)]

    def _entries(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _node(self, event: Any, at: FieldPath) -> Node:
        if event.anchor is None:
            return self._content(event, at)
        if isinstance(event, events.AliasEvent):
            return self._alias(event, len(at))
        budget = self._budget
        values, chars, deepest, self._deepest = budget.values, budget.chars, self._deepest, len(at)
        node = self._content(event, at)
        self._anchors[event.anchor] = node, budget.values - values, budget.chars - chars, self._deepest - len(at)
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, at: FieldPath) -> Node:
        line, start, end = event.start_mark.line + 1, event.start_mark.index, event.end_mark.index
        tag = event.tag
        if tag and tag not in _TAGS:
            cause = f"the YAML tag '{safe_text(tag)}' is not supported; put quotes around text that starts with '!'"
            raise Unreadable(line, cause)
        if isinstance(event, events.ScalarEvent):
            text, is_plain = event.value, not event.style
            if not text.isprintable():
                text = checked_text(text, line)
                if is_plain and (found := _ONLY_IN_QUOTES.search(text)):
                    raise Unreadable(line, forbidden_cause(found[0]))
            if self._ends_in_indicator(event):
                raise Unreadable.syntax(line, "put a space after the colon, or quotes around the text")
            self._budget.spend(1, len(text), line)
            return Node(text, self._file, line, tag not in _TEXT_TAGS if tag else is_plain, end, start)
        self._reach(len(at) + 1, line)
        self._budget.spend(1, 0, line)
        if isinstance(event, events.MappingStartEvent):
            return Node(self._mapping(at), self._file, line, start=start)
        return Node([self._node(entry, (*at, index)) for index, entry in enumerate(self._entries())], self._file, line)

    def _mapping(self, at: FieldPath) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merges = False
        for event in self._entries():
            if isinstance(event, events.ScalarEvent) and self._ends_in_indicator(event):
                event.value = event.value[:-1].rstrip(" \t")
            key = self._node(event, (*at, ""))
            if not isinstance(name := key.value, str):
                raise Unreadable(key.line, "a key must be text, not a list or a mapping")
            value = self._node(next(self._events), (*at, name))
            value.line = key.line
            if (first := entries.setdefault(name, value)) is not value and len(self._faults) <= MAX_FAULTS:
                self._faults.append(value.remark((*at, name), f"is written twice; the first is on line {first.line}"))
            merges |= name == "<<" and key.bare
        return _merged(entries) if merges else entries

    def _ends_in_indicator(self, scalar: Any) -> bool:
        """Whether the parser took a colon that is syntax for text, as it does in `{gold:, gems:}`."""
        return scalar.value[-1:] == ":" and self._text.startswith((":,", ":]", ":}"), scalar.end_mark.index - 1)

    def _alias(self, event: Any, depth: int) -> Node:
        name, line = event.anchor, event.start_mark.line + 1
        if name not in self._anchors:
            cause = f"the alias *{safe_text(name)} has no finished anchor above it"
            raise Unreadable(line, f"{cause}; put quotes around text that starts with '*'")
        anchored, values, chars, height = self._anchors[name]
        self._budget.spend(values, chars, line)
        self._reach(depth + height, line)
        return Node(anchored.value, self._file, line, anchored.bare, anchored.end, anchored.start)

    def _reach(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(line, TOO_DEEP)
        self._deepest = max(depth, self._deepest)


def _merged(entries: dict[str, Node]) -> dict[str, Node]:
    sources = entries.pop("<<")
    inherited: dict[str, Node] = {}
    for source in sources.value if isinstance(sources.value, list) else [sources]:
        if not isinstance(source.value, dict):
            raise Unreadable(sources.line, "the merge key '<<' takes a mapping or a list of mappings")
        for name, node in source.value.items():
            inherited.setdefault(name, node)
    return inherited | entries
