"""The `players` commands for mass grants."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from questledger.adapters.text.phrases import counted
from questledger.domain.content.values import MAX_QUANTITY
from questledger.entrypoints.cli.bulk import (
    checked,
    dry_run_option,
    from_option,
    listed_players,
    name_unknown,
    reason_option,
    run_logged,
)
from questledger.entrypoints.cli.table_options import table_options
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import columns, json_option, progress, show

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.adapters.files.spreadsheet import ReadOptions
    from questledger.domain.services.support.mass_grants import MassGrantView


def _amounts(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    amounts: dict[str, int] = {}
    for text in given:
        id_, _, number = (part.strip() for part in text.rpartition("="))
        if not (id_ and number.isdecimal() and len(number) < 20 and 1 <= int(number) <= MAX_QUANTITY):
            raise click.BadParameter(f"Write {text!r} as ID=N, with N in plain digits from 1 to {MAX_QUANTITY}.")
        if id_ in amounts:
            raise click.BadParameter(f"{id_!r} is given twice.")
        amounts[id_] = int(number)
    return amounts


@click.command()
@click.option("--all", "everyone", is_flag=True, help="Everyone who is registered at the first run.")
@from_option
@click.option("--item", "items", metavar="ID=N", multiple=True, required=True, callback=_amounts, help="Repeatable.")
@click.option("--key", required=True, help="Names the grant. Each player is paid once for a key.")
@reason_option
@dry_run_option
@table_options
@json_option
@on_target
def grant(
    target: Target,
    everyone: bool,
    file: Path | None,
    items: dict[str, int],
    key: str,
    reason: str | None,
    dry_run: bool,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Give items to everyone or to a list of players, once each. Run it again to resume.

    A listed player who is not registered is named, and gives exit status 1.
    """
    from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants

    if everyone == (file is not None):
        raise click.UsageError("Give either --all or --from FILE.")
    request = checked(MassGrantRequest(key, items, reason, everyone, listed_players(file, options), dry_run))

    async def work(container: "AsyncContainer") -> "MassGrantView":
        grants = await container.get(MassGrants)
        started = await grants.start(request, operator())
        if dry_run:
            return started
        with progress("Granting", [1]) as (done,):
            return replace(await grants.finish(key, done), unknown_players=started.unknown_players)

    view = run_logged(target, "grant", work, dry_run=dry_run)
    name_unknown(view.unknown_players)
    show(view, as_json, lambda view: _lines(view, "pay" if dry_run and not view.reversal else None))
    if view.unknown_players:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("key")
@reason_option
@dry_run_option
@json_option
@on_target
def reverse_grant(target: Target, key: str, reason: str | None, dry_run: bool, as_json: bool) -> None:
    """Stop a mass grant, and take back what players still hold of it. Run it again to resume."""
    from questledger.domain.services.support.mass_grants import MassGrants

    async def work(container: "AsyncContainer") -> "MassGrantView":
        grants = await container.get(MassGrants)
        started = await grants.reverse(key, operator(), reason, dry_run=dry_run)
        with progress("Reversing", [1]) as (done,):
            return started if dry_run else await grants.finish(key, done)

    view = run_logged(target, "reverse-grant", work, dry_run=dry_run)
    show(view, as_json, lambda view: _lines(view, "reverse" if dry_run and not view.reversal else None))


@click.command()
@click.argument("key", required=False)
@json_option
@on_target
def grants(target: Target, key: str | None, as_json: bool) -> None:
    """Show the progress of one mass grant, or list the latest."""
    from questledger.domain.services.support.mass_grants import MassGrants

    def table(views: "list[MassGrantView]") -> Iterator[str]:
        rows = [
            [each.key, each.status, f"{each.players:,}", f"{each.created_at:%F %TZ}", each.reason] for each in views
        ]
        return columns([["key", "status", "players", "started", "reason"], *rows], right=[2])

    if key is None:
        show(target.ask(MassGrants, MassGrants.page).items, as_json, table)
    else:
        show(target.ask(MassGrants, lambda grants: grants.get(key)), as_json, _lines)


def _lines(view: "MassGrantView", would: str | None = None) -> Iterator[str]:
    def times(players: int) -> str:
        return ", ".join(f"{amount * players:,} {id_}" for id_, amount in view.items.items())

    if would == "pay":
        unpaid = view.players - view.paid
        yield f"Would pay {counted(unpaid, 'player')}: {times(unpaid)} in all."
    elif would == "reverse":
        yield f"Would take back up to {times(view.paid)} from {counted(view.paid, 'player')}."
    if view.status == "new":
        return
    yield f"The grant {view.key!r} of {times(1)} to {counted(view.players, 'player')} is {view.status}."
    counts = {
        "paid": view.paid,
        "gave it all back": view.reversed,
        "had spent some of it, and gave back the rest": view.reversed_in_part,
        "had not been paid, and will not be": view.cancelled,
        "still to do": view.pending,
        **{f"waiting, which a worker retries: {code}": count for code, count in view.waiting.items()},
    }
    yield from (f"  {count:,} {what}" for what, count in counts.items() if count)
