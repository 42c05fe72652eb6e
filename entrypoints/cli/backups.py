"""The `backup`, `restore` and `upgrade-postgres` commands."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from questledger.adapters.text.phrases import counted
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import printable

if TYPE_CHECKING:
    from questledger.adapters.postgres.backups import Contents


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@on_target
def backup(target: Target, file: Path) -> None:
    """Write the ledger as it is at this moment to a new file. Servers may keep running."""
    from questledger.adapters.postgres.backups import back_up

    _clean_up_on_signals()
    # Not migrated, so that a backup taken before an upgrade suits the old release.
    with target.reached() as url:
        contents = back_up(url, file)
    click.echo(f"Wrote {file} ({file.stat().st_size:,} bytes) from {target.place}: {_summary(contents)}.")
    _name_left_out(contents)
    if target.outcomes_url:
        click.echo("Outcome contexts in ClickHouse are not part of it.", err=True)


@click.command()
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--schema", help="The schema to take from a file that holds more than one ledger.")
@on_target
def restore(target: Target, file: Path, schema: str | None) -> None:
    """Load a backup into a new data folder or an empty database, whole or not at all."""
    from questledger.adapters.postgres import backups

    _clean_up_on_signals()
    archive = backups.open_backup(file, schema)
    with target.reached(create=True) as url:
        contents = backups.restore(url, archive)
    click.echo(f"Restored {file} into {target.place}, and checked it: {_summary(contents)}.")
    click.echo("Keys that were revoked after it was taken are in force again: see `keys list`.")
    _name_left_out(contents)


@click.command()
@click.option("--to", "major", type=click.IntRange(1), help="The major version. [default: the newest installed]")
@on_target
def upgrade_postgres(target: Target, major: int | None) -> None:
    """Move the embedded database to a newer major version of PostgreSQL. Stop its servers first."""
    from questledger.adapters.postgres.embedded.upgrade import upgrade

    if target.database_url:
        raise click.UsageError("Only the embedded database can be upgraded here. Give --data.")
    target.require_data()
    _clean_up_on_signals()
    if (done := upgrade(target.data, major)) is None:
        click.echo(
            f"{target.place} is already on {f'PostgreSQL {major}' if major else 'the newest installed version'}."
        )
        return
    click.echo(f"Moved {target.place} to PostgreSQL {done.major}, and checked it: {_summary(done.contents)}.")
    click.echo(f"The old cluster is kept in {done.old_cluster}. Delete it when you no longer need it.")
    _name_left_out(done.contents)


def _summary(contents: "Contents") -> str:
    size = f"{counted(sum(contents.rows.values()), 'row')} in {counted(len(contents.rows), 'table')}"
    players = contents.rows.get("player")
    return size if players is None else f"{counted(players, 'player') if players else 'NO PLAYERS'}, {size}"


def _name_left_out(contents: "Contents") -> None:
    for name in contents.left_out:
        click.echo(f"Left out, as it is not part of the ledger: {printable(name)}", err=True)


def _clean_up_on_signals() -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
