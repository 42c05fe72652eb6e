"""The `players` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from questledger.adapters.text.phrases import counted
from questledger.entrypoints.cli.bulk import amount_lines, dry_run_option, reason_option, run_logged
from questledger.entrypoints.cli.grants import grant, grants, reverse_grant
from questledger.entrypoints.cli.table_options import table_options
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import json_option, progress, show
from questledger.entrypoints.cli.warehouse import list_players, top

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.adapters.files.spreadsheet import ReadOptions


@click.group(commands=[grant, reverse_grant, grants, list_players, top])
def players() -> None:
    """Import, export, erase and restart players, and grant items to many."""


@players.command("import")
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@dry_run_option
@reason_option
@click.option("--replace", is_flag=True, help="Drop what earlier imports brought for the players in FILE.")
@table_options
@json_option
@on_target
def import_(
    target: Target, file: Path, dry_run: bool, reason: str | None, replace: bool, options: "ReadOptions", as_json: bool
) -> None:
    """Import the players in FILE: NDJSON, CSV or .xlsx. It pays nothing. Run it again to resume.

    The whole file is checked first. A later file adds to an earlier one, and keeps what it does not name.
    Each row that is not imported is named by its line, and gives exit status 1.
    """
    from questledger.adapters.files.players import PlayerFile
    from questledger.domain.content.validation.findings import escaped
    from questledger.domain.services.packs.packs import Packs
    from questledger.domain.services.support.imports import ImportReport, Imports

    if not file.is_file():
        raise click.BadParameter("It is read more than once, so it must be a file and not a pipe.", param_hint="FILE")
    source, report = PlayerFile(file, options), ImportReport()

    async def work(container: "AsyncContainer") -> None:
        await (await container.get(Packs)).get()
        imports = await container.get(Imports)
        with progress("Checking" if dry_run else "Importing", [1, 4]) as parts, source.checked_rows(*parts) as rows:
            async for errors in imports.run(rows, report, operator(), reason, dry_run=dry_run, merge=not replace):
                for line, error in errors:
                    click.echo(f"Line {line}: {escaped(error)}", err=True)

    def view(report: ImportReport) -> Iterator[str]:
        yield (
            f"{'Would import' if dry_run else 'Imported'} {counted(report.imported, 'player')}. Unchanged: "
            f"{report.unchanged:,}. Skipped because they have played here: {report.played:,}. Bad rows: {report.bad:,}."
        )
        yield from amount_lines("Totals:", report.moved)

    run_logged(target, "import", work, dry_run=dry_run)
    show(report, as_json, view)
    if report.bad or report.played:
        raise click.exceptions.Exit(1)


@players.command()
@click.argument("player_id")
@click.option("--output", "-o", type=click.File("wb", lazy=True), default="-", help="A file in place of stdout.")
@on_target
def export(target: Target, player_id: str, output: BinaryIO) -> None:
    """Write everything that is stored about a player as JSON."""
    from questledger.adapters.files.players import export_json
    from questledger.domain.services.support.exports import Exports

    async def work(container: "AsyncContainer") -> None:
        async for piece in export_json(await (await container.get(Exports)).export(player_id, operator())):
            output.write(piece)

    target.run(work)


@players.command()
@click.argument("player_ids", nargs=-1, required=True)
@reason_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@on_target
def erase(target: Target, player_ids: tuple[str, ...], reason: str | None, yes: bool) -> None:
    """Delete everything about these players, for good. Their ids cannot be used until they are restarted."""
    from questledger.domain.refusals import RefusalKind, Refused
    from questledger.domain.services.support.erasure import Erasure

    if not yes:
        click.confirm(f"Erase {', '.join(map(repr, player_ids))}? This cannot be undone.", abort=True, err=True)

    async def work(container: "AsyncContainer") -> int:
        erasure, missed = await container.get(Erasure), 0
        for player_id in player_ids:
            try:
                erased = await erasure.erase(player_id, operator(), reason)
            except Refused as refused:
                if refused.refusal.kind is RefusalKind.UNAVAILABLE:
                    raise
                click.echo(refused.refusal.detail, err=True)
                missed += 1
            else:
                was = "was already" if erased.replayed else "is"
                click.echo(f"{player_id!r} {was} erased. The feed's notice has the player key {erased.player_key}.")
        return missed

    if run_logged(target, "erase", work):
        raise click.exceptions.Exit(1)


@players.command()
@click.argument("player_id")
@reason_option
@on_target
def restart(target: Target, player_id: str, reason: str | None) -> None:
    """Let an erased player start afresh under the same id. Nothing that was erased comes back."""
    from questledger.domain.players.commands import Restart
    from questledger.domain.ports.ledger import CommandEnvelope
    from questledger.domain.refusals import Refusal, Refused
    from questledger.domain.services.write.ledger import Ledger

    request = CommandEnvelope(Restart(player_id, reason=reason), operator())
    if isinstance(result := target.ask(Ledger, lambda ledger: ledger.submit(request)), Refusal):
        raise Refused(result)
    click.echo(f"{player_id!r} can play again.")
