"""Signed requests, as the Standard Webhooks specification describes them."""

import asyncio
import socket
import string
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote, urlsplit

import msgspec
from standardwebhooks import Webhook as Signer

from questledger.adapters.open_files import allow_open_files
from questledger.adapters.webhooks.resolver import Resolver
from questledger.domain.ports.delivery import Reply, Webhook
from questledger.domain.refusals import Refused
from questledger.domain.services.delivery.targets import host_of, require_public
from questledger.domain.views.journal import JournalEntry

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession
    from yarl import URL

MAX_REPLY_BYTES = 64 * 2**10
_REPLY_BODY_S = 0.5
_RESOLVE_S = 5
_OPEN_FILES = 4096

_encode = msgspec.json.Encoder().encode


class HttpSender:
    """The `Sender`. It follows no redirect, uses no proxy, and keeps nothing that a receiver says but its status."""

    def __init__(self, allow_private: bool) -> None:
        self._allow_private = allow_private
        self._session: ClientSession | None = None

    async def check(self, url: str) -> None:
        if self._allow_private:
            return
        # A name that does not resolve yet may do so later, and every connection is checked again.
        with suppress(OSError):
            async with asyncio.timeout(_RESOLVE_S):
                found = await Resolver().resolve(host_of(url))
            for address in found:
                require_public(address["host"])

    async def send(self, webhook: Webhook, message_id: str, entry: JournalEntry) -> Reply:
        from aiohttp import ClientConnectorCertificateError, ClientConnectorError, ClientError

        session = self._session = self._session or self._open()
        body, now = _encode(entry), datetime.now(UTC)
        secrets = [webhook.secret]
        if webhook.former_secret and webhook.former_secret_until and now < webhook.former_secret_until:
            secrets.append(webhook.former_secret)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(Signer(each).sign(message_id, now, body.decode()) for each in secrets),
        }
        try:
            async with asyncio.timeout(webhook.timeout_seconds):
                response = await session.post(
                    _as_written(webhook.url), data=body, headers=headers, allow_redirects=False
                )
        except TimeoutError:
            return Reply(None, f"The receiver did not answer within {webhook.timeout_seconds:g} s.")
        except Refused as refused:
            return Reply(None, refused.refusal.detail)
        except ClientConnectorCertificateError as error:
            fault = getattr(error.certificate_error, "verify_message", "it is not valid")
            return Reply(None, f"The receiver's certificate was refused: {fault.rstrip('.')}.")
        except (ClientError, OSError, ValueError) as error:
            # Other errors quote the URL or the reply, and either may hold what should not be stored.
            cause = error if isinstance(error, ClientConnectorError) else type(error).__name__
            return Reply(None, f"The request failed: {cause}")
        async with response:
            if not response.content.is_eof():
                with suppress(ClientError, OSError):
                    await _drain(response)
        return Reply(response.status, retry_after_s=_seconds_asked(response.headers.get("retry-after"), now))

    async def close(self) -> None:
        """Close every connection."""
        if self._session:
            await self._session.close()

    def _open(self) -> "ClientSession":
        import aiohttp

        # Slow receivers must not use up the files that the others, and the API, need.
        allow_open_files(_OPEN_FILES)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=cast(Any, Resolver()), socket_factory=self._socket_for),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"user-agent": "questledger"},
            auto_decompress=False,
        )

    def _socket_for(self, target: tuple[Any, ...]) -> socket.socket:
        # This is the very address that is dialled next, whatever the name resolved to before.
        family, kind, protocol, _, address = target
        if not self._allow_private:
            require_public(address[0])
        return socket.socket(family, kind, protocol)


@lru_cache(64)
def _as_written(url: str) -> "URL":
    """A URL that keeps its escapes. aiohttp would otherwise send `%2F` as `/`, and break a signed query."""
    from yarl import URL

    parts = urlsplit(url)
    target = parts.path + (f"?{parts.query}" if parts.query else "")
    return URL(f"{URL(url).origin()}{quote(target, safe=string.punctuation)}", encoded=True)


async def _drain(response: "ClientResponse") -> None:
    """Read a short body to its end, which keeps the connection usable. A long or slow one costs the connection."""
    left = MAX_REPLY_BYTES
    async with asyncio.timeout(_REPLY_BODY_S):
        while left > 0 and (chunk := await response.content.read(left)):
            left -= len(chunk)


def _seconds_asked(retry_after: str | None, now: datetime) -> float:
    if retry_after:
        with suppress(ValueError, TypeError, OverflowError):
            if retry_after.isdigit():
                return float(retry_after)
            return (parsedate_to_datetime(retry_after) - now).total_seconds()
    return 0
