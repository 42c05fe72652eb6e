"""The `pack` commands that work on a database's versions. A running server follows at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.entrypoints.cli import pack_files, pack_odds
from questledger.entrypoints.cli.outputs import writing
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import json_option, printable, warn

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.domain.content.pack import Pack
    from questledger.domain.ports.packs import Published
    from questledger.domain.views.effects import Effect

reason_option = click.option("--reason", help="Kept with the version.")
force_option = click.option(
    "--force", is_flag=True, help="Go ahead even if it is unsafe or expectations fail. The audit log records it."
)
based_on_option = click.option(
    "--based-on", metavar="VERSION", help="Refuse unless this version is in force: its tag, or its number."
)


@click.group(commands=[pack_files.check, pack_files.schema, pack_files.export, pack_files.apply, pack_odds.odds])
def pack() -> None:
    """Check, compare and publish content."""


@pack.command()
@click.argument("first")
@click.argument("second", required=False)
@json_option
@on_target
def diff(target: Target, first: str, second: str | None, as_json: bool) -> None:
    """Show what changes from FIRST to SECOND, each a path or a version number, or from the pack in force to FIRST.

    From the pack in force, it also shows what the change does to existing players.
    """
    from questledger.adapters.packs import read_pack
    from questledger.domain.content.diff import diff_packs, render_differences
    from questledger.domain.services.packs.packs import Packs
    from questledger.domain.services.packs.publisher import Publisher

    def side(named: str) -> "Pack | int":
        return int(named) if named.isdecimal() and not Path(named).exists() else read_pack(Path(named))

    def show(old: "Pack", new: "Pack") -> None:
        differences = diff_packs(old, new)
        click.echo(msgspec.json.encode(differences) if as_json else render_differences(differences))

    async def work(container: "AsyncContainer") -> None:
        packs = await container.get(Packs)
        before, after = [
            await packs.get(each) if each is None or isinstance(each, int) else each for each in (old, new)
        ]
        show(before, after)
        if old in (None, len(await packs.versions())):
            _print_effects_or_none(await (await container.get(Publisher)).effects(after), err=as_json)

    old, new = (side(first), side(second)) if second else (None, side(first))
    if old is None or isinstance(old, int) or isinstance(new, int):
        target.run(work)
    else:
        show(old, new)


@pack.command()
@click.argument("version", type=click.IntRange(1), required=False)
@click.option("--output", type=click.Path(path_type=Path, dir_okay=False), help="[default: standard output]")
@on_target
def get(target: Target, version: int | None, output: Path | None) -> None:
    """Write the pack in force, or VERSION, as JSON. Its `based_on` keeps an edit from overwriting a later version."""
    from questledger.domain.services.packs.packs import Packs

    found, content = target.ask(Packs, partial(Packs.export, version=version))
    document = msgspec.json.format(msgspec.json.encode(content))
    if output is None:
        click.echo(document)
        return
    with writing(output, "utf-8") as stream:
        stream.write(f"{document.decode()}\n")
    click.echo(f"Wrote version {found.version} to {output}")


@pack.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@reason_option
@based_on_option
@force_option
@on_target
def publish(target: Target, path: Path, reason: str | None, based_on: str | None, force: bool) -> None:
    """Check the pack at PATH, test its expectations and its effects on players, and put it in force.

    Contracts already issued keep their terms. If the pack has `based_on`, that is updated to the new version.
    """
    from questledger.adapters.packs import PACK_FORMAT
    from questledger.adapters.packs.based_on import update_based_on
    from questledger.domain.services.packs.publisher import Proposal, Publisher

    checked = PACK_FORMAT.read(path)
    warn(checked.warnings)
    proposal = Proposal(operator(), reason, [] if based_on is None else [based_on], force)
    if checked.value.expectations:
        from questledger.adapters.forecasts.terminal import progress_bar
    with (
        explaining_force(),
        progress_bar("Testing expectations") if checked.value.expectations else nullcontext() as bar,
    ):
        published = target.ask(Publisher, lambda publisher: publisher.publish(checked.value, proposal, progress=bar))
    _report(published)
    if checked.value.based_on not in (None, tag := published.current.tag):
        try:
            file = update_based_on(path, checked, tag)
        except OSError:
            file = None
        click.echo(
            f"{file} is now based on {tag}." if file else f"Change `based_on` to {tag} before the next edit.", err=True
        )


@pack.command()
@click.argument("version", type=click.IntRange(1), required=False)
@reason_option
@based_on_option
@force_option
@on_target
def rollback(target: Target, version: int | None, reason: str | None, based_on: str | None, force: bool) -> None:
    """Publish the content of VERSION again, by default that of the version before the present one."""
    from questledger.domain.services.packs.publisher import Proposal, Publisher

    proposal = Proposal(operator(), reason, [] if based_on is None else [based_on], force)
    with explaining_force():
        _report(target.ask(Publisher, lambda publisher: publisher.rollback(version, proposal)))


@pack.command()
@on_target
def versions(target: Target) -> None:
    """List every version, oldest first."""
    from questledger.domain.services.packs.packs import Packs

    for each in target.ask(Packs, Packs.versions):
        reason = f"  {each.reason!r}" if each.reason else ""
        click.echo(
            f"{each.version:>4}  {each.published_at:%Y-%m-%d %H:%M:%SZ}  {each.digest[:12]}  {each.actor}{reason}"
        )


@contextmanager
def explaining_force() -> Iterator[None]:
    """Add to a refusal that `--force` would override."""
    from questledger.domain.refusals import Refused
    from questledger.domain.services.packs.publisher import EXPECTATIONS_FAILED, UNSAFE_CHANGE

    try:
        yield
    except Refused as refused:
        if refused.refusal.code not in (EXPECTATIONS_FAILED.name, UNSAFE_CHANGE.name):
            raise
        raise click.ClickException(f"{refused}\nNothing was published. Correct the pack, or give --force.") from None


def print_effects(effects: "Sequence[Effect]", *, err: bool = False) -> None:
    """Print one line for each effect."""
    for effect in effects:
        click.echo(printable(f"{'Unsafe' if effect.unsafe else 'Note'}: {effect}"), err=err)


def _print_effects_or_none(effects: "Sequence[Effect]", *, err: bool = False) -> None:
    print_effects(effects, err=err)
    if not effects:
        click.echo("The change does not affect the balances, contracts or limits of existing players.", err=True)


def _report(published: "Published") -> None:
    version = published.current.version
    if not published.changed:
        click.echo(f"Version {version} already has this content.")
        return
    if published.overridden:
        click.echo(f"Forced. {published.overridden}", err=True)
        print_effects([effect for effect in published.effects if not effect.unsafe])
    else:
        _print_effects_or_none(published.effects)
    click.echo(f"Published version {version}.")
