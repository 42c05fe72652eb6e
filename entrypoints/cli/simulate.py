"""The `simulate` command."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.domain.content.profile import MAX_DAYS, MAX_WORLDS
from questledger.entrypoints.cli.forecasting import (
    DAY,
    forecast,
    playing_with_bar,
    profile_option,
    read_profile,
    show_document,
)
from questledger.entrypoints.cli.outputs import html_option, output_option, write_page, writing
from questledger.entrypoints.cli.target import Target, on_target, option, was_typed
from questledger.entrypoints.cli.terminal import json_option

if TYPE_CHECKING:
    from questledger.domain.content.pack import Pack
    from questledger.domain.simulation.comparison import Comparison
    from questledger.domain.simulation.forecast import Forecast
    from questledger.domain.simulation.report import ForecastReport
    from questledger.domain.simulation.study import ForecastConfig

_SOURCE = click.Path(path_type=Path, readable=False)
_EXCLUDES = {
    "--trace": (
        "--compare --scope --against --solve --by-kind --html --csv --json",
        "plays one world of one pack, and makes no report to store or write",
    ),
    "--solve": ("--compare --scope --against --days --by-kind --csv", "plays many packs up to the expectation's day"),
    "--against": ("--compare --from-live --days --by-kind --csv", "lists gaps over the scope's days since joining"),
    "--compare": ("--by-kind", "prints what moves for all players"),
}


@click.command()
@option(
    "--pack",
    "path",
    type=_SOURCE,
    help="A pack file or folder. [default: the sample pack, or with live players, theirs]",
)
@click.option("--compare", nargs=2, type=_SOURCE, metavar="OLD NEW", help="Show what moves between two packs.")
@profile_option
@click.option("--worlds", type=click.IntRange(1, MAX_WORLDS), help="Simulated players. [default: 200]")
@click.option("--days", type=click.IntRange(1, MAX_DAYS), help="[default: 28, or up to the last expectation]")
@click.option("--seed", type=click.IntRange(0, 2**53 - 1), default=1, show_default=True)
@click.option("--start", type=DAY, help="The first day, in the pack's time zone.")
@click.option("--cores", type=click.IntRange(1, 1024), help="Processes to play in. [default: one for each core]")
@click.option("--scope", "scope_id", metavar="ID", help="Store the run as the season ID, with games ID_day_1 and on.")
@click.option("--trace", type=click.IntRange(0, MAX_WORLDS - 1), metavar="WORLD", help="Print one world's play.")
@click.option("--against", metavar="SCOPE", help="Show the forecast beside players that `outcomes capture` stored.")
@click.option("--from-live", is_flag=True, help="Start the worlds from real players, as they were when --start began.")
@click.option("--solve", metavar="PATH", help="Find the value of this number at which an expectation just holds.")
@click.option("--for", "goal", metavar="EXPECTATION", help="The id of the expectation to solve for.")
@click.option("--between", nargs=2, type=float, metavar="LOW HIGH", help="[default: a tenth to ten times the value]")
@click.option("--by-kind", is_flag=True, help="Also print balances and ranks for each kind of player.")
@output_option("--csv", help="Also write the report as CSV.")
@html_option
@json_option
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
    against: str | None,
    from_live: bool,
    solve: str | None,
    goal: str | None,
    between: tuple[float, float] | None,
    by_kind: bool,
    html: Path | None,
    csv: Path | None,
    as_json: bool,
) -> None:
    """Forecast an economy: bots play a pack through the rules that pay real players.

    Only --scope, --against and --from-live need a database.
    """
    from questledger.adapters.packs import SAMPLE_PACK, read_pack
    from questledger.domain.simulation.comparison import comparison_of
    from questledger.domain.simulation.forecast import scope_ids
    from questledger.domain.simulation.report import report_of
    from questledger.domain.simulation.study import studies_of

    _check_options()
    if path or compare:
        packs = [read_pack(each) for each in compare or filter(None, [path])]
    elif from_live or against is not None:
        packs = [_pack_in_force(target)]
    else:
        click.echo("Playing the sample pack. Give --pack to play your own.", err=True)
        packs = [read_pack(SAMPLE_PACK)]
    if against is not None:
        days = _stored_days(target, against)
    studies = studies_of(packs, read_profile(profile, packs), worlds=worlds, days=days, seed=seed, start=start)
    if against is not None:
        studies = [_matched_to(target, against, studies[0])]
    if from_live:
        studies = _from_live(target, studies, start)
    if trace is not None:
        _trace(studies[0], trace)
        return
    if solve is not None and goal is not None:
        _solve(studies[0], path or SAMPLE_PACK, solve, goal, between, cores, html, as_json)
        return
    stored = scope_ids(scope_id, studies[0].days) if scope_id is not None else None
    labels = ("Playing the old pack", "Playing the new pack") if compare else ("Playing",)
    forecasts = [forecast(study, label, cores) for study, label in zip(studies, labels, strict=True)]
    if against is not None:
        _show_against(target, against, forecasts[0], html, as_json)
    else:
        _show(comparison_of(*forecasts) if compare else report_of(forecasts[0]), html, csv, as_json, by_kind)
    if stored:
        _store(target, forecasts[-1], stored)


def _check_options() -> None:
    typed = {option.opts[0] for option in simulate.params if option.name and was_typed(option.name)}
    if {"--pack", "--compare"} <= typed:
        raise click.UsageError("Give --pack or --compare, not both.")
    for name, (others, reason) in _EXCLUDES.items():
        if name in typed and (clash := next((each for each in others.split() if each in typed), None)):
            raise click.UsageError(f"{name} {reason}, so it cannot go with {clash}.")
    if typed & {"--solve", "--for", "--between"} and not {"--solve", "--for"} <= typed:
        raise click.UsageError("Solving needs both --solve PATH and --for EXPECTATION.")
    if {"--solve", "--from-live"} <= typed and not click.get_current_context().params["path"]:
        raise click.UsageError("--solve changes a number in a file. Give --pack.")


def _show(
    result: "ForecastReport | Comparison", html: Path | None, csv: Path | None, as_json: bool, by_kind: bool
) -> None:
    from questledger.adapters.forecasts import terminal
    from questledger.domain.simulation.report import ForecastReport

    if html:
        from questledger.adapters.forecasts.page import render_page

        write_page(html, lambda: render_page(result))
    if csv:
        from questledger.adapters.forecasts.csv_report import write_sheet

        # The mark at its start tells Excel that the file is UTF-8.
        with writing(csv, "utf-8-sig") as stream:
            write_sheet(stream, result)
        click.echo(f"Wrote {csv}", err=True)
    if as_json:
        click.echo(msgspec.json.encode(result))
    elif isinstance(result, ForecastReport):
        terminal.print_report(result, by_kind)
    else:
        terminal.print_comparison(result)


def _solve(
    study: "ForecastConfig",
    pack_path: Path,
    path: str,
    expectation_id: str,
    between: tuple[float, float] | None,
    cores: int | None,
    html: Path | None,
    as_json: bool,
) -> None:
    from questledger.adapters.forecasts.live_tables import solution_document
    from questledger.adapters.forecasts.unknowns import unknown_at
    from questledger.domain.services.forecasts.solver import solve

    play = playing_with_bar("Playing value {}", cores)
    solution = asyncio.run(solve(study, unknown_at(pack_path, path), expectation_id, play, between))
    show_document(solution, solution_document(solution), html, as_json)
    if solution.result == "never":
        raise click.exceptions.Exit(1)


def _pack_in_force(target: Target) -> "Pack":
    from questledger.domain.services.packs.packs import Packs

    return target.ask(Packs, Packs.get)


def _from_live(target: Target, studies: "list[ForecastConfig]", start: datetime | None) -> "list[ForecastConfig]":
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.domain.services.forecasts.live import LivePlay, Period

    period = Period(until=start and start.date())

    async def started(live: LivePlay) -> "list[ForecastConfig]":
        with progress_bar("Reading", "entries") as progress:
            return [await live.from_live(study, period, progress) for study in studies]

    return target.ask(LivePlay, started, outcomes=True)


def _stored_days(target: Target, scope_id: str) -> int:
    from questledger.domain.services.forecasts.groups import stored_days
    from questledger.domain.services.forecasts.repository import ContextRepository

    return target.ask(ContextRepository, lambda repository: stored_days(repository, scope_id), outcomes=True)


def _matched_to(target: Target, scope_id: str, study: "ForecastConfig") -> "ForecastConfig":
    from questledger.domain.services.forecasts.groups import matched_to
    from questledger.domain.services.forecasts.repository import ContextRepository

    return target.ask(ContextRepository, lambda store: matched_to(store, scope_id, study), outcomes=True)


def _show_against(target: Target, scope_id: str, played: "Forecast", html: Path | None, as_json: bool) -> None:
    from questledger.adapters.forecasts.live_tables import groups_document
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.domain.services.forecasts.groups import compare_with_forecast
    from questledger.domain.services.forecasts.repository import ContextRepository

    with progress_bar("Comparing", "outcomes") as progress:
        found = target.ask(
            ContextRepository,
            lambda repository: compare_with_forecast(repository, scope_id, played, progress),
            outcomes=True,
        )
    show_document(found, groups_document(found), html, as_json)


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
    from questledger.domain.simulation.worlds import WorldRunner, identity, live_player

    assert study.profile.start
    runner, who, zone = WorldRunner(study), identity(study, world), zone_named(study.pack.timezone)
    live = live_player(study, world)
    first = study.profile.start.astimezone(zone).date()

    def tell(step: TraceStep) -> None:
        at, (kind, text) = step.at.astimezone(zone), narrate(step)
        click.echo(f"day {(at.date() - first).days + 1:<3} {at:%H:%M:%S}  {kind:<9} {text}".rstrip())

    click.echo(
        f"World {world} of seed {study.seed}: a {runner.profile_of(*who, live).name} player, from {first:%a %Y-%m-%d}."
    )
    rows = runner.play(*who, Counter(), tell, live=live).rows
    held = {"standing", *(kind.unit for kind in BALANCE_KINDS)}
    ends = (f"{'_'.join(each)} {rows[each][-1]:,}" for each in rows if each[0] in held)
    click.echo(f"At the end: {', '.join(ends) or 'nothing held'}.")
