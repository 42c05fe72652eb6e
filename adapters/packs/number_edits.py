"""Setting the numbers of a pack that has no files, by their paths."""

import json
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal, InvalidOperation

import msgspec

from questledger.adapters.packs.csv_round_trip import PackNumber, pack_numbers
from questledger.adapters.packs.document import Checked, Format
from questledger.adapters.packs.loader import INVALID_PACK, PACK_FORMAT
from questledger.adapters.packs.yaml_tree import Node
from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.findings import safe_text

_NAME = "the draft"


class PackNumbers:
    """Every number of a pack that is not at its default, by path. A duration counts in minutes."""

    def __init__(self, pack: Pack) -> None:
        # Only its shape is read here, which is quicker. The edited pack gets every check.
        checked = Format(Pack, INVALID_PACK).convert(msgspec.to_builtins(pack), _NAME)
        self._tree = checked.tree
        self.by_path = {each.paths[0]: each for each in pack_numbers(checked)}

    def changed(self, typed: Mapping[str, str]) -> dict[str, str]:
        """Those of the typed numbers that differ from the pack's."""
        return {path: text for path, text in typed.items() if _parsed(path, text) != self._at(path).number}

    def with_numbers(self, typed: Mapping[str, str]) -> Checked[Pack]:
        """The pack with these numbers, checked."""
        values: dict[int, object] = {}
        for path, text in typed.items():
            figure, number = self._at(path), _parsed(path, text)
            is_duration = isinstance(figure.value, timedelta)
            values[id(figure.node)] = f"{'-' * (number < 0)}PT{round(abs(number) * 60)}S" if is_duration else number
        return PACK_FORMAT.convert(_data(self._tree, values), _NAME)

    def _at(self, path: str) -> PackNumber:
        if path not in self.by_path:
            raise INVALID_PACK(f"The pack has no number at {safe_text(path)}.")
        return self.by_path[path]


def _parsed(path: str, text: str) -> int | float:
    try:
        if (number := Decimal(text)).copy_abs() < 10**17:
            return int(number) if number == number.to_integral_value() else float(number)
    except InvalidOperation:
        pass
    raise INVALID_PACK(f"{safe_text(path)} needs a plain number of up to 17 digits, not '{safe_text(text)}'.")


def _data(node: Node, values: Mapping[int, object]) -> object:
    if isinstance(node.value, dict):
        return {key: _data(each, values) for key, each in node.value.items()}
    if isinstance(node.value, list):
        return [_data(each, values) for each in node.value]
    return values.get(id(node), json.loads(node.value) if node.bare else node.value)
