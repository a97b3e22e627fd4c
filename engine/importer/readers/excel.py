"""Excel and OpenDocument workbooks."""

import json
import subprocess
from itertools import islice
from pathlib import Path

from askwell.engine.importer.child_process import build_child_command, build_child_environment
from askwell.engine.importer.formats import SYNONYMS_NAME
from askwell.engine.importer.readers.headers import normalize_header
from askwell.engine.importer.readers.row import HEADER_SEARCH_ROW_COUNT, Row, Visibility
from askwell.engine.importer.readers.sheet import UnknownColumnsError, find_header_index, read_sheet
from askwell.engine.importer.readers.table import InputTable
from askwell.engine.importer.readers.word_lists import read_synonym_lines
from askwell.engine.importer.results import NoEntriesError, ParseResult, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt

_TIMEOUT_SECONDS = 120
_CHILD_MODULE = "askwell.engine.importer.readers.workbook.child"
_SETTINGS_HEADER = ["key", "value"]  # QnA Maker's


def read_excel(path: Path, result: ParseResult) -> None:
    sheets = _load_visible_sheets(path, result)
    if not sheets:
        raise NoEntriesError("Its sheets are empty.")
    samples = [list(islice(sheet.rows, HEADER_SEARCH_ROW_COUNT)) for sheet in sheets]
    header_flags = [find_header_index(sample, result.column_selection) is not None for sample in samples]
    errors = []
    for sheet, (first_row, *_), has_header in zip(sheets, samples, header_flags, strict=True):
        label = f"sheet {format_excerpt(sheet.sheet_name)}"
        if not has_header and _is_synonym_sheet(path, sheet, first_row):
            _read_synonym_sheet(sheet, result)
        elif not has_header and list(map(normalize_header, first_row.cells)) == _SETTINGS_HEADER:
            result.ignored_counts[f"{label} (it contains settings)"] = 1
        else:
            try:
                # If another sheet has a header, two unlabeled text columns are more likely notes than a FAQ.
                read_sheet(sheet, result, needs_header=any(header_flags))
            except UnknownColumnsError as error:
                errors.append(error)
                result.ignored_counts[f"{label} (it has no visible question and answer columns)"] = 1
    if errors and not result.layouts:
        raise errors[0]


def _is_synonym_sheet(path: Path, sheet: InputTable, first_row: Row) -> bool:
    has_synonyms_header = any(SYNONYMS_NAME.fullmatch(cell.strip()) for cell in first_row.cells)
    return has_synonyms_header or any(SYNONYMS_NAME.search(name) for name in (path.stem, sheet.sheet_name))


def _read_synonym_sheet(sheet: InputTable, result: ParseResult) -> None:
    lines = []
    for row in sheet.rows:
        if reason := sheet.find_exclusion_reason(row, ()):
            result.report_skipped(sheet.get_location(row), reason)
        else:  # the trailing tab prevents a single phrase from being split at its spaces
            line = "".join(f"{cell}\t" for index, cell in enumerate(row.cells) if index not in sheet.hidden_columns)
            lines.append((sheet.get_location(row), line))
    read_synonym_lines(lines, result)


def _load_visible_sheets(path: Path, result: ParseResult) -> list[InputTable]:
    """Parse in a subprocess, because one stray cell can require gigabytes, and a failed allocation aborts."""
    try:
        child = subprocess.run(
            [*build_child_command(_CHILD_MODULE), str(path)],
            env=build_child_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UnreadableFileError(f"Reading it timed out after {_TIMEOUT_SECONDS} seconds. Save it as CSV.") from None
    if child.returncode != 0:
        raise UnreadableFileError(
            "It is damaged or too large. Look for a stray cell far from the table (Ctrl+End), or save it as CSV."
        )
    sheets: list[InputTable] = []
    rows: list[Row] = []  # of the last sheet
    for line in child.stdout.splitlines():
        match json.loads(line):
            case {"error": cause}:
                raise UnreadableFileError(
                    f"It is damaged, locked with a password, or not a workbook ({format_excerpt(cause, 80)}). "
                    "Save it again as .xlsx or CSV."
                )
            case {"name": name, "is_hidden": True}:
                result.ignored_counts[f"hidden sheet {format_excerpt(name)}"] = 1
            case {"name": name, "hidden_columns": hidden_columns}:
                rows = []
                sheets.append(InputTable(name, rows, frozenset(hidden_columns)))
            case {"rows": batch}:
                for number, cells, unrendered, visibility, _ in batch:
                    rows.append(Row(number, cells, unrendered, Visibility(visibility)))
    return [sheet for sheet in sheets if sheet.rows]
