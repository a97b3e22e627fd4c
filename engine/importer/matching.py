"""Grouping records into entries, and matching them to stored entries so that ids stay stable."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import chain, pairwise

from askwell.engine.importer.results import Record
from askwell.engine.knowledge.models import Entry, EntryContent

type QuestionKey = Callable[[str], int]
type FeatureExtractor = Callable[[EntryContent], Iterable[Hashable]]

_MAX_CANDIDATES = 20  # per feature: in a dialogue corpus, thousands of entries have the question "OK"
_MIN_DISTINCTIVE_LENGTH = 80  # different sections often share a shorter text, such as "Not supported."
_MIN_SIMILARITY = 0.5  # the Dice coefficient of two texts' word pairs
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


def group_records(records: Iterable[Record]) -> list[Record]:
    """Merge records with the same answer into one, in file order. Records with different keys stay separate."""
    entries: list[Record] = []
    duplicates: defaultdict[int, list[Record]] = defaultdict(list)
    indexes: dict[object, int] = {}
    for record in records:
        answer_key: object = record.content.answer if record.content.enabled else (record.content.answer,)
        if record.content.is_section and not record.key:
            answer_key = record.content  # sections that only share their text stay separate
        index = indexes.setdefault((answer_key, record.key) if record.key else answer_key, len(entries))
        indexes.setdefault(answer_key, index)  # a later record without a key joins the first one with this answer
        if index == len(entries):
            entries.append(record)
        else:
            duplicates[index].append(record)
    for index, later_records in duplicates.items():
        contents = [record.content for record in (entries[index], *later_records)]
        questions = tuple(dict.fromkeys(text for content in contents for text in content.questions))
        counter_examples = tuple(dict.fromkeys(text for content in contents for text in content.counter_examples))
        merged = contents[0]._replace(questions=questions, counter_examples=counter_examples)
        entries[index] = entries[index]._replace(content=merged)
    return [entry for entry in entries if entry.content.questions]


def match_entries(records: Sequence[Record], stored: Sequence[Entry], get_key: QuestionKey) -> dict[int, Entry]:
    """Map each index in `records` to the stored entry that it updates, if there is one."""
    has_sections = any(record.content.is_section for record in records)
    # In order of precedence. Questions rank above the answer, because answers are edited more often.
    extractors: tuple[FeatureExtractor, ...] = (
        lambda content: [content],
        lambda content: [(get_key(question), content.answer) for question in content.questions],
        *(_SECTION_EXTRACTORS if has_sections else ()),
        lambda content: map(get_key, content.questions),
        lambda content: [content.answer],
    )
    matches: dict[int, Entry] = {}
    current = [entry for entry in stored if not entry.deleted or entry.imported]
    removed = [entry for entry in stored if entry.deleted and not entry.imported]
    for entries in (current, removed):
        unmatched = {entry.id: entry for entry in entries}
        for extract_features in extractors:
            if unmatched and len(matches) < len(records):
                _match_by_features(extract_features, records, unmatched, matches)
        if has_sections and unmatched and len(matches) < len(records):
            _match_similar_sections(records, unmatched, matches)
    return matches


def _extract_shingles(content: EntryContent) -> set[tuple[str, str]]:
    """Return the pairs of adjacent words in a section's text. Each Han character counts as a word."""
    return set(pairwise(_WORD.findall(content.answer.lower()))) if content.is_section else set()


def _get_page_url(content: EntryContent) -> str:
    return (content.source_url or "").partition("#")[0]


def _extract_explicit_anchor(content: EntryContent) -> list[Hashable]:
    """An id that an author gave a heading survives its renaming. A generated number, or a PDF's page, does not."""
    anchor = (content.source_url or "").partition("#")[2]
    return [content.source_url] if anchor and not anchor[-1].isdigit() else []


_SECTION_EXTRACTORS: tuple[FeatureExtractor, ...] = (
    # A section that was renamed or moved, even if another one took its title.
    lambda content: [content.answer] if len(content.answer) >= _MIN_DISTINCTIVE_LENGTH else [],
    # Among sections with the same title, the one on the same page and with the most similar text.
    lambda content: [(_get_page_url(content), content.title, pair) for pair in (None, *_extract_shingles(content))],
    _extract_explicit_anchor,
)


def _match_similar_sections(records: Sequence[Record], unmatched: dict[int, Entry], matches: dict[int, Entry]) -> None:
    """Match the sections whose title and text both changed, if their texts are mostly the same."""
    shingles = cache(_extract_shingles)

    def is_similar(record: Record, entry: Entry) -> bool:
        new, old = shingles(record.content), shingles(entry.imported_content)
        return 2 * len(new & old) >= _MIN_SIMILARITY * (len(new) + len(old))

    _match_by_features(shingles, records, unmatched, matches, is_similar)


def _match_by_features(
    extract: FeatureExtractor,
    records: Sequence[Record],
    unmatched: dict[int, Entry],
    matches: dict[int, Entry],
    is_acceptable: Callable[[Record, Entry], bool] = lambda *_: True,
) -> None:
    """Move entries from `unmatched` to `matches` greedily, in descending order of shared feature count."""
    entry_ids: defaultdict[Hashable, list[int]] = defaultdict(list)
    for entry in unmatched.values():
        for feature in {*extract(entry.content), *(extract(entry.imported) if entry.imported else ())}:
            entry_ids[feature].append(entry.id)
    pairs: list[tuple[int, int, int]] = []
    for index, (content, _, _) in enumerate(records):
        if index not in matches:
            candidates = (entry_ids.get(feature, [])[:_MAX_CANDIDATES] for feature in extract(content))
            counts = Counter(chain.from_iterable(candidates))
            limit = _MAX_CANDIDATES if content.is_section else None  # a common word pair links unrelated sections
            pairs += [(-count, index, id_) for id_, count in counts.most_common(limit)]
    for _, index, id_ in sorted(pairs):
        if index not in matches and id_ in unmatched and is_acceptable(records[index], unmatched[id_]):
            matches[index] = unmatched.pop(id_)
