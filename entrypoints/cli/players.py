"""The `players` commands."""

import click


@click.group()
def players() -> None:
    """Import, export and erase players."""
