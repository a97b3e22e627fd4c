"""Measure a running bot's maximum reply latency while a large FAQ is previewed, imported, changed and undone.

python -m benchmarks.import_latency [ROW_COUNT]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.command import build_environment
from tests.fakes.server_process import find_free_port

_TOKEN = "benchmark-token-0123"
_COMMAND = [sys.executable, "-m", "askwell"]


def measure_reply_latency(port: int) -> float:
    body = json.dumps({"question": "when are you open"}).encode()
    request = Request(f"http://127.0.0.1:{port}/v1/ask", body, {"Authorization": f"Bearer {_TOKEN}"})
    started_at = time.perf_counter()
    build_opener(ProxyHandler({})).open(request).close()
    return time.perf_counter() - started_at


def wait_until_serving(port: int) -> None:
    for _ in range(600):
        with suppress(OSError):
            measure_reply_latency(port)
            return
        time.sleep(0.1)
    sys.exit("`askwell serve` did not answer within 60 s.")


def measure_command(label: str, port: int, *arguments: str) -> None:
    started_at, latencies = time.perf_counter(), []
    with subprocess.Popen([*_COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
        while command.poll() is None:
            latencies.append(measure_reply_latency(port))
            time.sleep(0.05)
    if command.returncode:
        sys.exit(f"`askwell {arguments[0]}` exited with status {command.returncode}.")
    seconds = time.perf_counter() - started_at
    print(f"{label}: {seconds:.0f} s, slowest of {len(latencies)} replies {max(latencies):.2f} s")


def write_faq(row_count: int, version: str) -> None:
    rows = (f"how do I return item {index}?,Item {index} goes back {version} its box.\n" for index in range(row_count))
    Path("large.csv").write_text("question,answer\n" + "".join(rows))


def main() -> None:
    row_count = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        environment = build_environment(Path(directory), encoder="none")
        os.environ.clear()
        os.environ.update(environment, ASKWELL_API_TOKEN=_TOKEN, ASKWELL_HTTP_PORT=str(port))
        subprocess.run([*_COMMAND, "add", "When are you open?", "From 9 to 5."], check=True, stdout=subprocess.DEVNULL)
        with subprocess.Popen([*_COMMAND, "serve"]) as server:
            try:
                wait_until_serving(port)
                write_faq(row_count, "in")
                measure_command("Preview", port, "import", "--dry-run", "large.csv")
                measure_command("Import", port, "import", "--no-train", "large.csv")
                write_faq(row_count, "without")
                measure_command("Import with every answer changed", port, "import", "--no-train", "large.csv")
                measure_command("Undo", port, "undo")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
