"""Header detection for a CSV file or workbook sheet, and dispatch to the reader for its layout."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice

from askwell.engine.importer.readers.faq_table import read_faq_table
from askwell.engine.importer.readers.fixed_tables import DIALOGUE_COLUMNS, read_dialogue_table, read_export, read_todo
from askwell.engine.importer.readers.headers import detect_column_roles, normalize_header
from askwell.engine.importer.readers.roles import REQUIRED_ROLES, ColumnRole, ColumnsByRole
from askwell.engine.importer.readers.row import HEADER_SEARCH_ROW_COUNT, Row, iter_nonempty_rows
from askwell.engine.importer.readers.table import InputTable
from askwell.engine.importer.results import QUESTION_MARKS, ColumnSelection, ParseResult, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt

MAX_COLUMNS = 1000
_SENTENCE = re.compile(r"[?？!！。，]|[.,](\s|$)|\d\d|(\S+\s+){3}\S|[\u4e00-\u9fff]{7}")
_ANSWER_KEYWORD = re.compile(r"answer|repl[yi]|response|答|回复", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[?？!！.。]")


class UnknownColumnsError(UnreadableFileError):
    """No row names the question and answer columns."""


def find_header_index(first_rows: Sequence[Row], selection: ColumnSelection) -> int | None:
    for index, row in enumerate(() if selection.no_header else first_rows):
        names = row.cells[:MAX_COLUMNS]
        is_faq = detect_column_roles(names, selection).keys() >= REQUIRED_ROLES
        if is_faq or set(map(normalize_header, names)) >= DIALOGUE_COLUMNS:
            return index
    return None


def read_sheet(sheet: InputTable, result: ParseResult, *, needs_header: bool = False) -> None:
    rows = iter_nonempty_rows(sheet.rows)
    first_rows = list(islice(rows, HEADER_SEARCH_ROW_COUNT))
    if any("".join(row.cells[MAX_COLUMNS:]).strip() for row in first_rows):
        raise UnreadableFileError(f"It has more than {MAX_COLUMNS:,} columns.")
    header_index = find_header_index(first_rows, result.column_selection)
    if header_index is None:
        if needs_header:
            raise _build_unknown_columns_error(first_rows)
        header, roles = _infer_columns(first_rows, sheet.hidden_columns, result.column_selection)
        read_faq_table(replace(sheet, header=header, rows=chain(first_rows, rows)), roles, result)
        return
    for row in first_rows[:header_index]:
        result.add_warning(sheet.get_location(row), "Ignored, above the header")
    table = replace(sheet, header=first_rows[header_index].cells, rows=chain(first_rows[header_index + 1 :], rows))
    roles = detect_column_roles(table.header, result.column_selection, table.hidden_columns)
    if table.has_columns("question", "answer", "log_ids") or table.has_columns("question", "answer", "nearest_entry"):
        read_todo(table, result)
    elif table.has_columns("entry_id", "source", "question", "answer"):
        read_export(table, result)
    elif roles.keys() >= REQUIRED_ROLES:
        read_faq_table(table, roles, result)
    elif table.has_columns(*DIALOGUE_COLUMNS):
        read_dialogue_table(table, result)
    else:
        raise UnknownColumnsError(
            f"The question or answer column of sheet {format_excerpt(table.sheet_name)} is hidden. "
            "Unhide it, or name it with --question-column or --answer-column."
        )


def _infer_columns(
    rows: Sequence[Row], hidden_columns: Collection[int], selection: ColumnSelection
) -> tuple[list[str], ColumnsByRole]:
    """Generate a header, and assign roles to the only two columns, or to those numbered in `selection`."""
    used_columns = sorted({index for row in rows for index, cell in enumerate(row.cells) if cell.strip()})
    visible = [index for index in used_columns if index not in hidden_columns]
    complete_rows = [row for row in rows if sum(bool(cell.strip()) for cell in row.cells) > 1]
    if not complete_rows or len(complete_rows) * 2 < len(rows):
        raise _build_unknown_columns_error(rows)
    header = [f"column {index + 1}" if index in used_columns else "" for index in range(used_columns[-1] + 1)]
    has_selection = bool(selection.questions or selection.answer)
    if selection.no_header and has_selection:
        roles = detect_column_roles([str(index + 1) for index in range(len(header))], selection)
        if not roles.keys() >= REQUIRED_ROLES:
            raise UnknownColumnsError(f"With --no-header, name both columns by number, from 1 to {len(header)}.")
        return header, roles
    if len(visible) == 2 and (selection.no_header or not (has_selection or _may_be_header(complete_rows[0]))):
        left_count, right_count = (_count_questions(complete_rows, index) for index in visible)
        question, answer = reversed(visible) if left_count * 2 < len(complete_rows) < right_count * 2 else visible
        return header, {ColumnRole.QUESTION: [question], ColumnRole.ANSWER: [answer]}
    raise _build_unknown_columns_error(rows)


def _count_questions(rows: Sequence[Row], column: int) -> int:
    return sum(row.cells[column].rstrip().endswith(QUESTION_MARKS) for row in rows if column < len(row.cells))


def _may_be_header(row: Row) -> bool:
    """Whether `row` may be an unrecognized header: short labels, or unpunctuated text with an answer keyword."""
    if any(_ANSWER_KEYWORD.search(cell) for cell in row.cells) and not any(map(_SENTENCE_END.search, row.cells)):
        return True
    return not any(_SENTENCE.search(cell.strip()[:200]) for cell in row.cells)


def _build_unknown_columns_error(first_rows: Sequence[Row]) -> UnknownColumnsError:
    names = max(([cell for cell in row.cells if cell.strip()] for row in first_rows), key=len, default=[])
    listed_names = ", ".join(format_excerpt(name, 30) for name in names[:12]) + (", …" if len(names) > 12 else "")
    return UnknownColumnsError(
        f"Its question and answer columns are not clear among {listed_names or 'its empty rows'}. "
        "Name them with --question-column and --answer-column. If the first row is data, "
        "pass --no-header and, beyond two columns, their numbers."
    )
