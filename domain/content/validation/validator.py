"""The state that the checks of one pack share."""

from collections.abc import Collection, Mapping
from functools import cached_property

from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Pack, boards_of
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import Finding, WarningKind, escaped, safe_text
from questledger.domain.content.values import Amount, Bounds, ContentId, FieldPath, Parameter, Range, Variable
from questledger.domain.refusals import Refused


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
