"""The `contracts` commands."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from questledger.entrypoints.cli.bulk import (
    amount_lines,
    dry_run_option,
    from_option,
    listed_players,
    moment,
    name_unknown,
    reason_option,
    run_logged,
)
from questledger.entrypoints.cli.table_options import table_options
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import json_option, progress, show

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.adapters.files.spreadsheet import ReadOptions
    from questledger.domain.services.support.repairs import RepairTotals


@click.group()
def contracts() -> None:
    """Pause templates and repair contracts."""


@contracts.command()
@click.argument("template_id")
@reason_option
@on_target
def pause(target: Target, template_id: str, reason: str | None) -> None:
    """Stop issuing a template at once, and hold the payouts of its active contracts."""
    from questledger.domain.services.packs.pauses import Pauses

    done = target.ask(Pauses, lambda pauses: pauses.pause(template_id, operator(), reason))
    click.echo(f"{done.template_id!r} {'is' if done.changed else 'was already'} paused.")


@contracts.command()
@click.argument("template_id")
@reason_option
@on_target
def resume(target: Target, template_id: str, reason: str | None) -> None:
    """Issue and pay a template again. Its active contracts pay on the terms that they have, so repair them first."""
    from questledger.domain.services.packs.pauses import Pauses

    done = target.ask(Pauses, lambda pauses: pauses.resume(template_id, operator(), reason))
    click.echo(f"{done.template_id!r} {'is resumed' if done.changed else 'was not paused'}.")


@contracts.command()
@on_target
def paused(target: Target) -> None:
    """List the paused templates."""
    from questledger.domain.services.packs.pauses import Pauses

    for each in target.ask(Pauses, Pauses.all):
        why = f": {each.reason!r}" if each.reason else ""
        click.echo(f"{each.template_id}, since {each.paused_at:%Y-%m-%d %H:%M:%SZ}, by {each.actor}{why}")


@contracts.command()
@click.argument("template_id")
@click.option(
    "--pack-version",
    "versions",
    type=click.IntRange(1, 2**31 - 1),
    multiple=True,
    required=True,
    help="The version that the contracts were issued under. Repeat it for several.",
)
@click.option("--void", is_flag=True, help="End the active contracts with no penalty.")
@click.option("--reterm", is_flag=True, help="Move the active contracts to the terms of the pack in force.")
@click.option("--reverse", is_flag=True, help="Take back the payouts and penalties of the finished contracts.")
@click.option(
    "--since", metavar="TIME", callback=moment, help="Only contracts that ended, or active ones issued, from then."
)
@click.option(
    "--until", metavar="TIME", callback=moment, help="Only those before this time. Without an offset, it is UTC."
)
@click.option("--player", "player_ids", metavar="ID", multiple=True, help="Only this player. Repeat it for several.")
@from_option
@table_options
@dry_run_option
@reason_option
@json_option
@on_target
def repair(
    target: Target,
    template_id: str,
    versions: tuple[int, ...],
    void: bool,
    reterm: bool,
    reverse: bool,
    since: datetime | None,
    until: datetime | None,
    player_ids: tuple[str, ...],
    file: Path | None,
    options: "ReadOptions",
    dry_run: bool,
    reason: str | None,
    as_json: bool,
) -> None:
    """Void, re-term or reverse everything issued under a template and pack version. Run it again to resume."""
    from questledger.domain.services.support.repairs import Repair, Repairs, RepairTotals

    if void and reterm:
        raise click.UsageError("Give --void or --reterm, not both.")
    totals, listed = RepairTotals(), [*player_ids, *(listed_players(file, options) or ())] or None
    active: Literal["void", "reterm"] | None = "void" if void else "reterm" if reterm else None
    asked = Repair(
        template_id, list(versions), active, reverse, dry_run, reason, since=since, until=until, player_ids=listed
    )

    async def work(container: "AsyncContainer") -> None:
        repairs, cursor = await container.get(Repairs), None
        with progress("Checking" if dry_run else "Repairing", [1]) as (done,):
            while cursor := (step := await repairs.step(asked, operator(), cursor, totals)).next_cursor:
                done(step.share_done)

    run_logged(target, "repair", work, dry_run=dry_run)
    name_unknown(totals.unknown_players)
    show(totals, as_json, lambda totals: _totals(totals, dry_run))
    if totals.refused or totals.unknown_players:
        raise click.exceptions.Exit(1)


def _totals(totals: "RepairTotals", dry_run: bool) -> Iterator[str]:
    from questledger.adapters.text.phrases import counted

    yield f"{'Would change' if dry_run else 'Changed'} the contracts of {counted(totals.players, 'player')}."
    counts = {
        "voided": totals.voided,
        "re-termed": totals.retermed,
        "of those, finished and paid on the new terms": totals.paid,
        "reversed": totals.reversed,
        "with nothing left to undo": totals.nothing_to_do,
        "still active on the old terms (see --void and --reterm)": totals.left_active,
        "finished and left as they are (see --reverse)": totals.left_finished,
        **{f"refused with {code} (run it again)": count for code, count in totals.refused.items()},
    }
    yield from (f"  {count:,} {what}" for what, count in counts.items() if count)
    yield from amount_lines("Net change:", totals.moved)
    yield from amount_lines("Shortfall, which players keep:", totals.shortfall)
