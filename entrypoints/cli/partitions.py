"""The command that raises the number of partitions."""

import click

from questledger.domain.ports.feed import MAX_PARTITIONS
from questledger.entrypoints.cli.target import Target, on_target


@click.command()
@click.option("--partitions", "count", type=int, required=True, help=f"A power of two, up to {MAX_PARTITIONS}.")
@on_target
def repartition(target: Target, count: int) -> None:
    """Raise the number of partitions. It cannot be lowered again.

    Servers may keep running, but a partition's commands get 503 while its rows move. It is safe to interrupt, and goes
    on when run again.
    """
    from questledger.adapters.postgres import repartition as splitting

    with target.opened() as settings:
        assert settings.database_url
        splitting.repartition(settings.database_url, count, lambda line: click.echo(line, err=True))
    click.echo(f"The ledger has {count} partition{'s' * (count > 1)}.")
