"""Recognizes the rows that a spreadsheet user adds below the data: totals, averages and notes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from questledger.domain.outcomes.contexts import Column

_TOTAL_WORDS = (
    r"(grand |sub-?)?totals?|sums?|average|(gesamt|zwischen)?summe|(ins)?gesamt|(gesamt)?ergebnis|mittelwert"
    r"|durchschnitt|somme|moyenne|totaux|total g[eé]n[eé]ral|total geral|totale|totaal|totalt|promedio|razem|celkem"
    r"|toplam|yhteensä|összesen|итого|всего|合計|合计|总计|總計|총계|합계"
)
_LABEL = re.compile(rf"({_TOTAL_WORDS})(\s*:.*|\s*\(.*\)|\s+\d+ \w+)?|\(\d+ rows?( affected)?\)|```", re.IGNORECASE)
_TOTAL_WORD = re.compile(rf"\b({_TOTAL_WORDS})\b", re.IGNORECASE)
_CHARACTER_KINDS = (re.compile(r"\d"), re.compile(r"\s"), re.compile(r"[A-Z]"), re.compile(r"[^\x00-\x7f]"))
# A sum of this many values is seldom matched by chance.
_SURE_ADDENDS = 4


def is_footer_label(text: str) -> bool:
    """Whether a text is a label such as `Total` or `(3 rows)`."""
    return _LABEL.fullmatch(text) is not None


class PlayerFooters:
    """Judges each row of a table of players by the rows above it."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()
        self._addends: Counter[str] = Counter()
        self._id_shapes: set[tuple[bool, ...]] = set()

    def is_footer(self, label: str, numbers: Mapping[str, int], *, is_bare: bool, is_set_apart: bool) -> bool:
        """Whether a row is a footer. `is_bare`: it has only a label. `is_set_apart`: it is last, or follows a gap."""
        shape = tuple(bool(kind.search(label)) for kind in _CHARACTER_KINDS)
        if is_footer_label(label):
            return True
        is_only_phrase = " " in label and not any(has_space for _, has_space, *_ in self._id_shapes)
        if self._id_shapes and is_only_phrase and ((is_bare and is_set_apart) or _TOTAL_WORD.search(label)):
            return True
        if numbers and all(self._sums[column] == number for column, number in numbers.items()):
            # Each sign of a footer makes a match less likely to be chance, so fewer addends are needed.
            signs = is_set_apart + (shape not in self._id_shapes)
            if signs and max(self._addends[column] for column in numbers) >= (2 if signs == 2 else _SURE_ADDENDS):
                return True
        self._id_shapes.add(shape)
        for column, number in numbers.items():
            self._sums[column] += number
            self._addends[column] += number != 0
        return False


class ColumnSummary:
    """A column's last value, and running statistics of the values above it."""

    def __init__(self) -> None:
        self.last = float("nan")
        self.count = self.addends = 0
        self.total = self.peak = 0.0
        self.is_whole = True

    def add(self, values: Column) -> None:
        """Take the column's next values."""
        above = np.append(self.last, values[:-1])
        above, self.last = above[np.isfinite(above)], float(values[-1])
        self.count += len(above)
        self.addends += int(np.count_nonzero(above))
        with np.errstate(over="ignore", invalid="ignore"):
            self.total += float(above.sum())
        self.peak = max(self.peak, float(np.abs(above).max(initial=0)))
        self.is_whole = self.is_whole and bool((above == np.rint(above)).all())

    @property
    def ends_in_sum(self) -> bool:
        """Whether the last value is the sum of the others. Fractions may have been rounded for display."""
        return abs(self.last - self.total) <= (0 if self.is_whole else 1e-3 * abs(self.total))

    @property
    def ends_in_mean(self) -> bool:
        """Whether the last value is a fraction that is the mean of the others, more closely than a draw would be."""
        if self.count < 3 or self.last.is_integer() or self.peak - abs(self.last) < 1e-3 * self.peak:
            return False
        error = abs(self.last - self.total / self.count)
        return error <= 0.05 if self.is_whole else self.count >= 10 and error <= 1e-9 * self.peak


def summary_kind(columns: Collection[ColumnSummary]) -> str | None:
    """`sum` or `mean` if the last row is that of the rows above it, in most columns and beyond chance."""
    filled = [column for column in columns if np.isfinite(column.last)]
    sums = [column for column in filled if column.ends_in_sum]
    means = [column for column in filled if column.ends_in_mean]
    if 2 * (len(sums) + len(means)) < len(filled):
        return None
    # 1, 2, 3 may be chance, and so may 10, 20, 30 beside it. A sum within the range of its column shows nothing.
    patterns = {(each.addends, round(each.peak / abs(each.last), 9)) for each in sums if abs(each.last) > each.peak}
    if sum(addends - 1 for addends, _ in patterns) >= 2:
        return "sum"
    return "mean" if means else None
