"""The `Entry` model, the canonical form of its texts, and the three-way merge of its content."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.normalization import normalize_text
from askwell.engine.text.validation import replace_invalid_characters

MANUAL_SOURCE = "taught"  # the source of entries that an admin added directly
TITLE_SEPARATOR = " › "  # between the headings in a section's title
MAX_ANSWER_LENGTH = 32_767  # Excel's cell limit, so that every entry can be exported


class EntryContent(NamedTuple):
    """The fields of an entry that are imported and exported."""

    answer: str
    questions: tuple[str, ...]  # starts with the title; excludes askers' phrasings
    counter_examples: tuple[str, ...] = ()
    enabled: bool = True
    source_url: str | None = None  # the page that the answer was imported from, with its anchor
    is_section: bool = False  # `answer` is a section of a document, and no admin has rewritten it

    @property
    def title(self) -> str:
        return self.questions[0]

    @classmethod
    def from_fields(cls, fields: list[Any]) -> Self:
        answer, questions, counter_examples, *other_fields = fields  # before format 0006, only `enabled` follows
        return cls(answer, tuple(questions), tuple(counter_examples), *other_fields)


class AskerPhrasing(NamedTuple):
    text: str
    asker: str  # "platform:user"


class Entry(NamedTuple):
    """Stored in `entry_versions` as a JSON array, so the field order is part of the database format."""

    id: int
    source: str
    content: EntryContent
    asker_phrasings: tuple[AskerPhrasing, ...] = ()
    deleted: bool = False
    imported: EntryContent | None = None  # set only while an admin's edit makes the entry differ from its file

    @property
    def title(self) -> str:
        return self.content.title

    @property
    def answer(self) -> str:
        return self.content.answer

    @property
    def questions(self) -> tuple[str, ...]:
        return self.content.questions

    @property
    def counter_examples(self) -> tuple[str, ...]:
        return self.content.counter_examples

    @property
    def enabled(self) -> bool:
        return self.content.enabled

    @property
    def source_url(self) -> str | None:
        return self.content.source_url

    @property
    def is_section(self) -> bool:
        return self.content.is_section

    @property
    def all_questions(self) -> tuple[str, ...]:
        """The texts that are indexed: `questions`, then the askers' phrasings."""
        return (*self.questions, *(phrasing.text for phrasing in self.asker_phrasings))

    @property
    def imported_content(self) -> EntryContent:
        return self.imported or self.content

    @property
    def is_active(self) -> bool:
        return self.enabled and not self.deleted

    @property
    def version(self) -> str:
        """For optimistic concurrency: a digest of `content`. Askers' phrasings do not affect it."""
        return blake2b(to_json(self.content).encode(), digest_size=12).hexdigest()

    def with_edit(self, content: EntryContent, *, deleted: bool = False) -> Self:
        """Apply a manual edit. `imported` keeps the merge base, so that later imports preserve the edit."""
        base = self.imported_content
        is_section = base.is_section and content.answer == base.answer
        content = content._replace(source_url=self.source_url, is_section=is_section)
        return self._replace(content=content, deleted=deleted, imported=base if deleted or content != base else None)

    def with_asker_phrasings(self, phrasings: Iterable[AskerPhrasing]) -> Self:
        """Append the `phrasings` whose normalized text the entry does not have yet."""
        keys = set(map(hash_question, self.all_questions))
        added = (phrasing for phrasing in phrasings if hash_question(phrasing.text) not in keys)
        return self._replace(asker_phrasings=(*self.asker_phrasings, *added))

    @classmethod
    def from_json(cls, text: str) -> Self:
        id_, source, content, asker_phrasings, deleted, imported = json.loads(text)
        phrasings = tuple(map(AskerPhrasing._make, asker_phrasings))
        imported = imported and EntryContent.from_fields(imported)
        return cls(id_, source, EntryContent.from_fields(content), phrasings, deleted, imported)


def to_json(value: EntryContent | Entry) -> str:
    return json.dumps(value, ensure_ascii=False)


def clean_text(text: str) -> str:
    """Replace invalid characters, strip outer whitespace and convert line endings to LF."""
    text = replace_invalid_characters(text).strip()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def clean_question(text: str) -> str:
    """Also replace no-break spaces, which are common in text copied from a web page."""
    return clean_text(text.replace("\xa0", " "))


def hash_question(question: str) -> int:
    """Return a 64-bit hash of the normalized `question`."""
    return hash_text(normalize_text(question) or question)


def hash_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def merge_contents(base: EntryContent, ours: EntryContent, theirs: EntryContent) -> EntryContent:
    """Three-way merge: apply the difference between `base` and `ours` to `theirs`."""
    if ours == base:
        return theirs
    questions = merge_items(base.questions, ours.questions, theirs.questions) or ours.questions
    if ours.title != base.title:
        questions = tuple(dict.fromkeys((ours.title, *questions)))
    return EntryContent(
        merge_values(base.answer, ours.answer, theirs.answer),
        questions,
        merge_items(base.counter_examples, ours.counter_examples, theirs.counter_examples),
        merge_values(base.enabled, ours.enabled, theirs.enabled),
        merge_values(base.source_url, ours.source_url, theirs.source_url),
        (theirs if ours.answer == base.answer else ours).is_section,
    )


def merge_values[T](base: T, ours: T, theirs: T) -> T:
    return theirs if ours == base else ours


def merge_items[T](base: tuple[T, ...], ours: tuple[T, ...], theirs: tuple[T, ...]) -> tuple[T, ...]:
    removed, added = set(base) - set(ours), set(ours) - set(base) - set(theirs)
    return (*(item for item in theirs if item not in removed), *(item for item in ours if item in added))


def format_entry_label(entry: Entry) -> str:
    return f"#{entry.id} {format_excerpt(entry.title)}"
