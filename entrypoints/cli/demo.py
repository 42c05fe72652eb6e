"""The `demo` command."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from questledger.entrypoints.cli.banner import admin_key, demo_links, welcome
from questledger.entrypoints.cli.serve import private_webhooks_option
from questledger.entrypoints.cli.target import Target, run_on

_HOST = "127.0.0.1"
_USUAL_PORT = 8000


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help=f"[default: {_USUAL_PORT}, or any that is free]")
@click.option("--players", type=click.IntRange(1, 5000), default=240, show_default=True, help="Bots that have played.")
@private_webhooks_option
def demo(port: int | None, players: int, allow_private_webhooks: bool) -> None:
    """Serve the sample pack with a history, a forecast and a small game, and print their links. Nothing is kept."""
    # These variables may point to real data, which the demo must not touch.
    for name in [name for name in os.environ if name.startswith("QUESTLEDGER_")]:
        del os.environ[name]
    click.echo(f"Setting up {players:,} players' history and a forecast, in a temporary folder.", err=True)

    from questledger.adapters.postgres.embedded.launcher import in_use
    from questledger.entrypoints.address import reserved_address
    from questledger.entrypoints.cli.demo_data import seed_demo
    from questledger.entrypoints.server import serve_http

    port = port or _free_port()
    url = f"http://{_HOST}:{port}"
    # Until the server takes these over, they must still remove the folder.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(1))
    with (
        reserved_address(_HOST, port) as address,
        tempfile.TemporaryDirectory(prefix="questledger-demo-") as name,
        in_use(folder := Path(name)),
    ):
        key, key_source = admin_key(folder)
        with Target(folder, None, None, str(folder / "audit.log")).opened(create=True, test_clock=False) as opened:
            settings = replace(opened, admin_key=key, allow_private_webhooks=allow_private_webhooks)
            in_force, ticket, game_key = run_on(settings, partial(seed_demo, players=players, admin_key=key))
            click.echo(welcome(url, key_source, in_force), err=True)
            click.echo(demo_links(url, ticket), err=True)
            click.echo(f"The data, the audit log and the key are in {folder}. Ctrl-C removes them.", err=True)
            serve_http(
                replace(settings, run_worker=True, demo_game=(url, game_key)), address, port, 1, stop_on_hangup=True
            )


def _free_port() -> int:
    with suppress(OSError), socket.create_server((_HOST, _USUAL_PORT)):
        return _USUAL_PORT
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])
