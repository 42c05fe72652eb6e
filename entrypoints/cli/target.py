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

    @contextmanager
    def reached(self, *, create: bool = False) -> Iterator[str]:
        """The URL of a running database. Without `create`, a mistyped folder is an error, not a new one."""
        from questledger.adapters.postgres.embedded.session import embedded_postgres

        if not (create or self.database_url or (self.data / "postgres").is_dir()):
            raise click.ClickException(f"There is no data in {self.data}. Give --data or --database-url.")
        with nullcontext(self.database_url) if self.database_url else embedded_postgres(self.data) as url:
            yield url

    @contextmanager
    def opened(self, *, create: bool = False, test_clock: bool | None = None) -> Iterator[Settings]:
        """Settings for a running, migrated database."""
        from questledger.adapters.postgres.migrator import migrate

        with self.reached(create=create) as url:
            migrate(url)
            yield replace(self.in_memory(test_clock), database_url=url)

    def run(self, work: Work[Answer], *, create: bool = False, outcomes: bool = False) -> Answer:
        """Do one piece of work on the ledger, or on `outcomes` too. Its audit events stay off standard output."""
        with self.opened(create=create) as settings:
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
        if data and database_url:
            # What is typed beats what the environment holds.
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
