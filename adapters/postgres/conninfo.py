"""Connection strings, which are checked, given safe defaults and kept out of messages, and single connections."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind

INVALID_DATABASE_URL = RefusalCode("invalid_database_url", RefusalKind.INVALID)

_DEFAULTS = {
    "fallback_application_name": "questledger",
    "keepalives_idle": "1",
    "keepalives_interval": "1",
    "keepalives_count": "3",
    "tcp_user_timeout": "2500",
}


def with_defaults(conninfo: str) -> str:
    """Check a URL or key=value string, and add the timeouts that it does not set."""
    try:
        given = conninfo_to_dict(conninfo)
    except (psycopg.Error, UnicodeError):
        # The parser's message quotes its input, password included.
        given = {}
    # An unescaped @ or / moves part of a password into the host, port or database, which errors do show.
    if (
        not given
        or not re.fullmatch(r"[\d,]*", str(given.get("port", "")))
        or re.match(r"[^/@].*@", str(given.get("host", "")))
        or re.match(r"postgres(ql)?://[^/]*/[^?]*@", conninfo)
    ):
        raise INVALID_DATABASE_URL(
            "the database URL is malformed: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @ / % or space in the password percent-encoded"
        )
    timeout = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "3")}
    return make_conninfo("", **{**_DEFAULTS, **timeout, **given, "client_encoding": "UTF8"})


def local_cluster(conninfo: str) -> Path | None:
    """The cluster's folder, if the connection is to a socket inside it, as for the embedded database."""
    host = Path(str(conninfo_to_dict(conninfo).get("host", "")))
    return host if host.is_absolute() and os.access(host / "PG_VERSION", os.F_OK) else None


def cause_of(error: psycopg.Error) -> str:
    """The one line of a driver error that says what went wrong."""
    return " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split())


@contextmanager
def connected(conninfo: str, work: str | None = None) -> Iterator[psycopg.Connection]:
    """An autocommit connection whose errors become `store_unavailable`. `work` names a job that can be resumed."""
    try:
        with psycopg.connect(with_defaults(conninfo), autocommit=True, prepare_threshold=None) as connection:
            yield connection
    except psycopg.Error as error:
        # Not chained: the driver's error holds the connection, and so the password.
        if work:
            detail = f"{work} stopped: {cause_of(error)}. Nothing is lost; run it again to go on."
            raise STORE_UNAVAILABLE(detail, sent=True) from None
        raise STORE_UNAVAILABLE(f"cannot reach the database: {cause_of(error)}", sent=False) from None
