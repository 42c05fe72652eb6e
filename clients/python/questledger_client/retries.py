"""When to try a call again."""

import asyncio
import random
from collections.abc import Callable
from time import monotonic
from typing import Any

from questledger_client.errors import QuestledgerError, Refused, Unavailable

OnRetry = Callable[[str, dict[str, Any], QuestledgerError], object]

_TEMPORARY_STATUSES = (408, 429, 503)
_FIRST_WAIT_S = 0.05
_MAX_DOUBLINGS = 5


def is_temporary(error: QuestledgerError) -> bool:
    """Whether the same request may get another answer soon."""
    return not isinstance(error, Refused) or error.status in _TEMPORARY_STATUSES or error.code == "reply_too_large"


class Call:
    """One call, through all its tries. One that is not `idempotent` is repeated only if no try can have applied."""

    failures = 0
    may_have_applied = False
    idempotent = True

    def __init__(self, operation: str, arguments: dict[str, Any], retry_for: float) -> None:
        self.operation = operation
        self.arguments = arguments
        self.deadline = monotonic() + retry_for

    def wait_after(self, error: QuestledgerError, on_retry: OnRetry | None) -> float:
        """The seconds to wait before the next try. Raises if there is to be none."""
        self.may_have_applied |= error.may_have_applied
        backoff: float = _FIRST_WAIT_S * 2 ** min(self.failures, _MAX_DOUBLINGS)
        wait = error.retry_after + backoff * random.uniform(0.5, 1)
        self.failures += 1
        if is_temporary(error):
            if (self.idempotent or not self.may_have_applied) and monotonic() + wait < self.deadline:
                if on_retry:
                    # Through the loop, so that an exception in it fails no call.
                    asyncio.get_running_loop().call_soon(on_retry, self.operation, self.arguments, error)
                return wait
            cause, error = error, Unavailable(f"`{self.operation}` got no answer. Try {self.failures} gave: {error}")
            error.__cause__ = cause
        error.may_have_applied = self.may_have_applied
        error.idempotency_key = self.arguments.get("idempotency_key")
        raise error
