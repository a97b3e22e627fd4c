"""Exports, statistics and evaluations. Each method imports its own modules, so that a plain export starts quickly."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from askwell.bots.storage import jobs
from askwell.engine.conversations.queries import UNFILTERED, LogFilter
from askwell.engine.database.connection import Database
from askwell.engine.errors import ConflictError, NotFoundError, ValidationError
from askwell.engine.knowledge.snapshot import is_database_empty
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.export.conversations import build_log_table
from askwell.export.statistics import UsageStatistics, compute_statistics
from askwell.export.writers import OutputFormat, OutputTable, detect_output_format, write_table

if TYPE_CHECKING:
    from askwell.engine.engine import Engine
    from askwell.export.evaluation.summary import Evaluation

WRONG_DIRECTORY_ADVICE = "Run the command in the directory that contains your .env, or set ASKWELL_HOME."


@dataclass(frozen=True)
class ExportSelection:
    """By default, the low-confidence log: fallbacks, and answers that were voted down."""

    log_filter: LogFilter = UNFILTERED
    include_answered: bool = False
    knowledge: bool = False

    def __post_init__(self) -> None:
        if self.knowledge and (self.include_answered or self.log_filter != UNFILTERED):
            raise ValidationError("--knowledge exports the whole FAQ. --all and the filters are for the log.")


@dataclass(frozen=True)
class ReportService:
    database: Database
    load_engine: Callable[[ProgressCallback], Engine]
    options: EngineOptions

    @contextmanager
    def open_table(self, selection: ExportSelection, output_format: OutputFormat) -> Iterator[OutputTable]:
        """The table's rows are read lazily, inside the block."""
        with self.database.read() as connection:
            if selection.knowledge:
                from askwell.export.knowledge import build_knowledge_table

                yield build_knowledge_table(connection, output_format)
            else:
                yield build_log_table(connection, selection.log_filter, include_answered=selection.include_answered)

    def write_export(self, path: Path, selection: ExportSelection) -> int:
        """Return the row count."""
        with self.open_table(selection, detect_output_format(path)) as table:
            return write_table(table, path)

    def write_todo(
        self,
        path: Path,
        log_filter: LogFilter = UNFILTERED,
        similarity: float | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> int:
        """Return the number of question clusters."""
        from askwell.export.unanswered import write_todo

        engine = self.load_engine(progress)
        return write_todo(self.database, engine, path, log_filter, similarity=similarity, progress=progress)

    def write_report(self, path: Path, days: int | None = None, progress: ProgressCallback = ignore_progress) -> None:
        from askwell.export.report.data import load_report_data
        from askwell.export.report.page import write_report

        if path.suffix.lower() not in (".html", ".htm"):
            raise ValidationError(f"The report is a web page. End the name {path} in .html.")
        write_report(load_report_data(self.database, self.load_engine(progress), days, progress), self.options, path)

    def evaluate(self, test_file: Path | None = None, progress: ProgressCallback = ignore_progress) -> Evaluation:
        from askwell.export.evaluation.holdout import evaluate_holdout
        from askwell.export.evaluation.labeled import evaluate_labeled_dataset, read_labeled_dataset

        if test_file is None:
            return evaluate_holdout(self.database, self.options, progress)
        dataset = read_labeled_dataset(self.database, test_file)
        return evaluate_labeled_dataset(dataset, self.load_engine(progress), self.options, progress)

    def get_statistics(self, days: int | None = None) -> UsageStatistics:
        return compute_statistics(self.database, days)

    def get_queue_counts(self) -> jobs.QueueCounts:
        with self.database.read() as connection:
            return jobs.get_queue_counts(connection)

    def check_output_path(self, path: Path | None, *, force: bool = False) -> None:
        """Refuse to replace an imported file, or to replace any file with the export of an empty database."""
        if force or not (path and path.is_file() and path.stat().st_size):
            return
        from askwell.engine.knowledge.provenance import is_source_file

        require_data(self.database)
        with self.database.read() as connection:
            if is_source_file(connection, path.resolve()):
                raise ConflictError(f"{path} is an imported source file. Name another --output, or give --force.")


def require_data(database: Database) -> None:
    """An empty database usually means that the command ran without the settings that name the real one."""
    with database.read() as connection:
        if is_database_empty(connection):
            raise NotFoundError(f"The database {database.location} is empty. {WRONG_DIRECTORY_ADVICE}")
