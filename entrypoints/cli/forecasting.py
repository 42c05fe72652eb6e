"""What the commands that run a forecast share: their options, progress bars and reports."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec
from msgspec.structs import astuple

from questledger.domain.content.profile import MAX_DAYS
from questledger.entrypoints.cli.outputs import write_page
from questledger.entrypoints.cli.target import Callback
from questledger.entrypoints.cli.terminal import warn

if TYPE_CHECKING:
    from questledger.adapters.forecasts.live_tables import Document
    from questledger.domain.content.pack import Pack
    from questledger.domain.content.profile import Profile
    from questledger.domain.services.forecasts.solver import Play
    from questledger.domain.simulation.forecast import Forecast
    from questledger.domain.simulation.study import ForecastConfig

DAY = click.DateTime(["%Y-%m-%d"])
profile_option = click.option(
    "--profile",
    type=click.Path(path_type=Path, readable=False),
    help="Kinds of player. [default: the pack's, or assumed]",
)


def read_profile(path: Path | None, packs: "Sequence[Pack]") -> "Profile | None":
    """The profile that an option names, with its warnings printed."""
    from questledger.adapters.forecasts.profiles import profile_format

    if path is None:
        return None
    checked = profile_format(packs).read(path)
    warn(checked.warnings)
    return checked.value


def period_options(default_days: str) -> Callable[[Callback], Callback]:
    """Give a command the options that choose real players and their days, as its `period` argument."""

    def decorate(command: Callback) -> Callback:
        @click.option("--since", type=DAY, help="Only players who joined on or after this day.")
        @click.option("--until", type=DAY, help="Leave out play from this day on. [default: today]")
        @click.option("--days", type=click.IntRange(1, MAX_DAYS), help=f"Days since joining. [default: {default_days}]")
        @functools.wraps(command)
        def with_period(since: datetime | None, until: datetime | None, days: int | None, **rest: Any) -> None:
            from questledger.domain.services.forecasts.live import Period

            command(period=Period(since and since.date(), until and until.date(), days), **rest)

        return with_period

    return decorate


def playing_with_bar(label: str, cores: int | None = None) -> "Play":
    """Plays each study behind a progress bar. `{}` in the label is the study's number."""
    from questledger.adapters.forecasts.runner import Forecaster, ResourceLimits
    from questledger.adapters.forecasts.terminal import progress_bar

    numbers = count(1)

    async def play(study: "ForecastConfig") -> "Forecast":
        with progress_bar(label.format(next(numbers))) as progress:
            return await Forecaster(ResourceLimits(cores=cores or 0)).run(study, progress)

    return play


def forecast(study: "ForecastConfig", label: str, cores: int | None = None) -> "Forecast":
    """Run a study behind a progress bar."""
    return asyncio.run(playing_with_bar(label, cores)(study))


def show_document(result: object, document: "Document", html: Path | None, as_json: bool) -> None:
    """Print a result as JSON or as its document, and write the document's page."""
    from questledger.adapters.forecasts.page import render_tables
    from questledger.adapters.forecasts.terminal import print_tables

    write_page(html, lambda: render_tables(*astuple(document)))
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        print_tables(document.title, document.subtitle, document.sections)
