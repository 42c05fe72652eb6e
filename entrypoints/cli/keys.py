"""The `keys` commands."""

import click
import msgspec

from questledger.domain.ports.access import Role
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import json_option


@click.group(context_settings={"token_normalize_func": lambda word: word.replace("_", "-")})
def keys() -> None:
    """Make, list and revoke named keys."""


@keys.command()
@click.argument("name")
@click.option("--role", type=click.Choice([role.value for role in Role], case_sensitive=False), required=True)
@on_target
def create(target: Target, name: str, role: str) -> None:
    """Make a key, and print its secret this once. NAME is the actor of all that it does, and is never reused."""
    from questledger.domain.services.access.keys import Keys

    made = target.ask(Keys, lambda keys: keys.create(name, Role(role), operator()))
    click.echo(f"Made the {made.role} key {made.name}. Keep its secret now: it cannot be shown again.", err=True)
    click.echo(made.key)


@keys.command("list")
@json_option
@on_target
def list_keys(target: Target, as_json: bool) -> None:
    """List every named key, oldest first."""
    from questledger.domain.services.access.keys import Keys

    found = target.ask(Keys, Keys.all)
    if as_json or not found:
        click.echo(msgspec.json.encode(found) if as_json else "There are no named keys.")
        return
    width = max(len(key.name) for key in found)
    for key in found:
        made = f"made {key.created_at:%F %R} UTC by {key.created_by}"
        ended = f", revoked {key.revoked_at:%F %R} UTC by {key.revoked_by}" if key.revoked_at else ""
        click.echo(f"{key.name:{width}}  {key.role:11}  {'revoked' if ended else 'active':7}  {made}{ended}")


@keys.command()
@click.argument("name")
@on_target
def revoke(target: Target, name: str) -> None:
    """Revoke a key and the player tokens that it issued, on every server within seconds."""
    from questledger.domain.services.access.keys import Keys

    key = target.ask(Keys, lambda keys: keys.revoke(name, operator()))
    click.echo(f"The key {key.name} is revoked.")
