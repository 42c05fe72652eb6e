"""Files in a local folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import IOBase
from pathlib import Path

from questledger.adapters.postgres.embedded.launcher import sync
from questledger.domain.ports.warehouse import EXPORT_FAILED


class Folder:
    """The `FileStore`. Writers take turns by a lock that the system releases when its process dies."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def names(self, folder: str) -> list[str]:
        with self._explained():
            return sorted(f"{folder}/{each.name}" for each in (self._path / folder).glob("[!.]*"))

    def open(self, name: str) -> IOBase:
        with self._explained():
            return (self._path / name).open("rb")

    def read(self, name: str) -> tuple[bytes, str] | None:
        with self._explained(), suppress(FileNotFoundError):
            content = (self._path / name).read_bytes()
            return content, sha256(content).hexdigest()
        return None

    def write(self, name: str, content: bytes, tag: str | None) -> bool:
        # The lock's holder is the only user of `partial`, so it overwrites what a killed run left there.
        target, partial = self._path / name, self._path / "_partial"
        with self._explained():
            target.parent.mkdir(parents=True, exist_ok=True)
            with (self._path / "_lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if (self.read(name) or (None, None))[1] != tag:
                    return False
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(target)
                for folder in {target.parent, self._path}:
                    sync(folder)
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EXPORT_FAILED(
                f"Cannot use {error.filename or self._path}: {error.strerror}. Nothing is lost; run it again to go on."
            ) from error
