"""A YAML 1.2 parser that keeps each node's line and leaves scalars as text. JSON is a subset of what it reads.

libyaml refuses parts of YAML 1.2, and the pure Python libraries are too slow for a large pack. As libyaml does, this
parser accepts any indentation inside brackets and quotes.
"""

import re
from collections.abc import Callable

from questledger.adapters.packs.yaml_scalars import (
    BLANK,
    DOCUMENT_MARKER,
    DOUBLE_QUOTED,
    SINGLE_QUOTED,
    any_number_of,
    block_scalar,
    folded,
    plain_patterns,
    unquoted,
)
from questledger.adapters.packs.yaml_tree import MAX_DEPTH, MAX_FAULTS, TOO_DEEP, Budget, Node, Remark, Unreadable
from questledger.domain.content.validation.findings import safe_text

_NAME = r"[^ \t\n\0,\[\]{}]"
_PROPERTY = re.compile(rf"&{_NAME}++|!<[^> \t\n\0]*+>|(!(?:[\w-]*+!)?)({_NAME}*+)")
_ALIAS = re.compile(rf"\*({_NAME}++)")
_QUOTED = re.compile(f"{DOUBLE_QUOTED}|{SINGLE_QUOTED}")
# Each pair is indexed by whether the scalar is inside brackets.
_PLAIN_LINES = plain_patterns(""), plain_patterns(r",\[\]{}")
_PLAIN = [re.compile(first) for first, _ in _PLAIN_LINES]
_NEXT_LINE = [re.compile(rf"((?>[ \t\n]*\n))(?!{DOCUMENT_MARKER})( *+)[ \t]*+({later})") for _, later in _PLAIN_LINES]
_KEY = re.compile(
    rf"(?:(?P<plain>{_PLAIN_LINES[0][0]})|(?:(?>[&!][^ \t\n\0]*+)[ \t]++){{0,2}}"
    rf"(?>{_PLAIN_LINES[0][0]}|{DOUBLE_QUOTED}|{SINGLE_QUOTED}|\*{_NAME}++)?)[ \t]*+:(?={BLANK})"
)
_GAP = re.compile(r"[ \t\n]*+" + any_number_of(r"#[^\n\0]*+[ \t\n]*+"))
_MARKER = re.compile(DOCUMENT_MARKER)
_DIRECTIVE = re.compile(r"%(?:TAG[ \t]+(\S+)[ \t]+([^\s\0]+))?[^\n\0]*+")
_CORE_TAGS = "tag:yaml.org,2002:"
# The indentation that is reported at the end of a document, which closes every block.
_END = -1


class YamlParser:
    """Parses one text, whose line ends must be `\\n`. Keys that are written twice are added to `faults`."""

    def __init__(self, text: str, file: str, budget: Budget, faults: list[Remark]) -> None:
        # The line break makes the first line like any other. Node offsets leave it out.
        self._text = f"\n{text}\0"
        self._file = file
        self._budget = budget
        self._faults = faults
        self._at = self._line = 0
        # Of the current line: where it starts, where its first token is, and its leading spaces.
        self._line_start = self._first_token = self._indent = 0
        self._path: list[str | int] = []
        self._deepest = 0
        # Each anchor's node, and the values, characters and levels of nesting that a use of it adds.
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._tag_prefixes: dict[str, str] = {}

    def documents(self) -> list[Node]:
        """The root of each document."""
        documents, text = [], self._text
        self._skip()
        while text[self._at] != "\0":
            self._tag_prefixes = {"!!": _CORE_TAGS}
            while directive := _DIRECTIVE.match(text, self._at):
                if directive[1]:
                    self._tag_prefixes[directive[1]] = directive[2]
                self._skip(len(directive[0]))
            if self._indent == _END and text[self._at] == "-":
                self._skip(3)
            documents.append(self._block_node(_END, self._line))
            if self._at != self._first_token or self._indent != _END:
                raise self._unexpected()
            if text[self._at] == ".":
                self._skip(3)
                if self._at != self._first_token:
                    raise self._unexpected()
        return documents

    def _skip(self, chars: int = 0) -> None:
        """Move past some characters, and then past white space and comments."""
        text, start = self._text, self._at + chars
        gap = _GAP.match(text, start)
        assert gap
        self._at = at = gap.end()
        if text[at] == "\0":
            self._first_token, self._indent = at, _END
        elif at > start and (line_start := text.rfind("\n", start, at) + 1):
            self._line += text.count("\n", start, at)
            self._line_start, self._first_token = line_start, at
            self._indent = at - line_start - len(text[line_start:at].lstrip(" "))
            if at == self._line_start and _MARKER.match(text, at):
                self._indent = _END

    def _is_indicator(self, char: str) -> bool:
        return self._text[self._at] == char and self._text[self._at + 1] in " \t\n\0"

    def _block_node(self, parent: int, line: int, compact: bool = False, is_value: bool = False, had: str = "") -> Node:
        """The node that is indented past `parent`. With `compact`, a collection may start within the line."""
        starts_line = self._at == self._first_token
        # A list that is a mapping's value may be indented as far as its key.
        if starts_line and self._indent <= parent - (is_value and self._is_indicator("-")):
            return self._scalar("", line, True)
        if starts_line or compact:
            if self._is_indicator("-"):
                return self._block_list(self._column())
            if self._is_indicator("?") or self._implicit_key():
                return self._block_mapping(self._column())
        char = self._text[self._at]
        if char in "&!":
            return self._with_property(had, lambda had: self._block_node(parent, line, False, is_value, had))
        if char in "|>":
            text, end = block_scalar(self._text, self._at, parent, self._line)
            return self._scalar_to(end, text)
        return self._flow_node(parent, False)

    def _column(self) -> int:
        if "\t" in self._text[self._line_start : self._at]:
            raise Unreadable.syntax(self._line, "indent with spaces, not tabs")
        return self._at - self._line_start

    def _continues(self, column: int) -> bool:
        """Whether the next token is another entry of the block collection in this column."""
        if self._at != self._first_token or self._indent > column:
            raise self._unexpected()
        return self._indent == column and self._column() == column

    def _implicit_key(self) -> re.Match[str] | None:
        key = _KEY.match(self._text, self._at)
        return key if key and "\n" not in key[0] else None

    def _block_list(self, column: int) -> Node:
        entries: list[Node] = []
        node = self._open(entries)
        while not entries or (self._continues(column) and self._is_indicator("-")):
            self._path[-1], line = len(entries), self._line
            self._skip(1)
            entries.append(self._block_node(column, line, True))
        return self._close(node)

    def _block_mapping(self, column: int) -> Node:
        entries: dict[str, Node] = {}
        node, merges = self._open(entries), False
        while not entries or self._continues(column):
            line, is_explicit = self._line, self._is_indicator("?")
            if is_explicit:
                self._skip(1)
                key = self._block_node(column, line, True, True)
            elif not (found := self._implicit_key()):
                raise self._unexpected("expected `key: value`")
            elif found["plain"]:
                key = self._scalar(found["plain"], line, True)
                self._at = found.end() - 1
            else:
                key = self._flow_node(column, False, may_be_empty=True)
            self._enter(key)
            if is_explicit and not (self._continues(column) and self._is_indicator(":")):
                value = self._scalar("", line, True)
            else:
                self._skip(1)
                value = self._block_node(column, line, is_explicit, True)
            merges |= self._put(entries, key, value)
        return self._close(node, merges)

    def _flow_node(self, parent: int, in_flow: bool, may_be_empty: bool = False, had: str = "") -> Node:
        """A scalar, an alias or a collection in brackets."""
        text, at = self._text, self._at
        if self._indent == _END and at == self._first_token:
            return self._scalar("", self._line, True)
        if found := _PLAIN[in_flow].match(text, at):
            value, end = found[0], found.end()
            if text[end] in " \t\n":
                pieces = [value]
                while (more := _NEXT_LINE[in_flow].match(text, end)) and (in_flow or len(more[2]) > parent):
                    pieces += [folded(more[1]), more[3]]
                    end = more.end()
                value = "".join(pieces)
            return self._scalar_to(end, value, True)
        char = text[at]
        if char in "[{":
            return self._flow_collection("]" if char == "[" else "}")
        if char in "\"'":
            if not (found := _QUOTED.match(text, at)):
                raise Unreadable.syntax(self._line, "a quote is never closed")
            return self._scalar_to(found.end(), unquoted(found[0], self._line))
        if char in "&!":
            return self._with_property(had, lambda had: self._flow_node(parent, in_flow, True, had))
        if not had and (found := _ALIAS.match(text, at)):
            return self._alias(found[1])
        if may_be_empty and char in ":,]}":
            return self._scalar("", self._line, True)
        raise self._unexpected()

    def _flow_collection(self, closer: str) -> Node:
        text, merges = self._text, False
        entries: list[Node] | dict[str, Node] = [] if closer == "]" else {}
        node = self._open(entries)
        self._skip(1)
        while text[self._at] != closer:
            if isinstance(entries, list):
                self._path[-1] = len(entries)
            if is_explicit := self._is_indicator("?"):
                self._skip(1)
            key = self._flow_node(_END, True, is_explicit or text[self._at] == ":")
            if isinstance(entries, dict):
                merges |= self._flow_pair(entries, key)
            elif is_explicit or text[self._at] == ":":
                pair: dict[str, Node] = {}
                entries.append(self._close(self._open(pair), self._flow_pair(pair, key)))
            else:
                entries.append(key)
            if text[self._at] == ",":
                self._skip(1)
            elif text[self._at] != closer:
                raise self._unexpected(f"expected ',' or the '{closer}' that closes the bracket on line {node.line}")
        self._skip(1)
        return self._close(node, merges)

    def _flow_pair(self, entries: dict[str, Node], key: Node) -> bool:
        self._enter(key)
        if self._text[self._at] != ":":
            return self._put(entries, key, self._scalar("", self._line, True))
        self._skip(1)
        return self._put(entries, key, self._flow_node(_END, True, True))

    def _scalar(self, text: str, line: int, bare: bool, end: int = 0) -> Node:
        self._budget.spend(1, len(text), line)
        return Node(text, self._file, line, bare, end)

    def _scalar_to(self, end: int, text: str, bare: bool = False) -> Node:
        """The scalar that runs from here to `end`."""
        node = self._scalar(text, self._line, bare, end - 1)
        self._line += self._text.count("\n", self._at, end)
        self._skip(end - self._at)
        return node

    def _open(self, entries: list[Node] | dict[str, Node]) -> Node:
        self._path.append(0)
        self._reach(len(self._path))
        self._budget.spend(1, 0, self._line)
        return Node(entries, self._file, self._line)

    def _close(self, node: Node, merges: bool = False) -> Node:
        self._path.pop()
        if merges and isinstance(node.value, dict):
            node.value = _merged(node.value)
        return node

    def _reach(self, depth: int) -> None:
        if depth > self._deepest:
            if depth > MAX_DEPTH:
                raise Unreadable(self._line, TOO_DEEP)
            self._deepest = depth

    def _enter(self, key: Node) -> None:
        if not isinstance(key.value, str):
            raise Unreadable(key.line, "a key must be text, not a list or a mapping")
        self._path[-1] = key.value

    def _put(self, entries: dict[str, Node], key: Node, value: Node) -> bool:
        """Add an entry, and return whether its key is the merge key."""
        name, value.line = str(key.value), key.line
        first = entries.setdefault(name, value)
        if first is not value and len(self._faults) <= MAX_FAULTS:
            cause = f"is written twice; the first is on line {first.line}"
            self._faults.append(value.remark(tuple(self._path), cause))
        return name == "<<" and key.bare

    def _with_property(self, had: str, read: Callable[[str], Node]) -> Node:
        """Read an anchor or a tag, and then its node. `had` holds the `&` or `!` of a property before it."""
        found, line = _PROPERTY.match(self._text, self._at), self._line
        if not found or found[0][0] in had:
            raise self._unexpected()
        written, budget = found[0], self._budget
        self._skip(len(written))
        if written[0] == "&":
            values, chars, deepest, self._deepest = budget.values, budget.chars, self._deepest, len(self._path)
            node = read(had + "&")
            height, self._deepest = self._deepest - len(self._path), max(deepest, self._deepest)
            self._anchors[written[1:]] = node, budget.values - values, budget.chars - chars, height
            return node
        tag = self._tag_prefixes.get(found[1], found[1]) + found[2] if found[1] else written[2:-1]
        kind = tag.removeprefix(_CORE_TAGS) if tag.startswith(_CORE_TAGS) else "str" if tag == "!" else None
        if kind not in ("str", "int", "float", "bool", "null", "map", "seq"):
            cause = f"the YAML tag '{safe_text(tag)}' is not supported; put quotes around text that starts with '!'"
            raise Unreadable(line, cause)
        node = read(had + "!")
        node.bare = kind != "str" and isinstance(node.value, str)
        return node

    def _alias(self, name: str) -> Node:
        if name not in self._anchors:
            cause = f"the alias *{safe_text(name)} has no finished anchor above it"
            raise Unreadable(self._line, f"{cause}; put quotes around text that starts with '*'")
        anchored, values, chars, height = self._anchors[name]
        self._budget.spend(values, chars, self._line)
        self._reach(len(self._path) + height)
        node = Node(anchored.value, self._file, self._line, anchored.bare, anchored.end)
        self._skip(len(name) + 1)
        return node

    def _unexpected(self, expected: str = "") -> Unreadable:
        char = self._text[self._at]
        starts_line = self._at == self._first_token
        if starts_line and self._indent == _END:
            cause = f"{expected or 'expected a value'}, but the document ends"
        elif starts_line and "\t" in self._text[self._line_start : self._at] and not expected:
            cause = "indent with spaces, not tabs"
        elif char == ":" and self._text[self._at - 1] in "]}":
            cause = "a key must be text, not a list or a mapping"
        elif char == ":":
            cause = f"{expected or 'unexpected colon'}; check the indentation, or put quotes around text with ': '"
        else:
            advice = "check the indentation" if starts_line else "put quotes around it if it is text"
            cause = f"{expected or 'unexpected character'} at '{safe_text(char)}'; {advice}"
        return Unreadable.syntax(self._line, cause)


def _merged(entries: dict[str, Node]) -> dict[str, Node]:
    sources = entries.pop("<<")
    inherited: dict[str, Node] = {}
    for source in sources.value if isinstance(sources.value, list) else [sources]:
        if not isinstance(source.value, dict):
            raise Unreadable(sources.line, "the merge key '<<' takes a mapping or a list of mappings")
        for name, node in source.value.items():
            inherited.setdefault(name, node)
    return inherited | entries
