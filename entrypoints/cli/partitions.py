"""The commands that raise the number of partitions, and distribute them over a Citus cluster."""

import click

from questledger.adapters.text.phrases import counted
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
    click.echo(f"The ledger has {counted(count, 'partition')}.")


@click.command()
@click.option(
    "--partitions",
    "count",
    type=int,
    help=f"A power of two, up to {MAX_PARTITIONS}. [default: the fewest that divide evenly among the workers]",
)
@on_target
def distribute(target: Target, count: int | None) -> None:
    """Spread a new or a full ledger over the workers of a Citus cluster. Give the coordinator's URL.

    Servers may keep running, but commands get 503 while the rows move. It is safe to interrupt, and to run again.
    """
    from questledger.adapters.postgres import distribute as distribution

    if not target.database_url:
        raise click.UsageError(
            "The embedded database cannot be distributed. Give a Citus coordinator's --database-url."
        )
    shares = distribution.distribute(target.database_url, count, lambda line: click.echo(line, err=True))
    click.echo(f"The ledger is distributed over {counted(len(shares), 'worker')}.")
    for worker, partitions in shares.items():
        click.echo(f"  {worker}: {counted(partitions, 'partition')}")
