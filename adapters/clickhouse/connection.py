"""Where a ClickHouse database is, and how to connect to it."""

from typing import Any
from urllib.parse import urlsplit

import clickhouse_connect
from clickhouse_connect.driver.client import Client

from questledger.domain.refusals import INVALID_REQUEST

_INTERFACES = {"clickhouse": "http", "clickhouses": "https", "http": "http", "https": "https", "chdb": "chdb"}
_SETTINGS = {
    "max_query_size": 2**26,
    # An insert is atomic only while it is written at once, as a single block.
    "async_insert": 0,
    "min_insert_block_size_bytes": 2**40,
}


class Address:
    """`clickhouse[s]://user:password@host:port/database`, or `chdb:///folder`. Messages call it the `purpose` URL."""

    def __init__(self, url: str, purpose: str) -> None:
        self._url = url
        try:
            parts = urlsplit(url)
            _ = parts.port
        except ValueError as error:
            # The cause would quote part of the URL, which may be its password.
            raise INVALID_REQUEST(f"The {purpose} URL has a bad host or port. Percent-encode any password.") from error
        self._interface = _INTERFACES.get(parts.scheme)
        if not self._interface:
            raise INVALID_REQUEST(f"The {purpose} URL must start with clickhouse://, clickhouses:// or chdb://.")
        self.is_embedded = self._interface == "chdb"

    def connect(self, timeout_s: int) -> Client:
        """A client with no session, which can serve several threads at once."""
        remote = {"autogenerate_session_id": False, "send_receive_timeout": timeout_s}
        options: dict[str, Any] = {} if self.is_embedded else remote
        return clickhouse_connect.get_client(dsn=self._url, interface=self._interface, settings=_SETTINGS, **options)
