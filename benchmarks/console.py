"""Time every page of the web console, and the bot's replies while the pages load.

    python -m benchmarks.console SUITE [--encoder none] [--work DIRECTORY] [--size usual|large]

SUITE is a directory with kb.csv and test.csv, such as CLINC150. Each sampled question becomes an entry. The log covers
60 days, a quarter of it is fallbacks, and nearly all of its questions are distinct. `askwell serve` hosts the console
and answers over the HTTP API. "Cold" is a page's first request after the start, and "warm" the median of the next ones.
The server trains the seq2seq meanwhile, as after an edit, and no question has a stored vector: both are worst cases.
--work keeps the databases for later runs. Their logs age, so delete it after a day.
"""

import argparse
import asyncio
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import aiohttp
from yarl import URL

from askwell.bots.storage.console_tokens import OPERATOR, create_sign_in_url
from askwell.engine.database.upgrade import open_database
from benchmarks.command import build_environment, run_askwell
from benchmarks.exports import generate_log_rows, insert_log_rows
from benchmarks.suites import open_work_directory, read_pairs, write_pairs

SIZES = {"usual": (1500, 10_000), "large": (15_000, 1_000_000)}  # entries and log rows
WARM_REQUEST_COUNT = 5
QUESTION_INTERVAL_SECONDS = 0.05
API_TOKEN = "benchmark" * 4
EXPORT_PATH = "/console/conversations/export?format=csv"
PAGES = (
    "/review",
    "/review?position=40",
    "/review/sent",
    "/review/sent?days=all",
    "/knowledge",
    "/knowledge?search=bank+account",
    "/knowledge/entries/1",
    "/knowledge/history",
    "/knowledge/sources",
    "/playground?question=how+do+i+freeze+my+bank+account",
    "/conversations",
    "/conversations?vote=down&platform=slack",
    "/conversations?user=7",
    "/conversations?text=absent+words",
    "/conversations/messages/5000",
    "/conversations/handoffs",
    "/overview",
    "/overview?days=all",
)


def create_data_directory(directory, suite_directory, entry_count, log_row_count, encoder):
    faq_pairs, test_pairs = read_pairs(suite_directory / "kb.csv"), read_pairs(suite_directory / "test.csv")
    rng = random.Random(0)
    sample = rng.sample(faq_pairs, min(entry_count, len(faq_pairs)))
    pairs = [(question, f"Article {index} on {answer}: {question}.") for index, (question, answer) in enumerate(sample)]
    write_pairs(directory / "kb.csv", pairs)
    run_askwell(directory, "import", "kb.csv", "--no-train", encoder=encoder)
    run_askwell(directory, "ask", "a question", encoder=encoder)  # builds the index

    def update_row(row):
        """Spread the answers over all entries, and give sent answers scores above the threshold."""
        row["conversation"] = f"{row['platform']}:{row['user_id']}"
        if row["entry_id"]:
            row |= {"entry_id": rng.randint(1, len(pairs)), "score": 1 - 0.35 * rng.random() ** 3}
        return row

    insert_log_rows(directory / "askwell.db", map(update_row, generate_log_rows(pairs + test_pairs, log_row_count)))


@contextmanager
def run_server(directory, encoder):
    """Yield the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {"ASKWELL_CONSOLE": "true", "ASKWELL_HTTP_PORT": str(port), "ASKWELL_API_TOKEN": API_TOKEN}
    command, environment = [sys.executable, "-m", "askwell", "serve"], build_environment(directory, encoder) | settings
    with (
        (directory / "serve.log").open("w") as log,
        subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Client:
    def __init__(self, session, url, questions):
        self.session, self.url, self.questions = session, url, questions

    async def request(self, method, path, **options):
        """Return the milliseconds and the body."""
        start_time = time.perf_counter()
        async with self.session.request(method, self.url + path, raise_for_status=True, **options) as response:
            body = await response.text()
        return (time.perf_counter() - start_time) * 1000, body

    async def ask_question(self):
        headers, body = {"Authorization": f"Bearer {API_TOKEN}"}, {"question": random.choice(self.questions)}
        return (await self.request("POST", "/v1/ask", headers=headers, json=body))[0]

    async def sign_in(self, directory):
        async with asyncio.timeout(120):
            while True:
                try:
                    await self.ask_question()
                    break
                except aiohttp.ClientConnectionError:
                    await asyncio.sleep(0.2)
        with (
            closing(open_database(f"sqlite:///{directory / 'askwell.db'}")) as database,
            database.write() as connection,
        ):
            token = URL(create_sign_in_url(connection, f"{self.url}/console", OPERATOR)).query["token"]
        await self.request("POST", "/console/sign-in", data={"token": token}, allow_redirects=False)

    async def measure_replies(self, label, activity):
        """Ask questions until `activity` is done."""
        task, latencies = asyncio.ensure_future(activity), []
        while not task.done() or len(latencies) < 2:
            latencies.append(await self.ask_question())
            await asyncio.sleep(QUESTION_INTERVAL_SECONDS)
        task.result()
        median, p95 = statistics.median(latencies), statistics.quantiles(latencies, n=20, method="inclusive")[-1]
        print(f"  replies {label}: median {median:.0f} ms, p95 {p95:.0f} ms, max {max(latencies):.0f} ms", flush=True)

    async def wait_until_grouped(self):
        start_time = time.perf_counter()
        cold, html = await self.request("GET", "/console/review")
        while 'name="phrasing"' not in html:
            if "Grouping " not in html or "Grouping failed" in html:
                sys.exit("The Review page has no groups. See serve.log, or delete an outdated --work directory.")
            await asyncio.sleep(1)
            _, html = await self.request("GET", "/console/review")
        print(f"  first /review: {cold:.0f} ms, groups ready after {time.perf_counter() - start_time:.1f} s")

    async def measure_pages(self):
        print(f"  {'page':<56}{'cold ms':>9}{'warm ms':>9}")
        for path in PAGES:
            cold, *warm = [(await self.request("GET", f"/console{path}"))[0] for _ in range(1 + WARM_REQUEST_COUNT)]
            print(f"  {path:<56}{cold:9.0f}{statistics.median(warm):9.0f}", flush=True)

    async def measure_actions(self):
        """Both include loading the next page. The undo leaves the database as it was."""
        _, html = await self.request("GET", "/console/review")
        fields = {"csrf_token": re.search(r'name="csrf_token" value="(\w+)"', html)[1], "next": "/review"}
        phrasings = [("phrasing", value) for value in re.findall(r'name="phrasing" value="([\d,]+)"', html)]
        data = [*fields.items(), *phrasings, ("action", "ignore")]
        ignore_time, html = await self.request("POST", "/console/review/resolve", data=data)
        undo_time, _ = await self.request("POST", re.search(r'action="([^"]+/undo)"', html)[1], data=fields)
        print(f"  ignoring the largest group: {ignore_time:.0f} ms, undoing that: {undo_time:.0f} ms")


async def measure_console(directory, url, questions):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        client = Client(session, url, questions)
        await client.sign_in(directory)
        await client.measure_replies("with the console idle", asyncio.sleep(5))
        await client.measure_replies("during the first grouping", client.wait_until_grouped())
        await client.measure_replies("while pages load back to back", client.measure_pages())
        await client.measure_actions()
        await client.measure_replies("during a CSV export", client.request("GET", EXPORT_PATH))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--work", type=Path)
    parser.add_argument("--size", choices=SIZES, help="by default, both")
    arguments = parser.parse_args()
    questions = [question for question, _ in read_pairs(arguments.suite / "test.csv")]
    with open_work_directory(arguments.work) as work_directory:
        for name in [arguments.size] if arguments.size else SIZES:
            print("\n{:,} entries, {:,} log rows".format(*SIZES[name]), flush=True)
            directory = (work_directory / f"{name}-{Path(arguments.encoder).name}").absolute()
            if not (marker := directory / "complete").exists():
                directory.mkdir(parents=True, exist_ok=True)
                create_data_directory(directory, arguments.suite, *SIZES[name], arguments.encoder)
                marker.touch()
            print(f"  askwell stats: {run_askwell(directory, 'stats', encoder=arguments.encoder).seconds:.2f} s")
            with run_server(directory, arguments.encoder) as url:
                asyncio.run(measure_console(directory, url, questions))


if __name__ == "__main__":
    main()
