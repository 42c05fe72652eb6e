"""What a call can raise."""

from http import HTTPStatus
from typing import Any, ClassVar

from questledger_client.models import Problem


class QuestledgerError(Exception):
    """A call failed. If it `may_have_applied`, repeat it with this `idempotency_key` to learn whether it did."""

    may_have_applied = False
    idempotency_key: str | None = None
    retry_after: float = 0


class NoReply(QuestledgerError):
    """One try got no answer from a server. Callers see it in `on_retry`, or as the cause of `Unavailable`."""

    def __init__(self, message: str, may_have_applied: bool = True) -> None:
        super().__init__(message)
        self.may_have_applied = may_have_applied


class Unavailable(QuestledgerError):
    """The client stopped trying before it had an answer. `__cause__` is the last try's error."""


class Refused(QuestledgerError):
    """The server refused. Each code that this client knows has a subclass in `refusals`."""

    _by_code: ClassVar[dict[str, type["Refused"]]] = {}

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code, self.status, self.detail = problem.code, problem.status, problem.detail

    def __init_subclass__(cls, code: str = "") -> None:
        cls._by_code[code] = cls

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def error_of(status: int, body: Any, retry_after: float) -> QuestledgerError:
    """The error for a reply that is no success. A body without a `code` comes from something else, such as a proxy."""
    error: QuestledgerError
    if isinstance(body, dict) and isinstance(body.get("code"), str) and "status" in body:
        error = Refused._by_code.get(body["code"], Refused)(Problem(body))
        error.may_have_applied = body["code"] in ("commit_unknown", "internal_error") or body.get("sent") is True
    elif status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        error = NoReply(f"Something in front of the server answered {status}.")
    else:
        detail = f"The reply has the status {status}, and is not Questledger's. Check the URL."
        error = Refused(Problem({"status": status, "code": f"http_{status}", "detail": detail}))
    error.retry_after = retry_after
    return error
