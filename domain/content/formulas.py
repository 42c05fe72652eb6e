"""Whole-number formulas over a template's parameters: their value, and the range that it can lie in."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

from questledger.domain.content.expressions import COMPARISONS, INVALID_EXPRESSION, Expression, ExpressionNode, parse
from questledger.domain.content.suggestions import near_ids
from questledger.domain.content.values import MAX_QUANTITY, Amount, ContentId, Parameter, Range, content_id

# What was rolled for each parameter.
ParameterValues = Mapping[ContentId, int | str]

_ARITHMETIC: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "negative": operator.neg,
    "min": min,
    "max": max,
}
_CONDITIONS: dict[str, Callable[..., bool]] = {
    **COMPARISONS,
    "and": lambda left, right: bool(left and right),
    "or": lambda left, right: bool(left or right),
    "not": operator.not_,
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **_ARITHMETIC,
    **_CONDITIONS,
    "if": lambda condition, then, otherwise: then if condition else otherwise,
}
_TRUTH = Range(0, 1)

# The values that part of a formula can have: a range of numbers, or a set of texts.
_Possible = Range | frozenset[str]


def value_of(formula: str, values: ParameterValues) -> int:
    """The result of a formula that `span_of` accepts."""
    results: list[Any] = []
    for operation, operands, value, _ in _parsed(formula).nodes:
        if operation == "outcome":
            results.append(values[content_id(value[1])])
        else:
            results.append(_OPERATIONS[operation](*[results[each] for each in operands]) if operands else value)
    return int(results[-1])


def span_of(amount: Amount | Range, parameters: Mapping[ContentId, Parameter] = {}) -> Range:
    """A range that holds every value of an amount. Raises `Refused` for a formula that could fail."""
    if isinstance(amount, int):
        return Range(amount, amount)
    if isinstance(amount, Range):
        return amount
    if amount.formula is None:
        assert amount.min is not None and amount.max is not None
        return Range(amount.min, amount.max)
    expression, possible = _parsed(amount.formula), list[_Possible]()
    for node in expression.nodes:
        try:
            possible.append(_possible(node, [possible[each] for each in node.operands], parameters))
        except ValueError as fault:
            raise expression.refusal(INVALID_EXPRESSION, str(fault), node.position) from None
    if not isinstance(span := possible[-1], Range):
        raise expression.refusal(INVALID_EXPRESSION, "The result is text, and must be a number.", 0)
    return span


def parameters_in(formula: str) -> set[ContentId]:
    """The parameters that a formula reads."""
    return {content_id(node.value[1]) for node in _parsed(formula).nodes if node.operation == "outcome"}


@lru_cache(maxsize=16_384)
def _parsed(formula: str) -> Expression:
    return parse(formula, "the formula", allows_text=True)


def _possible(node: ExpressionNode, operands: list[_Possible], parameters: Mapping[ContentId, Parameter]) -> _Possible:
    operation, numbers = node.operation, [each for each in operands if isinstance(each, Range)]
    if operation == "outcome":
        return _values_of(content_id(node.value[1]), parameters)
    if operation == "constant":
        if isinstance(node.value, float):
            raise ValueError("A formula uses whole numbers. For a share, multiply and then divide with //.")
        return frozenset({node.value}) if isinstance(node.value, str) else _checked([int(node.value)])
    if operation not in _OPERATIONS:
        raise ValueError(f"A formula has + - * //, min, max and conditionals, but not {operation}.")
    if len(numbers) < len(operands):
        texts = [each for each in operands if isinstance(each, frozenset)]
        if numbers or operation not in ("==", "!="):
            raise ValueError("Text can only be compared with text, by == or !=.")
        if texts[0].isdisjoint(texts[1]):
            left, right = (", ".join(sorted(each)[:5]) for each in texts)
            raise ValueError(f"These are never equal: one side is {left}, and the other {right}.")
    if operation in _CONDITIONS:
        return _TRUTH
    if operation == "if":
        return _checked([end for each in numbers[1:] for end in (each.min, each.max)])
    if operation == "//" and numbers[1].min <= 0 <= numbers[1].max:
        raise ValueError("This could divide by zero. Write max(1, ...) around the divisor.")
    # Each of these operations has its least and greatest result at the ends of its operands' ranges.
    return _checked([_ARITHMETIC[operation](*ends) for ends in product(*((each.min, each.max) for each in numbers))])


def _values_of(name: ContentId, parameters: Mapping[ContentId, Parameter]) -> _Possible:
    if (parameter := parameters.get(name)) is None:
        near = near_ids(name[:40], parameters)
        raise ValueError(f"There is no parameter {name[:40]!r}." + (f" Try {', '.join(near)}." if near else ""))
    if isinstance(parameter, Range):
        return parameter
    if len(numbers := [each for each in parameter if isinstance(each, int)]) == len(parameter):
        return _checked(numbers)
    if numbers:
        raise ValueError(f"The parameter {name!r} has both numbers and text.")
    return frozenset(map(str, parameter))


def _checked(values: list[int]) -> Range:
    if max(map(abs, values)) > MAX_QUANTITY:
        raise ValueError(f"This could pass {MAX_QUANTITY:,}.")
    return Range(min(values), max(values))
