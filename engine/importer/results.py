"""The data types that every reader produces."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from askwell.engine.errors import InputFileError
from askwell.engine.importer.formats import MAX_MEGABYTES, Format
from askwell.engine.importer.readers.markup import clean_answer, drop_comments
from askwell.engine.knowledge.models import MAX_ANSWER_LENGTH, EntryContent, clean_question, clean_text
from askwell.engine.text.validation import MAX_QUESTION_LENGTH

MAX_ROWS = 2_000_000
MAX_WORD_LENGTH = 100
QUESTION_MARKS = ("?", "？")
_WEB_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_SKIPPED = "Skipped, "
_DISABLED = "Disabled, so stored but never sent"
_MAX_DISTINCT_WARNINGS = 50


class UnreadableFileError(InputFileError):
    """A file cannot be imported. The message is a sentence that follows the file name."""


class NoEntriesError(UnreadableFileError):
    """A valid file contains no entries. Inside a directory or an archive, it is ignored."""


def check_size(byte_count: int, file_format: Format) -> None:
    max_megabytes = MAX_MEGABYTES[file_format]
    if byte_count > max_megabytes * 1_000_000:
        raise UnreadableFileError(f"It is larger than {max_megabytes} MB, the limit for {file_format}. Split it.")


class SourceLocation(NamedTuple):
    unit: str  # such as "row", "line" or "sheet Billing, row"
    number: int

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"


class Record(NamedTuple):
    """An answer and its questions. Records with the same answer and key become one entry."""

    content: EntryContent
    key: str = ""  # the file's own id for the entry
    exported_from: str = ""  # the entry's source, when the file is Askwell's own export


class TodoRow(NamedTuple):
    """A row of the to-do sheet. Without `answer` or `entry_id`, its log rows are resolved with no edit."""

    location: SourceLocation
    log_ids: tuple[range, ...]
    question: str
    examples: Sequence[str]
    keywords: Sequence[str]
    checksum: str  # of the questions in `log_ids`; may be empty
    answer: str = ""
    entry_id: int | None = None


@dataclass(frozen=True)
class ColumnSelection:
    """The values of --question-column, --answer-column and --no-header, which override column detection."""

    questions: tuple[str, ...] = ()
    answer: str | None = None
    no_header: bool = False


@dataclass
class ParseResult:
    """The records, synonyms and warnings parsed from one file."""

    name: str
    source: str
    path: Path = Path()  # absolute; unused for a web page, as is `root`
    root: Path = Path()  # absolute; the file or directory that was passed to `import_files`
    column_selection: ColumnSelection = field(default_factory=ColumnSelection)
    records: list[Record] = field(default_factory=list)
    synonyms: dict[str, str | None] = field(default_factory=dict)
    todo_rows: list[TodoRow] | None = None
    rasa_documents: list[dict[str, Any]] = field(default_factory=list)  # input to `join_rasa_files`
    guessed_encoding: str | None = None
    layouts: list[str] = field(default_factory=list)  # the format and the columns that were used
    ignored_counts: Counter[str] = field(default_factory=Counter)  # unsupported content, by description
    warnings: defaultdict[tuple[str, str], list[int]] = field(default_factory=partial(defaultdict, list))
    included_paths: set[Path] = field(default_factory=set)  # files whose content this file includes

    @property
    def has_knowledge(self) -> bool:
        return bool(self.records or self.synonyms) or self.todo_rows is not None

    @property
    def skipped_count(self) -> int:
        skipped = ((unit, numbers) for (text, unit), numbers in self.warnings.items() if text.startswith(_SKIPPED))
        return len({(unit, number) for unit, numbers in skipped for number in numbers})

    def add_record(
        self,
        location: SourceLocation,
        questions: Iterable[str],
        answer: str,
        *,
        counter_examples: Sequence[str] = (),
        enabled: bool = True,
        key: str = "",
        exported_from: str = "",
        source_url: str | None = None,
        is_section: bool = False,
    ) -> None:
        """Append a record, or a warning if it is invalid."""
        if not (exported_from or is_section):  # those are already clean
            warn = partial(self.add_warning, location)
            answer, questions = clean_answer(answer, warn), [drop_comments(text, warn) for text in questions]
        texts = clean_text(answer), _clean_texts(questions), _clean_texts(counter_examples)
        if source_url and not _WEB_URL.fullmatch(source_url):
            self.add_warning(location, "Check, a source_url is not an http or https URL, and was dropped")
            source_url = None
        content = EntryContent(*texts, enabled, clean_text(source_url or "") or None, is_section)
        if reason := _find_skip_reason(content, is_export=bool(exported_from)):
            self.report_skipped(location, reason)
        else:
            self.records.append(Record(content, key, exported_from and clean_text(exported_from)))
            _check_row_count(self.records)

    def add_conversation(self, turns: Sequence[tuple[SourceLocation, str]]) -> None:
        """Add each turn as the answer to the previous one."""
        if len(turns) == 1:
            self.report_skipped(turns[0][0], "no answer")
        for (location, question), (_, answer) in pairwise(turns):
            self.add_record(location, [question], answer)

    def add_synonyms(self, location: SourceLocation, words: Iterable[str]) -> None:
        """Add `words` as synonyms of the first. A single word is only added to the tokenizer's dictionary."""
        group = _clean_texts(words)
        if any(len(word) > MAX_WORD_LENGTH for word in group):
            self.report_skipped(location, f"a word of over {MAX_WORD_LENGTH} characters")
        elif group:
            self.synonyms.setdefault(group[0], None)
            self.synonyms.update(dict.fromkeys(group[1:], group[0]))

    def report_skipped(self, location: SourceLocation, reason: str) -> None:
        self.add_warning(location, _SKIPPED + reason)

    def report_disabled(self, location: SourceLocation, reason: str) -> None:
        """Warn about a disabled row. Distinct reasons are capped, since a free-text column yields one per row."""
        text = f"{_DISABLED}, since {reason}"
        is_within_limit = len(self.warnings) < _MAX_DISTINCT_WARNINGS or (text, location.unit) in self.warnings
        self.add_warning(location, text if is_within_limit else f"{_DISABLED}, for other reasons")

    def disable_records(self, start_index: int) -> None:
        for index, record in enumerate(self.records[start_index:], start_index):
            self.records[index] = record._replace(content=record.content._replace(enabled=False))

    def add_warning(self, location: SourceLocation, text: str) -> None:
        numbers = self.warnings[text, location.unit]
        if location.number not in numbers[-1:]:
            numbers.append(location.number)
            _check_row_count(numbers)


def enumerate_locations[T](items: Iterable[T], unit: str) -> Iterator[tuple[SourceLocation, T]]:
    return ((SourceLocation(unit, number), item) for number, item in enumerate(items, 1))


def _check_row_count(rows: Sized) -> None:
    if len(rows) > MAX_ROWS:
        raise UnreadableFileError(f"It has more than {MAX_ROWS:,} rows. Split it.")


def _clean_texts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple({cleaned: None for text in texts if (cleaned := clean_question(text))})


def _find_skip_reason(content: EntryContent, *, is_export: bool) -> str | None:
    if not content.questions and not (is_export and content.counter_examples):
        return "no question"
    if not content.answer:
        return "no answer"
    if len(content.answer) > MAX_ANSWER_LENGTH:
        return f"an answer of over {MAX_ANSWER_LENGTH:,} characters"
    if max(map(len, content.questions + content.counter_examples)) > MAX_QUESTION_LENGTH:
        return f"a question of over {MAX_QUESTION_LENGTH:,} characters"
    return None
