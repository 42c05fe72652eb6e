"""`make bench` runs every section; `make bench ARGS="ledger --nakama PATH"` runs one."""

import subprocess
import sys
from importlib import import_module

SECTIONS = [
    "ledger",
    "clients",
    "content",
    "rules",
    "outcomes",
    "delivery",
    "support",
    "goals",
    "access",
    "screens",
    "simulation",
    "live",
    "replay",
    "console",
    "warehouse",
    "interfaces",
    "scale",
    "citus",
    "migration",
]

arguments = sys.argv[1:]
if arguments and arguments[0] in SECTIONS:
    import_module(f"tests.benchmarks.{arguments[0]}").main(arguments[1:])
else:
    for section in SECTIONS:
        print(f"\n== {section}", flush=True)
        # Options given without a section are for those that run Nakama. A process each keeps their memory apart.
        options = arguments if section in ("ledger", "clients") else []
        subprocess.run([sys.executable, "-m", "tests.benchmarks", section, *options], check=True)
