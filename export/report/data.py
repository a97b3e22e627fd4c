"""The queries behind the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from askwell.engine.conversations.queries import LogFilter, load_entry_titles
from askwell.engine.database.connection import Database
from askwell.engine.engine import Engine
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.export.report.summary import UsageSummary, load_summary
from askwell.export.statistics import UsageStatistics, compute_first_day, compute_statistics
from askwell.export.unanswered import QuestionCluster, cluster_questions, load_unanswered_questions

MAX_TABLE_ROWS = 15
MAX_CLUSTERED_QUESTIONS = 2000  # enough for the top clusters; each question costs one encoder pass


@dataclass(frozen=True)
class ReportData:
    statistics: UsageStatistics
    summary: UsageSummary
    top_clusters: Sequence[QuestionCluster]
    unanswered_count: int  # distinct questions, including those beyond MAX_CLUSTERED_QUESTIONS
    entry_titles: Mapping[int, str]


def load_report_data(
    database: Database, engine: Engine, days: int | None, progress: ProgressCallback = ignore_progress
) -> ReportData:
    with database.read() as connection:
        summary = load_summary(connection, days, MAX_TABLE_ROWS)
        questions = load_unanswered_questions(connection, LogFilter(compute_first_day(days)))
        entry_titles = load_entry_titles(connection)
    return ReportData(
        statistics=compute_statistics(database, days),
        summary=summary,
        top_clusters=cluster_questions(questions[:MAX_CLUSTERED_QUESTIONS], engine, progress)[:MAX_TABLE_ROWS],
        unanswered_count=len(questions),
        entry_titles=entry_titles,
    )
