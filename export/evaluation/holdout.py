"""Evaluation without a test file: cross-validation on the FAQ's phrasings, and log rows that users confirmed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.importer.queries import load_confirmed_questions
from askwell.engine.knowledge.changeset import Changeset
from askwell.engine.knowledge.models import Entry, hash_question
from askwell.engine.knowledge.repository import load_active_entries
from askwell.engine.knowledge.snapshot import load_synonyms
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.export.evaluation.metrics import EvaluationCase, run_cases
from askwell.export.evaluation.summary import Evaluation

FOLD_COUNT = 5
TARGET_CASE_COUNT = 300
MAX_CASES = 2000  # per dataset; more would narrow the margin by under two points


@dataclass(frozen=True)
class Fold:
    training_entries: Sequence[Entry]
    cases: Sequence[EvaluationCase]


def evaluate_holdout(
    database: Database, options: EngineOptions, progress: ProgressCallback = ignore_progress
) -> Evaluation:
    with database.read() as connection:
        entries, synonyms = load_active_entries(connection), load_synonyms(connection)
        confirmed_cases = _load_confirmed_cases(connection, entries)
    folds = list(iter_folds(entries))
    if not folds[0].cases and not confirmed_cases:
        return Evaluation(options, {}, ["No entry has a second phrasing, and no asker has confirmed a new question."])
    holdout_results, confirmed_results = [], []
    for fold in folds:
        with _open_temporary_engine(fold.training_entries, synonyms, options, progress) as engine:
            holdout_results += run_cases(engine, fold.cases, progress)
            if confirmed_cases and fold is folds[0]:
                confirmed_results = run_cases(engine, confirmed_cases, progress)
    notes = [
        "Measured on a temporary copy of the FAQ, without the held-out phrasings and with no trained seq2seq model.",
        "None of these questions is out of scope, so expect more wrong answers in real use. A test file can show them.",
    ]
    if confirmed_cases:
        notes.append("Confirmed rows inflate the results: the bot has already answered or suggested each one's entry.")
    if options.rerank == "mean-prob":
        notes.append("ASKWELL_RERANK=mean-prob scores by that model alone, so measure it with a test file instead.")
    return Evaluation(options, {"Held-out phrasings": holdout_results, "Confirmed log rows": confirmed_results}, notes)


def iter_folds(entries: Sequence[Entry]) -> Iterator[Fold]:
    """Yield folds until they total TARGET_CASE_COUNT cases. The first fold is yielded even if it is empty."""
    case_count = 0
    for fold_index in range(FOLD_COUNT):
        fold = build_fold(entries, fold_index)
        if case_count >= TARGET_CASE_COUNT or (fold_index and not fold.cases):
            return
        yield fold
        case_count += len(fold.cases)


def build_fold(entries: Sequence[Entry], fold_index: int) -> Fold:
    """Hold out 1/FOLD_COUNT of each entry's phrasings (at least one, never a title), in deterministic hash order."""
    title_hashes = {hash_question(entry.title) for entry in entries}
    candidates: list[tuple[int, EvaluationCase]] = []
    for entry in entries:
        questions = {hash_question(question): question for question in entry.all_questions}
        fold_size = max(1, len(questions) // FOLD_COUNT)
        hashes = sorted(questions.keys() - {hash_question(entry.title)})[fold_index * fold_size :][:fold_size]
        candidates += [(key, EvaluationCase(questions[key], entry)) for key in hashes if key not in title_hashes]
    cases_by_hash = dict(sorted(candidates, key=itemgetter(0))[:MAX_CASES])
    # Remove every question with a held-out hash, or the engine would find an exact match.
    training_entries = []
    for entry in entries:
        retained = tuple(text for text in entry.all_questions if hash_question(text) not in cases_by_hash)
        training_entries.append(Entry(entry.id, "evaluation", entry.content._replace(questions=retained)))
    return Fold(training_entries, list(cases_by_hash.values()))


def _load_confirmed_cases(connection: Connection, entries: Sequence[Entry]) -> list[EvaluationCase]:
    """Return the latest questions with an upvote or a clicked suggestion, excluding those in the FAQ."""
    entries_by_id = {entry.id: entry for entry in entries}
    seen_hashes = {hash_question(question) for entry in entries for question in entry.all_questions}
    cases = []
    for question, entry_id in reversed(load_confirmed_questions(connection).items()):
        if entry_id in entries_by_id and (question_hash := hash_question(question)) not in seen_hashes:
            seen_hashes.add(question_hash)
            cases.append(EvaluationCase(question, entries_by_id[entry_id]))
    return cases[:MAX_CASES]


@contextmanager
def _open_temporary_engine(
    entries: Sequence[Entry],
    synonyms: Mapping[str, str | None],
    options: EngineOptions,
    progress: ProgressCallback,
) -> Iterator[Engine]:
    """Yield an untrained engine over a temporary database that contains only `entries` and `synonyms`."""
    with (
        TemporaryDirectory(prefix="askwell-") as directory,
        closing(open_database(f"sqlite:///{Path(directory) / 'evaluation.db'}")) as database,
    ):
        with database.write() as connection:
            changeset = Changeset.begin(connection, "evaluation", "Copied the FAQ")
            changeset.create_entries(entries)
            changeset.set_synonyms(synonyms)
        yield Engine.open(database, Path(directory) / "derived", options, progress)
