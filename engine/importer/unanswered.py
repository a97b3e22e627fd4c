"""Planning the edits in a completed to-do sheet, and the unanswered log rows that they resolve."""

from bisect import bisect_left
from collections.abc import Sequence

from sqlalchemy import Connection

from askwell.engine.errors import ValidationError
from askwell.engine.importer.columns import MAX_TODO_EXAMPLES, compute_question_checksum, parse_checksums
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.queries import UnansweredRow, iter_unanswered_rows
from askwell.engine.importer.resolution import Resolution, ResolutionPlanner
from askwell.engine.importer.results import ParseResult, TodoRow
from askwell.engine.knowledge.models import hash_question
from askwell.engine.text.formatting import format_count
from askwell.engine.text.word_lists import STOP_WORDS

_MIN_SHARED_KEYWORDS = 5  # a row lists at most ten of a long question's keywords


def plan_todo_rows(connection: Connection, plan: ImportPlan, files: Sequence[ParseResult]) -> None:
    if rows := [(file, row) for file in files for row in file.todo_rows or ()]:
        todo_planner = _TodoPlanner(connection, plan)
        for file, row in rows:
            try:
                todo_planner.plan_row(row)
            except ValidationError as error:  # its log rows stay unresolved
                file.report_skipped(row.location, str(error))
        todo_planner.planner.flush_entries()


class _TodoPlanner:
    def __init__(self, connection: Connection, plan: ImportPlan) -> None:
        self.plan = plan
        self.log_rows = list(iter_unanswered_rows(connection))
        self.log_ids = [log_row.log_id for log_row in self.log_rows]
        self.planner = ResolutionPlanner(connection, plan, self.log_rows)

    def plan_row(self, row: TodoRow) -> None:
        spans = ((bisect_left(self.log_ids, ids.start), bisect_left(self.log_ids, ids.stop)) for ids in row.log_ids)
        referenced = [log_row for start, end in spans for log_row in self.log_rows[start:end]]
        verified = self._verify_log_rows(row, referenced)
        if unlisted_count := len(referenced) - len(verified):
            unlisted = format_count(unlisted_count, "question")
            self.plan.conflicts.append(f"{row.location}: not applied to {unlisted} that the row does not list")
        resolution = Resolution(row.question, row.answer, row.entry_id)
        conflicts = self.planner.resolve_rows((log_row.log_id for log_row in verified), resolution)
        self.plan.conflicts += (f"{row.location}: {conflict}" for conflict in conflicts)

    def _verify_log_rows(self, row: TodoRow, log_rows: list[UnansweredRow]) -> list[UnansweredRow]:
        """Return the `log_rows` that `row` was exported for. Log ids can be reused after a restore."""
        if checksums := parse_checksums(row.checksum):
            return [log for log in log_rows if compute_question_checksum(log.log_id, log.question) in checksums]
        # Without checksums, match by text. An admin may have reworded the question cell.
        question_key, example_keys = hash_question(row.question), set(map(hash_question, row.examples))
        keys = [self.planner.keys_by_log_id[log_row.log_id] for log_row in log_rows]
        if len(row.examples) >= MAX_TODO_EXAMPLES and example_keys.issubset(keys):
            return log_rows  # the cluster has more questions than the row has examples
        is_reworded = question_key not in keys
        return [
            log_row
            for log_row, key in zip(log_rows, keys, strict=True)
            if key == question_key or key in example_keys or (is_reworded and _shares_keywords(log_row, row))
        ]


def _shares_keywords(log_row: UnansweredRow, row: TodoRow) -> bool:
    keywords = set(log_row.missed_keywords) - STOP_WORDS
    return len(keywords.intersection(row.keywords)) >= min(len(keywords), _MIN_SHARED_KEYWORDS) > 0
