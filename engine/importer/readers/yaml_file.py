"""YAML, with scalars kept as strings: `No`, `12:30` and `007` are answers, not a boolean and two numbers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from askwell.engine.importer.readers.decoding import open_text
from askwell.engine.importer.readers.document import build_syntax_error, read_document
from askwell.engine.importer.readers.items import read_items
from askwell.engine.importer.readers.rasa import is_rasa
from askwell.engine.importer.results import NoEntriesError, ParseResult, UnreadableFileError, enumerate_locations
from askwell.engine.text.formatting import format_excerpt

MAX_DEPTH = 50
MAX_ALIASED_LENGTH = 20_000_000  # a few nested aliases can expand to gigabytes

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")


def read_yaml(path: Path, result: ParseResult) -> None:
    text = open_text(path, result).read()
    try:
        documents = [value for value in _Composer(yaml.parse(text, _LOADER)).iter_documents() if value is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise build_syntax_error("YAML", str(error.problem), text, line) from None
    except yaml.YAMLError:
        raise UnreadableFileError("It is not valid YAML: it contains control characters.") from None
    if not documents:
        raise NoEntriesError("It is empty.")
    if len(documents) > 1 and all(_is_flat(document) for document in documents):
        read_items(enumerate_locations(documents, "document"), result)
        return
    for document in documents:
        if is_rasa(document):
            result.rasa_documents.append(document)
        else:
            read_document(document, result)


def _is_flat(document: object) -> bool:
    return isinstance(document, dict) and all(isinstance(value, str | None) for value in document.values())


class _Composer:
    """Builds values from parser events. PyYAML's composer has no size limits, and silently drops duplicate keys."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}  # each value with its expanded length
        self.aliased_length = 0

    def iter_documents(self) -> Iterator[Any]:
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._compose_value(next(self.events), 0)

    def _compose_value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(event)
        if depth > MAX_DEPTH:
            raise UnreadableFileError(f"It is nested too deeply: the limit is {MAX_DEPTH} levels.")
        aliased_before = self.aliased_length
        value: Any
        end: Any
        if isinstance(event, yaml.ScalarEvent):
            value, end = None if not event.style and event.value in _NULLS else event.value, event
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(end := next(self.events), yaml.SequenceEndEvent):
                value.append(self._compose_value(end, depth + 1))
        else:
            value, end = self._compose_mapping(depth)
        if event.anchor:
            length = end.end_mark.index - event.start_mark.index + self.aliased_length - aliased_before
            self.anchors[event.anchor] = value, length
        return value

    def _compose_mapping(self, depth: int) -> tuple[dict[str, Any], Any]:
        members: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, value = self._compose_value(event, depth + 1), self._compose_value(next(self.events), depth + 1)
            key = key if isinstance(key, str) else ""
            if members.setdefault(key, value) is not value and not (isinstance(value, str) and members[key] == value):
                line = event.start_mark.line + 1
                raise UnreadableFileError(f"Line {line} repeats the key {format_excerpt(key)}. Is a dash missing?")
        inherited = members.pop("<<", None)
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            members = parent | members if isinstance(parent, dict) else members
        return members, event

    def _resolve_alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise UnreadableFileError(f"Line {event.start_mark.line + 1} starts a value with *. Quote that value.")
        value, length = self.anchors[event.anchor]
        self.aliased_length += length
        if self.aliased_length > MAX_ALIASED_LENGTH:
            raise UnreadableFileError(f"Its aliases expand to over {MAX_ALIASED_LENGTH:,} characters. Remove them.")
        return value
