"""Loads a pack, or refuses it with every fault at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from questledger.adapters.packs.document import Format
from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.check import check_pack
from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_PACK = RefusalCode("invalid_pack", RefusalKind.INVALID)

# Its `read`, `parse` and `convert` also return the warnings.
PACK_FORMAT = Format(Pack, INVALID_PACK, check_pack)

SAMPLE_PACK = Path(__file__).with_name("sample.yaml")
STARTER_PACK = Path(__file__).with_name("starter.yaml")


def read_pack(path: Path) -> Pack:
    """Load a YAML or JSON file, or a folder of them."""
    return PACK_FORMAT.read(path, warn=False).value


def parse_pack(text: str | bytes, name: str = "pack") -> Pack:
    """Load YAML or JSON text, which faults call `name`."""
    return PACK_FORMAT.parse(text, name, warn=False).value


def pack_from(mapping: Mapping[str, Any]) -> Pack:
    """Load Python data that is shaped like a pack file."""
    return PACK_FORMAT.convert(mapping, "pack").value
