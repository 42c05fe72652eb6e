"""The `audit` commands."""

from typing import TYPE_CHECKING

import click

from questledger.entrypoints.cli.target import Target, on_target

if TYPE_CHECKING:
    from dishka import AsyncContainer


@click.group()
def audit() -> None:
    """Check and read the books."""


@audit.command()
@on_target
def verify(target: Target) -> None:
    """Check every player's balances, standings and hash chain against their journal. A mismatch gives exit status 1."""
    from questledger.domain.ledger.reconciliation import Reconciler

    async def work(container: "AsyncContainer") -> int:
        players = entries = mismatches = 0
        async for checked in (await container.get(Reconciler)).check_all():
            players, entries = players + checked.players, entries + checked.entries
            mismatches += len(checked.mismatches)
            for each in checked.mismatches:
                click.echo(f"player {each.player_id!r}, entry {each.seq}: {each.detail}")
        click.echo(f"Checked {entries:,} entries of {players:,} players: {mismatches or 'no'} mismatches.")
        return mismatches

    if target.run(work):
        raise click.exceptions.Exit(1)
