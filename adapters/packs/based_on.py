"""Keeps the `based_on` of a pack file up to date."""

import re
from pathlib import Path

from questledger.adapters.packs.document import Checked, files_of
from questledger.adapters.packs.files import decoded, save
from questledger.domain.content.pack import Pack


def update_based_on(path: Path, checked: Checked[Pack], tag: str) -> Path | None:
    """Replace the value of `based_on`, and nothing else. Returns the file that had it, if it was changed."""
    assert isinstance(checked.tree.value, dict)
    name, written = checked.tree.value["based_on"].file, re.escape(checked.value.based_on or "")
    file = next(file for file, each in files_of(path) if each == name)
    if not file.is_file():
        return None
    text, encoding = decoded(file.read_bytes())
    # In JSON a bare number must become a string.
    text, count = re.subn(rf"""(\bbased_on["']?\s*:\s*)(["']?){written}\2(?![\w-])""", rf'\1"{tag}"', text)
    if not count:
        return None
    save({file: text.encode(encoding)})
    return file
