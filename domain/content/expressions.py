"""The expression language's grammar. Text becomes a flat list of nodes, and is never executed."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

from questledger.domain.content.suggestions import near_ids
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

INVALID_EXPRESSION = RefusalCode("invalid_expression", RefusalKind.INVALID)

MAX_CHARS = 10_000
MAX_DEPTH = 50

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

# A name may hold a template's slots, and end in a sampler's index: wins_{team}, theta[1,2].
# No group is possessive, because Python 3.11.2 would take the brace of `a{` into the name.
_TOKEN = re.compile(
    r"""(?P<name>(?:[^\W\d]|\{\w+\})(?:\w|\{\w+\})*(?:\[[\w,{}]+\])?)
    |(?P<number>(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>\*\*|//|[<>=!]=|&&|\|\||\S)""",
    re.VERBOSE,
)
_IF, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 10)
_BINDING = {
    "if": _IF,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(COMPARISONS, _COMPARISON),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
    "**": _POWER,
}
_KEYWORDS = frozenset({"if", "else", "and", "or", "not"})
_TRUTHS = {"True": True, "False": False, "true": True, "false": False}
_FOLDS = ("min", "max", "coalesce")
_UNARY = ("abs", "missing", "sqrt", "log", "exp", "floor", "ceil")
_MISTAKES = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "^": "**"}
_MISTAKES |= {word.upper(): word for word in _KEYWORDS}


class ExpressionNode(NamedTuple):
    """An operation on earlier nodes, a `constant` with its value, or an `outcome` with (scope id or None, id)."""

    operation: str
    operands: tuple[int, ...]
    value: Any
    position: int


class Expression(Struct, frozen=True):
    """Parsed text. Operands come before their operation, so the last node is the result."""

    text: str
    origin: str
    nodes: list[ExpressionNode]

    def refusal(self, code: RefusalCode, cause: str, position: int, **facts: Any) -> Refused:
        """A refusal that points at a place in the text."""
        return code(
            f"{cause} (at character {position + 1} of {self.origin})",
            expression=self.text,
            position=position,
            **facts,
        )


def parse(text: str, origin: str = "the expression", *, allows_text: bool = False) -> Expression:
    """Parse text that reads like Python. `origin` says in refusals whose text it is."""
    if len(text) > MAX_CHARS:
        raise INVALID_EXPRESSION(f"The limit is {MAX_CHARS:,} characters, and {origin} has {len(text):,}.")
    return _Parser(text, origin, allows_text).parse()


def reference(outcome_id: str, scope_id: str | None = None) -> str:
    """How an expression spells an outcome's id, in its own scope or in another."""
    if scope_id is not None:
        return f"outcome({_quoted(outcome_id)}, scope={_quoted(scope_id)})"
    token = _TOKEN.fullmatch(outcome_id)
    if token and token.lastgroup == "name" and outcome_id not in _KEYWORDS and outcome_id not in _TRUTHS:
        return outcome_id
    return f"outcome({_quoted(outcome_id)})"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


class _Parser:
    def __init__(self, text: str, origin: str, allows_text: bool) -> None:
        self._allows_text = allows_text
        self._expression = Expression(text, origin, [])
        self._nodes = self._expression.nodes
        self._tokens = _TOKEN.finditer(text)
        self._kind: str | None = None
        self._token = ""
        self._position = 0
        self._advance()

    def parse(self) -> Expression:
        self._operation(0, 0)
        if self._token:
            raise self._unexpected("an operator")
        return self._expression

    def _advance(self) -> int:
        passed = self._position
        if found := next(self._tokens, None):
            self._kind, self._token, self._position = found.lastgroup, found[0], found.start()
        else:
            self._kind, self._token, self._position = None, "", len(self._expression.text)
        return passed

    def _add(self, operation: str, operands: tuple[int, ...], position: int, value: Any = None) -> int:
        self._nodes.append(ExpressionNode(operation, operands, value, position))
        return len(self._nodes) - 1

    def _operation(self, weakest: int, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise self._refusal(f"Nesting is limited to {MAX_DEPTH} levels.", self._position)
        depth += 1
        left = self._operand(weakest, depth)
        compared = None
        while (binding := _BINDING.get(operator := self._token, 0)) > weakest:
            position = self._advance()
            if binding == _IF:
                condition = self._operation(_IF, depth)
                self._expect("else")
                return self._add("if", (condition, left, self._operation(0, depth)), position)
            right = self._operation(_SIGN if binding == _POWER else binding, depth)
            if binding == _COMPARISON and compared is not None:
                left = self._add("and", (left, self._add(operator, (compared, right), position)), position)
            else:
                left = self._add(operator, (left, right), position)
            compared = right if binding == _COMPARISON else None
        return left

    def _operand(self, weakest: int, depth: int) -> int:
        kind, token, position = self._kind, self._token, self._position
        if kind == "name" and token not in _KEYWORDS:
            self._advance()
            if token in _TRUTHS:
                return self._add("constant", (), position, _TRUTHS[token])
            if self._token == "(":
                return self._call(token, position, depth)
            return self._add("outcome", (), position, (None, token))
        if kind == "number":
            return self._add("constant", (), self._advance(), self._number(token, position))
        if token == "(":
            self._advance()
            inner = self._operation(0, depth)
            self._expect(")")
            return inner
        if token == "not" and weakest <= _NOT:
            self._advance()
            return self._add("not", (self._operation(_NOT, depth),), position)
        if token in ("-", "+"):
            self._advance()
            signed = self._operation(_SIGN, depth)
            return self._add("negative", (signed,), position) if token == "-" else signed
        if kind == "text" and self._allows_text:
            return self._add("constant", (), position, self._text())
        if kind == "text":
            raise self._refusal(f"Text is not a value. To name an outcome, write outcome({token[:40]}).", position)
        raise self._unexpected("a number, an outcome or '('")

    def _call(self, name: str, position: int, depth: int) -> int:
        self._advance()
        if name == "outcome":
            return self._outcome(position)
        if name not in _FOLDS and name not in _UNARY:
            functions = ("outcome", *_FOLDS, *_UNARY)
            offered = ", ".join(near_ids(name[:40], functions) or functions)
            raise self._refusal(f"There is no function {name[:40]!r}. Try {offered}.", position)
        result = self._operation(0, depth)
        if name in _UNARY:
            result = self._add(name, (result,), position)
        elif self._token != ",":
            raise self._refusal(f"{name}() takes two or more values, and works on each world alone.", position)
        while name in _FOLDS and self._token == ",":
            self._advance()
            result = self._add(name, (result, self._operation(0, depth)), position)
        self._expect(")")
        return result

    def _outcome(self, position: int) -> int:
        outcome_id, scope_id = self._text(), None
        if self._token == ",":
            self._advance()
            if self._kind != "text":
                self._expect("scope")
                self._expect("=")
            scope_id = self._text()
        self._expect(")")
        return self._add("outcome", (), position, (scope_id, outcome_id))

    def _text(self) -> str:
        if self._kind != "text":
            raise self._unexpected("an id in quotes")
        text = re.sub(r"""\\(["'\\])""", r"\1", self._token[1:-1]).strip()
        self._advance()
        return text

    def _number(self, token: str, position: int) -> int | float:
        try:
            number = float(token)
        except ValueError:
            raise self._refusal(f"{token[:40]!r} is not a number.", position) from None
        if not math.isfinite(number):
            raise self._refusal("The number is too large.", position)
        digits = token.replace("_", "").lstrip("0")
        return int(digits or 0) if (digits or "0").isdigit() and number < 2**63 else number

    def _expect(self, token: str) -> None:
        if self._token != token:
            raise self._unexpected(repr(token))
        self._advance()

    def _unexpected(self, wanted: str) -> Refused:
        if self._token in ("'", '"'):
            return self._refusal("This quote is never closed.", self._position)
        found = repr(self._token[:40]) if self._token else "the end"
        hint = f" Write {_MISTAKES[self._token]!r}." if self._token in _MISTAKES else ""
        if self._token in (".", "[") or self._token[:1] == ".":
            hint = ' To name an outcome with other characters in its id, write outcome("...").'
        return self._refusal(f"Expected {wanted}, found {found}.{hint}", self._position)

    def _refusal(self, cause: str, position: int) -> Refused:
        return self._expression.refusal(INVALID_EXPRESSION, cause, position)
