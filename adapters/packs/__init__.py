"""Pack files: reading and checking them, their JSON Schema, and the packs that ship with Questledger."""

from questledger.adapters.packs.document import Checked, Format
from questledger.adapters.packs.loader import (
    INVALID_PACK,
    PACK_FORMAT,
    SAMPLE_PACK,
    STARTER_PACK,
    pack_from,
    parse_pack,
    read_pack,
)
from questledger.adapters.packs.schema import pack_schema
from questledger.adapters.packs.yaml_tree import Remark

__all__ = [
    "INVALID_PACK",
    "PACK_FORMAT",
    "SAMPLE_PACK",
    "STARTER_PACK",
    "Checked",
    "Format",
    "Remark",
    "pack_from",
    "pack_schema",
    "parse_pack",
    "read_pack",
]
