"""The `simulate` command."""

import click


@click.command()
def simulate() -> None:
    """Forecast an economy."""
