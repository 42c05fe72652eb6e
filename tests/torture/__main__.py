"""Drive Questledger through faults, and check that it kept its promises. See docs/guarantees.md."""

import argparse
import gc
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.citus import MISSING, PROGRAMS
from tests.torture.checker import check
from tests.torture.citus import FEWEST_PARTITIONS, citus_harness
from tests.torture.clients import Clients
from tests.torture.library import LibraryClients
from tests.torture.run import harness, run

SHOWN_FINDINGS = 30
DEFAULTS = {"commands": 1_000_000, "faults": 200, "servers": 2, "workers": 2, "partitions": 1, "seed": 1}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.torture", description=__doc__)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default:,}")
    parser.add_argument("--citus", action="store_true", help=f"Run on a Citus cluster. It {MISSING}.")
    parser.add_argument("--library", action="store_true", help="Play through the Python client library.")
    options = parser.parse_args()
    if options.citus and not PROGRAMS:
        parser.error(f"--citus {MISSING}")
    if options.citus:
        options.partitions = max(options.partitions, FEWEST_PARTITIONS)
    if options.servers < 2 or options.workers < 1:
        parser.error("the faults need at least two servers and one worker")
    # The proxy's threads share this process with the clients, and the evidence only grows.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000, 20, 1000)
    folder, started = Path(tempfile.mkdtemp(prefix="questledger-torture-")), time.monotonic()

    def progress(faults, commands):
        if faults % 20 == 0:
            print(f"{time.monotonic() - started:4.0f} s: {commands:,} commands, {faults} faults", file=sys.stderr)

    print(f"Data and logs are in {folder}, which is kept unless the run passes.", file=sys.stderr)
    sizes = {name: getattr(options, name) for name in ("servers", "workers", "partitions")}
    with (citus_harness if options.citus else harness)(folder, options.faults, options.seed, **sizes) as (
        cluster,
        faults,
    ):
        clients = LibraryClients if options.library else Clients
        evidence = run(cluster, options.commands, faults, options.seed, progress, clients=clients)
    findings = check(evidence)
    described = ", ".join(f"{name} {count}" for name, count in sizes.items())
    print(f"Seed {options.seed}, {described}, {time.monotonic() - started:.0f} s")
    report(evidence, faults)
    if findings:
        print_counts("FAILED, with findings", Counter(finding.kind for finding in findings))
        print(*findings[:SHOWN_FINDINGS], sep="\n")
        return 1
    print("PASSED: nothing acknowledged was lost, nothing was paid twice, and the feed had every entry once, in order.")
    print("During each stall, the other clients and the feed went on.")
    shutil.rmtree(folder)
    return 0


def report(evidence, faults):
    answers = (answer for command in evidence.commands for answer in command.answers)
    print_counts("Commands", Counter(command.kind for command in evidence.commands))
    print_counts("Faults", Counter(name for name, _ in faults))
    applied = Counter()
    for stall in evidence.stalls:
        applied[stall.name] += sum(stall.applied.values())
    print_counts("Commands sent and applied during stalls", applied)
    print_counts("Commands sent again", evidence.retries)
    print_counts("Answers", Counter(each.refusal or ("replayed" if each.replayed else "applied") for each in answers))
    print_counts("Feed entries", Counter(entry.kind for entries in evidence.feed.values() for entry in entries))
    print(f"audit verify: {evidence.audit_output}")
    print(f"audit replay: {evidence.replay_output}")


def print_counts(title, counts):
    print(f"{title}: {counts.total():,}")
    for name, count in counts.most_common():
        print(f"{count:>11,}  {name}")


if __name__ == "__main__":
    sys.exit(main())
