"""Moves the embedded database to a newer major version of PostgreSQL, by backup and restore."""

import shutil
from pathlib import Path

from msgspec import Struct

from questledger.adapters.postgres.backups import Contents, back_up, open_backup, restore
from questledger.adapters.postgres.embedded.binaries import find_installation, newest_installation
from questledger.adapters.postgres.embedded.launcher import EMBEDDED_POSTGRES_FAILED
from questledger.adapters.postgres.embedded.session import exclusive_cluster


class Upgrade(Struct, frozen=True):
    """A finished upgrade, and where the old cluster is kept."""

    major: int
    contents: Contents
    old_cluster: Path


def upgrade(data: Path, major: int | None = None) -> Upgrade | None:
    """Move to `major` or the newest installed version, or return None if the cluster is on it.

    The new cluster is built in a scratch folder. The old one stays in use until the new one is loaded and checked.
    """
    installation = newest_installation() if major is None else find_installation(major)
    scratch = data / "postgres" / "upgrade"
    with exclusive_cluster(data) as old:
        if installation.major == old.major:
            return None
        if installation.major < old.major:
            raise EMBEDDED_POSTGRES_FAILED(f"{data} is on PostgreSQL {old.major}, later than {installation.major}")
        old.start()
        try:
            with exclusive_cluster(scratch) as new:
                new.recreate(installation, settings_of=old)
                new.start()
                file = scratch / "ledger.backup"
                file.unlink(missing_ok=True)
                saved = back_up(old.conninfo, file)
                restored = restore(new.conninfo, open_backup(file))
                kept = old.replace_with(new)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return Upgrade(installation.major, Contents(restored.rows, saved.left_out + restored.left_out), kept)
