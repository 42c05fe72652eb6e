"""The `questledger` command. Each command imports what is heavy only when it runs."""

from typing import Any

import click

from questledger.domain.refusals import Refused
from questledger.entrypoints.cli import (
    audit,
    backtest,
    backups,
    contracts,
    demo,
    keys,
    outcomes,
    pack_files,
    packs,
    partitions,
    players,
    profiles,
    serve,
    simulate,
    warehouse,
)


class _Root(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refused as refused:
            raise click.ClickException(refused.refusal.detail) from refused


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="questledger")
def main() -> None:
    """Contracts, faction reputation and rewards, paid exactly once."""


for command in (
    demo.demo,
    serve.serve,
    serve.worker,
    serve.migrate,
    partitions.repartition,
    partitions.distribute,
    backups.backup,
    backups.restore,
    backups.upgrade_postgres,
    keys.keys,
    pack_files.init,
    packs.pack,
    audit.audit,
    outcomes.outcomes,
    players.players,
    contracts.contracts,
    simulate.simulate,
    profiles.profile,
    backtest.backtest,
    warehouse.export,
):
    main.add_command(command)
