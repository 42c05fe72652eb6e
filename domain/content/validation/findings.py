"""What a check of a pack finds, and where."""

from bisect import bisect
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from enum import IntEnum, auto
from functools import cached_property

from msgspec import Struct

from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Pack, boards_of
from questledger.domain.content.values import MAX_ID_CHARS, Amount, Bounds, ContentId, Parameter, Range, Variable
from questledger.domain.content.values import FieldPath as FieldPath
from questledger.domain.refusals import Refused

_NEIGHBOURS = 8
_MAX_SUGGESTIONS = 200


class WarningKind(IntEnum):
    """The kinds of warning, the most important first. Warnings are sorted and grouped by kind."""

    LOCKED = auto()
    CLOSES_UNCLAIMED = auto()
    FACT_AT_RESET = auto()
    MISSPELT_CAP = auto()
    UNDERPAID = auto()
    NEVER_DRAWN = auto()
    PENALTY_GAIN = auto()
    FEEDS_ITSELF = auto()
    INEFFECTIVE_CAP = auto()
    UNKNOWN_PLACEHOLDER = auto()
    SIMILAR_NAME = auto()
    LOST_PLACEHOLDER = auto()
    UNTRANSLATED = auto()
    CENSORED_TIME = auto()
    UNUSED_PROFILE_NAME = auto()
    NO_EFFECT = auto()
    RANK_OUT_OF_REACH = auto()
    NEVER_PAID = auto()
    CALLER_CAP = auto()
    UNUSED_BOARD = auto()
    UNUSED_TABLE = auto()
    UNUSED_PARAMETER = auto()
    UNUSED_EXPERIMENT = auto()
    UNUSED_COUNTER = auto()


class Finding(Struct, frozen=True):
    """An error or a warning. It follows from the value at `path` and those at `basis`."""

    path: FieldPath
    cause: str
    is_error: bool = True
    basis: tuple[FieldPath, ...] = ()
    kind: WarningKind = WarningKind.NO_EFFECT


def escaped(text: str) -> str:
    """The text as it is, or in quotes and with escapes if a terminal would act on some of it."""
    return text if text.isprintable() else repr(text)


def safe_text(text: str) -> str:
    """A designer's text, short and with nothing in it that a terminal would act on."""
    return escaped(text if len(text) <= MAX_ID_CHARS else text[:MAX_ID_CHARS] + "...")


def format_path(path: FieldPath) -> str:
    """Spell a path like `reward_tables.loot.entries[0].weight`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{safe_text(part)}" for part in path).removeprefix(".")


class Suggester:
    """The names that are allowed somewhere, to suggest one in place of a typo."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self._nearest: dict[str, str | None] = {}

    def nearest(self, typo: str) -> str | None:
        """The name that was probably meant. Past a few hundred different typos, it stops looking."""
        if typo not in self._nearest and len(self._nearest) < _MAX_SUGGESTIONS:
            word = typo[:MAX_ID_CHARS].lower()
            candidates = self._candidates(word)
            matches = get_close_matches(word, candidates, n=1)
            self._nearest[typo] = candidates[matches[0]] if matches else None
        return self._nearest.get(typo)

    def hint(self, typo: str) -> str:
        """The end of a sentence that suggests a name, or nothing."""
        nearest = self.nearest(typo)
        return f"; did you mean '{nearest}'?" if nearest else ""

    def _candidates(self, word: str) -> dict[str, str]:
        # A typo leaves the start or the end of a name alone, so among many names only its neighbours are compared.
        if len(self.names) <= 8 * _NEIGHBOURS:
            return self._spellings
        forward, backward = self._orders
        near = _around(forward, word) + [name[::-1] for name in _around(backward, word[::-1])]
        return {name: self._spellings[name] for name in near}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in self.names}

    @cached_property
    def _orders(self) -> tuple[list[str], list[str]]:
        return sorted(self._spellings), sorted(name[::-1] for name in self._spellings)


def _around(names: list[str], word: str) -> list[str]:
    at = bisect(names, word)
    return names[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]


class Validator:
    """One pass over a pack, and its findings so far."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.boards = boards_of(pack)
        self.findings: list[Finding] = []
        self._suggesters: dict[FieldPath, Suggester] = {}

    @cached_property
    def rank_ids(self) -> set[str]:
        """The ranks of every faction."""
        return {rank_id for faction in self.pack.factions.values() for rank_id in faction.ranks}

    def error(self, path: FieldPath, cause: str, *basis: FieldPath) -> None:
        """Report something that is certainly broken."""
        self.findings.append(Finding(path, cause, True, basis))

    def warn(self, path: FieldPath, cause: str, *basis: FieldPath, kind: WarningKind = WarningKind.NO_EFFECT) -> None:
        """Report something that is probably not meant."""
        self.findings.append(Finding(path, cause, False, basis, kind))

    def refer(self, path: FieldPath, section: str, name: str) -> bool:
        """Whether a section of the pack defines a name. If not, that is an error."""
        names = self.boards if section == "boards" else getattr(self.pack, section)
        return name in names or self.refer_within(path, (section,), names, name)

    def refer_within(self, path: FieldPath, home: FieldPath, names: Collection[str], name: str) -> bool:
        """Whether a name is among those defined at `home`. If not, that is an error."""
        if name in names:
            return True
        suggester = self._suggesters.setdefault(home, Suggester(names))
        noun = str(home[-1]).removesuffix("s").replace("_", " ")
        self.error(path, f"unknown {noun} '{safe_text(name)}'{suggester.hint(name)}", (*home, name))
        return False

    def ordered(self, path: FieldPath, span: Range | Bounds | Variable) -> bool:
        """Whether `min` is at most `max`. If not, that is an error."""
        if span.min is not None and span.max is not None and span.min > span.max:
            self.error(path, f"min ({span.min}) is above max ({span.max})")
            return False
        return True

    def span(self, path: FieldPath, amount: Amount, parameters: Mapping[ContentId, Parameter] | None) -> Range | None:
        """The range that an amount lies in. If it has none, that is an error. A formula needs `parameters`."""
        if isinstance(amount, int) or amount.formula is None:
            return span_of(amount) if isinstance(amount, int) or self.ordered(path, amount) else None
        if parameters is None:
            self.error((*path, "formula"), "works only in a template's counts, reward, options and cost")
            return None
        try:
            return span_of(amount, parameters)
        except Refused as refused:
            self.error((*path, "formula"), escaped(refused.refusal.detail), (*path[:2], "parameters"))
            return None

    def held(self, path: FieldPath, item_id: ContentId, use: str) -> bool:
        """Whether an item exists and has a balance. If not, that is an error."""
        if not self.refer(path, "items", item_id):
            return False
        if external := self.pack.items[item_id].external:
            self.error(path, f"'{item_id}' is external, so it has no balance here and cannot be {use}")
        return not external
