"""Numbers as people and spreadsheets write them: either decimal mark, grouped digits, percentages and exponents."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property

from questledger.adapters.files.text import UNREADABLE_TABLE

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
NUMBER_LIKE = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,\s'\u2019]*(e[-+]?\d+)?[%)]?|[-+]?inf(inity)?|true|false", re.I)

_BOOLEANS = {"true": 1, "false": 0}
_MAX_CHARS = 400
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other}\s'\u2019]\d{{3}})+)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:e(?P<exponent>[-+]?\d{{1,3}}))?(?P<percent>\s?%)?"
    )
    for mark, other in (".,", ",.")
}


class NumberReader:
    """Reads the numbers of one table. Unless `decimal_mark` is given, the mark is inferred from `cells`.

    With `whole_only`, a cell that holds a fraction is a mistake, so it is no evidence of the mark.
    """

    def __init__(
        self,
        cells: Callable[[], Iterable[str]],
        decimal_mark: str | None = None,
        *,
        comma_separated: bool = False,
        whole_only: bool = False,
    ) -> None:
        self._cells = cells
        self._given_mark = decimal_mark
        self._comma_separated = comma_separated
        self._whole_only = whole_only

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark of the first number that can be read only one way. Reads the table up to there."""
        if self._given_mark:
            return self._given_mark
        for cell in self._cells():
            if ("." in cell or "," in cell) and len(readings := _readings(_normalized(cell))) == 1:
                ((mark, value),) = readings.items()
                if not self._whole_only or _is_whole(value):
                    return mark
        return None

    def number(self, cell: str, line: int, column: str) -> int | float | None:
        """The cell's number: an int if it is written as one, 1 or 0 for TRUE or FALSE, None if it is missing."""
        text = _normalized(cell)
        if text in MISSING:
            return None
        if text.lstrip("+-") in ("inf", "infinity"):
            return float("-inf" if text[0] == "-" else "inf")
        value = self._value(cell, line, column, whole=False)
        if value is None:
            raise _refusal(cell, line, column, "is not a number")
        return int(value) if value.as_tuple().exponent == 0 and "e" not in text else float(value)

    def whole_number(self, cell: str, line: int, column: str) -> int | None:
        """The cell's whole number, or None if it holds anything else. Refuses one whose value is in doubt."""
        value = self._value(cell, line, column, whole=True)
        if value is None or not _is_whole(value):
            return None
        if value and int(value.as_tuple().exponent) > 0:
            raise _refusal(cell, line, column, "may have been rounded by a spreadsheet. Save it with all its digits")
        return int(value)

    def _value(self, cell: str, line: int, column: str, *, whole: bool) -> Decimal | None:
        text = _normalized(cell)
        if text in _BOOLEANS:
            return Decimal(_BOOLEANS[text])
        readings = _readings(text)
        if not readings or not ("." in text or "," in text):
            return readings.get(".")
        if whole and not any(map(_is_whole, readings.values())):
            return None
        mark = self.decimal_mark
        if len(readings) == 2:
            if not whole and mark is None and self._comma_separated and "," not in text:
                mark = "."
            # Counts are seldom written with three decimals, so another cell is too little to read 12.000 as 12.
            if mark is None or (whole and not self._given_mark and mark in text):
                raise _refusal(
                    cell,
                    line,
                    column,
                    "could have decimals or thousands. Give `--decimal-mark`, or save without digit grouping",
                )
        if mark and mark not in readings:
            raise _refusal(cell, line, column, f"is not a number in a file whose decimal mark is {mark!r}")
        return readings[mark or next(iter(readings))]


def _normalized(cell: str) -> str:
    text = cell.strip().lower().replace("\u2212", "-")
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _readings(text: str) -> dict[str, Decimal]:
    """The text's value under each decimal mark that fits it."""
    readings = {}
    for mark, spelling in _SPELLINGS.items():
        found = spelling.fullmatch(text) if len(text) <= _MAX_CHARS else None
        if found and (found["whole"] or found["fraction"]):
            whole = re.sub(r"\D", "", found["whole"])
            # Nothing groups the digits before an exponent, so 1.200E+03 has decimals.
            if found["exponent"] and whole != found["whole"]:
                continue
            exponent = int(found["exponent"] or 0) - (2 if found["percent"] else 0)
            readings[mark] = Decimal(f"{found['sign']}{whole}.{found['fraction'] or ''}e{exponent}")
    return readings


def _is_whole(value: Decimal) -> bool:
    return value == value.to_integral_value()


def _refusal(cell: str, line: int, column: str, cause: str) -> Exception:
    return UNREADABLE_TABLE(f"Line {line}, column {column!r}: {cell.strip()[:40]!r} {cause}.", line=line, column=column)
