"""The commands that run the service: `serve`, `worker` and `migrate`."""

import asyncio
import os
import signal
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from questledger.entrypoints.cli.banner import admin_key, welcome
from questledger.entrypoints.cli.packs import explaining_force, print_effects
from questledger.entrypoints.cli.target import Target, on_target, option, run_on, was_typed

if TYPE_CHECKING:
    from dishka import AsyncContainer

MAX_DEFAULT_WORKERS = 4

test_clock_option = option(
    "--test-clock", is_flag=True, help="Let the API set the time. Fixed when a database is created."
)
private_webhooks_option = option(
    "--allow-private-webhooks", is_flag=True, help="Let webhooks go to loopback and private network addresses."
)


def _origins(_context: click.Context, _option: click.Parameter, written: tuple[str, ...]) -> tuple[str, ...]:
    from questledger.entrypoints.http.cors import origin_of

    try:
        return tuple(origin_of(origin) for each in written for origin in each.split(",") if origin.strip())
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


@click.command()
@option("--pack", type=click.Path(path_type=Path), help="Publish this pack, unless the database has seen it before.")
@click.option("--force", is_flag=True, help="Publish --pack even if it is unsafe or fails its expectations.")
@option("--memory", is_flag=True, help="Keep everything in memory, and lose it on exit.")
@option("--host", default="127.0.0.1", show_default=True)
@option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@option(
    "--workers",
    type=click.IntRange(1),
    help=f"Server processes. [default: half the cores, up to {MAX_DEFAULT_WORKERS}]",
)
@option("--no-worker", is_flag=True, help="Leave background jobs to `questledger worker`.")
@option(
    "--cors-origin",
    "cors_origins",
    multiple=True,
    metavar="ORIGIN",
    callback=_origins,
    help="Let pages of this origin call the API from a browser. Repeat it for several.",
)
@private_webhooks_option
@test_clock_option
@on_target
def serve(
    target: Target,
    pack: Path | None,
    force: bool,
    memory: bool,
    host: str,
    port: int,
    workers: int | None,
    no_worker: bool,
    cors_origins: tuple[str, ...],
    allow_private_webhooks: bool,
    test_clock: bool,
) -> None:
    """Serve the API, and run the background jobs. A new database starts on the sample pack unless given another."""
    _run_unattended()

    from questledger.adapters.packs import read_pack
    from questledger.entrypoints.address import reserved_address
    from questledger.entrypoints.server import serve_http
    from questledger.entrypoints.startup import activate_pack, sample_pack

    if memory and (was_typed("database_url") or (workers or 1) > 1):
        raise click.UsageError("--memory runs in one process, with no database.")
    content = read_pack(pack) if pack else None
    in_memory = replace(target.in_memory(test_clock), first_pack=content or sample_pack())
    with (
        reserved_address(host, port) as address,
        nullcontext(in_memory) if memory else target.opened(create=True, test_clock=test_clock) as opened,
    ):
        settings = replace(opened, log_may_block=False, cors_origins=cors_origins)
        key, key_source = admin_key(target.data)
        # In memory these stores are only for the banner: the worker process makes the real ones.
        startup_settings = replace(settings, audit_log=os.devnull) if memory else settings
        with explaining_force():
            in_force = run_on(startup_settings, partial(activate_pack, pack=content, force=force), ledger_only=True)
        print_effects(in_force.effects, err=True)
        click.echo(welcome(f"http://{f'[{host}]' if ':' in host else host}:{port}", key_source, in_force), err=True)
        count = 1 if memory else workers or min(max((os.cpu_count() or 1) // 2, 1), MAX_DEFAULT_WORKERS)
        serving = replace(
            settings, admin_key=key, run_worker=not no_worker, allow_private_webhooks=allow_private_webhooks
        )
        serve_http(serving, address, port, count)


@click.command()
@private_webhooks_option
@test_clock_option
@on_target
def worker(target: Target, allow_private_webhooks: bool, test_clock: bool) -> None:
    """Run the background jobs alone, until stopped. Any number may run at once."""
    _run_unattended()

    from questledger.entrypoints.worker import working

    async def work(container: "AsyncContainer") -> None:
        stopped = asyncio.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
        async with working(container):
            click.echo("The worker is running.", err=True)
            await stopped.wait()

    # A deployment may start its workers before its servers. A data folder must exist, or its path is a mistake.
    with target.opened(create=bool(target.database_url), test_clock=test_clock) as settings:
        run_on(replace(settings, allow_private_webhooks=allow_private_webhooks, log_may_block=False), work)


@click.command()
@test_clock_option
@on_target
def migrate(target: Target, test_clock: bool) -> None:
    """Create the database's tables, or bring them up to this release. Commands that use them do so too."""
    with target.opened(create=True, test_clock=test_clock or None) as settings:
        run_on(settings, lambda _: asyncio.sleep(0), ledger_only=True)
    click.echo("The database is up to date.")


def _run_unattended() -> None:
    """Keep running after SIGHUP, and when nobody reads standard error."""
    from questledger.adapters.observability.standard_error import make_stderr_nonblocking

    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    make_stderr_nonblocking()
