"""Unresolved unanswered questions, deduplicated and clustered, and the to-do sheet with one row per cluster."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain, count
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from askwell.engine.conversations.queries import (
    FOLLOW_UP_SEPARATOR,
    IS_UNRESOLVED,
    QUESTION_IN_CONTEXT,
    UNFILTERED,
    LogFilter,
    load_entry_titles,
    stream_rows,
)
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.engine import Engine
from askwell.engine.errors import ValidationError
from askwell.engine.importer.columns import (
    MAX_TODO_EXAMPLES,
    TODO_COLUMNS,
    compute_question_checksum,
    format_checksums,
    format_log_ids,
)
from askwell.engine.knowledge.models import hash_question
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.formatting import format_count
from askwell.engine.text.word_lists import STOP_WORDS
from askwell.export.clustering import cluster_vectors, get_default_similarity
from askwell.export.embedding import select_vector_spaces
from askwell.export.writers import Cell, OutputTable, write_table

MAX_KEYWORDS = 10
MAX_SUGGESTIONS = 3
MAX_REQUERIED_CLUSTERS = 100  # the FAQ may have changed since a question was logged, so the top rows are requeried


@dataclass(slots=True)
class UnansweredQuestion:
    """The aggregate of the log rows that have the same normalized question."""

    text: str = ""
    log_id: int = 0  # the latest row: retention may delete older ones before the sheet is imported
    best_entry_id: int | None = None
    missed_keywords: Sequence[str] = ()
    count: int = 0
    downvoted_entry_ids: list[int] = field(default_factory=list)  # one element per vote
    clicked_entry_ids: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class QuestionCluster:
    questions: Sequence[UnansweredQuestion]  # most central first

    @property
    def representative(self) -> UnansweredQuestion:
        """The most frequent question, with ties broken by centrality. A follow-up only if there is nothing else."""
        return max(self.questions, key=lambda question: (FOLLOW_UP_SEPARATOR not in question.text, question.count))

    @property
    def count(self) -> int:
        return sum(question.count for question in self.questions)

    def rank_keywords(self) -> list[str]:
        """Return the missed keywords, without stop words, most frequent first."""
        word_counts: Counter[str] = Counter()
        for question in self.questions:
            word_counts.update(dict.fromkeys(question.missed_keywords, question.count))
        return [word for word, _ in word_counts.most_common() if word not in STOP_WORDS]

    def select_examples(self, limit: int) -> list[str]:
        """Return the other questions, evenly spaced by centrality so that an outlier is visible."""
        representative = self.representative
        texts = [question.text for question in self.questions if question is not representative]
        if len(texts) <= limit:
            return texts
        return [texts[index * (len(texts) - 1) // (limit - 1)] for index in range(limit)]


def load_unanswered_questions(connection: Connection, log_filter: LogFilter) -> list[UnansweredQuestion]:
    """Return the questions by descending frequency, then by recency."""
    log = ConversationLogRow
    columns = (log.id, QUESTION_IN_CONTEXT, log.best_entry_id, log.missed_keywords, log.entry_id, log.pressed_entry_id)
    rows = stream_rows(connection, columns, IS_UNRESOLVED & log_filter.condition)
    questions: dict[int, UnansweredQuestion] = {}
    for log_id, text, best_entry_id, missed_keywords, sent_entry_id, clicked_entry_id in rows:
        question = questions.setdefault(hash_question(text), UnansweredQuestion())
        question.text, question.log_id = text, log_id
        question.best_entry_id, question.missed_keywords = best_entry_id, missed_keywords
        question.count += 1
        if sent_entry_id:
            question.downvoted_entry_ids.append(sent_entry_id)
        if clicked_entry_id:
            question.clicked_entry_ids.append(clicked_entry_id)
    return sorted(questions.values(), key=lambda question: (-question.count, -question.log_id))


def cluster_questions(
    questions: Sequence[UnansweredQuestion], engine: Engine, progress: ProgressCallback, similarity: float | None = None
) -> list[QuestionCluster]:
    """Return the clusters by descending frequency, then by recency."""
    clusters = []
    for space, indices in select_vector_spaces(engine, [question.text for question in questions]):
        members = [questions[index] for index in indices]
        texts = {question.log_id: question.text for question in members}
        vectors = space.embed_questions(engine.database, texts, progress)
        entry_ids = np.array([question.best_entry_id or 0 for question in members])
        default_similarity = get_default_similarity(space.encoder.name, len(members))
        min_similarity = default_similarity if similarity is None else similarity
        for rows in cluster_vectors(vectors, list(texts.values()), entry_ids, space.lexicon, min_similarity):
            clusters.append(QuestionCluster([members[row] for row in rows]))
    return sorted(clusters, key=lambda cluster: (-cluster.count, -cluster.representative.log_id))


def write_todo(
    database: Database,
    engine: Engine,
    path: Path,
    log_filter: LogFilter = UNFILTERED,
    *,
    similarity: float | None = None,
    progress: ProgressCallback = ignore_progress,
) -> int:
    """Write the to-do sheet, which an admin fills in and imports, and return the cluster count."""
    if path.suffix.lower() not in (".xlsx", ".csv"):  # the importer recognizes the sheet in no other format
        raise ValidationError(f"The to-do sheet is a spreadsheet, so {path} needs the extension .xlsx or .csv.")

    def iter_rows() -> Iterator[Sequence[Cell]]:
        with database.read() as connection:
            questions, titles = load_unanswered_questions(connection, log_filter), load_entry_titles(connection)
        for rank, cluster in enumerate(cluster_questions(questions, engine, progress, similarity)):
            yield _build_todo_row(cluster, engine if rank < MAX_REQUERIED_CLUSTERS else None, titles)

    # The rows are lazy, so an unwritable `path` fails before the clustering starts.
    return write_table(OutputTable("To do", TODO_COLUMNS, iter_rows()), path)


def find_unused_todo_path() -> Path:
    """Return a default path that does not exist, since an earlier sheet may contain answers not yet imported."""
    suffixes = chain([""], (f"-{number}" for number in count(2)))
    return next(path for suffix in suffixes if not (path := Path(f"todo-{date.today()}{suffix}.xlsx")).exists())


def _build_todo_row(cluster: QuestionCluster, engine: Engine | None, titles: Mapping[int, str]) -> Sequence[Cell]:
    """If `engine` is None, the nearest entry comes from the log."""

    def format_entry(entry_id: int, counts: Counter[int], event: str) -> str:
        suffix = f" ({event} {format_count(counts[entry_id], 'time')})" if counts[entry_id] else ""
        return f"#{entry_id} {titles[entry_id]}{suffix}"

    questions, representative = cluster.questions, cluster.representative
    downvotes = Counter(entry_id for question in questions for entry_id in question.downvoted_entry_ids)
    clicks = Counter(entry_id for question in questions for entry_id in question.clicked_entry_ids)
    clicked_ids = [entry_id for entry_id, _ in clicks.most_common() if entry_id in titles]
    nearest_id = representative.best_entry_id
    if downvotes:
        nearest_id = downvotes.most_common(1)[0][0]
    elif engine is not None and FOLLOW_UP_SEPARATOR not in representative.text:
        candidate = engine.ask(representative.text).best_candidate
        nearest_id = candidate.entry_id if candidate else None
    return (
        representative.text,
        "",
        cluster.count,
        "\n".join(" ".join(example.split()) for example in cluster.select_examples(MAX_TODO_EXAMPLES)),
        cluster.rank_keywords()[:MAX_KEYWORDS],
        format_entry(nearest_id, downvotes, "voted down") if nearest_id and nearest_id in titles else "",
        "\n".join(format_entry(entry_id, clicks, "pressed") for entry_id in clicked_ids[:MAX_SUGGESTIONS]),
        format_log_ids(question.log_id for question in questions),
        format_checksums(compute_question_checksum(question.log_id, question.text) for question in questions),
    )
