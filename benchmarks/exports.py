"""Time the exports, the to-do sheet, the report and the evaluation through the `askwell` command.

    python -m benchmarks.exports SUITE [--encoder none] [--million] [--only todo]

SUITE is a directory with kb.csv and test.csv, such as CLINC150. The FAQ, the log and the test file are sampled
from them, at a typical size and at ten times that size.
"""

import argparse
import os
import random
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched
from pathlib import Path

from sqlalchemy import delete, insert, select

from askwell.engine.conversations.queries import IS_ANSWERED
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow, LogVectorRow
from askwell.engine.database.upgrade import open_database
from benchmarks.command import run_askwell
from benchmarks.suites import open_work_directory, read_pairs, write_pairs

FALLBACK_RATIO = 0.25
LOG_DAYS = 60
EXTENSIONS = ("csv", "jsonl", "xlsx")
COMMANDS = (
    *(f"export --output log.{extension}" for extension in EXTENSIONS),
    *(f"export --all --output log.{extension}" for extension in EXTENSIONS),
    *(f"export --knowledge --output faq.{extension}" for extension in EXTENSIONS),
    "stats",
    "todo --output todo.xlsx",  # timed twice: with no stored vector, and with those that real use leaves
    "report",
    "evaluate test.csv",
    "evaluate",
    "erase telegram:1",
    f"prune --days {LOG_DAYS // 2}",
)
MILLION_ROW_COMMANDS = (*(command for command in COMMANDS if "--all" in command), "stats", "erase telegram:1")


@dataclass(frozen=True)
class DatasetSize:
    faq_row_count: int
    log_row_count: int
    test_row_count: int


def write_sample(pairs, count, path):
    write_pairs(path, random.Random(0).sample(pairs, min(count, len(pairs))))


def generate_log_rows(pairs, count):
    """Append a random word to each question, so that nearly all are distinct and must be encoded."""
    rng = random.Random(0)
    words = sorted({word for question, _ in pairs for word in question.split()})
    start, step = get_utc_now() - timedelta(days=LOG_DAYS), timedelta(days=LOG_DAYS) / count
    for index in range(count):
        (question, answer), word, is_fallback = rng.choice(pairs), rng.choice(words), rng.random() < FALLBACK_RATIO
        entry_id, confidence = rng.randint(1, 100), rng.uniform(0, 0.7) if is_fallback else rng.uniform(0.7, 1)
        yield {
            "time": start + index * step,
            "platform": rng.choice(["telegram", "slack"]),
            "chat_id": str(index % 1000),
            "user_id": str(index % 1000),
            "question": f"{question} {word}",
            "reply": "Sorry, I don't know that yet." if is_fallback else answer,
            "outcome": "fallback" if is_fallback else "answered",
            "entry_id": None if is_fallback else entry_id,
            "best_entry_id": entry_id,
            "best_title": question,
            **dict.fromkeys(("keyword_confidence", "soft_confidence", "exact_confidence"), confidence),
            **{name: rng.random() for name in ("score", "mean_prob", "latency_ms")},
            "missed_keywords": [word],
            "suggested_entry_ids": [entry_id] if is_fallback else [],
            "vote": None if is_fallback else rng.choices([None, 1, -1], [90, 9, 1])[0],
        }


def insert_log_rows(path, rows):
    with closing(open_database(f"sqlite:///{path}")) as database, database.write() as connection:
        for batch in batched(rows, 2000, strict=False):
            connection.execute(insert(ConversationLogRow), batch)


def delete_answer_vectors(path):
    """Answering stores only a fallback's vector, so `todo` must encode the answers that were voted down."""
    with closing(open_database(f"sqlite:///{path}")) as database, database.write() as connection:
        answered_ids = select(ConversationLogRow.id).where(IS_ANSWERED)
        connection.execute(delete(LogVectorRow).where(LogVectorRow.log_id.in_(answered_ids)))


def measure_command(directory, command, encoder, note=""):
    start_times = os.times()
    seconds, megabytes, _ = run_askwell(directory, *command.split(), encoder=encoder)
    end_times = os.times()
    cpu_seconds = end_times.children_user - start_times.children_user
    cpu_seconds += end_times.children_system - start_times.children_system
    print(f"  askwell {command + note:<40}{seconds:8.2f} s{cpu_seconds:8.2f} s of CPU{megabytes:7.0f} MB", flush=True)


def measure_commands(suite_directory, size, commands, encoder):
    faq_pairs, test_pairs = read_pairs(suite_directory / "kb.csv"), read_pairs(suite_directory / "test.csv")
    print(f"\n{size.faq_row_count:,} FAQ rows, {size.log_row_count:,} log rows, {size.test_row_count:,} test questions")
    with open_work_directory() as directory:
        write_sample(faq_pairs, size.faq_row_count, directory / "kb.csv")
        write_sample(test_pairs, size.test_row_count, directory / "test.csv")
        run_askwell(directory, "import", "kb.csv", "--no-train", encoder=encoder)
        run_askwell(directory, "ask", "hello", encoder=encoder)  # so that no timed command builds the index
        insert_log_rows(directory / "askwell.db", generate_log_rows(faq_pairs + test_pairs, size.log_row_count))
        for command in commands:
            if command.startswith("todo"):
                measure_command(directory, command, encoder, " (no vectors)")
                delete_answer_vectors(directory / "askwell.db")
            measure_command(directory, command, encoder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--million", action="store_true", help="also a million log rows, and 100,000 fallbacks")
    parser.add_argument("--only", default="", help="time only the commands that start with this text")
    arguments = parser.parse_args()
    runs = [(DatasetSize(1500, 10_000, 500), COMMANDS), (DatasetSize(15_000, 100_000, 5000), COMMANDS)]
    if arguments.million:
        runs += [
            (DatasetSize(1500, 400_000, 0), ["todo", "report"]),
            (DatasetSize(1500, 10**6, 0), MILLION_ROW_COMMANDS),
        ]
    for size, commands in runs:
        if selected_commands := [command for command in commands if command.startswith(arguments.only)]:
            measure_commands(arguments.suite, size, selected_commands, arguments.encoder)


if __name__ == "__main__":
    main()
