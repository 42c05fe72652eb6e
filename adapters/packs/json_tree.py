"""Builds a tree from JSON, without positions. The YAML parser is slower, and refuses some JSON, such as long keys."""

import json
from typing import Any

import msgspec

from questledger.adapters.packs.yaml_tree import MAX_DEPTH, TOO_DEEP, Budget, Node, Unreadable, checked_text

_WORDS = {None: "null", True: "true", False: "false"}


class RepeatedKey(Exception):
    """An object has a key twice."""


def is_json(text: str) -> bool:
    """Whether a text is one JSON value."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def json_tree(text: str, file: str, budget: Budget) -> Node:
    """The tree of a text that `is_json`."""

    def string(value: str) -> str:
        budget.spend(1, len(value), None)
        return value if value.isprintable() else checked_text(value, None)

    def node(value: Any, depth: int) -> Node:
        kind = type(value)
        if kind is str:
            return Node(string(value), file, None)
        if kind is not tuple and kind is not list:
            return Node(string(value.decode() if kind is bytes else _WORDS[value]), file, None, True)
        if depth > MAX_DEPTH:
            raise Unreadable(None, TOO_DEEP)
        budget.spend(1, 0, None)
        if kind is list:
            return Node([node(entry, depth + 1) for entry in value], file, None)
        entries = {string(key): node(entry, depth + 1) for key, entry in value}
        if len(entries) < len(value):
            raise RepeatedKey
        return Node(entries, file, None)

    try:
        # Objects become tuples of pairs, and numbers become bytes, so that both stay as they were written.
        return node(json.loads(text, object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode), 1)
    except RecursionError:
        raise Unreadable(None, TOO_DEEP) from None
