"""Running a batch, whose work and reply can be thousands of times the size of its request."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, json

from questledger.domain.players.commands import Report
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.refusals import Refusal, RefusalCode, RefusalKind, Refused
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.http.problems import RETRY_AFTER_S, problem_of

REPLY_TOO_LARGE = RefusalCode("reply_too_large", RefusalKind.TOO_LARGE)

MAX_REPLY_BYTES = 32 * 2**20
# A command costs in proportion to its player's active contracts, so one player gets only so many in a row.
_MAX_PER_PLAYER_IN_CHUNK = 50

_encode = json.Encoder().encode


class BatchResult(Struct, omit_defaults=True, gc=False):
    """The status, body and `Retry-After` seconds that the command's own route would have given."""

    status: int
    body: Any
    retry_after: int | None = None


def encoded_result(result: object) -> Raw:
    """The `BatchResult` of a receipt or a refusal."""
    if type(result) is Refusal:
        problem = problem_of(result)
        return Raw(_encode(BatchResult(problem["status"], problem, RETRY_AFTER_S.get(result.kind))))
    return Raw(_encode(BatchResult(200, result)))


async def run_batch(ledger: Ledger, requests: list[CommandEnvelope]) -> list[Raw]:
    """Run commands in order, with other callers' in between. Once the reply or the queue is full, refuse the rest."""
    results: list[Raw] = []
    try:
        for chunk in _chunks(requests):
            if sum(map(len, results)) > MAX_REPLY_BYTES:
                raise REPLY_TOO_LARGE(
                    f"The reply has passed {MAX_REPLY_BYTES // 2**20} MiB, so this command was not run. Send it again."
                )
            results += map(encoded_result, await ledger.submit_all(chunk))
    except Refused as refused:
        if not results:
            raise
        results += [encoded_result(refused.refusal)] * (len(requests) - len(results))
    return results


def _chunks(requests: list[CommandEnvelope]) -> Iterator[list[CommandEnvelope]]:
    start, taken = 0, dict[str, int]()
    for position, request in enumerate(requests):
        command = request.command
        player_id, weight = command.player_id.strip(), len(command.events) if type(command) is Report else 1
        if (before := taken.get(player_id, 0)) and before + weight > _MAX_PER_PLAYER_IN_CHUNK:
            yield requests[start:position]
            start, taken, before = position, {}, 0
        taken[player_id] = before + weight
    yield requests[start:]
