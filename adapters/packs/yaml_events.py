"""The events of libyaml's parser. It reads YAML 1.1, so what is only text in YAML 1.2 is hidden from it."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from questledger.adapters.packs.yaml_tree import TOO_DEEP, Unreadable
from questledger.domain.content.validation.findings import escaped

# A hidden character moves to a plane that Unicode leaves unassigned, so every position in the text stays the same.
_PLANE = 0xD0000
_TEXT_ONLY = re.compile(
    r"""
    (?P<kept> \\\\ | ["'\]}] [ \t\n]* : )        # An escaped backslash, or the colon after a key as JSON writes it.
    | [\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]
    | [?:] (?<![^ \t\n\[{,].) (?=[^ \t\n])       # The start of a word, as in `{name: ???}`.
    | : (?=[,\]}])                               # No value, as in `{gold:, gems:}`.
    | \\ (?=u[dD][89a-fA-F][0-9a-fA-F]{2})       # Half of an escaped surrogate pair.
    """,
    re.VERBOSE,
)
_HIDDEN = re.compile(r"\U000d005cu(?P<escape>[dD][0-9a-fA-F]{3})|[\U000d0001-\U000dd7ff\U000dfeff-\U000dffff]")
_TABS = re.compile(
    r"""
    # A block scalar, where tabs are text.
    (?P<kept> [|>] (?<!\S.) [-+1-9]* [ \t]* (?:\#.{0,200})? \n+ (\ +) .* (?:\n(?:\2.*|$))* )
    | ^ [ \t]+ (?=\#|$)      # A blank line, or a comment's indentation.
    | ^ \ * (?:-[ \t]+)+     # The dashes of list entries.
    """,
    re.VERBOSE | re.MULTILINE,
)


def yaml_events(text: str) -> Iterator[Any]:
    """The parser's events for a text whose line ends are `\\n`."""
    shown = _TEXT_ONLY.sub(lambda found: found["kept"] or chr(_PLANE + ord(found[0])), text)
    hides = shown != text
    if "\t" in text:
        shown = _TABS.sub(lambda found: found["kept"] or found[0].replace("\t", " "), shown)
    try:
        for event in yaml.parse(shown, yaml.CBaseLoader):
            if hides and isinstance(event, yaml.ScalarEvent) and not event.value.isascii():
                event.value = _HIDDEN.sub(_unescape if event.style == '"' else _reveal, event.value)
            yield event
    except yaml.MarkedYAMLError as error:
        line, cause = error.problem_mark.line + 1 if error.problem_mark else 1, _cause(error)
        raise (Unreadable(line, TOO_DEEP) if "nesting depth" in cause else Unreadable.syntax(line, cause)) from None
    except UnicodeDecodeError:
        raise Unreadable(None, "has a YAML tag that is not text; put quotes around text that starts with '!'") from None


def _reveal(found: re.Match[str]) -> str:
    return chr(ord(found[0][0]) - _PLANE) + found[0][1:]


def _unescape(found: re.Match[str]) -> str:
    return chr(int(found["escape"], 16)) if found["escape"] else _reveal(found)


def _cause(error: yaml.MarkedYAMLError) -> str:
    cause = escaped(error.problem or "")
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    if "tab" in cause or "cannot start any token" in cause:
        return f"{cause}; indent with spaces, not tabs, and put quotes around text that starts with a symbol"
    if "mapping values" in cause or "alias" in cause:
        return f"{cause}; check the indentation, and put quotes around text that holds ': ' or starts with '*'"
    if "anchor" in cause:
        return f"{cause}; an anchor's name takes ASCII letters, digits, '-' and '_'"
    return cause
