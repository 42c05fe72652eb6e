"""A number in a pack's files, as the unknown of the solver."""

from functools import partial
from pathlib import Path

from questledger.adapters.packs import PACK_FORMAT
from questledger.adapters.packs.csv_round_trip import pack_numbers, pack_with
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.forecasts.solver import Unknown


def unknown_at(pack_path: Path, path: str) -> Unknown:
    """The number at a path that `pack export --csv` lists. Its aliases change with it, as they would in the file."""
    numbers = {
        each: number
        for number in pack_numbers(PACK_FORMAT.read(pack_path, positions=True, warn=False))
        for each in number.paths
    }
    if (number := numbers.get(path := path.strip())) is None:
        if inner := [each for each in numbers if each.startswith(f"{path}.")]:
            raise INVALID_REQUEST(f"'{safe_text(path)}' is not one number. Name one, such as {inner[0]}.")
        raise INVALID_REQUEST(f"The pack has no number at '{safe_text(path)}'{Suggester(numbers).hint(path)}")
    return Unknown(path, number.number, isinstance(number.value, int), partial(pack_with, pack_path, number))
