"""Refusals: why a command or a query was turned down."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Fault(StrEnum):
    """The kind of a refusal, which says what the caller can do about it."""

    MALFORMED = "malformed"
    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    MISSING = "missing"
    CONFLICT = "conflict"
    TOO_LARGE = "too_large"
    INVALID = "invalid"
    OVERLOADED = "overloaded"
    BUG = "bug"
    UNAVAILABLE = "unavailable"


class Refusal(Struct, frozen=True):
    """A stable code, a sentence that names the cause, and the facts behind it."""

    fault: Fault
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


class Code(Struct, frozen=True):
    """One reason to refuse. Declare it beside its rule, then `raise CODE("the cause", fact=...)`."""

    name: str
    fault: Fault

    def __call__(self, detail: str, /, **facts: Any) -> Refused:
        return Refused(Refusal(self.fault, self.name, detail, facts))


INVALID_REQUEST = Code("invalid_request", Fault.MALFORMED)
INVALID_IDS = Code("invalid_ids", Fault.MALFORMED)
INVALID_CURSOR = Code("invalid_cursor", Fault.MALFORMED)
OVERLOADED = Code("overloaded", Fault.OVERLOADED)
INTERNAL_ERROR = Code("internal_error", Fault.BUG)
STORE_UNAVAILABLE = Code("store_unavailable", Fault.UNAVAILABLE)
