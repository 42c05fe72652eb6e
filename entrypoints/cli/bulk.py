"""What the commands that change many players share: a log file of their own, and totals in a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from questledger.domain.players.commands import MAX_TEXT_CHARS
from questledger.entrypoints.cli.target import Answer, Target, Work, run_on

if TYPE_CHECKING:
    from questledger.domain.services.support.bulk import Amounts


def _checked_reason(context: click.Context, parameter: click.Parameter, reason: str | None) -> str | None:
    if reason and (len(reason) > MAX_TEXT_CHARS or not reason.isprintable()):
        raise click.BadParameter(f"Give one line of at most {MAX_TEXT_CHARS:,} characters.")
    return reason


reason_option = click.option("--reason", callback=_checked_reason, help="Why, for the record.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")


def run_logged(target: Target, name: str, work: Work[Answer], *, dry_run: bool = False) -> Answer:
    """Run bulk work. Its audit events would flood a terminal, so without `--audit-log` they go to a new file."""
    if dry_run or target.audit_log:
        return target.run(work)
    with target.opened() as settings:
        folder = Path("questledger-logs") if target.database_url else target.data / "logs"
        path = folder / f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.ndjson"
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
        except OSError as error:
            raise click.ClickException(f"Cannot write {path}: {error.strerror}. Give --audit-log.") from error
        click.echo(f"The audit log goes to {path.resolve()}", err=True)
        return run_on(replace(settings, audit_log=str(path)), work, ledger_only=True)


def amount_lines(title: str, amounts: "Amounts") -> Iterator[str]:
    """Sums under a title, or nothing if all are zero."""
    rows = [
        (f"{amount:+,}", f"{name}.{id_}")
        for name in amounts.__struct_fields__
        for id_, amount in sorted(getattr(amounts, name).items())
        if amount
    ]
    if rows:
        width = max(len(amount) for amount, _ in rows)
        yield title
        yield from (f"  {amount:>{width}}  {what}" for amount, what in rows)
