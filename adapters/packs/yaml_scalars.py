"""The text of YAML 1.2 scalars: where each style ends, and how its lines are folded and its escapes read."""

import re

from questledger.adapters.packs.yaml_tree import NUL_CAUSE, Unreadable


def any_number_of(pattern: str) -> str:
    """What `(?:pattern)*+` should match: Python before 3.11.5 gets that wrong. The inner bound keeps memory flat."""
    return f"(?>(?:(?>(?:{pattern}){{1,1000}}))*)"


# The parser ends its text with a NUL, which no document holds.
BLANK = r"[ \t\n\0]"
DOCUMENT_MARKER = rf"(?:---|\.\.\.){BLANK}"
DOUBLE_QUOTED = '"' + any_number_of(r'[^"\\\0]++|\\[^\0]') + '"'
SINGLE_QUOTED = "'" + any_number_of(r"[^'\0]++|''") + "'"

_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029', strict=True))
_SPACE = re.compile(r"[ \t\n]++")
_ESCAPE_OR_SPACE = re.compile(r"\\\n[ \t\n]*+|\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|[ \t\n]++")
_MARKER_INSIDE = re.compile(rf"\n{DOCUMENT_MARKER}")
_BLOCK_HEADER = re.compile(r"[|>]([1-9][-+]?|[-+][1-9]?|)[ \t]*+(?:#[^\n\0]*+)?(?=[\n\0])")
_FIRST_INDENT = re.compile(r"[ \n]*+")
_BLOCK_LINE = re.compile(rf"\n(?!\0|{DOCUMENT_MARKER})( *+)([^\n\0]*+)")


def plain_patterns(stops: str) -> tuple[str, str]:
    """Patterns for the first line and for a later line of an unquoted scalar that also ends at any of `stops`."""
    ends = rf" \t\n\0\x7f-\x84\x86-\x9f{stops}"
    colon = rf":(?=[^{ends}])"
    start = rf"(?:[^{ends}:#]|{colon})"
    rest = any_number_of(rf"[^{ends}:]++|{colon}|[ \t]++(?={start})")
    return rf"(?![,\[\]{{}}&*!|>'\"%@`]|[-?]{BLANK}){start}{rest}", start + rest


def folded(space: str) -> str:
    """White space as it reads within a scalar: one line break is a space, and each further one a line break."""
    breaks = space.count("\n")
    return space if not breaks else "\n" * (breaks - 1) or " "


def unquoted(written: str, line: int) -> str:
    """The text of a scalar in single or double quotes."""
    text = written[1:-1]
    if "\n" in text and _MARKER_INSIDE.search(text):
        raise Unreadable.syntax(line, "a quote is never closed")
    if written[0] == "'":
        return (_SPACE.sub(lambda space: folded(space[0]), text) if "\n" in text else text).replace("''", "'")
    if "\\" not in text and "\n" not in text:
        return text
    try:
        text = _ESCAPE_OR_SPACE.sub(_unescaped, text)
        # JSON writes a character past U+FFFF as two escapes.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Unreadable(line, "holds half of a surrogate pair") from None
    except (KeyError, ValueError, OverflowError):
        raise Unreadable.syntax(line, "unknown escape; write a backslash as \\\\, or use single quotes") from None
    if "\0" in text:
        raise Unreadable(line, NUL_CAUSE)
    return text


def _unescaped(match: re.Match[str]) -> str:
    written = match[0]
    if written[0] != "\\":
        return folded(written)
    if written[1] == "\n":
        return "\n" * (written.count("\n") - 1)
    return chr(int(written[2:], 16)) if len(written) > 2 else _ESCAPES[written[1]]


def block_scalar(text: str, start: int, parent_indent: int, line: int) -> tuple[str, int]:
    """The text of the `|` or `>` scalar at `start`, and where it ends."""
    header = _BLOCK_HEADER.match(text, start)
    if not header:
        raise Unreadable.syntax(line, f"put quotes around text that starts with '{text[start]}'")
    end = header.end()
    if digit := header[1].strip("+-"):
        indent = parent_indent + int(digit)
    else:
        leading = _FIRST_INDENT.match(text, end)
        indent = max(parent_indent + 1, *map(len, leading[0].split("\n") if leading else [""]))
    pieces: list[str] = []
    empty_lines, may_fold = 0, False
    while (found := _BLOCK_LINE.match(text, end)) and (len(found[1]) >= indent or not found[2]):
        end = found.end()
        if not (content := found[0][1 + indent :]):
            empty_lines += text[end] == "\n"
            continue
        is_foldable = text[start] == ">" and content[0] not in " \t"
        space = "\n" * (empty_lines + bool(pieces))
        pieces += [folded(space) if may_fold and is_foldable else space, content]
        empty_lines, may_fold, last_break = 0, is_foldable, text[end].strip("\0")
    if pieces and "-" not in header[1]:
        pieces.append(last_break)
    return "".join(pieces) + "\n" * (empty_lines if "+" in header[1] else 0), end
