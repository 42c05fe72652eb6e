"""The `outcomes` commands."""

import click


@click.group()
def outcomes() -> None:
    """Store simulated worlds, and ask questions of them."""
