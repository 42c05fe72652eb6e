"""Checks a webhook's signature, as Standard Webhooks specifies."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Mapping
from time import time

import msgspec

from questledger_client.models import JournalEntry


class InvalidWebhook(ValueError):
    """The request is not a recent one from the holder of the secret."""


def verify_webhook(
    secret: str, body: bytes | str, headers: Mapping[str, str], *, tolerance: float = 300
) -> JournalEntry:
    """The entry in a webhook's request. `body` is as it arrived, and `tolerance` the greatest age in seconds."""
    if not (key := b64decode(secret.strip().removeprefix("whsec_"))):
        raise ValueError("The secret is empty.")
    found = {name.lower(): value for name, value in headers.items()}
    id_, timestamp, signatures = (found.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    if not (id_ and signatures and timestamp.isascii() and timestamp.isdigit()):
        raise InvalidWebhook("The header webhook-id, webhook-timestamp or webhook-signature is missing or malformed.")
    if abs(time() - float(timestamp)) > tolerance:
        raise InvalidWebhook(f"The timestamp is more than {tolerance:g} seconds from now.")
    signed = f"{id_}.{timestamp}.".encode(errors="replace") + (body.encode() if isinstance(body, str) else body)
    expected = b"v1," + b64encode(hmac.digest(key, signed, "sha256"))
    if not any(hmac.compare_digest(each, expected) for each in signatures.encode(errors="replace").split()):
        raise InvalidWebhook("The signature does not match the body and the secret.")
    return JournalEntry(msgspec.json.decode(body))
