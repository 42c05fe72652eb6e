"""The cycle on a database of 1,000,000 players and 5,000,000 entries, against a fresh one, in interleaved runs."""

import os

from tests.benchmarks.cycles import PACK, Questledger
from tests.benchmarks.harness import medians, parser, report, resident_mb, scalar, workbench
from tests.benchmarks.ledger import SIZE
from tests.benchmarks.load import drive
from tests.support.clusters import new_database
from tests.support.servers import Server


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--players", type=int, default=1_000_000)
    options = options.parse_args(arguments)
    with (
        workbench(options.database_url) as (folder, postgres),
        new_database(postgres) as small,
        new_database(postgres) as large,
    ):
        (folder / "pack.yaml").write_text(PACK)
        with Server(folder, "--database-url", large, "--pack", "pack.yaml", "--audit-log", os.devnull) as filling:
            full = Questledger(filling.port, options.players)
            while full.cycles < 2 * options.players:
                drive(full.port, 8, full.batched, 5)
        # Neither side should pay, while it is timed, for the upkeep that the filling left behind.
        scalar(large, "VACUUM ANALYZE")
        entries = scalar(large, "SELECT count(*) FROM journal")
        print(f"{options.players:,} players, {entries:,} entries, {scalar(large, SIZE) / 1e9:.1f} GB", flush=True)
        with (
            Server(folder, "--database-url", large, port=full.port) as server,
            Server(folder, "--database-url", small, "--pack", "pack.yaml") as other,
        ):
            sides = {"fresh": Questledger(other.port), "full": full}
            rounds = [
                {name: drive(side.port, 64, side.cycle, options.seconds).rate / 2 for name, side in sides.items()}
                for _ in range(options.rounds + 1)
            ]
            memory_mb = max(map(resident_mb, server.workers()))
        full.check_rows(large)
    figures = medians(rounds[1:])
    report("Fresh database, 10,000 players", figures["fresh"], "cycles/s")
    report("Full database, any of its players", figures["full"], "cycles/s")
    report("Full, against fresh", figures["full"] / figures["fresh"], "x", at_least=0.8)
    report("Peak memory of a worker", memory_mb, "MB", at_most=150)
