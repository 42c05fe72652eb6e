"""Building and installing packages."""

import subprocess
import sys
from pathlib import Path

UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
