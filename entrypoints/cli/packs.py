"""The `pack` commands that work on a database's versions. A running server follows at once."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.entrypoints.cli import pack_files
from questledger.entrypoints.cli.target import Target, on_target, operator
from questledger.entrypoints.cli.terminal import warn

if TYPE_CHECKING:
    from dishka import AsyncContainer

    from questledger.domain.content.pack import Pack
    from questledger.domain.ports.packs import Published

reason_option = click.option("--reason", help="Kept with the version.")


@click.group(commands=[pack_files.check, pack_files.schema, pack_files.export, pack_files.apply])
def pack() -> None:
    """Check, compare and publish content."""


@pack.command()
@click.argument("first")
@click.argument("second", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the differences as JSON.")
@on_target
def diff(target: Target, first: str, second: str | None, as_json: bool) -> None:
    """Show what changes from FIRST to SECOND, each a path or a version number, or from the pack in force to FIRST."""
    from questledger.adapters.packs import read_pack
    from questledger.domain.content.diff import diff_packs, render_differences
    from questledger.domain.services.packs.packs import Packs

    def side(named: str | None) -> "Pack":
        if named and (not named.isdecimal() or Path(named).exists()):
            return read_pack(Path(named))
        return target.ask(Packs, partial(Packs.get, version=int(named) if named else None))

    differences = diff_packs(*map(side, (first, second) if second else (None, first)))
    click.echo(msgspec.json.encode(differences) if as_json else render_differences(differences))


@pack.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@reason_option
@click.option("--force", is_flag=True, help="Publish even if expectations fail. The audit log records it.")
@on_target
def publish(target: Target, path: Path, reason: str | None, force: bool) -> None:
    """Check the pack at PATH, test its expectations, and put it in force. Contracts already issued keep their terms."""
    from questledger.adapters.forecasts.publisher import EXPECTATIONS_FAILED, Publisher
    from questledger.adapters.forecasts.runner import Forecaster
    from questledger.adapters.forecasts.terminal import progress_bar
    from questledger.adapters.packs import PACK_FORMAT
    from questledger.domain.ports.ledger import AuditLog
    from questledger.domain.refusals import Refused
    from questledger.domain.services.packs.packs import Packs

    checked = PACK_FORMAT.read(path)
    warn(checked.warnings)

    async def work(container: "AsyncContainer") -> "Published":
        # Unlike a server's, this forecast may take all the time and cores that it needs.
        publisher = Publisher(await container.get(Packs), Forecaster(), await container.get(AuditLog))
        with progress_bar("Testing expectations") as progress:
            published, overridden = await publisher.publish(
                checked.value, operator(), reason, force=force, progress=progress
            )
        if overridden:
            click.echo(f"Forced. {overridden}", err=True)
        return published

    try:
        _report(target.run(work))
    except Refused as refused:
        if refused.refusal.code != EXPECTATIONS_FAILED.name:
            raise
        raise click.ClickException(f"{refused}\nNothing was published. Mend the pack, or give --force.") from None


@pack.command()
@click.argument("version", type=click.IntRange(1), required=False)
@reason_option
@on_target
def rollback(target: Target, version: int | None, reason: str | None) -> None:
    """Publish the content of VERSION again, by default that of the version before the present one."""
    from questledger.domain.services.packs.packs import Packs

    _report(target.ask(Packs, lambda packs: packs.rollback(version, operator(), reason)))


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


def _report(published: "Published") -> None:
    version = published.current.version
    click.echo(f"Published version {version}." if published.changed else f"Version {version} already has this content.")
