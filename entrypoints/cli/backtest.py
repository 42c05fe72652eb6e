"""The `backtest` command."""

from datetime import datetime
from pathlib import Path

import click

from questledger.entrypoints.cli.bulk import moment, sample_option
from questledger.entrypoints.cli.forecasting import show_document
from questledger.entrypoints.cli.outputs import html_option
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import json_option


@click.command()
@click.option("--pack", "path", required=True, type=click.Path(path_type=Path, readable=False), help="The draft.")
@click.option(
    "--since", metavar="TIME", callback=moment, help="Without an offset, it is UTC. [default: the first entry]"
)
@sample_option
@html_option
@json_option
@on_target
def backtest(
    target: Target, path: Path, since: datetime | None, sample: int | None, html: Path | None, as_json: bool
) -> None:
    """Pay recorded play by a draft pack, beside what it really paid. Nothing is published or written."""
    from questledger.adapters.forecasts import backtest_tables
    from questledger.adapters.forecasts.live_tables import Document
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.adapters.packs import read_pack
    from questledger.domain.services.backtests.backtest import Backtest

    pack = read_pack(path)
    with progress_bar("Backtesting", "entries") as progress:
        report = target.ask(Backtest, lambda service: service.run(pack, since, sample, progress))
    show_document(
        report, Document(*backtest_tables.title_of(report), backtest_tables.sections_of(report)), html, as_json
    )
