"""The `audit` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from questledger.entrypoints.cli import terminal
from questledger.entrypoints.cli.bulk import moment, sample_option
from questledger.entrypoints.cli.outputs import html_option, write_page
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import json_option

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.domain.services.audit.reconciliation import Mismatch
    from questledger.domain.services.audit.replay import ReplayReport
    from questledger.domain.views.story import Chapter


@click.group()
def audit() -> None:
    """Verify and replay the ledger, and read a player's history."""


@audit.command()
@click.option(
    "--log",
    "logs",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    multiple=True,
    help="Also check the journal against this audit log, plain or .gz. More files may follow it.",
)
@click.argument("more", metavar="[LOG]...", type=click.Path(path_type=Path, exists=True, dir_okay=False), nargs=-1)
@on_target
def verify(target: Target, logs: tuple[Path, ...], more: tuple[Path, ...]) -> None:
    """Check every player's balances, standings and hash chain against their journal. A mismatch gives exit status 1."""

    async def work(container: "AsyncContainer") -> int:
        mismatches = await _check_ledger(container, target.place)
        return mismatches + (await _check_logs(container, logs + more) if logs + more else 0)

    if target.run(work):
        raise click.exceptions.Exit(1)


@audit.command()
@sample_option
@html_option
@json_option
@on_target
def replay(target: Target, sample: int | None, html: Path | None, as_json: bool) -> None:
    """Decide each recorded command again, on the rules of its time. An entry that differs gives exit status 1."""
    from questledger.adapters.forecasts.tables import Table
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.domain.services.audit.replay import Replay

    with progress_bar("Replaying", "entries") as progress:
        report = target.ask(Replay, lambda service: service.run(sample, progress))
    if not report.players:
        raise click.ClickException(
            f"The ledger in {target.place} has no players, so nothing was replayed. Is it the right one?"
        )
    terminal.show(report, as_json, lambda _: [*map(str, report.mismatches), _summary(report)])
    if html:
        from questledger.adapters.forecasts.page import render_tables

        rows = [[each.player_id, str(each.seq), each.detail] for each in report.mismatches]
        table = Table("Mismatches", "" if rows else "None.", ["Player", "Entry", "Finding"], "lll", rows)
        write_page(html, lambda: render_tables("Replay", _summary(report), [table]))
    if report.mismatch_count:
        raise click.exceptions.Exit(1)


@audit.command()
@click.argument("player_id")
@click.option("--since", metavar="TIME", callback=moment, help="From this time on. Without an offset, it is UTC.")
@click.option("--until", metavar="TIME", callback=moment, help="Before this time.")
@click.option("--kind", "kinds", multiple=True, help="Only entries of this kind, such as grant. Repeat it for several.")
@click.option("--template", "template_id", help="Only entries that touch a contract of this template.")
@click.option("--correlation-id", help="Only entries that carry this id.")
@click.option("--newest-first", is_flag=True, help="Begin with the latest entry.")
@click.option("--limit", type=click.IntRange(1), help="Stop after this many entries.")
@click.option("--json", "as_json", is_flag=True, help="Print each entry as a line of JSON.")
@on_target
def show(target: Target, player_id: str, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Print a player's history in words, with the cause of each number."""
    from questledger.adapters.text.timeline import read_story
    from questledger.domain.services.queries.history import HistoryQueries
    from questledger.domain.services.queries.journal_filter import JournalFilter
    from questledger.domain.views.paging import MAX_LIMIT

    async def work(container: "AsyncContainer") -> int:
        history, cursor, shown = await container.get(HistoryQueries), None, 0
        while True:
            room = min(MAX_LIMIT, limit - shown if limit else MAX_LIMIT)
            page = await read_story(history, player_id, cursor, room, JournalFilter(**filters))
            if as_json:
                click.echo(msgspec.json.Encoder().encode_lines(page.items), nl=False)
            elif page.items:
                terminal.show(page.items, False, _story_lines)
            shown += len(page.items)
            if (cursor := page.next_cursor) is None or shown == limit:
                return shown

    if not target.run(work):
        click.echo("No entry passes these filters.", err=True)


def _summary(report: "ReplayReport") -> str:
    found = report.mismatch_count
    text = f"Replayed {report.replayed:,} entries of {report.players:,} players: {found or 'no'} mismatches."
    if found > len(report.mismatches):
        text += f" Only {len(report.mismatches):,} are named."
    if report.not_replayable:
        text += f" {report.not_replayable:,} entries of release 0.1.0 record no command, and are not replayable."
    return text


def _story_lines(chapters: "list[Chapter]") -> Iterator[str]:
    for chapter in chapters:
        yield f"{chapter.seq:>5}  {chapter.recorded_at:%Y-%m-%d %H:%M:%SZ}  {chapter.headline}, by {chapter.actor}"
        notes = {"Reason": chapter.reason, "Correlation id": chapter.correlation_id}
        yield from (f"{'':9}{name}: {text}" for name, text in notes.items() if text)
        yield from (f"{'':9}{line.text}" for line in chapter.lines)


async def _check_ledger(container: "AsyncContainer", place: str) -> int:
    from questledger.domain.services.audit.reconciliation import Reconciler

    players = entries = mismatches = 0
    async for checked in (await container.get(Reconciler)).check_all():
        players, entries = players + checked.players, entries + checked.entries
        mismatches += _print_mismatches(checked.mismatches)
    if not (players or mismatches):
        raise click.ClickException(
            f"The ledger in {place} has no players, so nothing was checked. Is it the right one?"
        )
    click.echo(f"Checked {entries:,} entries of {players:,} players: {mismatches or 'no'} mismatches.")
    return mismatches


async def _check_logs(container: "AsyncContainer", paths: tuple[Path, ...]) -> int:
    from questledger.adapters.observability.log_files import LogFiles
    from questledger.domain.services.audit.log_verifier import AuditLogVerifier

    logs, entries, mismatches = LogFiles(paths), 0, 0
    async for count, found in (await container.get(AuditLogVerifier)).check(logs.records()):
        entries, mismatches = entries + count, mismatches + _print_mismatches(found)
    if not entries:
        raise click.ClickException("These logs record no journal entry, so they prove nothing. Are they audit logs?")
    skipped = f" Passed over {logs.skipped:,} lines that hold no event." if logs.skipped else ""
    click.echo(f"Checked {entries:,} logged entries against the journal: {mismatches or 'no'} mismatches.{skipped}")
    if logs.gaps:
        click.echo(f"The logs are incomplete: {sum(logs.gaps):,} events were not written, and could not be checked.")
    return mismatches


def _print_mismatches(mismatches: "list[Mismatch]") -> int:
    for each in mismatches:
        click.echo(each)
    return len(mismatches)
