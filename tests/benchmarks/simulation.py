"""Forecasts: commands a second, scaling over cores, memory, and the default run."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time

from questledger.adapters.forecasts.runner import Forecaster, ResourceLimits, usable_cores
from questledger.adapters.packs import SAMPLE_PACK, STARTER_PACK, parse_pack, read_pack
from questledger.domain.simulation.study import study_of
from tests.benchmarks.harness import report
from tests.support.large_pack import benchmark_pack
from tests.support.servers import questledger

# Plays as a worker does, and prints its commands and its peak memory.
PLAY = """
import os, sys
from questledger.adapters.packs import parse_pack
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.worlds import WorldRunner
from tests.benchmarks.harness import resident_mb
pack = parse_pack('''
items: {gold: }
templates: {hunt: {objectives: {a: {event: kill, count: 3}}, reward: {items: {gold: 1}}}}
profile: {players: {a: {session_minutes: %s, events: {kill: {per_hour: 3600}}}}}
''' % sys.argv[1])
print(WorldRunner(study_of(pack, worlds=1)).batch(range(1)).tables["commands",].sum(), resident_mb(os.getpid()))
"""


def rate(study, cores):
    """Calls of `decide` for each second of a whole run: the start of its processes and the bots' thinking included."""
    began = time.perf_counter()
    forecast = asyncio.run(Forecaster(ResourceLimits(cores=cores)).run(study))
    return int(forecast.through(("commands",)).sum()) / (time.perf_counter() - began)


def main(arguments):
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--rounds", type=int, default=3, help="Each figure is the median of this many runs.")
    rounds, cores, sample = options.parse_args(arguments).rounds, usable_cores(), read_pack(SAMPLE_PACK)

    def median_rate(pack, worlds, cores):
        return statistics.median(rate(study_of(pack, worlds=worlds), cores) for _ in range(rounds))

    alone, together = median_rate(sample, 800, 1), median_rate(sample, 800 * cores, cores)
    report("sample pack, one core", alone, "commands/s", at_least=50_000)
    report(f"sample pack, {cores} cores", together, "commands/s")
    report("share of linear scaling", 100 * together / alone / cores, "%", at_least=85)
    report("starter pack, one core", median_rate(read_pack(STARTER_PACK), 1200, 1), "commands/s", at_least=50_000)
    report(
        "1,000 templates, one core", median_rate(parse_pack(benchmark_pack(1000)), 60, 1), "commands/s", at_least=50_000
    )

    peaks = []
    for minutes in (4, 400):
        played = subprocess.run([sys.executable, "-c", PLAY, str(minutes)], capture_output=True, check=True)
        commands, megabytes = map(float, played.stdout.split())
        report(f"peak memory after {commands:,.0f} commands", megabytes, "MB")
        peaks.append(megabytes)
    report("growth in memory", peaks[1] - peaks[0], "MB", at_most=2)

    def default_run():
        began = time.perf_counter()
        questledger("simulate").check_returncode()
        return time.perf_counter() - began

    report("`questledger simulate`", statistics.median(default_run() for _ in range(rounds)), "s", at_most=10)
