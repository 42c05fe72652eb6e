"""The `backtest` command."""

from datetime import datetime
from pathlib import Path

import click
import msgspec

from questledger.entrypoints.cli.bulk import moment
from questledger.entrypoints.cli.scans import html_option, json_option, sample_option, write_page
from questledger.entrypoints.cli.target import Target, on_target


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
    from questledger.adapters.forecasts.terminal import print_tables, progress_bar
    from questledger.adapters.packs import read_pack
    from questledger.domain.services.backtests.backtest import Backtest

    pack = read_pack(path)
    with progress_bar("Backtesting", "entries") as progress:
        report = target.ask(Backtest, lambda service: service.run(pack, since, sample, progress))
    title, subtitle = backtest_tables.title_of(report)
    sections = backtest_tables.sections_of(report)
    if as_json:
        click.echo(msgspec.json.encode(report))
    else:
        print_tables(title, subtitle, sections)
    if html:
        write_page(html, title, subtitle, sections)
