"""Detection of the questions and answers in a parsed JSON or YAML document."""

import re
from itertools import islice
from typing import Any

from askwell.engine.importer.readers.flags import find_disabling_group_flag
from askwell.engine.importer.readers.headers import normalize_header
from askwell.engine.importer.readers.items import (
    build_keys_error,
    extract_first_text,
    filter_objects,
    is_item,
    read_items,
)
from askwell.engine.importer.readers.products import PRODUCTS
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError, enumerate_locations
from askwell.engine.text.formatting import format_excerpt

_MAX_DEPTH = 5
_QUESTION_LIKE = re.compile(r"[?？]|\S \S+ \S|[^\x00-\x7f]")
_PARALLEL_LISTS = {"questions", "answers"}, {"question", "answer"}, {"q", "a"}


def read_document(document: Any, result: ParseResult) -> None:
    if not _read_value(document, result, "", 0):
        first = document[0] if isinstance(document, list) and document else document
        raise build_keys_error(first if isinstance(first, dict) else ())


def build_syntax_error(language: str, problem: str, text: str, line: int) -> UnreadableFileError:
    excerpt = format_excerpt(text.split("\n", line)[:line][-1], 40)
    return UnreadableFileError(f"It is not valid {language} at line {line}, {excerpt}: {problem}.")


def _read_value(value: Any, result: ParseResult, key: str, depth: int) -> bool:
    """Read `value`, recursing into wrappers and categories. Return False if no known layout matches."""
    if depth > _MAX_DEPTH or not isinstance(value, list | dict) or not value:
        return False
    unit = f"{format_excerpt(key, 30)} item" if key and depth > 1 else "item"
    if _read_list(value, result, key, unit, depth) if isinstance(value, list) else _read_object(value, result, unit):
        return True
    children = [(key, item) for item in value] if isinstance(value, list) else list(value.items())
    start_index = len(result.records)
    unread = [(name, child) for name, child in children if not _read_value(child, result, name, depth + 1)]
    if len(unread) == len(children):
        return False
    if isinstance(value, dict) and (reason := find_disabling_group_flag(value)):
        result.disable_records(start_index)
        for number in range(start_index, len(result.records)):
            result.report_disabled(SourceLocation("pair", number + 1), f"its group's {reason}")
    for name, child in unread:
        if isinstance(child, list | dict) and child:
            result.ignored_counts[f"key {format_excerpt(name, 30)}" if name else "items of another shape"] += 1
    return True


def _read_list(items: list[Any], result: ParseResult, key: str, unit: str, depth: int) -> bool:
    product = PRODUCTS.get(normalize_header(key))
    if product and product.matches_items(items):
        result.layouts.append(product.name)
        for location, item in enumerate_locations(items, unit):
            product.read(location, item if isinstance(item, dict) else {}, result)
    elif _has_items(items, result):
        read_items(enumerate_locations(items, unit), result)
    elif _is_header(items[0], result):
        rows = [dict(zip(items[0], row, strict=False)) if isinstance(row, list) else row for row in items]
        read_items(islice(enumerate_locations(rows, unit), 1, None), result)
    elif depth <= 1 and _are_conversations(items, key):
        _read_conversations(items, result)
    else:
        return False
    return True


def _read_object(members: dict[str, Any], result: ParseResult, unit: str) -> bool:
    if _is_header(members.get("columns"), result) and isinstance(members.get("data"), list):  # pandas' "split"
        return _read_list([members["columns"], *members["data"]], result, "", unit, 0)
    if rows := _transpose_columns(members):
        read_items(enumerate_locations(rows, unit), result)
    elif is_item(members, result.column_selection) and not any(_has_items(value, result) for value in members.values()):
        read_items([(SourceLocation(unit, 1), members)], result)
    elif _maps_questions_to_answers(members):
        result.layouts.append("questions as keys, answers as values")
        for location, (question, answer) in enumerate_locations(members.items(), unit):
            result.add_record(location, [question], answer or "")
    else:
        return False
    return True


def _has_items(value: Any, result: ParseResult) -> bool:
    return any(is_item(item, result.column_selection) for item in filter_objects(value))


def _is_header(row: Any, result: ParseResult) -> bool:
    """Whether `row` names the columns of a table that is written as a list of lists."""
    is_text = isinstance(row, list) and all(isinstance(name, str) for name in row)
    return is_text and len(set(row)) == len(row) and is_item(dict.fromkeys(row), result.column_selection)


def _transpose_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Convert a column-oriented table, as pandas writes it, into rows. Return [] for any other object."""
    if not any(names <= set(map(normalize_header, columns)) for names in _PARALLEL_LISTS):
        return []
    cells = [list(column.values()) if isinstance(column, dict) else column for column in columns.values()]
    if not all(isinstance(column, list) and len(column) == len(cells[0]) for column in cells):
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _maps_questions_to_answers(members: dict[str, Any]) -> bool:
    """Require half of the keys to resemble questions, so that configuration files do not match."""
    if not all(isinstance(value, str | None) for value in members.values()):
        return False
    return sum(bool(_QUESTION_LIKE.search(key[:200])) for key in members) * 2 >= len(members)


def _are_conversations(items: list[Any], key: str) -> bool:
    """Under any other `key`, such as a corpus topic, every item must be a conversation."""
    quantifier = any if key in ("", "conversations") else all
    return quantifier(isinstance(item, list) and len(item) > 1 and isinstance(item[0], str) for item in items)


def _read_conversations(conversations: list[Any], result: ParseResult) -> None:
    result.layouts.append("conversations, where each line answers the one before")
    for location, turns in enumerate_locations(conversations, "conversation"):
        if isinstance(turns, list):
            result.add_conversation([(location, _restore_turn_text(turn)) for turn in turns])
        else:
            result.report_skipped(location, "not a list of lines")


def _restore_turn_text(turn: Any) -> str:
    """Restore the text of a turn. YAML parses the unquoted line `Note: call us` as a mapping."""
    if isinstance(turn, dict) and len(turn) == 1:
        ((before, after),) = turn.items()
        return f"{before}: {after or ''}" if isinstance(after, str | None) else ""
    return "" if isinstance(turn, list) else extract_first_text(turn)
