"""Reads a scalar's text as the type that is wanted, so that an id such as `no` or `007` stays text."""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from questledger.adapters.packs.yaml_tree import Node
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.content.values import MAX_ID_CHARS, ContentId, content_id

_INTEGER = re.compile(r"[-+]?[0-9]+(?:_[0-9]{3})*")
_FRACTION = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|nan)", re.IGNORECASE)
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_MAX_DIGITS = 20


class ScalarError(Exception):
    """A scalar is not of the wanted type. Without a message, saying what was expected is enough."""


class Scalar(NamedTuple):
    """What to call a type, and how to parse it from text that was bare or quoted."""

    expected: str
    parse: Callable[[str, bool], Any]


def describe(node: Node) -> str:
    """Name what was written, for a fault."""
    if not isinstance(node.value, str):
        return "a list" if isinstance(node.value, list) else "a mapping"
    if node.is_empty:
        return "an empty value"
    return f"'{safe_text(node.value)}'" if node.bare else f"the text '{safe_text(node.value)}'"


def plain_value(text: str, bare: bool) -> str | bool | int | float:
    """What a scalar means where no type is asked for."""
    if not bare:
        return text
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if _INTEGER.fullmatch(text):
        if len(text.lstrip("+-").replace("_", "")) > _MAX_DIGITS:
            raise ScalarError(f"a number has at most {_MAX_DIGITS} digits")
        return int(text)
    is_fraction = _FRACTION.fullmatch(text)
    if _NOT_FINITE.fullmatch(text) or (is_fraction and not math.isfinite(float(text))):
        raise ScalarError(f"'{safe_text(text)}' is not a finite number")
    return float(text) if is_fraction else text


def scalar_for(annotations: list[Any]) -> Scalar:
    """How to read the scalar types of one union. Each text is parsed once."""
    if len(annotations) == 1:
        only = _scalar(annotations[0])
        return Scalar(only.expected, cache(only.parse))
    scalars = [_scalar(annotation) for annotation in annotations]
    kinds = [type(_info(annotation)) for annotation in annotations]
    by_kind = dict(zip(kinds, scalars, strict=True))
    textual = [scalar for kind, scalar in by_kind.items() if kind not in (inspect.BoolType, *_NUMBERS)]

    def parse(text: str, bare: bool) -> Any:
        value = plain_value(text, bare)
        if isinstance(value, str):
            fitting = textual
        elif isinstance(value, bool):
            fitting = [by_kind[inspect.BoolType]] if inspect.BoolType in by_kind else textual
        else:
            fitting = [by_kind[kind] for kind in _NUMBERS if kind in by_kind] or textual
        if not fitting:
            raise ScalarError
        try:
            return fitting[0].parse(text, bare)
        except ScalarError:
            if isinstance(value, float) and textual and inspect.FloatType not in by_kind:
                raise ScalarError(
                    f"{safe_text(text)} is not a whole number; put quotes around it if it is text"
                ) from None
            raise

    return Scalar(", ".join(scalar.expected for scalar in scalars), cache(parse))


_NUMBERS = (inspect.FloatType, inspect.IntType)


def _info(annotation: Any) -> inspect.Type:
    info = inspect.type_info(annotation)
    return info.type if isinstance(info, inspect.Metadata) else info


def _scalar(annotation: Any) -> Scalar:
    if annotation is ContentId:
        return Scalar("an id", _parse_id)
    match info := _info(annotation):
        case inspect.IntType() | inspect.FloatType():
            return _number(info)
        case inspect.BoolType():
            return Scalar("true or false", _parse_bool)
        case inspect.DateTimeType():
            return Scalar("a date or time such as 2030-12-24 or 2030-12-24T18:00:00", _parse_time)
        case inspect.TimeDeltaType():
            return Scalar("a duration in days, hours, minutes or seconds such as P7D, PT2H or PT1M30S", _parse_duration)
        case inspect.LiteralType():
            return _choice({str(value): value for value in info.values})
        case inspect.EnumType():
            return _choice({str(member.value): member for member in info.cls})

    def parse(text: str, bare: bool) -> Any:
        try:
            return msgspec.convert(text, annotation)
        except msgspec.ValidationError as error:
            raise ScalarError(str(error)) from None

    return Scalar("text", parse)


def _parse_id(text: str, bare: bool) -> ContentId:
    name = content_id(text)
    if not 0 < len(name) <= MAX_ID_CHARS or not name.isprintable():
        raise ScalarError(f"an id is 1 to {MAX_ID_CHARS} printable characters")
    return name


def _parse_bool(text: str, bare: bool) -> bool:
    if not bare or text not in _BOOLEANS:
        raise ScalarError
    return _BOOLEANS[text]


def _parse_time(text: str, bare: bool) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ScalarError from None
    # RFC 3339, in which packs are stored, has no seconds in an offset.
    if (moment.utcoffset() or timedelta(0)) % timedelta(minutes=1):
        raise ScalarError
    return moment


def _parse_duration(text: str, bare: bool) -> timedelta:
    try:
        return msgspec.convert(text, timedelta)
    except msgspec.ValidationError:
        raise ScalarError from None


def _number(info: inspect.IntType | inspect.FloatType) -> Scalar:
    whole = isinstance(info, inspect.IntType)

    def parse(text: str, bare: bool) -> int | float:
        # Exporters write 5.0 for 5. Longer tails are refused, since 5.000 is five thousand in much of the world.
        number = plain_value(text.removesuffix(".0") if whole else text, bare)
        if isinstance(number, str | bool) or (whole and isinstance(number, float)):
            raise ScalarError
        for words, bound, fits in (
            ("at least", info.ge, operator.ge),
            ("above", info.gt, operator.gt),
            ("at most", info.le, operator.le),
            ("below", info.lt, operator.lt),
        ):
            if bound is not None and not fits(number, bound):
                raise ScalarError(f"must be {words} {bound}, not {number}")
        return number if whole else float(number)

    return Scalar("a whole number" if whole else "a number", parse)


def _choice(choices: dict[str, Any]) -> Scalar:
    expected = "one of " + ", ".join(choices)
    suggester = Suggester(choices)

    def parse(text: str, bare: bool) -> Any:
        if text not in choices:
            raise ScalarError(f"expected {expected}, not '{safe_text(text)}'{suggester.hint(text)}")
        return choices[text]

    return Scalar(expected, parse)
