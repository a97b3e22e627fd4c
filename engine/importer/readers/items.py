"""JSON or YAML objects that each contain an answer and its questions."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from askwell.engine.importer.columns import SECTION_COLUMNS
from askwell.engine.importer.readers.answer_columns import split_by_answer
from askwell.engine.importer.readers.flags import find_disabling_flag, iter_item_flags
from askwell.engine.importer.readers.headers import detect_column_roles
from askwell.engine.importer.readers.roles import REQUIRED_ROLES, ColumnRole, ColumnsByRole, describe_columns
from askwell.engine.importer.results import ColumnSelection, NoEntriesError, ParseResult, SourceLocation
from askwell.engine.text.formatting import format_excerpt

_TEXT_KEYS = ("text", "content", "value")  # Chatopera's replies and schema.org's answers wrap their text

_detect_key_roles = lru_cache(maxsize=256)(detect_column_roles)


def extract_texts(value: Any) -> list[str]:
    """Return the text of `value`, or of each of its members if it is a list."""
    texts = []
    for member in value if isinstance(value, list) else [value]:
        text = next((member[key] for key in _TEXT_KEYS if key in member), None) if isinstance(member, dict) else member
        if isinstance(text, bool):
            texts.append(str(text).lower())
        elif isinstance(text, str) and text.strip():
            texts.append(text)
    return texts


def extract_first_text(value: Any) -> str:
    return next(iter(extract_texts(value)), "")


def filter_objects(value: Any) -> list[dict[str, Any]]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def is_item(members: Mapping[str, Any], selection: ColumnSelection) -> bool:
    return _detect_key_roles(_get_keys(members), selection).keys() >= REQUIRED_ROLES


def read_items(items: Iterable[tuple[SourceLocation, Any]], result: ParseResult) -> None:
    seen_keys: dict[str, None] = {}
    for location, item in items:
        if isinstance(item, dict):
            seen_keys |= dict.fromkeys(_get_keys(item))
            _read_item(location, item, result)
        elif isinstance(item, list) and len(item) == 2:
            result.add_record(location, extract_texts(item[0]), extract_first_text(item[1]))
        else:
            result.report_skipped(location, "not an object")
    keys = tuple(seen_keys)
    roles = _detect_key_roles(keys, result.column_selection)
    if keys and not result.records and not is_item(seen_keys, result.column_selection):
        raise build_keys_error(keys)
    result.layouts.append(describe_columns(keys, roles) or "pairs")
    used_keys = {keys[index] for indexes in roles.values() for index in indexes}
    for key in keys:
        if key not in used_keys and not (key in ("source", *SECTION_COLUMNS) and _is_export(seen_keys)):
            result.ignored_counts[f"key {format_excerpt(key, 30)}"] = 1


def build_keys_error(keys: Iterable[str]) -> NoEntriesError:
    names = ", ".join(format_excerpt(key, 30) for key in islice(keys, 12))
    return NoEntriesError(
        f"It contains no list of questions and answers{f' (its keys are {names})' if names else ''}. "
        "Name the keys with --question-column and --answer-column."
    )


@lru_cache(maxsize=256)
def split_keys_by_answer(keys: tuple[str, ...], selection: ColumnSelection) -> list[ColumnsByRole]:
    return split_by_answer(keys, _detect_key_roles(keys, selection), selection)


def check_enabled(location: SourceLocation, item: Mapping[str, Any], result: ParseResult) -> bool:
    """Return whether `item` is enabled, and add a warning if it is not."""
    if reason := find_disabling_flag(iter_item_flags(item)):
        result.report_disabled(location, reason)
    return reason is None


def _read_item(location: SourceLocation, item: dict[str, Any], result: ParseResult) -> None:
    values, enabled = list(item.values()), check_enabled(location, item, result)
    for roles in split_keys_by_answer(_get_keys(item), result.column_selection):
        texts = {role: [text for index in roles[role] for text in extract_texts(values[index])] for role in roles}
        answer, *alternatives = texts.get(ColumnRole.ANSWER) or [""]
        if alternatives:
            result.ignored_counts["alternative answers"] += len(alternatives)
        questions = texts.get(ColumnRole.QUESTION, []) + texts.get(ColumnRole.PHRASINGS, [])
        result.add_record(
            location,
            questions or texts.get(ColumnRole.TITLE, [])[:1],
            answer,
            counter_examples=texts.get(ColumnRole.COUNTER_EXAMPLES, ()),
            enabled=enabled,
            key="".join(texts.get(ColumnRole.KEY, ())),
            exported_from=extract_first_text(item["source"]) if _is_export(item) else "",
            source_url=extract_first_text(item.get("source_url")) if _is_export(item) else None,
            is_section=_is_export(item) and item.get("is_section") is True,
        )


def _get_keys(item: Mapping[str, Any]) -> tuple[str, ...]:
    if "acceptedAnswer" in item:  # schema.org's FAQPage stores the question under "name"
        return tuple("question" if key == "name" else key for key in item)
    return tuple(item)


def _is_export(item: Mapping[str, Any]) -> bool:
    return "entry_id" in item and "source" in item
