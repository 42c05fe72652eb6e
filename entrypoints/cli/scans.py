"""What the commands that read every player's journal share: their options, and their HTML report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from questledger.entrypoints.cli.outputs import writing

if TYPE_CHECKING:
    from questledger.adapters.forecasts.tables import Table


def _in_a_folder(context: click.Context, parameter: click.Parameter, file: Path | None) -> Path | None:
    if file and not file.parent.is_dir():
        raise click.ClickException(f"cannot write {file}: its folder does not exist")
    return file


sample_option = click.option(
    "--sample", type=click.IntRange(1, 10**12), metavar="N", help="Read only N players, the same ones each time."
)
html_option = click.option(
    "--html",
    type=click.Path(path_type=Path, dir_okay=False, writable=True),
    callback=_in_a_folder,
    help="Also write the report as one HTML file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")


def write_page(file: Path, title: str, subtitle: str, sections: "Sequence[Table]") -> None:
    """Write tables as one HTML file."""
    from questledger.adapters.forecasts.page import render_tables

    with writing(file, "utf-8") as stream:
        stream.write(render_tables(title, subtitle, sections))
    click.echo(f"Wrote {file}", err=True)
