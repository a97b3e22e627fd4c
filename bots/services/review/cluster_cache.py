"""The current clusters of the unresolved log rows. Only the assignments are cached; the rows are read on every call."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, Text, cast, func, select

from askwell.bots.services.review.clustering import (
    Assignments,
    compute_assignments,
    load_question_keys,
    request_assignments,
    start_clustering_process,
)
from askwell.engine.arrays import Ints
from askwell.engine.conversations.queries import IS_UNRESOLVED, LogFilter
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.engine import Engine
from askwell.export.statistics import compute_first_day

MAX_INLINE_ROWS = 500  # up to this many rows are clustered within the request
MAX_NEW_ROWS = 2000  # of the rows that arrived since the last clustering, the latest are matched by their text
IDLE_RATIO = 4  # the pause after a background run, as a multiple of its duration
RETRY_DELAY_SECONDS = 60

logger = logging.getLogger(__name__)


class ClusterSnapshot(NamedTuple):
    assignments: Assignments | None  # None until the first background run has finished
    row_count: int
    pending_count: int  # rows that are grouped only with identical questions so far
    has_failed: bool = False


@dataclass
class _Period:
    assignments: Assignments | None = None
    process: subprocess.Popen[bytes] | None = None
    next_run_time: float = 0.0
    has_failed: bool = False


@dataclass
class ClusterCache:
    database: Database
    load_engine: Callable[[], Engine]
    derived_path: Path
    max_inline_rows: int = MAX_INLINE_ROWS
    _periods: dict[int | None, _Period] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get_snapshot(self, days: int | None) -> ClusterSnapshot:
        since = compute_first_day(days)
        with self.database.read() as connection:
            log_ids = _load_unresolved_ids(connection, LogFilter(since))
        if not len(log_ids):
            return ClusterSnapshot(Assignments.from_rows([]), 0, 0)
        with self._lock:
            period = self._periods.setdefault(days, _Period())
            if period.assignments is None or not np.isin(log_ids, period.assignments.log_ids).all():
                if len(log_ids) <= self.max_inline_rows:
                    period.assignments = compute_assignments(self.database, self.load_engine(), since)
                elif period.process is None and time.monotonic() >= period.next_run_time:
                    period.process = start_clustering_process()
                    arguments = (period, period.process, days)
                    threading.Thread(target=self._await_process, args=arguments, daemon=True).start()
            cached = period.assignments
        if cached is None:
            return ClusterSnapshot(None, len(log_ids), len(log_ids), period.has_failed)
        new_ids = log_ids[~np.isin(log_ids, cached.log_ids)]
        is_current = np.isin(cached.log_ids, log_ids)
        added = self._assign_by_text(cached, new_ids[-MAX_NEW_ROWS:])
        assignments = Assignments(*(np.r_[old[is_current], new] for old, new in zip(cached, added, strict=True)))
        return ClusterSnapshot(assignments, len(log_ids), len(new_ids), period.has_failed)

    def clear(self) -> None:
        """Discard every assignment, and stop the background runs."""
        with self._lock:
            periods, self._periods = self._periods, {}
        for period in periods.values():
            if process := period.process:
                process.kill()

    def _await_process(self, period: _Period, process: subprocess.Popen[bytes], days: int | None) -> None:
        start_time, delay = time.monotonic(), float(RETRY_DELAY_SECONDS)
        try:
            encoder, since = self.load_engine().options.encoder, compute_first_day(days)
            period.assignments = request_assignments(process, self.database, self.derived_path, encoder, since)
            period.has_failed, delay = False, IDLE_RATIO * (time.monotonic() - start_time)
        except Exception as error:
            process.kill()
            period.has_failed = True
            if self._periods.get(days) is period:  # otherwise `clear` killed it
                logger.error("Cannot group the unanswered questions. %s", error)
        period.next_run_time, period.process = time.monotonic() + delay, None

    def _assign_by_text(self, cached: Assignments, log_ids: Ints) -> Assignments:
        if not len(log_ids):
            return Assignments.from_rows([])
        with self.database.read() as connection:
            rows = load_question_keys(connection, ConversationLogRow.id.in_(log_ids.tolist()))
        is_match = np.isin(cached.keys, [key for _, key in rows])
        keys, labels, ranks = (column[is_match].tolist() for column in cached[1:])
        positions = dict(zip(keys, zip(labels, ranks, strict=True), strict=True))
        return Assignments.from_rows([(log_id, key, *positions.get(key, (key, 0))) for log_id, key in rows])


def _load_unresolved_ids(connection: Connection, log_filter: LogFilter) -> Ints:
    """One string is several times faster to fetch than a row for each id."""
    ids = func.aggregate_strings(cast(ConversationLogRow.id, Text), " ")
    text = connection.scalar(select(ids).where(IS_UNRESOLVED, log_filter.condition))
    return np.sort(np.fromstring(text or "", np.int64, sep=" "))
