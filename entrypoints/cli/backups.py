"""The `backup` and `restore` commands."""

import signal
from pathlib import Path

import click

from questledger.entrypoints.cli.target import Target, on_target


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@on_target
def backup(target: Target, file: Path) -> None:
    """Write the database as it is at this moment to a new file. Servers may keep running."""
    from questledger.adapters.postgres.backups import back_up

    _tidy_up_when_stopped()
    # Not migrated, so that a backup taken before an upgrade suits the old release.
    with target.reached() as url:
        back_up(url, file)
    click.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")
    if target.outcomes_url:
        click.echo("Outcome contexts in ClickHouse are not part of it.", err=True)


@click.command()
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@on_target
def restore(target: Target, file: Path) -> None:
    """Load a backup into a new data folder or an empty database, whole or not at all."""
    from questledger.adapters.postgres import backups

    _tidy_up_when_stopped()
    backups.check_backup(file)
    with target.reached(create=True) as url:
        backups.restore(url, file)
    click.echo(f"Restored {file}. Keys that were revoked after it was taken are in force again: see `keys list`.")


def _tidy_up_when_stopped() -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
