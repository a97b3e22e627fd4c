"""Evaluation on a labeled file with question and answer columns, parsed by the importer's readers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from askwell.engine.database.connection import Database
from askwell.engine.engine import Engine
from askwell.engine.errors import InputFileError
from askwell.engine.importer.formats import Format, detect_input_format
from askwell.engine.importer.loader import READERS
from askwell.engine.importer.readers.markup import clean_answer
from askwell.engine.importer.readers.sheet import UnknownColumnsError
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError
from askwell.engine.knowledge.models import clean_text, hash_question
from askwell.engine.knowledge.repository import load_active_entries
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.formatting import format_count
from askwell.export.evaluation.metrics import EvaluationCase, normalize_answer, run_cases
from askwell.export.evaluation.summary import Evaluation

MAX_FILE_MEGABYTES = 50
MAX_LISTED_LOCATIONS = 5


@dataclass(frozen=True)
class LabeledDataset:
    name: str
    cases: Sequence[EvaluationCase]
    notes: Sequence[str]


@dataclass
class _LabeledParseResult(ParseResult):
    """Also collects the rows with an empty answer, which an import skips."""

    rows: list[tuple[SourceLocation, str, str]] = field(default_factory=list)

    def add_record(
        self, location: SourceLocation, questions: Iterable[str], answer: str, *, enabled: bool = True, **_: object
    ) -> None:
        if enabled:
            answer = clean_text(clean_answer(answer, lambda _: None))  # as an import stores it
            self.rows += [(location, question, answer) for question in map(clean_text, questions) if question]


def read_labeled_dataset(database: Database, path: Path) -> LabeledDataset:
    """A label is an entry's answer, an entry's id such as #12, or empty for an out-of-scope question."""
    parse_result = _parse_file(path)
    with database.read() as connection:
        entries = load_active_entries(connection)
    entries_by_label = {f"#{entry.id}": entry for entry in entries}
    entries_by_label |= {normalize_answer(entry.answer): entry for entry in reversed(entries)}
    cases = []
    for location, question, answer in parse_result.rows:
        expected = entries_by_label.get(normalize_answer(answer))
        if answer and expected is None:
            parse_result.report_skipped(location, "an answer that no entry has")
        else:
            cases.append(EvaluationCase(question, expected))
    notes = list(_format_warnings(parse_result))
    if not cases:
        raise InputFileError(" ".join([f"{path.name} has no question to test.", *notes]))

    stored_hashes = {hash_question(question) for entry in entries for question in entry.all_questions}
    if count := sum(hash_question(case.question) in stored_hashes for case in cases):
        notes.append(f"The FAQ contains {format_count(count, 'test question')} verbatim, which inflates the results.")
    if all(case.expected for case in cases):
        notes.append("No question is out of scope. Add some, with an empty answer, to see if the bot refuses them.")
    return LabeledDataset(path.name, cases, notes)


def evaluate_labeled_dataset(
    dataset: LabeledDataset, engine: Engine, options: EngineOptions, progress: ProgressCallback = ignore_progress
) -> Evaluation:
    notes = [] if engine.get_status().is_trained else ["The seq2seq model is out of date. Run `askwell train`."]
    return Evaluation(options, {dataset.name: run_cases(engine, dataset.cases, progress)}, [*dataset.notes, *notes])


def _parse_file(path: Path) -> _LabeledParseResult:
    input_format = detect_input_format(path)
    if not path.is_file():
        raise InputFileError(f"There is no file {path}.")
    if input_format not in (Format.CSV, Format.EXCEL, Format.JSON) or path.stat().st_size > MAX_FILE_MEGABYTES * 10**6:
        raise InputFileError(f"The test file {path} must be CSV, TSV, Excel or JSON, up to {MAX_FILE_MEGABYTES} MB.")
    parse_result = _LabeledParseResult(path.name, source="", path=path, root=path)
    try:
        READERS[input_format](path, parse_result)
    except UnknownColumnsError:
        raise InputFileError(f"Cannot read {path.name}. Name its columns question and answer.") from None
    except UnreadableFileError as error:
        raise InputFileError(f"Cannot read {path.name}. {error}") from None
    return parse_result


def _format_warnings(parse_result: ParseResult) -> Iterator[str]:
    for (warning, unit), numbers in parse_result.warnings.items():
        suffix = f" and {len(numbers) - MAX_LISTED_LOCATIONS:,} more" if len(numbers) > MAX_LISTED_LOCATIONS else ""
        yield f"{warning}: {unit} {', '.join(map(str, numbers[:MAX_LISTED_LOCATIONS]))}{suffix}."
