"""Rewriting pack files in place."""

import json
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile


def decoded(data: bytes) -> tuple[str, str]:
    """A file's text, and the encoding that gives its bytes back."""
    # Named with its byte order, an encoding keeps the file's mark as one more character.
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(b"\xff\xfe") else "-be"
    return data.decode(encoding), encoding


def save(contents: dict[Path, bytes]) -> None:
    """Write every file under a temporary name first, so that a failed write changes none of them."""
    staged: dict[Path, Path] = {}
    try:
        for file, data in contents.items():
            target = file.resolve()
            with NamedTemporaryFile(dir=target.parent, prefix=".", delete=False) as stream:
                staged[Path(stream.name)] = target
                stream.write(data)
            shutil.copymode(target, stream.name)
        for temporary, target in staged.items():
            temporary.replace(target)
    finally:
        for temporary in staged:
            temporary.unlink(missing_ok=True)
