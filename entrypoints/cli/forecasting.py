"""What the commands that run a forecast share: the profile, and a progress bar."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from questledger.entrypoints.cli.terminal import warn

if TYPE_CHECKING:
    from questledger.domain.content.pack import Pack
    from questledger.domain.content.profile import Profile
    from questledger.domain.simulation.forecast import Forecast
    from questledger.domain.simulation.study import ForecastConfig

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


def forecast(study: "ForecastConfig", label: str, cores: int | None = None) -> "Forecast":
    """Run a study behind a progress bar."""
    from questledger.adapters.forecasts.runner import Forecaster, ResourceLimits
    from questledger.adapters.forecasts.terminal import progress_bar

    with progress_bar(label) as progress:
        return asyncio.run(Forecaster(ResourceLimits(cores=cores or 0)).run(study, progress))
