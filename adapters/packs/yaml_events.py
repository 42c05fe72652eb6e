"""The events of ruamel.yaml's pure Python parser, with the few places where it departs from YAML 1.2 corrected."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import Reader
from ruamel.yaml.scanner import Scanner

from questledger.adapters.packs.yaml_tree import Unreadable
from questledger.domain.content.validation.findings import escaped

# Text in YAML 1.2, which the scanner would take for syntax: YAML 1.1's line breaks, and a `?` that starts a word.
_ORDINARY = re.compile(r"[\x85\u2028\u2029]|\?(?<!\\\?)(?=[^ \t\n,\]}])")
# A line's indentation or an escaped tab, which stay, or else a tab that separates as a space does.
_TAB = re.compile(r"(^[ \t]+|\\\t)|\t", re.MULTILINE)
_BLANK_TO_LINE_END = re.compile(r"[ \t]+(?=[#\n\0])")


class _Reader(Reader):
    """The scanner finds tokens with `peek`, and takes their text from `prefix`, which still reads the original."""

    def check_printable(self, data: str) -> None:
        # The caller has checked the characters: JSON allows more of them in quotes than this method would.
        syntax = _ORDINARY.sub("~", data)
        self._syntax = (_TAB.sub(lambda found: found[1] or " ", syntax) if "\t" in data else syntax) + "\0"

    def peek(self, index: int = 0) -> str:
        return self._syntax[self.pointer + index]


class _Scanner(Scanner):
    # YAML 1.2 reads a document that is marked as 1.1 by its own rules.
    scanner_processing_version = (1, 2)

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        reader = self.reader
        while reader.peek() == "\t" and (blank := _BLANK_TO_LINE_END.match(reader.buffer, reader.pointer)):
            reader.forward(len(blank[0]))
            super().scan_to_next_token()

    def scan_flow_scalar(self, style: str) -> Any:
        try:
            return super().scan_flow_scalar(style)
        except (OverflowError, ValueError):
            raise Unreadable.syntax(self.reader.line + 1, "a \\U escape is out of range") from None


def yaml_events(text: str) -> Iterator[Any]:
    """The parser's events for a text whose line ends are `\\n`."""
    yaml = YAML(typ="base", pure=True)
    yaml.Reader, yaml.Scanner = _Reader, _Scanner
    try:
        yield from yaml.parse(text)
    except MarkedYAMLError as error:
        raise Unreadable.syntax(error.problem_mark.line + 1, _cause(error)) from None
    except (AssertionError, ValueError):
        raise Unreadable(None, "has a %YAML version other than 1.1 or 1.2") from None


def _cause(error: MarkedYAMLError) -> str:
    cause = escaped(error.problem[:200])
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    if "'\\t'" in error.problem:
        return f"{cause}; indent with spaces, not tabs"
    if "mapping values" in error.problem or "alias" in (error.context or ""):
        return f"{cause}; check the indentation, and put quotes around text that holds ': ' or starts with '*'"
    return cause
