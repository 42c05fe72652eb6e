"""The code blocks of the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in fenced if language in languages]
