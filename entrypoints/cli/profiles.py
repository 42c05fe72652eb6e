"""The `profile` commands."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from questledger.entrypoints.cli.forecasting import period_options, playing_with_bar, show_document
from questledger.entrypoints.cli.outputs import html_option, output_option, whole_output
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import json_option

if TYPE_CHECKING:
    from questledger.domain.services.forecasts.live import Period

MAX_SAMPLE = 20_000


@click.group()
def profile() -> None:
    """Describe real players for forecasts."""


@profile.command()
@output_option("--output", required=True, help="The profile to write, as YAML.")
@period_options("28")
@click.option("--sample", type=click.IntRange(20, MAX_SAMPLE), default=2000, show_default=True, help="Players to read.")
@html_option
@json_option
@on_target
def fit(target: Target, output: Path, period: "Period", sample: int, html: Path | None, as_json: bool) -> None:
    """Write the profile that the journal implies: kinds of player, their habits, and how they join and quit."""
    from questledger.adapters.forecasts.live_tables import fit_document
    from questledger.adapters.forecasts.profiles import profile_text
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.domain.services.forecasts.live import LivePlay
    from questledger.domain.simulation.live.calibration import ROUNDS

    with progress_bar("Reading", "entries") as progress:
        play = playing_with_bar(f"Calibrating, round {{}} of {ROUNDS}")
        fitted = target.ask(LivePlay, lambda live: live.fit(period, play, sample, progress), outcomes=True)
    with whole_output(str(output)) as stream:
        stream.write(profile_text(fitted.profile).encode())
    show_document(fitted, fit_document(fitted), html, as_json)
    click.echo(f"Wrote {output}", err=True)
