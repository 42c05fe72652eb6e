"""Issue and complete over HTTP, beside bare SQL and Nakama, in interleaved runs from an empty, analysed database."""

from tests.benchmarks.cycles import BATCH, PACK, BareSql, Nakama, Questledger
from tests.benchmarks.delivery import feed_reader
from tests.benchmarks.harness import medians, parser, report, resident_mb, scalar, workbench
from tests.benchmarks.load import drive
from tests.conftest import new_database
from tests.support.servers import Server, questledger

SIZE = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"


def measure(side, seconds):
    many = drive(side.port, 64, side.cycle, seconds)
    return {
        "cycles": many.rate / 2,
        "p99": many.p99_ms,
        "median": drive(side.port, 1, side.cycle, seconds / 2).median_ms,
        "reads": drive(side.port, 64, side.standing, seconds / 2).rate,
    }


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--nakama", metavar="URL", help="A Nakama on loopback that has loaded baseline/rpcs.lua.")
    options = options.parse_args(arguments)
    with (
        workbench(options.database_url) as (folder, postgres),
        new_database(postgres) as url,
        new_database(postgres) as bare,
    ):
        (folder / "pack.yaml").write_text(PACK)
        questledger("migrate", "--database-url", url).check_returncode()
        scalar(url, "ANALYZE")
        with Server(folder, "--database-url", url, "--pack", "pack.yaml") as server:
            ours, baseline = Questledger(server.port), BareSql(bare)
            nakama = options.nakama and Nakama(options.nakama)
            size_before, our_rounds, their_rounds = scalar(url, SIZE), [], []
            for side in filter(None, (ours, nakama)):
                drive(side.port, 64, side.cycle, 1)
            for _ in range(options.rounds):
                figures = measure(ours, options.seconds)
                their_rounds.append(nakama and measure(nakama, options.seconds))
                with feed_reader(ours.port):
                    figures["followed"] = drive(ours.port, 64, ours.cycle, options.seconds).rate / 2
                figures["batched"] = drive(ours.port, 16, ours.batched, options.seconds).rate * BATCH / 2
                our_rounds.append(figures | {"sql": baseline.cycles_per_second(options.seconds)})
            memory_mb = max(map(resident_mb, server.workers()))
        ours.check_rows(url)
        assert server.log_file.read_bytes().count(b'"command":"complete","result":"applied"') == ours.cycles
        print(f"{ours.cycles:,} cycles acknowledged, and each found once in the tables and the audit log")
        report_all(medians(our_rounds), nakama and medians(their_rounds))
        report("Stored per cycle, with indexes", (scalar(url, SIZE) - size_before) / ours.cycles, "bytes", at_most=1500)
        report("Peak memory of a worker", memory_mb, "MB", at_most=150)


def report_all(ours, nakama):
    for name, figures in (("Questledger", ours), ("Nakama", nakama)):
        if figures:
            report(f"{name}: 64 connections", figures["cycles"], "cycles/s")
            report(f"{name}: 64 connections, p99 of a request", figures["p99"], "ms")
            report(f"{name}: one connection, median of a request", figures["median"], "ms")
            report(f"{name}: one standing, 64 connections", figures["reads"], "reads/s")
    report(f"Questledger: batches of {BATCH}, 16 connections", ours["batched"], "cycles/s")
    report("Questledger: 64 connections, with a feed reader", ours["followed"], "cycles/s")
    report("Bare SQL: 16 connections", ours["sql"], "cycles/s")
    report("Cycles, against bare SQL", ours["cycles"] / ours["sql"], "x", at_least=0.94)
    if nakama:
        report("Cycles, against Nakama", ours["cycles"] / nakama["cycles"], "x", at_least=2)
        report("Cycles with a feed reader, against Nakama", ours["followed"] / nakama["cycles"], "x", at_least=2)
        report("p99, against Nakama", ours["p99"] / nakama["p99"], "x", at_most=1)
        report("Batched cycles, against Nakama", ours["batched"] / nakama["cycles"], "x", at_least=4)
        report("Median on one connection, against Nakama", ours["median"] / nakama["median"], "x", at_most=1)
        report("Standing reads, against Nakama", ours["reads"] / nakama["reads"], "x", at_least=1)
