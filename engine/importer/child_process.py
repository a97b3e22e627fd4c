"""The subprocesses that parse untrusted files under a memory limit."""

import os
import sys
from contextlib import suppress

MEMORY_LIMIT = 1 << 30


def build_child_command(module: str) -> list[str]:
    """`multiprocessing` is not used, because it would import the host program's main module again."""
    return [sys.executable, "-P", "-m", module]


def build_child_environment() -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def limit_memory() -> None:
    """Limit the calling process to `MEMORY_LIMIT`. Only a child process may call this."""
    with suppress(ImportError, ValueError):  # Windows has no such limit, and macOS refuses it
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
