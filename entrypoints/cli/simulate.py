"""The `simulate` command."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.domain.content.profile import MAX_DAYS, MAX_WORLDS
from questledger.entrypoints.cli.forecasting import forecast, profile_option, read_profile
from questledger.entrypoints.cli.outputs import writing
from questledger.entrypoints.cli.target import Target, on_target, option, was_typed

if TYPE_CHECKING:
    from questledger.domain.simulation.comparison import Comparison
    from questledger.domain.simulation.forecast import Forecast
    from questledger.domain.simulation.report import ForecastReport
    from questledger.domain.simulation.study import ForecastConfig

_SOURCE = click.Path(path_type=Path, readable=False)
_OUTPUT = click.Path(path_type=Path, dir_okay=False, writable=True)


@click.command()
@option("--pack", "path", type=_SOURCE, help="A pack file or folder. [default: the sample pack]")
@click.option("--compare", nargs=2, type=_SOURCE, metavar="OLD NEW", help="Show what moves between two packs.")
@profile_option
@click.option("--worlds", type=click.IntRange(1, MAX_WORLDS), help="Simulated players. [default: 200]")
@click.option("--days", type=click.IntRange(1, MAX_DAYS), help="[default: 28, or up to the last expectation]")
@click.option("--seed", type=click.IntRange(0, 2**53 - 1), default=1, show_default=True)
@click.option("--start", type=click.DateTime(["%Y-%m-%d"]), help="The first day, in the pack's time zone.")
@click.option("--cores", type=click.IntRange(1, 1024), help="Processes to play in. [default: one for each core]")
@click.option("--scope", "scope_id", metavar="ID", help="Store the run as the season ID, with games ID_day_1 and on.")
@click.option("--trace", type=click.IntRange(0, MAX_WORLDS - 1), metavar="WORLD", help="Print one world's play.")
@click.option("--html", type=_OUTPUT, help="Also write the report as one HTML file.")
@click.option("--csv", type=_OUTPUT, help="Also write the report as CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@on_target
def simulate(
    target: Target,
    path: Path | None,
    compare: tuple[Path, Path] | None,
    profile: Path | None,
    worlds: int | None,
    days: int | None,
    seed: int,
    start: datetime | None,
    cores: int | None,
    scope_id: str | None,
    trace: int | None,
    html: Path | None,
    csv: Path | None,
    as_json: bool,
) -> None:
    """Forecast an economy: bots play a pack through the rules that pay real players. Only --scope needs a database."""
    from questledger.adapters.packs import SAMPLE_PACK, read_pack
    from questledger.domain.simulation.comparison import comparison_of
    from questledger.domain.simulation.forecast import scope_ids
    from questledger.domain.simulation.report import report_of
    from questledger.domain.simulation.study import studies_of

    if compare and was_typed("path"):
        raise click.UsageError("Give --pack or --compare, not both.")
    if trace is not None and (compare or scope_id or html or csv or as_json):
        raise click.UsageError("--trace plays one world of one pack, and makes no report to store or write.")
    for file in filter(None, (html, csv)):
        if not file.parent.is_dir():
            raise click.ClickException(f"cannot write {file}: its folder does not exist")
    if not (path or compare):
        click.echo("Playing the sample pack. Give --pack to play your own.", err=True)
    packs = [read_pack(each) for each in compare or [path or SAMPLE_PACK]]
    studies = studies_of(packs, read_profile(profile, packs), worlds=worlds, days=days, seed=seed, start=start)
    if trace is not None:
        _trace(studies[0], trace)
        return
    stored = scope_ids(scope_id, studies[0].days) if scope_id is not None else None
    labels = ("Playing the old pack", "Playing the new pack") if compare else ("Playing",)
    forecasts = [forecast(study, label, cores) for study, label in zip(studies, labels, strict=True)]
    _show(comparison_of(*forecasts) if compare else report_of(forecasts[0]), html, csv, as_json)
    if stored:
        _store(target, forecasts[-1], stored)


def _show(result: "ForecastReport | Comparison", html: Path | None, csv: Path | None, as_json: bool) -> None:
    from questledger.adapters.forecasts import terminal
    from questledger.domain.simulation.report import ForecastReport

    if html:
        from questledger.adapters.forecasts.page import render_page

        with writing(html, "utf-8") as stream:
            stream.write(render_page(result))
    if csv:
        from questledger.adapters.forecasts.csv_report import write_sheet

        # The mark at its start tells Excel that the file is UTF-8.
        with writing(csv, "utf-8-sig") as stream:
            write_sheet(stream, result)
    if as_json:
        click.echo(msgspec.json.encode(result))
    elif isinstance(result, ForecastReport):
        terminal.print_report(result)
    else:
        terminal.print_comparison(result)
    for file in filter(None, (html, csv)):
        click.echo(f"Wrote {file}", err=True)


def _store(target: Target, played: "Forecast", scope_ids: list[str]) -> None:
    from questledger.domain.ports.outcomes import OutcomeWriter

    world_set = played.world_set(scope_ids[0])
    manifests = target.ask(OutcomeWriter, lambda writer: writer.publish(world_set), create=True, outcomes=True)
    version = manifests[0].context_version
    click.echo(
        f"Stored version {version} of {scope_ids[0]}, with the games {scope_ids[1]} to {scope_ids[-1]}.", err=True
    )


def _trace(study: "ForecastConfig", world: int) -> None:
    from collections import Counter

    from questledger.adapters.text.simulation import narrate
    from questledger.domain.content.assets import BALANCE_KINDS
    from questledger.domain.content.zones import zone_named
    from questledger.domain.simulation.player import TraceStep
    from questledger.domain.simulation.worlds import WorldRunner, identity

    assert study.profile.start
    runner, who, zone = WorldRunner(study), identity(study, world), zone_named(study.pack.timezone)
    first = study.profile.start.astimezone(zone).date()

    def tell(step: TraceStep) -> None:
        at, (kind, text) = step.at.astimezone(zone), narrate(step)
        click.echo(f"day {(at.date() - first).days + 1:<3} {at:%H:%M:%S}  {kind:<9} {text}".rstrip())

    click.echo(
        f"World {world} of seed {study.seed}: a {runner.profile_of(*who).name} player, from {first:%a %Y-%m-%d}."
    )
    rows = runner.play(*who, Counter(), tell).rows
    held = {"standing", *(kind.unit for kind in BALANCE_KINDS)}
    ends = (f"{'_'.join(each)} {rows[each][-1]:,}" for each in rows if each[0] in held)
    click.echo(f"At the end: {', '.join(ends) or 'nothing held'}.")
