"""Replies as objects. Each is decoded when it is first read, so a caller pays only for what it uses."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from inspect import get_annotations
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import msgspec


class Model:
    """A read-only view of a JSON object. It keeps fields and values that are newer than this client."""

    __slots__ = ("_json",)

    def __init__(self, json: dict[str, Any] | bytes) -> None:
        self._json = json

    def __init_subclass__(cls) -> None:
        for name in get_annotations(cls):
            setattr(cls, name, _field(cls, name, vars(cls).get(name)))

    def to_dict(self) -> dict[str, Any]:
        """The JSON object, as the server sent it."""
        if isinstance(self._json, dict):
            return self._json
        decoded: dict[str, Any] = msgspec.json.decode(self._json)
        self._json = decoded
        return decoded

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_dict()!r})"


def _field(model: type[Model], name: str, default: object) -> property:
    # A field that is named for a keyword, such as `from`, has a trailing underscore.
    key = name.removesuffix("_")
    convert: Callable[[Any], Any] | None = None

    def read(self: Model) -> Any:
        nonlocal convert
        if convert is None:
            convert = converter(get_type_hints(model)[name])
        return None if (value := self.to_dict().get(key, default)) is None else convert(value)

    return property(read)


@cache
def converter(kind: Any) -> Callable[[Any], Any]:
    """The function that turns decoded JSON into a type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is list:
        item = converter(arguments[0])
        return lambda values: list(map(item, values))
    if origin is dict:
        item = converter(arguments[1])
        return lambda values: {name: item(value) for name, value in values.items()}
    if origin in (Union, UnionType):
        choices = {_json_type(each): converter(each) for each in arguments if each is not NoneType}
        return lambda value: choices.get(type(value), _unchanged)(value)
    if kind is datetime:
        return datetime.fromisoformat
    return kind if _is_model(kind) else _unchanged


def _json_type(kind: Any) -> Any:
    return dict if _is_model(kind) else str if kind is datetime else get_origin(kind) or kind


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Model)


def _unchanged(value: Any) -> Any:
    return value
