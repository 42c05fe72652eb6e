"""A full disk stops PostgreSQL, which then can neither answer nor log the reason."""

import shutil
from contextlib import suppress
from pathlib import Path

# PostgreSQL cannot run without room for one more file of its write-ahead log.
_LOG_FILE_BYTES = 16 << 20


def lack_of_space(folder: Path) -> str | None:
    """The cause to report if the cluster in `folder` has too little room to run."""
    with suppress(OSError):
        if (free := shutil.disk_usage(folder).free) < _LOG_FILE_BYTES:
            return f"No space left on device: the data folder's disk has {free >> 20} MB free"
    return None
