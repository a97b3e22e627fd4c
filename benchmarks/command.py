"""Measurement of an `askwell` command's wall time, including startup, and peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child inherits its parent's peak RSS, so a minimal launcher process spawns the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
print(f"\\n{status} {time.perf_counter() - started} {usage.ru_maxrss}")
"""


class CommandResult(NamedTuple):
    seconds: float
    megabytes: float  # the peak RSS of the largest process
    output: str


def build_environment(data_directory: Path, encoder: str) -> dict[str, str]:
    """Return os.environ without the developer's own settings and platform tokens."""
    prefixes = ("ASKWELL_", "TELEGRAM_", "SLACK_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return environment | {"ASKWELL_HOME": str(data_directory), "ASKWELL_ENCODER": encoder}


def run_askwell(data_directory: Path, *arguments: str | Path, encoder: str = "auto") -> CommandResult:
    stdout = subprocess.check_output(
        [sys.executable, "-S", "-c", _LAUNCHER, "-m", "askwell", *arguments],
        cwd=data_directory,
        env=build_environment(data_directory, encoder),
        stderr=subprocess.STDOUT,
        text=True,
    )
    output, _, measurements = stdout.rstrip().rpartition("\n")
    status, seconds, peak_rss = measurements.split()
    if int(status):
        sys.exit(f"askwell {arguments[0]} failed:\n{output}")
    return CommandResult(float(seconds), int(peak_rss) / (2**20 if sys.platform == "darwin" else 2**10), output)
