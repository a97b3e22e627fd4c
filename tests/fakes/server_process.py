"""Runs `askwell serve`, another command or a host bot in a subprocess."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.fakes.base import wait_until

STARTUP_TIMEOUT_SECONDS = 120


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ServerProcess:
    """The subprocess runs in `directory`, logs to a file there, and inherits no Askwell settings."""

    def __init__(self, directory, *platforms, **settings):
        self._directory, self._platforms = Path(directory), platforms
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ASKWELL_", "TELEGRAM_", "SLACK_"))
        }
        self.environment |= {"ASKWELL_HOME": str(self._directory / "home"), "NO_PROXY": "127.0.0.1"}
        for platform in platforms:
            self.environment |= platform.environment
        self.environment |= {f"ASKWELL_{name.upper()}": str(value) for name, value in settings.items()}
        self._log_path = self._directory / f"serve-{id(self)}.log"
        self.process = None

    @property
    def log(self):
        return self._log_path.read_text()

    def spawn_process(self, *command):
        with self._log_path.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, cwd=self._directory, stdout=log, stderr=log, start_new_session=True
            )

    def spawn_command(self, *arguments):
        self.spawn_process(sys.executable, "-m", "askwell", *arguments)

    async def run(self, *arguments):
        """Run `askwell` with `arguments` and return its exit code."""
        self.spawn_command(*arguments)
        return await asyncio.to_thread(self.process.wait)

    async def start(self):
        log_offset = len(self.log) if self._log_path.exists() else 0
        lines = [f"Listening on {platform.name.title()} as" for platform in self._platforms]
        self.spawn_command("serve")
        await self.wait_until_ready(lambda: all(line in self.log[log_offset:] for line in lines))
        return self

    async def wait_until_ready(self, is_ready):
        """Fail with the log if the process exits first."""
        await wait_until(lambda: self.process.poll() is not None or is_ready(), STARTUP_TIMEOUT_SECONDS)
        assert self.process.poll() is None, self.log

    async def stop(self):
        self.process.terminate()
        return await asyncio.to_thread(self.process.wait, 30)

    def kill(self):
        """Kill the process group, which includes any training subprocess."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process:
            self.kill()
