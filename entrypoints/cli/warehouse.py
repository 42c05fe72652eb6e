"""The commands that read all players at once: `export`, `players list` and `players top`."""

import gc
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.adapters.text.phrases import counted
from questledger.domain.views.paging import MAX_LIMIT
from questledger.entrypoints.cli.bulk import moment
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import columns, json_option, progress, show

if TYPE_CHECKING:
    from dishka import AsyncContainer


@click.command()
@click.option(
    "--to",
    "destination",
    required=True,
    metavar="FOLDER|URL",
    envvar="QUESTLEDGER_EXPORT_TO",
    show_envvar=True,
    help="A folder, s3://BUCKET/PREFIX or clickhouse://USER:PASSWORD@HOST:PORT/DATABASE.",
)
@json_option
@on_target
def export(target: Target, destination: str, as_json: bool) -> None:
    """Add what is new to the tables entries, movements, contracts and events, and remove erased players.

    It is safe to stop it, to run it again and to run it twice at once. A damaged entry gives exit status 1.
    """
    from questledger.domain.ports.ledger import AuditLog
    from questledger.domain.services.delivery.warehouse import ExportReport, WarehouseExport
    from questledger.entrypoints.container.warehouse import open_warehouse

    async def work(container: "AsyncContainer") -> ExportReport:
        with open_warehouse(destination) as warehouse, progress("Exporting", [1]) as (advance,):
            gc.freeze()
            gc.set_threshold(200_000)
            report = await (await container.get(WarehouseExport)).run(warehouse, advance)
        (await container.get(AuditLog)).event("ledger_exported", actor=operator(), entries=report.entries)
        return report

    def view(report: ExportReport) -> Iterator[str]:
        yield f"New entries: {report.entries:,}. Removed {counted(report.erased_players, 'erased player')}."
        if report.unreadable:
            yield f"Damaged entries, which have no movements: {report.unreadable:,}. Run `questledger audit verify`."

    show(report := target.run(work), as_json, view)
    if report.unreadable:
        raise click.exceptions.Exit(1)


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print each player as a line of JSON.")
@on_target
def list_players(target: Target, as_json: bool) -> None:
    """Print the id of every player, one to a line."""
    from questledger.domain.services.queries.player_list import PlayerList
    from questledger.domain.services.support.exports import all_pages

    async def print_all(players: PlayerList) -> None:
        async for page in all_pages(players.page):
            if as_json:
                click.echo(msgspec.json.Encoder().encode_lines(page), nl=False)
            else:
                click.echo("".join(f"{each.player_id}\n" for each in page), nl=False)

    target.ask(PlayerList, print_all)


@click.command()
@click.option("--item", "item_id", required=True, help="The item that was gained.")
@click.option("--template", "template_id", help="Only what contracts of this template paid.")
@click.option("--since", metavar="TIME", callback=moment, help="From this time on. Without an offset, it is UTC.")
@click.option("--until", metavar="TIME", callback=moment, help="Before this time.")
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=10, show_default=True, help="How many players.")
@json_option
@on_target
def top(
    target: Target,
    item_id: str,
    template_id: str | None,
    since: datetime | None,
    until: datetime | None,
    limit: int,
    as_json: bool,
) -> None:
    """Print who gained the most of an item. A reversed contract counts for nothing."""
    from questledger.domain.services.queries.top import GainIndexer, TopEarners, TopList

    async def work(container: "AsyncContainer") -> TopList:
        earners, indexer = await container.get(TopEarners), await container.get(GainIndexer)
        while (found := await earners.top(item_id, template_id, since, until, limit)).uncounted_since:
            click.echo(f"Counting the entries since {found.uncounted_since:%Y-%m-%d %H:%M:%SZ} first.", err=True)
            while await indexer.fold():
                pass
        return found

    def view(found: TopList) -> Iterator[str]:
        rows = [[f"{each.amount:,}", each.player_id] for each in found.items]
        yield from columns(rows, right=[0]) if rows else ["Nobody gained any."]

    show(target.run(work, outcomes=True), as_json, view)
