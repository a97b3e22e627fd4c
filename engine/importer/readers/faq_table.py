"""Parsing the rows of a FAQ table whose column roles are known."""

import re
from collections.abc import Callable

from askwell.engine.importer.readers.answer_columns import split_by_answer
from askwell.engine.importer.readers.fastgpt import INDEX_COLUMNS, iter_index_questions, unescape_fastgpt_formula
from askwell.engine.importer.readers.flags import FLAG_ROLES, find_disabling_flag, is_enabled
from askwell.engine.importer.readers.headers import is_list_column, normalize_header
from askwell.engine.importer.readers.roles import ColumnRole, ColumnsByRole, describe_columns
from askwell.engine.importer.readers.row import Row, Visibility
from askwell.engine.importer.readers.table import InputTable
from askwell.engine.importer.results import QUESTION_MARKS, ParseResult, SourceLocation, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.normalization import fold_text

_LIST_SEPARATOR = re.compile(r"##|[\n|｜;；]")
_QUESTION_SEPARATOR = re.compile(r"##| \| |｜")
_ONE_PER_LINE = re.compile(r"一行一个|每行一个|one per line")
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}


def read_faq_table(table: InputTable, roles: ColumnsByRole, result: ParseResult) -> None:
    faqs = split_by_answer(table.header, roles, result.column_selection)
    readers = [_RowReader(table, faq_roles, result) for faq_roles in faqs]
    used_columns = {index for reader in readers for index in reader.used_columns}
    used_roles = {role: [index for index in indexes if index in used_columns] for role, indexes in roles.items()}
    prefix = f"sheet {format_excerpt(table.sheet_name)}: " if table.sheet_name else ""
    result.layouts.append(prefix + describe_columns(table.header, used_roles))
    for index, name in enumerate(table.header):
        if name and index not in used_columns:
            kind = "hidden column" if index in table.hidden_columns else "column"
            result.ignored_counts[f"{kind} {format_excerpt(name)}"] = 1
    min_width = max(min(roles[ColumnRole.QUESTION]), min(roles[ColumnRole.ANSWER])) + 1
    for row in table.rows:
        location = table.get_location(row)
        if table.separator:
            _check_quoted_lines(row, location, table.separator, min_width, result)
        for reader in readers:
            reader.read_row(location, row)


class _RowReader:
    def __init__(self, table: InputTable, roles: ColumnsByRole, result: ParseResult) -> None:
        self.table = table
        self.result = result
        header = self.header = table.header
        self.used_columns = {index for indexes in roles.values() for index in indexes}
        phrasings = roles.get(ColumnRole.PHRASINGS, [])
        self.index_columns = [index for index in phrasings if normalize_header(header[index]) in INDEX_COLUMNS]
        self.splitters = {index: _select_splitter(header[index]) for index in self.used_columns}
        self.questions = [index for index in roles[ColumnRole.QUESTION] + phrasings if index not in self.index_columns]
        self.counter_examples = roles.get(ColumnRole.COUNTER_EXAMPLES, [])
        self.titles = roles.get(ColumnRole.TITLE, [])
        self.answers = roles[ColumnRole.ANSWER]
        self.keys = roles.get(ColumnRole.KEY)
        self.flags = [(role, header[index], index) for role in FLAG_ROLES for index in roles.get(role, ())]
        self.named_width = max(index for index, name in enumerate(header) if name.strip()) + 1
        # FastGPT's "indexes" column continues into unnamed columns.
        self.has_trailing_indexes = normalize_header(header[self.named_width - 1]) == "indexes"
        self.escapes_newlines = table.has_columns("QnaId") or table.has_columns("Source", "Metadata")  # QnA Maker
        self.escapes_formulas = any(table.has_columns("q", "a", name) for name in INDEX_COLUMNS)  # FastGPT

    def read_row(self, location: SourceLocation, row: Row) -> None:
        cells = list(map(unescape_fastgpt_formula, row.cells)) if self.escapes_formulas else row.cells
        cells += [""] * (self.named_width - len(cells))
        # In a CSV file, an unquoted separator inside a cell shifts the remaining cells past the last column.
        extra_cells = [] if self.table.sheet_name or self.has_trailing_indexes else cells[len(self.header) :]
        if any(extra_cells) or cells == self.header:
            reason = "more cells than columns (put text that contains the separator in quotes)"
            self.result.report_skipped(location, reason if extra_cells else "a repeated header")
            return
        if extra_cells and len(self.header) > self.answers[0] + 1:
            self.result.add_warning(location, "Check, one cell too many, so a separator may have cut the answer short")
        answer = self._extract_answer(cells)
        disabled_reason = self.table.find_exclusion_reason(row, self.used_columns)
        if self.flags and not disabled_reason:
            disabled_reason = find_disabling_flag((role, name, cells[index]) for role, name, index in self.flags)
        if disabled_reason and answer:
            self.result.report_disabled(location, disabled_reason)
        elif row.visibility is Visibility.FILTERED and answer:
            self.result.add_warning(location, "Enabled, since only a filter hides it")
        self.result.add_record(
            location,
            self._collect_questions(cells, answer),
            answer,
            counter_examples=[text for index in self.counter_examples for text in self.splitters[index](cells[index])],
            enabled=not disabled_reason,
            key=cells[self.keys[0]].strip().lstrip("0") if self.keys else "",
        )

    def _collect_questions(self, cells: list[str], answer: str) -> list[str]:
        questions = [text for index in self.questions for text in self.splitters[index](cells[index])]
        if self.titles and not any(map(str.strip, questions)):
            questions = [cells[self.titles[0]]]
        if self.index_columns:
            indexes = [cells[index] for index in self.index_columns]
            indexes += cells[self.named_width :] if self.has_trailing_indexes else []
            questions += iter_index_questions(indexes, cells[self.questions[0]], answer)
        return questions

    def _extract_answer(self, cells: list[str]) -> str:
        for index in self.answers:
            answer = cells[index]
            if answer.strip() and answer not in _SPREADSHEET_ERRORS:
                if "##" in self.header[index]:
                    return self._combine_answers(answer, cells)
                return answer.replace("\\n", "\n") if self.escapes_newlines else answer
        return ""

    def _combine_answers(self, answers: str, cells: list[str]) -> str:
        """Join WeKnora's `##`-separated `answers` if the row's send-all flag is set, or else return the first."""
        parts = [part.strip() for part in answers.split("##") if part.strip()] or [""]
        send_all = (cells[index] for index, name in enumerate(self.header) if normalize_header(name) == "是否全部回复")
        if any(cell.strip() and is_enabled(ColumnRole.ENABLED, cell) for cell in send_all):
            return "\n\n".join(parts)
        self.result.ignored_counts["alternative answers"] += len(parts) - 1
        return parts[0]


def _select_splitter(name: str) -> Callable[[str], list[str]]:
    """Return the function that splits a cell of column `name` into questions. A hint in `name` takes precedence."""
    if "##" in name:
        return lambda cell: cell.split("##")
    if _ONE_PER_LINE.search(fold_text(name)):
        return str.splitlines
    if normalize_header(name) in INDEX_COLUMNS:
        return lambda cell: [] if cell.strip().isdigit() else [cell]  # usually the row number
    return _split_list if is_list_column(name) else _split_question


def _split_list(cell: str) -> list[str]:
    return cell.splitlines() if "\n" in cell.strip() and "##" not in cell else _LIST_SEPARATOR.split(cell)


def _split_question(cell: str) -> list[str]:
    """Split at line breaks if all or no lines end in a question mark. Otherwise `cell` is one wrapped question."""
    if "\n" not in cell:
        return _QUESTION_SEPARATOR.split(cell)
    lines = [line.strip() for line in cell.split("\n") if line.strip()]
    return lines if len({line.endswith(QUESTION_MARKS) for line in lines}) == 1 else [cell]


def _check_quoted_lines(
    row: Row, location: SourceLocation, separator: str, min_width: int, result: ParseResult
) -> None:
    """Detect rows that two stray quotes joined into one valid CSV cell: its lines have `min_width` or more fields."""
    multiline_cells = [cell for cell in row.cells if "\n" in cell and separator in cell]
    if not multiline_cells:
        return
    lines = [line for line in separator.join(row.cells).split("\n") if line.strip()]
    is_row = [line.count(separator) >= min_width - 1 for line in lines]
    if not is_row[0] or sum(is_row) * 2 <= len(lines):
        return
    quoted_text = "\n".join(multiline_cells)
    has_question = re.search(rf"[?？] *{re.escape(separator)}", quoted_text)
    # Prose has a space after its commas, and a list has a colon before it.
    is_tabular = all(is_row) and f"{separator} " not in quoted_text and not lines[0].rstrip().endswith((":", "："))
    if has_question or (is_tabular and quoted_text[-1].isdigit()):  # as in 27"
        last_line = row.line_number + sum(cell.count("\n") for cell in row.cells)
        raise UnreadableFileError(
            f"A quotation mark in line {row.line_number} is not closed until line {last_line}, so the rows between "
            "them would become one cell. Remove or double it. If they are one cell, save the file as .xlsx."
        )
    if is_tabular:
        result.add_warning(location, "Check, a quoted cell contains row-like lines, so a quotation mark may be stray")
