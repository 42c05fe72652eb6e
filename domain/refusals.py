"""Refusals: why a command or a query was turned down."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class RefusalKind(StrEnum):
    """The kind of a refusal, which says what the caller can do about it."""

    MALFORMED = "malformed"
    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    MISSING = "missing"
    CONFLICT = "conflict"
    PRECONDITION_FAILED = "precondition_failed"
    TIMED_OUT = "timed_out"
    TOO_LARGE = "too_large"
    INVALID = "invalid"
    OVERLOADED = "overloaded"
    BUG = "bug"
    UNAVAILABLE = "unavailable"


class Refusal(Struct, frozen=True):
    """A stable code, a sentence that names the cause, and the facts behind it."""

    kind: RefusalKind
    code: str
    detail: str
    facts: dict[str, Any] = {}


class Refused(Exception):
    """Carries a refusal up the stack."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal)
        self.refusal = refusal

    def __str__(self) -> str:
        return self.refusal.detail


class RefusalCode(Struct, frozen=True):
    """One reason to refuse. Declare it beside its rule, then `raise CODE("the cause", fact=...)`."""

    name: str
    kind: RefusalKind

    def __call__(self, detail: str, /, **facts: Any) -> Refused:
        return Refused(Refusal(self.kind, self.name, detail, facts))


INVALID_REQUEST = RefusalCode("invalid_request", RefusalKind.MALFORMED)
INVALID_IDS = RefusalCode("invalid_ids", RefusalKind.MALFORMED)
INVALID_CURSOR = RefusalCode("invalid_cursor", RefusalKind.MALFORMED)
OVERLOADED = RefusalCode("overloaded", RefusalKind.OVERLOADED)
INTERNAL_ERROR = RefusalCode("internal_error", RefusalKind.BUG)
STORE_UNAVAILABLE = RefusalCode("store_unavailable", RefusalKind.UNAVAILABLE)
