"""Evaluation of a plan in numpy. A world in which a value is undefined carries the cause along with it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from questledger.domain.content.expressions import COMPARISONS, reference
from questledger.domain.outcomes.contexts import Column, widened
from questledger.domain.outcomes.plans import Plan
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

UNDEFINED_RESULT = RefusalCode("undefined_result", RefusalKind.INVALID)
EMPTY_CONDITION = RefusalCode("empty_condition", RefusalKind.INVALID)

# Worlds are taken in slices, so that the results still needed at any step stay near this many values.
_SLICE_VALUES = 2**22
_SLICE_WORLDS = 2**17

# Values, and where some are undefined: for each world 0, or 1 + the index of the step at fault.
_Term = tuple[Any, Column | None]

_WHOLE: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "//": np.floor_divide,
    "%": np.remainder,
    "**": np.power,
    "negative": np.negative,
    "abs": np.absolute,
}
_ARITHMETIC: dict[str, np.ufunc] = {
    **_WHOLE,
    "/": np.divide,
    "sqrt": np.sqrt,
    "log": np.log,
    "exp": np.exp,
    "floor": np.floor,
    "ceil": np.ceil,
}
_DIVISION = "it divides by zero, or a number is too large to divide exactly"
_CAUSES = {"/": "it divides by zero or overflows", "//": _DIVISION, "%": _DIVISION}


def evaluate(
    plan: Plan, columns: Mapping[str, Mapping[str, Column]], worlds: int, result: int, given: int | None
) -> Column:
    """The result's value in each world where `given` holds. Refuses if any of those is undefined."""
    released, most_held = _lifetimes(plan, result, given)
    size = min(max(_SLICE_VALUES // most_held, 256), _SLICE_WORLDS)
    kept: list[Column] = []
    faults: list[Column] = []
    with np.errstate(all="ignore"):
        for start in range(0, worlds, size):
            count = min(size, worlds - start)
            terms = _run(plan, columns, slice(start, start + count), released)
            values, fault = terms[result]
            if given is not None:
                condition, condition_fault = terms[given]
                holds = _broadcast(_truth(condition), count)
                fault = _first(condition_fault, None if fault is None else fault * holds)
            values = _broadcast(values, count)
            kept.append(values if given is None else values.compress(holds))
            if fault is not None:
                faults.append(_broadcast(fault, count))
    if faults and (causes := np.concatenate(faults)).any():
        raise _undefined(plan, causes[causes > 0], worlds)
    selected = kept[0] if len(kept) == 1 else np.concatenate(kept)
    if not len(selected):
        raise EMPTY_CONDITION(f"`given` holds in none of the {worlds:,} worlds, so there is nothing to measure.")
    return selected


def _lifetimes(plan: Plan, *results: int | None) -> tuple[list[list[int]], int]:
    """For each step, the earlier ones that nothing needs after it. And the most results that are held at once."""
    released, needed, most = [], set(results), 1
    for index in reversed(range(len(plan.steps))):
        operands = plan.steps[index][1]
        released.append([operand for operand in operands if operand not in needed])
        needed.update(operands)
        most = max(most, len(needed))
        needed.discard(index)
    return released[::-1], most


def _run(
    plan: Plan, columns: Mapping[str, Mapping[str, Column]], worlds: slice, released: list[list[int]]
) -> list[_Term]:
    terms: list[_Term] = []
    for number, (operation, operands, value) in enumerate(plan.steps, 1):
        if operation == "outcome":
            values = columns[value[0]][value[1]][worlds]
            terms.append((values, _fault(np.isnan(values), number) if values.dtype.kind == "f" else None))
        elif operation == "constant":
            terms.append((np.array(value), None))
        elif operation in COMPARISONS:
            (left, left_fault), (right, right_fault) = terms[operands[0]], terms[operands[1]]
            # Beside a Python number, a narrow column is compared as it is and not widened first.
            compared = COMPARISONS[operation](left, right if right.ndim else right.item())
            terms.append((compared, _first(left_fault, right_fault)))
        elif operation in _ARITHMETIC:
            terms.append(_calculate(operation, [terms[index] for index in operands], number))
        else:
            terms.append(_CHOICES[operation](*map(terms.__getitem__, operands)))
        for index in released[number - 1]:
            terms[index] = (None, None)
    return terms


def _calculate(operation: str, operands: list[_Term], number: int) -> _Term:
    inherited = operands[0][1] if len(operands) == 1 else _first(operands[0][1], operands[1][1])
    inputs = [values for values, _ in operands]
    function = _ARITHMETIC[operation]
    whole = operation in _WHOLE and all(values.dtype.kind != "f" for values in inputs)
    if whole and operation in ("+", "-", "*") and all(_is_small(values) for values in inputs):
        return function(*inputs, dtype=np.int64), inherited
    real = function(*(values.astype(np.float64, copy=False) for values in inputs))
    broken = ~np.isfinite(real)
    # The float result shows whether 64-bit integers would overflow. If they would, it is kept.
    exact = whole and not (operation == "**" and inputs[1].min() < 0)
    if exact and np.max(np.abs(real), initial=0, where=~broken) < 2.0**63 - 2.0**20:
        return function(*map(widened, inputs)), _first(inherited, _fault(broken, number))
    if operation in ("//", "%"):
        broken = broken | (np.abs(widened(inputs[0])) > 2**53)
    return real, _first(inherited, _fault(broken, number))


def _is_small(values: Any) -> bool:
    return bool(values.itemsize <= 4 or (values.min() >= -(2**31) and values.max() < 2**31))


def _truth(values: Any) -> Any:
    return values if values.dtype.kind == "b" else values != 0


def _broadcast(values: Any, count: int) -> Column:
    return values if values.ndim else np.full(count, values)


def _fault(broken: Any, number: int) -> Column | None:
    return np.where(broken, np.int32(number), np.int32(0)) if broken.any() else None


def _first(left: Column | None, right: Column | None) -> Column | None:
    if left is None or right is None:
        return right if left is None else left
    return np.where(left, left, right)


def _if(condition: _Term, yes: _Term, no: _Term) -> _Term:
    holds, fault = _truth(condition[0]), None
    if yes[1] is not None or no[1] is not None:
        fault = np.where(holds, 0 if yes[1] is None else yes[1], 0 if no[1] is None else no[1])
    return np.where(holds, yes[0], no[0]), _first(condition[1], fault)


def _logic(left: _Term, right: _Term, decisive: bool) -> _Term:
    """`or` when true is decisive, `and` when false is. As in Python, the result is one of the operands."""
    truths = left[0].dtype.kind == right[0].dtype.kind == "b"
    if truths and left[1] is None and right[1] is None:
        return (left[0] | right[0] if decisive else left[0] & right[0]), None
    values, fault = _if(left, left, right) if decisive else _if(left, right, left)
    if truths and fault is not None:
        # A decisive right side settles the result whatever the left side would have been.
        settled = (right[0] == decisive) & (True if right[1] is None else right[1] == 0)
        return np.where(settled, decisive, values), np.where(settled, 0, fault)
    return values, fault


def _missing(term: _Term) -> _Term:
    return np.array(False) if term[1] is None else term[1] > 0, None


_CHOICES: dict[str, Callable[..., _Term]] = {
    "if": _if,
    "and": lambda left, right: _logic(left, right, False),
    "or": lambda left, right: _logic(left, right, True),
    "not": lambda term: (~_truth(term[0]), term[1]),
    "min": lambda left, right: (np.minimum(left[0], right[0]), _first(left[1], right[1])),
    "max": lambda left, right: (np.maximum(left[0], right[0]), _first(left[1], right[1])),
    "missing": _missing,
    "coalesce": lambda first, second: first if first[1] is None else _if(_missing(first), second, (first[0], None)),
}


def _advice_on_missing(plan: Plan, scope_id: str, outcome_id: str) -> str:
    """A time that is missing because the run ended first is censored: dropping it or using 0 biases the answer."""
    if not outcome_id.startswith("days_to_"):
        return (
            "If they are missing by chance, leave those worlds out with given `not missing(...)`. Otherwise give them "
            "a value with coalesce(...): for the time of something that never happened, one past the end of the run"
        )
    if plan.is_stored(scope_id, restricted_id := f"restricted_{outcome_id}"):
        restricted = f"`{reference(restricted_id)}`, which counts them as the day after the last"
    else:
        restricted = f"`coalesce({reference(outcome_id)}, N)`, with N the day after the last"
    return (
        "Those players did not get there within the run, so they are later than all the others. "
        f"Ask for {restricted}. Its mean is then restricted to the run, "
        "and a quantile past the last day means not within the run"
    )


def _undefined(plan: Plan, causes: Column, worlds: int) -> Refused:
    index = int(causes[0]) - 1
    operation, _, value = plan.steps[index]
    if operation == "outcome":
        cause = f"{value[1]!r} has missing values. {_advice_on_missing(plan, *value)}"
    else:
        reason = _CAUSES.get(operation, f"{operation!r} has no finite result")
        cause = f"{reason}. Leave those worlds out with `given`, or give them a value with coalesce(...)"
    expression, position = plan.places[index]
    return expression.refusal(
        UNDEFINED_RESULT,
        f"The answer is undefined in {len(causes):,} of {worlds:,} worlds: {cause}.",
        position,
        undefined_worlds=len(causes),
    )
