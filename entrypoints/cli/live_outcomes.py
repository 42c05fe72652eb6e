"""The `outcomes` commands for real players: capture and compare."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.adapters.text.phrases import counted
from questledger.entrypoints.cli.forecasting import period_options, profile_option, read_profile, show_document
from questledger.entrypoints.cli.outputs import html_option, write_page
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import json_option

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.domain.services.forecasts.live import Period


@click.command()
@click.option(
    "--scope", "scope_id", required=True, metavar="ID", help="The season to store, with games ID_day_1 and on."
)
@period_options("as many as half the players have had, up to 28")
@profile_option
@click.option("--by-kind", is_flag=True, help="Also print balances and ranks for each kind of player.")
@html_option
@json_option
@on_target
def capture(
    target: Target,
    scope_id: str,
    period: "Period",
    profile: Path | None,
    by_kind: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    """Store real players as worlds, by days since joining, under a forecast's outcome ids and with no player ids."""
    from questledger.adapters.forecasts import capture as captures
    from questledger.adapters.forecasts.page import render_page
    from questledger.adapters.forecasts.terminal import print_report, progress_bar
    from questledger.domain.ports.outcomes import OutcomeWriter
    from questledger.domain.services.forecasts.live import LivePlay

    async def work(container: "AsyncContainer") -> captures.Capture:
        live, writer = await container.get(LivePlay), await container.get(OutcomeWriter)
        survey = await live.capture_survey(period, read_profile(profile, [await live.pack()]))
        with progress_bar("Reading", "entries") as progress:
            return await captures.capture(live, writer, survey, scope_id, progress)

    stored = target.run(work, outcomes=True)
    write_page(html, lambda: render_page(stored.report))
    if as_json:
        click.echo(msgspec.json.encode(stored))
    else:
        print_report(stored.report, by_kind)
    lines = [f"Stored {counted(stored.players, 'player')} as version {stored.context_version} of {stored.scope_id}."]
    if stored.report.worlds < stored.players:
        lines.append(f"The report is of {stored.report.worlds:,} of them, taken at random.")
    if stored.too_new:
        lines.append(f"Left out {stored.too_new:,} who had not yet had {counted(stored.report.days, 'whole day')}.")
    click.echo(" ".join(lines), err=True)


@click.command()
@click.argument("first")
@click.argument("second")
@click.option("--scope", "scope_id", required=True, metavar="ID", help="A stored capture or forecast.")
@html_option
@json_option
@on_target
def compare(target: Target, first: str, second: str, scope_id: str, html: Path | None, as_json: bool) -> None:
    """Compare the players for whom the expression FIRST holds with those for whom SECOND does.

    For an experiment, give two of its arms: arm_EXPERIMENT_ARM.
    """
    from questledger.adapters.forecasts.live_tables import groups_document
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.domain.services.forecasts.groups import compare_groups
    from questledger.domain.services.forecasts.repository import ContextRepository
    from questledger.entrypoints.cli.outcome_views import errors_with_caret

    with errors_with_caret(), progress_bar("Comparing", "outcomes") as progress:
        found = target.ask(
            ContextRepository,
            lambda repository: compare_groups(repository, scope_id, (first, second), progress),
            outcomes=True,
        )
    show_document(found, groups_document(found), html, as_json)
