"""Assigning each unresolved log row to a cluster. As a program, it does that for a large log, in a child process."""

import json
import os
import subprocess
import sys
from contextlib import closing, suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, Connection

from askwell.engine.arrays import Ints
from askwell.engine.conversations.queries import IS_UNRESOLVED, QUESTION_IN_CONTEXT, LogFilter, stream_rows
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.engine import Engine
from askwell.engine.importer.child_process import build_child_command, build_child_environment
from askwell.engine.knowledge.models import hash_question
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ignore_progress

MAX_CLUSTERED_QUESTIONS = 50_000  # the most frequent; each of the others is a cluster of its own


class Assignments(NamedTuple):
    """Parallel arrays, sorted by log id. They hold no text, so an erased row cannot be shown from a cache."""

    log_ids: Ints
    keys: Ints  # `hash_question` of the question in its context
    labels: Ints  # the key of the cluster's most central question
    ranks: Ints  # within the cluster, by centrality

    @classmethod
    def from_rows(cls, rows: list[tuple[int, ...]]) -> Self:
        return cls(*np.array(rows, np.int64).reshape(-1, 4).T)


def load_question_keys(connection: Connection, condition: ColumnElement[bool]) -> list[tuple[int, int]]:
    """Return the id and the key of each row, in id order."""
    rows = stream_rows(connection, (ConversationLogRow.id, QUESTION_IN_CONTEXT), condition)
    return [(log_id, hash_question(text)) for log_id, text in rows]


def compute_assignments(database: Database, engine: Engine, since: date | None) -> Assignments:
    from askwell.export.unanswered import cluster_questions, load_unanswered_questions  # loads SciPy

    log_filter = LogFilter(since)
    with database.read() as connection:
        questions = load_unanswered_questions(connection, log_filter)
        rows = load_question_keys(connection, IS_UNRESOLVED & log_filter.condition)
    positions: dict[int, tuple[int, int]] = {}
    for cluster in cluster_questions(questions[:MAX_CLUSTERED_QUESTIONS], engine, ignore_progress):
        keys = [hash_question(question.text) for question in cluster.questions]
        positions |= {key: (keys[0], rank) for rank, key in enumerate(keys)}
    return Assignments.from_rows([(log_id, key, *positions.get(key, (key, 0))) for log_id, key in rows])


def start_clustering_process() -> subprocess.Popen[bytes]:
    """In a thread, seconds of Python would compete with every reply for the GIL."""
    command, pipe = build_child_command(__name__), subprocess.PIPE
    environment = build_child_environment() | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)


def request_assignments(
    process: subprocess.Popen[bytes], database: Database, directory: Path, encoder: str, since: date | None
) -> Assignments:
    """The request goes through standard input, because the URL may contain a password."""
    url = database.engine.url.render_as_string(hide_password=False)
    output, errors = process.communicate(json.dumps([url, str(directory), encoder, since and str(since)]).encode())
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"The clustering process exited with status {process.returncode}. {cause}")
    return Assignments(*np.frombuffer(output, np.int64).reshape(4, -1))


def main() -> None:
    with suppress(AttributeError):  # Windows
        os.nice(10)
    url, directory, encoder, since = json.load(sys.stdin)
    with closing(Database.connect(url)) as database:
        engine = Engine(database, Path(directory), EngineOptions(encoder=encoder), ignore_progress)
        assignments = compute_assignments(database, engine, since and date.fromisoformat(since))
    sys.stdout.buffer.write(np.stack(assignments).tobytes())


if __name__ == "__main__":
    main()
