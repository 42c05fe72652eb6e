"""A private PostgreSQL in a data folder, running for as long as some command needs it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from psycopg.conninfo import make_conninfo

from questledger.adapters.postgres.embedded.cluster import USER, Cluster
from questledger.adapters.postgres.embedded.launcher import EMBEDDED_POSTGRES_FAILED, in_use
from questledger.adapters.postgres.embedded.watchdog import supervised

# A socket's path has at most 103 bytes on macOS, and its own name takes 14.
_SOCKET_FOLDER_LIMIT_BYTES = 89


@contextmanager
def embedded_postgres(data: Path) -> Iterator[str]:
    """Yield a connection string for the cluster in `data`: the first user starts it, and the last stops it."""
    with ExitStack() as stack:
        with _naming(data):
            cluster, hold = _open(data, stack)
            cluster.enter(hold)
        yield cluster.conninfo


@contextmanager
def exclusive_cluster(data: Path) -> Iterator[Cluster]:
    """The cluster in `data`, not yet started. Refuses if another process holds it, and makes newcomers wait."""
    with _naming(data), ExitStack() as stack:
        cluster, hold = _open(data, stack)
        with cluster.exclusively(hold):
            yield cluster


def _open(data: Path, stack: ExitStack) -> tuple[Cluster, int]:
    home = _prepare(data.resolve())
    host = stack.enter_context(_socket_folder(home / "cluster"))
    # Spelled out in full, so that PG* variables meant for another server cannot redirect it.
    conninfo = make_conninfo(host=str(host), hostaddr="", port=5432, user=USER, dbname="postgres")
    return stack.enter_context(supervised(home, conninfo))


@contextmanager
def _naming(data: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EMBEDDED_POSTGRES_FAILED(f"cannot use {data} as a data folder: {error}") from error


def _prepare(data: Path) -> Path:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    home = data / "postgres"
    # A folder with other uses, such as /tmp or a home, keeps its mode; the subfolder is private either way.
    if data.stat().st_uid == os.geteuid() and {entry.name for entry in data.iterdir()} <= {"lost+found"}:
        data.chmod(0o700)
    home.mkdir(mode=0o700, exist_ok=True)
    if home.stat().st_uid != os.geteuid():
        raise EMBEDDED_POSTGRES_FAILED(
            f"{home} belongs to user {home.stat().st_uid}: run as that user, or take the folder over with chown -R"
        )
    home.chmod(0o700)
    return home


@contextmanager
def _socket_folder(folder: Path) -> Iterator[Path]:
    # libpq reads a comma as a list of hosts, and takes only UTF-8.
    name = str(folder)
    if len(os.fsencode(name)) <= _SOCKET_FOLDER_LIMIT_BYTES and "," not in name and name.isprintable():
        yield folder
        return
    # Not TMPDIR, which may itself be too long.
    with tempfile.TemporaryDirectory(prefix="questledger-", dir="/tmp") as short, in_use(Path(short)):
        link = Path(short, "cluster")
        link.symlink_to(folder)
        yield link
