"""Measure the throughput, CPU and memory of `askwell serve`, of each plugin in a host process, and of the HTTP API.

    python -m benchmarks.serving [--target serve] [--messages 10000] [--faq FILE] [--encoder none]

The fake platforms have no rate limits, and share the machine's CPU. Requires Linux, for /proc.
"""

import argparse
import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import aiohttp

from askwell.engine.database.upgrade import open_database
from askwell.engine.knowledge.repository import list_entries
from benchmarks.load import HttpClient, SlackClient, TelegramClient, send_questions
from tests.fakes.base import wait_until
from tests.fakes.server_process import ServerProcess, find_free_port

ROOT = Path(__file__).resolve().parent.parent
USER_COUNT = 5000
REPORT_COUNT = 5
API_TOKEN = "benchmark-token-0123456789abcdef"
# For each target: the arguments of its Python process, and the clients that send to it.
TARGETS = {
    "serve": (["-m", "askwell", "serve"], ["telegram", "slack"]),
    "telegram-plugin": ([ROOT / "examples" / "telegram_bot.py"], ["telegram"]),
    "slack-plugin": ([ROOT / "examples" / "slack_bot.py"], ["slack"]),
    "slack-async-plugin": ([ROOT / "benchmarks" / "slack_async_host.py"], ["slack"]),
    "http": (["-m", "askwell", "serve"], []),
}


def generate_unseen_questions(database_url):
    """Yield stored questions with one character deleted and a random word appended, so that each is unique."""
    with closing(open_database(database_url)) as database, database.read() as connection:
        stored_questions = [question for entry in list_entries(connection) for question in entry.questions]
    rng = random.Random(0)
    while True:
        question = rng.choice(stored_questions)
        index = rng.randrange(len(question))
        yield f"{question[:index]}{question[index + 1 :]} {''.join(rng.choices('abcdefghijklmnop', k=7))}"


def read_clocks(pid):
    """Return the wall time, the CPU time of process `pid` and the CPU time of this process, in seconds."""
    user_ticks, system_ticks = map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])
    return time.perf_counter(), (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK"), time.process_time()


def read_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


async def measure_process(pid, clients, requests, messages, concurrency):
    latencies = await send_questions(clients[:1], islice(requests, 100), concurrency=1)
    print(f"Concurrency 1: median {statistics.median(latencies) * 1000:.1f} ms to a reply")
    print("messages  per second  CPU ms/msg.  fakes' CPU ms/msg.  p50 latency ms  memory MB")
    batch_size, batches = messages // REPORT_COUNT, []
    for report_number in range(1, REPORT_COUNT + 1):
        start_times = read_clocks(pid)
        latencies = await send_questions(clients, islice(requests, batch_size), concurrency)
        batches.append([(end - start) / batch_size for start, end in zip(start_times, read_clocks(pid), strict=True)])
        median_ms = statistics.median(latencies) * 1000
        print(
            f"{report_number * batch_size:8} {format_usage(*batches[-1])} {median_ms:15.0f} {read_megabytes(pid):10.0f}"
        )
    print(f" overall {format_usage(*map(statistics.mean, zip(*batches, strict=True)))}")


def format_usage(seconds, cpu_seconds, fake_cpu_seconds):
    return f"{1 / seconds:11.0f} {cpu_seconds * 1000:12.2f} {fake_cpu_seconds * 1000:19.2f}"


async def run_benchmark(directory, target, messages, faq, encoder, concurrency, database_url):
    url = database_url or f"sqlite:///{Path(directory, 'askwell.db')}"
    settings = {"database_url": url, "encoder": encoder}
    with ServerProcess(directory, **settings) as importer:
        if await importer.run("import", str(faq.resolve())):
            raise SystemExit(importer.log)
    async with TelegramClient() as telegram, SlackClient() as slack, aiohttp.ClientSession() as session:
        for index, name in enumerate(target or TARGETS):
            arguments, platform_names = TARGETS[name]
            platforms = [platform for platform in (telegram, slack) if platform.name in platform_names]
            port = find_free_port()
            http_settings = {} if platforms else {"api_token": API_TOKEN, "http_port": port}
            # Each target has its own users, so that none inherits conversation context.
            users = cycle(range(index * USER_COUNT + 1, (index + 1) * USER_COUNT + 1))
            requests = zip(generate_unseen_questions(url), users, strict=False)
            with ServerProcess(directory, *platforms, **settings, **http_settings) as server:
                await start_process(server, arguments, platforms)
                print(f"\n{name}")
                clients = platforms or [HttpClient(session, port, API_TOKEN)]
                await measure_process(server.process.pid, clients, requests, messages, concurrency)
            await wait_until(lambda: not slack.sockets)


async def start_process(server, arguments, platforms):
    for platform in platforms:
        platform.call_counts.clear()
    server.spawn_process(sys.executable, *arguments)
    await server.wait_until_ready(
        lambda: all(platform.has_listener for platform in platforms) if platforms else "for HTTP" in server.log
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", action="append", choices=TARGETS, help="may be repeated; by default, all of them")
    parser.add_argument("--messages", type=int, default=10_000, help="for each target")
    parser.add_argument("--faq", type=Path, default=ROOT / "examples" / "faq.csv")
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--concurrency", type=int, default=100, help="the number of messages in flight")
    parser.add_argument("--database-url", help="an empty PostgreSQL database; by default, a temporary SQLite file")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(directory, **vars(parser.parse_args())))


if __name__ == "__main__":
    main()
