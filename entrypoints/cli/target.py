"""The data that a command works on: a folder with its embedded PostgreSQL, or a server's URL."""

import asyncio
import functools
import getpass
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource
from msgspec import Struct
from msgspec.structs import replace

from questledger.entrypoints.settings import DEFAULT_DATA, STDERR, STDOUT, Settings

if TYPE_CHECKING:
    from dishka import AsyncContainer

Answer = TypeVar("Answer")
Service = TypeVar("Service")
Callback = Callable[..., None]
Work = Callable[["AsyncContainer"], Awaitable[Answer]]


class Target(Struct, frozen=True):
    """What the shared options chose."""

    data: Path
    database_url: str | None
    outcomes_url: str | None
    audit_log: str | None

    def in_memory(self, test_clock: bool | None = None) -> Settings:
        """Settings with no database."""
        return Settings(outcomes_url=self.outcomes_url, audit_log=self.audit_log or STDOUT, test_clock=test_clock)

    @property
    def place(self) -> str:
        """The folder or database, for messages. It never includes a password."""
        if not self.database_url:
            return str(self.data.absolute())
        from psycopg.conninfo import conninfo_to_dict

        given = conninfo_to_dict(self.database_url)
        return f"database {given.get('dbname', given.get('user', ''))} on {given.get('host', 'the default host')}"

    def require_data(self) -> None:
        """Refuse a data folder that has no database, so that a wrong path is an error and not a new ledger."""
        if not (self.database_url or (self.data / "postgres").is_dir()):
            raise self._no_ledger()

    @contextmanager
    def reached(self, *, create: bool = False) -> Iterator[str]:
        """The URL of a running database, which may have no tables. Only `create` makes a new data folder."""
        from questledger.adapters.postgres.embedded.session import embedded_postgres

        if not create:
            self.require_data()
        with nullcontext(self.database_url) if self.database_url else embedded_postgres(self.data) as url:
            yield url

    @contextmanager
    def opened(
        self, *, create: bool = False, outcomes: bool = False, test_clock: bool | None = None
    ) -> Iterator[Settings]:
        """Settings for a running, migrated database. Only `create` makes one, for a ledger or for `outcomes` alone."""
        from questledger.adapters.postgres.conninfo import connected
        from questledger.adapters.postgres.migrator import migrate
        from questledger.adapters.postgres.schemas import ledger_schema

        with self.reached(create=create) as url:
            with connected(url) as connection:
                is_new = ledger_schema(connection) is None
            if is_new and not create:
                raise self._no_ledger()
            if not self.database_url:
                self._track_purpose(is_new, create, outcomes)
            if is_new and outcomes:
                click.echo(f"There was no data in {self.place}, so a new database is made there.", err=True)
            migrate(url, progress=lambda line: click.echo(line, err=True))
            yield replace(self.in_memory(test_clock), database_url=url)

    def _track_purpose(self, is_new: bool, create: bool, outcomes: bool) -> None:
        # A folder that an import of outcomes made by accident must not pass for the ledger's in later commands.
        marker = self.data / "postgres" / "outcomes-only"
        if outcomes:
            if is_new:
                marker.touch()
        elif create:
            marker.unlink(missing_ok=True)
        elif marker.exists():
            raise self._no_ledger("There are only outcome contexts, and no ledger,")

    def _no_ledger(self, finding: str = "There is no data") -> click.ClickException:
        return click.ClickException(
            f"{finding} in {self.place}. Give the ledger's --data or --database-url, "
            "or start a new ledger there with `questledger serve` or `questledger migrate`."
        )

    def run(self, work: Work[Answer], *, create: bool = False, outcomes: bool = False) -> Answer:
        """Do one piece of work on the ledger, or on `outcomes` too. Its audit events stay off standard output."""
        with self.opened(create=create, outcomes=outcomes) as settings:
            return run_on(replace(settings, audit_log=self.audit_log or STDERR), work, ledger_only=not outcomes)

    def ask(
        self,
        kind: Callable[..., Service],
        call: Callable[[Service], Awaitable[Answer]],
        *,
        create: bool = False,
        outcomes: bool = False,
    ) -> Answer:
        """`run`, for work that is one call to one service."""

        async def work(container: "AsyncContainer") -> Answer:
            return await call(await container.get(kind))

        return self.run(work, create=create, outcomes=outcomes)


def run_on(settings: Settings, work: Work[Answer], *, ledger_only: bool = False) -> Answer:
    """Do one piece of work with a container of its own."""
    import uvloop

    from questledger.domain.ports.ledger import DatabaseIdentity
    from questledger.entrypoints.container import make_container

    async def run() -> Answer:
        container = make_container(settings, ledger_only=ledger_only)
        try:
            await container.get(DatabaseIdentity)
            return await work(container)
        finally:
            await container.close()

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        return runner.run(run())


def operator() -> str:
    """The actor that a command line records."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):
        # Containers often run under a user id that has no name.
        return f"cli:{os.getuid()}"


def option(*names: str, **settings: Any) -> Callable[[Callback], Callback]:
    """An option that its QUESTLEDGER_* variable can also set."""
    variable = "QUESTLEDGER_" + names[0].removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_envvar=True, **settings)


def on_target(command: Callback) -> Callback:
    """Give a command the shared options, as its `target` argument."""

    @option("--data", type=click.Path(path_type=Path, file_okay=False), help=f"Data folder. [default: {DEFAULT_DATA}]")
    @option("--database-url", metavar="URL", help="A PostgreSQL server to use in place of the embedded one.")
    @option("--outcomes-url", metavar="URL", help="A ClickHouse server for outcome contexts.")
    @option("--audit-log", type=click.Path(dir_okay=False, writable=True), help="Append the audit log to this file.")
    @functools.wraps(command)
    def with_target(
        data: Path | None, database_url: str | None, outcomes_url: str | None, audit_log: str | None, **rest: Any
    ) -> None:
        if database_url == "":
            raise click.UsageError("--database-url is empty. Give a URL, or leave it out to use the data folder.")
        if data and database_url:
            # The command line overrides the environment.
            typed = [name for name in ("data", "database_url") if was_typed(name)]
            if len(typed) == 2:
                raise click.UsageError("Give --data or --database-url, not both.")
            database_url = None if typed == ["data"] else database_url
        if audit_log:
            try:
                Path(audit_log).touch(mode=0o600)
            except OSError as error:
                raise click.FileError(audit_log, error.strerror) from error
        command(target=Target(data or DEFAULT_DATA, database_url, outcomes_url, audit_log), **rest)

    return with_target


def was_typed(name: str) -> bool:
    """Whether an option came from the command line itself."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE
