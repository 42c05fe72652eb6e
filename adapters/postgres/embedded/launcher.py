"""Runs PostgreSQL's programs on a cluster, as an unprivileged user when this process is root."""

import fcntl
import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from questledger.adapters.postgres.embedded.binaries import Installation
from questledger.domain.refusals import RefusalCode, RefusalKind

EMBEDDED_POSTGRES_FAILED = RefusalCode("embedded_postgres_failed", RefusalKind.UNAVAILABLE)

_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    """A descriptor for a file or a folder."""
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    """Make a file's contents, or a folder's entries, durable."""
    with opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def in_use(folder: Path) -> Iterator[int]:
    """Lock a temporary folder, which keeps systemd-tmpfiles from ageing it out under a long-running server."""
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield descriptor


class Launcher:
    """Starts programs detached from the terminal, with their output in `log`."""

    def __init__(self, home: Path) -> None:
        self.log = home / "server.log"
        self._copy = home / "programs"

    def launch(
        self, installation: Installation, name: str, cluster: Path, *arguments: str, lock: int
    ) -> subprocess.Popen[bytes]:
        """Start a program on `cluster`. It and all of its children inherit `lock`."""
        identity = _take_over(cluster) if os.geteuid() == 0 else {}
        programs = self._reachable(installation, identity) if identity else installation.programs
        # PostgreSQL refuses a folder that others can read, as a plain copy or unzip leaves it.
        cluster.chmod(0o700)
        with ExitStack() as stack:
            folder = stack.enter_context(opened(cluster))
            inherited = [folder, lock]
            if programs != installation.programs:
                inherited.append(stack.enter_context(in_use(self._copy)))
            # Through a descriptor, neither the modes of the parent folders nor the path's length matter.
            path = _DESCRIPTORS / str(folder) if _DESCRIPTORS.is_dir() else cluster
            with self.log.open("ab") as log:
                return subprocess.Popen(
                    [programs / name, "-D", path, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                    pass_fds=inherited,
                    start_new_session=True,
                    **identity,
                )

    def remove_copy(self) -> None:
        """Remove the copy of the programs, if one was needed. None of them may be running."""
        if self._copy.is_symlink():
            copy = self._copy.readlink()
            if copy.name.startswith("questledger-programs-"):
                shutil.rmtree(copy, ignore_errors=True)
            self._copy.unlink()

    def _reachable(self, installation: Installation, identity: dict[str, Any]) -> Path:
        server = installation.programs / "postgres"
        if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', server], cwd="/", **identity).returncode == 0:
            return installation.programs
        if not installation.bundle:
            raise EMBEDDED_POSTGRES_FAILED(
                f"PostgreSQL does not run as root, and no other user can reach {installation.programs}: "
                "run as an ordinary user, or install PostgreSQL system-wide"
            )
        # The extra sits in a private folder such as /root, whose mode is not ours to change.
        self.remove_copy()
        copy = Path(tempfile.mkdtemp(prefix="questledger-programs-", dir="/var/tmp"))
        self._copy.symlink_to(copy)
        root = os.path.commonpath(installation.bundle)
        for folder in installation.bundle:
            place = copy / folder.relative_to(root)
            shutil.copytree(folder, place, ignore=shutil.ignore_patterns("include"), dirs_exist_ok=True)
        for path in (*copy.rglob("*"), copy):
            path.chmod(0o755)
        return copy / installation.programs.relative_to(root)


def _take_over(cluster: Path) -> dict[str, Any]:
    """Choose who runs a cluster for root: its owner, or else a system account that is then made its owner."""
    owner = cluster.stat().st_uid
    account = _account(owner)
    if owner != account.pw_uid:
        # The folder goes last, so that an interrupted change is done again.
        for path in (*cluster.rglob("*"), cluster):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _account(owner: int) -> pwd.struct_passwd:
    if owner != 0:
        with suppress(KeyError):
            return pwd.getpwuid(owner)
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise EMBEDDED_POSTGRES_FAILED("PostgreSQL does not run as root: add a user named postgres, or run as another user")
