"""The request and the reply of `/v1/batch`."""

from typing import Any

import msgspec

from questledger_client.errors import QuestledgerError, error_of
from questledger_client.request import JSON, Request

# A receipt, decoded or not, or a refusal.
Result = bytes | dict[str, Any] | QuestledgerError

_SUCCESS = b'{"status":200,"body":'
_START, _BETWEEN, _END = b'{"results":[' + _SUCCESS, b"}," + _SUCCESS, b"}]}"
_ANY_RESULT = b'{"status":'


def batch_request(commands: list[bytes]) -> Request:
    """The request for these encoded commands."""
    return Request("POST", "/v1/batch", JSON, b'{"commands":[%b]}' % b",".join(commands))


def batch_results(reply: bytes, count: int) -> list[Result]:
    """One result for each command. Raises if the reply does not have them."""
    # Decoding hundreds of receipts at once, and collecting their garbage, would be most of the client's work. So they
    # are cut apart, unless a refusal, other spacing, or a `meta` that looks like a result makes a count differ.
    if reply.startswith(_START) and reply.endswith(_END) and reply.count(_ANY_RESULT) == count:
        receipts = reply[len(_START) : -len(_END)].split(_BETWEEN)
        if len(receipts) == count:
            return [*receipts]
    if len(results := msgspec.json.decode(reply)["results"]) != count:
        raise ValueError(f"{count} commands got {len(results)} results.")
    return [
        each["body"] if each["status"] == 200 else error_of(each["status"], each["body"], each.get("retry_after", 0))
        for each in results
    ]
