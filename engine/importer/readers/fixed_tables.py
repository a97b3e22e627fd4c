"""Tables with fixed column names: the knowledge export, the to-do sheet and ChatterBot's CSV."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from askwell.engine.errors import ValidationError
from askwell.engine.importer.columns import IGNORE_WORDS, KNOWLEDGE_COLUMNS, SECTION_COLUMNS, parse_log_ids
from askwell.engine.importer.readers.flags import is_enabled, is_true
from askwell.engine.importer.readers.headers import normalize_header
from askwell.engine.importer.readers.roles import ColumnRole
from askwell.engine.importer.readers.table import InputTable
from askwell.engine.importer.results import ParseResult, SourceLocation, TodoRow
from askwell.engine.knowledge.editing import validate_answer, validate_phrasing
from askwell.engine.text.normalization import fold_text

_ENTRY_ID = re.compile(r"(#?) ?(\d{1,9})")
DIALOGUE_COLUMNS = {"text", "conversation"}


def read_export(table: InputTable, result: ParseResult) -> None:
    result.layouts.append("an Askwell knowledge export")
    for location, cells in _iter_included_rows(table, KNOWLEDGE_COLUMNS + SECTION_COLUMNS, result):
        entry_id, source, question, answer, enabled, counter_example, source_url, is_section = cells
        is_active = is_enabled(ColumnRole.ENABLED, enabled)
        is_question = is_enabled(ColumnRole.DISABLED, counter_example)
        if is_active is None or is_question is None:
            result.report_skipped(location, "neither TRUE nor FALSE in enabled or counter_example")
            continue
        result.add_record(
            location,
            [question] if is_question else [],
            answer,
            counter_examples=[] if is_question else [question],
            enabled=is_active,
            key=entry_id,
            exported_from=source or result.source,
            source_url=source_url,
            is_section=is_true(is_section),
        )


def read_todo(table: InputTable, result: ParseResult) -> None:
    result.layouts.append("a to-do sheet")
    rows = result.todo_rows = result.todo_rows or []
    names = ("question", "answer", "log_ids", "examples", "unknown_keywords", "checksum")
    columns = _iter_included_rows(table, (*names, "nearest_entry", "pressed_suggestion"), result)
    for location, (question, answer, log_ids, examples, keywords, checksum, *suggestions) in columns:
        row = TodoRow(location, parse_log_ids(log_ids), question, examples.splitlines(), keywords.split(", "), checksum)
        id_match = _ENTRY_ID.fullmatch(fold_text(answer))
        suggested_ids = {match[2] for cell in suggestions if (match := _ENTRY_ID.match(cell))}
        if fold_text(answer).rstrip(".。") in IGNORE_WORDS:
            rows.append(row)
        elif id_match and (id_match[1] or id_match[2] in suggested_ids):
            rows.append(row._replace(entry_id=int(id_match[2])))
        elif answer:
            if id_match:
                result.add_warning(location, "Check, a bare number was read as the answer (write an entry id as #12)")
            try:
                rows.append(row._replace(question=validate_phrasing(question), answer=validate_answer(answer)))
            except ValidationError:
                result.report_skipped(location, "a question or answer that is empty or too long")


def read_dialogue_table(table: InputTable, result: ParseResult) -> None:
    """Read one utterance per row, each as the answer to the previous one in its conversation."""
    result.layouts.append("ChatterBot utterances")
    conversations: defaultdict[str, list[tuple[SourceLocation, str]]] = defaultdict(list)
    text_columns = [list(map(normalize_header, table.header)).index("text")]
    for row, (text, conversation) in table.iter_cells("text", "conversation"):
        if reason := table.find_exclusion_reason(row, text_columns):
            result.report_skipped(table.get_location(row), reason)
        # An excluded turn stays as an empty string, so that its neighbors do not become a pair.
        conversations[conversation].append((table.get_location(row), "" if reason else text))
    for turns in conversations.values():
        result.add_conversation(turns)


def _iter_included_rows(
    table: InputTable, names: Sequence[str], result: ParseResult
) -> Iterator[tuple[SourceLocation, list[str]]]:
    """Skip excluded rows. A row of these tables is only part of an entry, so it cannot be stored as disabled."""
    header = map(normalize_header, table.header)
    used_columns = [index for index, name in enumerate(header) if name in ("question", "answer", "enabled")]
    for row, cells in table.iter_cells(*names):
        if reason := table.find_exclusion_reason(row, used_columns):
            result.report_skipped(table.get_location(row), reason)
        else:
            yield table.get_location(row), cells
