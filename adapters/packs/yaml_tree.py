"""The tree that a document is parsed into, whose nodes keep their lines, and the limits on its size."""

import msgspec

from questledger.domain.content.validation.findings import FieldPath, format_path

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
MAX_DEPTH = 64
MAX_FAULTS = 10_000

TOO_DEEP = f"nests more than {MAX_DEPTH} levels deep"
NUL_CAUSE = "holds a NUL character"
_TOO_MANY = f"holds more than {MAX_VALUES:,} values or {MAX_BYTES // 2**20} MiB of text, counting each use of an alias"
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Remark(msgspec.Struct, frozen=True, omit_defaults=True):
    """An error or a warning, and where it is. Data that came from no text has no line.

    `similar` holds the other warnings of its kind, when there are too many to list one by one.
    """

    file: str
    line: int | None
    path: str
    cause: str
    similar: list["Remark"] = []

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}:{self.line}"
        more = f" (and {len(self.similar):,} more of this kind)" if self.similar else ""
        return ": ".join(part for part in (where, self.path, self.cause) if part) + more


class Node(msgspec.Struct, gc=False):
    """A scalar, list or mapping. A mapping's value has its key's line. Only a `bare` scalar can be other than text."""

    value: "str | list[Node] | dict[str, Node]"
    file: str
    line: int | None
    bare: bool = False
    # Where a scalar ends, and where a scalar or a mapping starts, in characters of the text as it was parsed.
    end: int = 0
    start: int = 0

    @property
    def is_empty(self) -> bool:
        """Whether no value, or null, was written."""
        return self.bare and self.value in _NULLS

    def remark(self, path: FieldPath, cause: str) -> Remark:
        """An error or a warning about this value."""
        return Remark(self.file, self.line, format_path(path), cause)


class Unreadable(Exception):
    """Ends the reading of one file. Its arguments are a line and a cause."""

    @classmethod
    def syntax(cls, line: int, cause: str) -> "Unreadable":
        """A syntax error."""
        return cls(line, f"is not valid YAML or JSON: {cause}")


class Budget:
    """Counts the values and characters of a document. An alias counts again at each use."""

    def __init__(self) -> None:
        self.values = 0
        self.chars = 0

    def spend(self, values: int, chars: int, line: int | None) -> None:
        """Add to the counts, and raise if either passes its limit."""
        self.values += values
        self.chars += chars
        if self.values > MAX_VALUES or self.chars > MAX_BYTES:
            raise Unreadable(line, _TOO_MANY)


def checked_text(text: str, line: int | None) -> str:
    """A scalar's text with its escaped surrogate pairs joined. Raises if it cannot be stored."""
    if "\0" in text:
        raise Unreadable(line, NUL_CAUSE)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise Unreadable(line, forbidden_cause("\ud800")) from None


def forbidden_cause(character: str) -> str:
    """Why a control character or a surrogate is refused."""
    if (code := ord(character)) >= 0xD800:
        return "holds half of a surrogate pair"
    return f"holds the control character U+{code:04X}" if code else NUL_CAUSE
