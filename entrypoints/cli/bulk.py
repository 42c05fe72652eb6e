"""What the commands that change many players share: a log file of their own, and totals in a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec
from msgspec.structs import replace

from questledger.domain.players.commands import MAX_TEXT_CHARS
from questledger.entrypoints.cli.target import Answer, Target, Work, run_on

if TYPE_CHECKING:
    from questledger.adapters.files.spreadsheet import ReadOptions
    from questledger.domain.services.support.bulk import Amounts

Request = TypeVar("Request")

_UNKNOWN_NAMED = 20


def _checked_reason(context: click.Context, parameter: click.Parameter, reason: str | None) -> str | None:
    if reason and (len(reason) > MAX_TEXT_CHARS or not reason.isprintable()):
        raise click.BadParameter(f"Give one line of at most {MAX_TEXT_CHARS:,} characters.")
    return reason


reason_option = click.option("--reason", callback=_checked_reason, help="Why, for the record.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
from_option = click.option(
    "--from",
    "file",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="The players in this file: one id a line, or NDJSON, CSV or .xlsx with `player_id`.",
)


def listed_players(file: Path | None, options: "ReadOptions") -> list[str] | None:
    """The ids in the file of `--from`, if one was given."""
    from questledger.adapters.files.player_ids import read_player_ids

    if file and not file.is_file():
        raise click.BadParameter("It is read more than once, so it must be a file and not a pipe.", param_hint="--from")
    return read_player_ids(file, options) if file else None


def name_unknown(player_ids: list[str]) -> None:
    """Say on standard error which listed players were left out."""
    for player_id in player_ids[:_UNKNOWN_NAMED]:
        click.echo(f"{player_id!r} is not registered, and was left out.", err=True)
    if (more := len(player_ids) - _UNKNOWN_NAMED) > 0:
        click.echo(f"So were {more:,} more. --json lists them all.", err=True)


def checked(request: Request) -> Request:
    """A request, held to the limits that it would have over HTTP."""
    try:
        return msgspec.json.decode(msgspec.json.encode(request), type=type(request))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise click.UsageError(f"{error}.") from error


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


def moment(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    """The value of an option that is a time. Without an offset, it is UTC."""
    try:
        moment = None if text is None else datetime.fromisoformat(text)
    except ValueError as error:
        raise click.BadParameter("Write it as 2030-01-31 or 2030-01-31T18:00Z.") from error
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


sample_option = click.option(
    "--sample", type=click.IntRange(1, 10**12), metavar="N", help="Read only N players, the same ones each time."
)
