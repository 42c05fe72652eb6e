"""The `outcomes` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from msgspec import Struct

from questledger.entrypoints.cli import live_outcomes
from questledger.entrypoints.cli.outputs import whole_output
from questledger.entrypoints.cli.table_options import table_options
from questledger.entrypoints.cli.target import Target, on_target
from questledger.entrypoints.cli.terminal import json_option, progress, show

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.adapters.files.spreadsheet import ReadOptions

_T = TypeVar("_T", bound=Struct)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_scope = click.option("--scope", "scope_id", required=True, metavar="ID", help="A season or a game.")
_season = click.option("--season", "season_id", metavar="ID", help="Only this season and its games.")
_version = click.option(
    "--context-version", "--version", "version", type=click.IntRange(1), help="A version to pin. [default: latest]"
)


@click.group(commands=[live_outcomes.capture, live_outcomes.compare])
def outcomes() -> None:
    """Store simulated worlds and real players, and ask questions of them."""


@outcomes.command("import")
@click.argument("files", type=_FILE, nargs=-1, required=True, metavar="FILE...")
@_scope
@click.option("--season", "season_id", metavar="ID", help="Make the scope a game of this season, in the same worlds.")
@click.option(
    "--game", "games", multiple=True, metavar="[ID=]PATH", help="A game's table, or a folder of them named by id."
)
@click.option("--simulation", type=_FILE, help="The run's description, slots and meta, as YAML or JSON.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="A column that is not an outcome.")
@table_options
@json_option
@on_target
def import_tables(
    target: Target,
    files: tuple[Path, ...],
    scope_id: str,
    season_id: str | None,
    games: tuple[str, ...],
    simulation: Path | None,
    ignore: tuple[str, ...],
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Publish FILE (CSV, .xlsx or Parquet) as a scope's next version: a row per world, a column per outcome.

    Several files with the same columns, such as the chains of a Stan fit, are joined in the order given.
    With --game, the season and its games are published together, as one world set.
    """
    from questledger.adapters.files.outcome_files import JoinedFiles, OutcomeFile
    from questledger.domain.outcomes.catalogs import Simulation
    from questledger.domain.outcomes.publication import WorldSet
    from questledger.domain.ports.outcomes import OutcomeWriter
    from questledger.entrypoints.cli import outcome_views as views

    paths = _table_paths(scope_id, files, games)
    run = _document(simulation, Simulation) if simulation else None

    async def work(container: "AsyncContainer") -> Any:
        with progress("Importing", [path.stat().st_size for group in paths.values() for path in group]) as reporters:
            reporter = iter(reporters)
            tables = {
                name: JoinedFiles([OutcomeFile(path, ignore, options, next(reporter)) for path in group])
                for name, group in paths.items()
            }
            return await (await container.get(OutcomeWriter)).publish(WorldSet(season_id or scope_id, tables, run))

    show(target.run(work, create=True, outcomes=True), as_json, views.published)


# An expression may start with a minus sign, as "-home_margin" does.
@outcomes.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("expression")
@_scope
@click.option("--given", metavar="EXPRESSION", help="Count only the worlds where this holds.")
@_version
@click.option("--bins", type=int, help="The most bars in the histogram. [default: 20]")
@click.option("--quantile", "quantiles", type=float, multiple=True, help="A quantile to report, from 0 to 1.")
@json_option
@on_target
def query(target: Target, version: int | None, as_json: bool, bins: int | None, quantiles: Any, **asked: Any) -> None:
    """Evaluate EXPRESSION in every world, such as "wins_KC >= 12 and not wins_HOU > 5"."""
    from questledger.domain.outcomes.answers import Query
    from questledger.domain.services.forecasts.repository import ContextRepository
    from questledger.entrypoints.cli import outcome_views as views

    asked |= ({} if bins is None else {"bins": bins}) | ({"quantiles": quantiles} if quantiles else {})
    question = Query(context_version=version, **asked)
    with views.errors_with_caret():
        found = target.ask(ContextRepository, lambda repository: repository.query(question), outcomes=True)
    show(found, as_json, views.answer)


@outcomes.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@_scope
@click.option("--outcome", "outcome_ids", multiple=True, metavar="ID", help="An outcome to include. [default: all]")
@_version
@click.option("--format", "chosen", type=click.Choice(["csv", "parquet"]), help="[default: by FILE's name, or csv]")
@on_target
def export(
    target: Target, file: str, scope_id: str, outcome_ids: tuple[str, ...], version: int | None, chosen: Any
) -> None:
    """Write a scope's outcomes to FILE, or to standard output."""
    from questledger.adapters.files.outcome_export import Format, export_context
    from questledger.domain.outcomes.plans import stored_ids
    from questledger.domain.ports.outcomes import OutcomeContextStore
    from questledger.domain.services.forecasts.repository import ContextRepository

    file_format: Format = chosen or ("parquet" if file.lower().endswith(".parquet") else "csv")

    async def work(container: "AsyncContainer") -> None:
        context = await (await container.get(ContextRepository)).find(scope_id, version)
        wanted, store = stored_ids(context, outcome_ids), await container.get(OutcomeContextStore)
        with whole_output(file) as output, progress("Exporting", [1]) as (reporter,):
            await export_context(store, context.manifest, wanted, output, file_format, reporter)
        click.echo(f"Exported {len(wanted):,} outcomes in {context.manifest.worlds:,} worlds.", err=True)

    target.run(work, outcomes=True)


@outcomes.command("list")
@_season
@json_option
@on_target
def list_versions(target: Target, season_id: str | None, as_json: bool) -> None:
    """List every stored version, with its size."""
    from questledger.domain.ports.outcomes import OutcomeMaintenance
    from questledger.entrypoints.cli import outcome_views as views

    found = target.ask(OutcomeMaintenance, lambda maintenance: maintenance.list_versions(season_id), outcomes=True)
    show(found, as_json, views.versions)


@outcomes.command()
@_scope
@_version
@json_option
@on_target
def discover(target: Target, scope_id: str, version: int | None, as_json: bool) -> None:
    """List what can be asked of a scope."""
    from questledger.domain.services.forecasts.repository import ContextRepository
    from questledger.entrypoints.cli import outcome_views as views

    found = target.ask(ContextRepository, lambda repository: repository.discover(scope_id, version), outcomes=True)
    show(found, as_json, views.discovery)


@outcomes.command()
@click.argument("file", type=_FILE, required=False)
@json_option
@on_target
def templates(target: Target, file: Path | None, as_json: bool) -> None:
    """Show the catalog of outcome templates, or replace it with FILE (YAML or JSON)."""
    from questledger.domain.outcomes.catalogs import TemplateChange
    from questledger.domain.ports.outcomes import OutcomeTemplateCatalog, OutcomeWriter
    from questledger.entrypoints.cli import outcome_views as views

    change = _document(file, TemplateChange) if file else None

    async def work(container: "AsyncContainer") -> Any:
        if change:
            return await (await container.get(OutcomeWriter)).put_templates(change.templates, change.catalog_version)
        return await (await container.get(OutcomeTemplateCatalog)).get_all()

    with views.errors_with_caret():
        show(target.run(work, create=bool(change), outcomes=True), as_json, views.catalog)


@outcomes.command()
@click.option("--keep", type=click.IntRange(1), required=True, help="How many versions of each scope to keep.")
@_season
@click.option("--dry-run", is_flag=True, help="List what would be deleted.")
@json_option
@on_target
def prune(target: Target, keep: int, season_id: str | None, dry_run: bool, as_json: bool) -> None:
    """Delete old versions, and what abandoned imports left behind."""
    from questledger.domain.ports.outcomes import OutcomeMaintenance
    from questledger.entrypoints.cli import outcome_views as views

    found = target.ask(
        OutcomeMaintenance, lambda maintenance: maintenance.prune(keep, season_id, dry_run), outcomes=True
    )
    show(found, as_json, lambda old: views.versions(old, "Would delete" if dry_run else "Deleted"))


def _document(path: Path, root: type[_T]) -> _T:
    from questledger.adapters.packs import Format
    from questledger.domain.outcomes.catalogs import INVALID_CATALOG

    return Format(root, INVALID_CATALOG).read(path).value


def _table_paths(scope_id: str, files: tuple[Path, ...], games: tuple[str, ...]) -> dict[str, list[Path]]:
    """Each scope's files. A game has several only if each is given as ID=PATH."""
    explicit: dict[str, list[Path]] = {}
    implicit: list[Path] = []
    for game in games:
        name, _, text = ("", "", game) if Path(game).exists() else game.partition("=")
        path = Path(text or game)
        if path.is_file() and name and text:
            explicit.setdefault(name, []).append(path)
        elif path.is_file():
            implicit.append(path)
        elif path.is_dir() and not name:
            # Excel keeps a lock file, ~$NAME.xlsx, beside an open workbook.
            found = [each for each in sorted(path.glob("[!.~]*")) if each.suffix.lower() in _TABLE_SUFFIXES]
            if not found:
                raise click.BadParameter(f"{game} holds no CSV, .xlsx or Parquet file.", param_hint="--game")
            implicit += [each for each in found if not any(map(each.samefile, files))]
        else:
            raise click.BadParameter(f"There is no file {text or game}.", param_hint="--game")
    paths = {scope_id: list(files)}
    for name, group in [*explicit.items(), *((path.stem, [path]) for path in implicit)]:
        if paths.setdefault(name, group) is not group:
            raise click.UsageError(f"Both {paths[name][0]} and {group[0]} are given for the scope {name!r}.")
    return paths
