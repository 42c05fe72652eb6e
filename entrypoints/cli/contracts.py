"""The `contracts` commands."""

import click


@click.group()
def contracts() -> None:
    """Pause templates and repair contracts."""
