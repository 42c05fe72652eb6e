"""Files in S3, or in an object store with the same API and conditional writes."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from questledger.domain.ports.warehouse import EXPORT_FAILED
from questledger.domain.refusals import INVALID_REQUEST

_RETRIES, _RETRY_FOR = 5, timedelta(seconds=30)


class Bucket:
    """The `FileStore` at `s3://bucket/prefix`. The AWS_* variables give the credentials, region and endpoint."""

    def __init__(self, url: str) -> None:
        bucket, _, prefix = url.partition("://")[2].partition("/")
        if not bucket or "@" in bucket or ":" in bucket:
            raise INVALID_REQUEST("Write it as s3://BUCKET/PREFIX. Credentials and the endpoint go in AWS_* variables.")
        is_plain_http = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
        with _explained():
            self._store = S3Store(
                bucket,
                prefix=prefix.strip("/") or None,
                client_options={"allow_http": True} if is_plain_http else None,
                retry_config={"max_retries": _RETRIES, "retry_timeout": _RETRY_FOR},
            )

    def names(self, folder: str) -> list[str]:
        with _explained():
            return [each["path"] for page in self._store.list(folder) for each in page if each["size"]]

    def open(self, name: str) -> io.IOBase:
        with _explained():
            return _Reader(self._store, name)

    def read(self, name: str) -> tuple[bytes, str] | None:
        with _explained(), suppress(FileNotFoundError):
            found = self._store.get(name)
            tag = found.meta["e_tag"] or ""
            return bytes(found.bytes()), tag
        return None

    def write(self, name: str, content: bytes, tag: str | None) -> bool:
        with _explained(), suppress(AlreadyExistsError, PreconditionError):
            self._store.put(name, content, mode="create" if tag is None else {"e_tag": tag}, use_multipart=False)
            return True
        return False


class _Reader(io.RawIOBase):
    """An object as a file. Each read asks for one range."""

    def __init__(self, store: S3Store, name: str) -> None:
        self._store, self._name = store, name
        self._position, self._size = 0, store.head(name)["size"]

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, end = self._position, self._size if size < 0 else min(self._size, self._position + size)
        with _explained():
            content = bytes(self._store.get_range(self._name, start=start, end=end)) if start < end else b""
        self._position += len(content)
        return content


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        cause = " ".join(str(error).partition("Debug source")[0].split())[:500]
        raise EXPORT_FAILED(f"The object store failed: {cause}. Nothing is lost; run it again to go on.") from error
