"""Drive Questledger through faults, and check that it kept its promises. See docs/guarantees.md."""

import argparse
import gc
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.torture.checker import check
from tests.torture.run import rigged, run

SHOWN_FINDINGS = 30


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.torture", description=__doc__)
    for name, default in (("commands", 1_000_000), ("faults", 200), ("servers", 2), ("workers", 2), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default:,}")
    options = parser.parse_args()
    # The proxy's threads share this process with the clients, and the evidence only grows.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000, 20, 1000)
    folder, started = Path(tempfile.mkdtemp(prefix="questledger-torture-")), time.monotonic()

    def progress(faults, commands):
        if faults % 20 == 0:
            print(f"{time.monotonic() - started:4.0f} s: {commands:,} commands, {faults} faults", file=sys.stderr)

    print(f"Data and logs are in {folder}, which is kept unless the run passes.", file=sys.stderr)
    with rigged(folder, options.faults, options.seed, options.servers, options.workers) as (fleet, faults):
        evidence = run(fleet, options.commands, faults, options.seed, progress)
    findings = check(evidence)
    print(
        f"Seed {options.seed}, {options.servers} servers, {options.workers} workers, {time.monotonic() - started:.0f} s"
    )
    report(evidence, faults)
    if findings:
        tally("FAILED, with findings", Counter(finding.kind for finding in findings))
        print(*findings[:SHOWN_FINDINGS], sep="\n")
        return 1
    print("PASSED: nothing acknowledged was lost, nothing was paid twice, and the feed had every entry once, in order")
    shutil.rmtree(folder)
    return 0


def report(evidence, faults):
    answers = (answer for command in evidence.commands for answer in command.answers)
    tally("Commands", Counter(command.kind for command in evidence.commands))
    tally("Faults", Counter(name for name, _ in faults))
    tally("Commands sent again", evidence.setbacks)
    tally("Answers", Counter(each.refusal or ("replayed" if each.replayed else "applied") for each in answers))
    tally("Feed entries", Counter(entry.kind for entries in evidence.feed.values() for entry in entries))
    print(f"audit verify: {evidence.audit_output}")


def tally(title, counts):
    print(f"{title}: {counts.total():,}")
    for name, count in counts.most_common():
        print(f"{count:>11,}  {name}")


if __name__ == "__main__":
    sys.exit(main())
