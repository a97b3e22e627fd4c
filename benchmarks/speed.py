"""Compare the single-question latency of Askwell and peer libraries, at several FAQ sizes.

    python -m benchmarks.speed SUITE [--peers PYTHON] [--rows 1500 15000] [--also SUITE...] [--encoder none]

The suite's FAQ is subsampled or replicated to each size. The questions are its distinct test questions that are not in
the FAQ. All systems are built first and then timed in round-robin batches, so CPU speed drift affects them equally.
Each suite of --also is timed in the same rounds, at its own size and with its conversations, without peers.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path

import numpy as np

from askwell import Askwell
from askwell.engine.text.normalization import fold_text, normalize_text
from benchmarks.command import build_environment, run_askwell
from benchmarks.peers import measure_latencies
from benchmarks.suites import Pair, Suite, open_askwell, open_work_directory, read_pairs, write_pairs

QUESTION_COUNT, BATCH_SIZE = 1000, 50
MAX_SLOW_PEER_ROWS = 15_000  # ChatterBot and rank-bm25 are too slow for a larger FAQ

type Timer = Callable[[list[str]], list[float]]  # maps questions to their latencies in seconds


def resize_faq(faq: list[Pair], row_count: int) -> list[Pair]:
    """To enlarge `faq`, replicate it with a different random product name appended to each copy."""
    if row_count <= len(faq):
        return faq[:: len(faq) // row_count][:row_count]
    rng = random.Random(0)
    names = ["".join(rng.choices("bdklmnprstvz", k=3)).replace("", "a")[1:] for _ in range(row_count // len(faq) + 1)]
    return [(f"{question} {name}", f"{answer} {name}") for name in names for question, answer in faq][:row_count]


def measure_setup(faq: list[Pair], question: str, directory: Path, encoder: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    run_command = partial(run_askwell, directory, encoder=encoder)
    importing = run_command("import", "--no-train", write_pairs(directory / "faq.csv", faq))
    indexing, training = run_command("ask", question), run_command("train")
    print(
        f"  Askwell answers after {importing.seconds + indexing.seconds:.1f} s, and is trained {training.seconds:.1f} s"
        f" later (peak {max(importing.megabytes, indexing.megabytes, training.megabytes):.0f} MB)"
    )
    for arguments in (["--help"], ["export"], ["ask", question]):
        seconds, megabytes, _ = min(run_command(*arguments) for _ in range(3))
        print(f"  cold `{arguments[0]}` {seconds:.2f} s, {megabytes:.0f} MB")


def create_timers(askwell: Askwell) -> dict[str, Timer]:
    index = askwell.engine.get_pipeline("").index
    stages = {
        "Askwell, Python API": askwell.ask,
        "Askwell, BM25 stage": lambda text: index.search_bm25(index.lexicon.tokenize_text(fold_text(text)).words, 10),
    }
    return {name: partial(measure_latencies, function) for name, function in stages.items()}


def teach_and_ask(askwell: Askwell, question: str) -> None:
    askwell.teach(question, f"The answer to {question}")
    askwell.engine.ask(question)


def start_ask_command(directory: Path, encoder: str, stack: ExitStack) -> Callable[[dict], str]:
    """Return a function that writes one request to a running `askwell ask`, and reads its reply."""
    command = [sys.executable, "-m", "askwell", "ask", "--json", "--input-format", "jsonl"]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "cwd": directory}
    child = stack.enter_context(subprocess.Popen(command, env=build_environment(directory, encoder), **options))

    def send_request(request):
        print(json.dumps(request), file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())

    send_request({"question": "hello, is this loaded?"})
    return send_request


def start_suite(suite_directory: Path, directory: Path, encoder: str, stack: ExitStack) -> Timer:
    """The timer ignores the text of its questions, and asks as many of the suite's own."""
    directory.mkdir(parents=True, exist_ok=True)
    run_askwell(directory, "import", suite_directory.resolve() / "kb.csv", encoder=encoder)
    with (suite_directory / "test.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    requests = cycle({"question": row["question"], "conversation": row.get("conversation")} for row in rows)
    send_request = start_ask_command(directory, encoder, stack)
    return lambda questions: measure_latencies(send_request, list(islice(requests, len(questions))))


def start_peer(python: str, peer: str, faq: list[Pair], stack: ExitStack) -> Timer:
    job = {"peer": peer, "faq": faq, "directory": str(stack.enter_context(open_work_directory()))}
    command = [python, "-P", Path(__file__).with_name("peers.py")]
    child = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def send_request(request):
        print(json.dumps(request), file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())

    print(f"  {peer} builds in {send_request(job):.1f} s")
    return send_request


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--peers", help="the Python executable of the peers' environment")
    parser.add_argument("--rows", type=int, nargs="+", default=[1500, 15_000])
    parser.add_argument("--also", type=Path, nargs="+", default=[])
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    suite = Suite.from_directory(arguments.suite)
    faq_keys = {normalize_text(question) for question, _ in suite.faq}
    unseen = {key: question for question, _ in suite.test if (key := normalize_text(question)) not in faq_keys}
    questions = random.Random(0).sample(list(unseen.values()), min(QUESTION_COUNT, len(unseen)))
    with open_work_directory(arguments.work) as work_directory, ExitStack() as stack:
        timers, instances = {}, {}
        for size in arguments.rows:
            faq = resize_faq(suite.faq, size)
            directory = work_directory.resolve() / f"{suite.name}-{size}-{Path(arguments.encoder).name}"
            print(f"{len(faq):,} rows")
            measure_setup(faq, questions[0], directory, arguments.encoder)
            ask = start_ask_command(directory, arguments.encoder, stack)
            timers[size, "askwell ask"] = partial(measure_latencies, lambda text, ask=ask: ask({"question": text}))
            instances[size] = stack.enter_context(open_askwell(directory, arguments.encoder))
            timers |= {(size, name): timer for name, timer in create_timers(instances[size]).items()}
            peers = ("bm25s", "rank-bm25", "ChatterBot")[: 3 if size <= MAX_SLOW_PEER_ROWS else 1]
            timers |= {(size, peer): start_peer(arguments.peers, peer, faq, stack) for peer in peers if arguments.peers}
        for path in arguments.also:
            timer = start_suite(path, work_directory.resolve() / path.name, arguments.encoder, stack)
            timers[len(read_pairs(path / "kb.csv")), f"askwell ask, {path.name}"] = timer
        latencies = {key: [] for key in timers}
        for batch in batched(questions, BATCH_SIZE, strict=False):
            for key, timer in timers.items():
                latencies[key] += timer(list(batch))
        for size, askwell in instances.items():
            new_texts = [f"what is {time.time_ns()} {index}" for index in range(5)]
            latencies[size, "Askwell, teach to live"] = measure_latencies(partial(teach_and_ask, askwell), new_texts)
    print("| rows | system | median ms | p99 ms |")
    for (size, system), seconds in latencies.items():
        median, p99 = np.percentile(seconds, [50, 99]) * 1000
        print(f"| {size:,} | {system} | {median:.3f} | {p99:.2f} |")


if __name__ == "__main__":
    main()
