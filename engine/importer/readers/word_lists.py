"""Synonym lists, and jieba's user dictionaries."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from askwell.engine.importer.readers.decoding import open_text
from askwell.engine.importer.results import ParseResult, SourceLocation, enumerate_locations

_WORD_SEPARATOR = re.compile(r"[,，、;；|\t=:：]")
_HEADER = re.compile(r"synonyms?|alterations?|[同近][义義][词詞]", re.IGNORECASE)
_FREQUENCY_AND_TAG = re.compile(r"( \d+( [a-z]+)?|(?<=[^\x00-\x7f]) [a-z]+)$")


def read_synonyms(path: Path, result: ParseResult) -> None:
    read_synonym_lines(_iter_lines(path, result), result)


def read_synonym_lines(lines: Iterable[tuple[SourceLocation, str]], result: ParseResult) -> None:
    """Read one group per line, canonical word first, or in Solr's `alias, alias => canonical` syntax."""
    result.layouts.append("synonyms")
    for index, (location, line) in enumerate(lines):
        aliases, _, canonical = line.rpartition("=>")
        line = f"{canonical},{aliases}" if aliases else canonical
        parts = _WORD_SEPARATOR.split(line) if _WORD_SEPARATOR.search(line) else line.split()
        words = [part.strip('" ') for part in parts]
        if index == 0 and any(map(_HEADER.fullmatch, words)):
            result.report_skipped(location, "a header")
        else:
            result.add_synonyms(location, words)


def read_user_words(path: Path, result: ParseResult) -> None:
    result.layouts.append("jieba user words")
    for location, line in _iter_lines(path, result):
        word, match_count = _FREQUENCY_AND_TAG.subn("", " ".join(line.split()))
        result.ignored_counts["frequencies and parts of speech"] += match_count
        result.add_synonyms(location, [word])


def _iter_lines(path: Path, result: ParseResult) -> Iterator[tuple[SourceLocation, str]]:
    lines = enumerate_locations(open_text(path, result), "line")
    return ((location, line.strip()) for location, line in lines if line.strip() and not line.startswith("#"))
