"""CSV and TSV."""

import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import islice, pairwise
from pathlib import Path
from types import ModuleType

from askwell.engine.importer.readers.decoding import open_text
from askwell.engine.importer.readers.row import HEADER_SEARCH_ROW_COUNT, Row, iter_nonempty_rows
from askwell.engine.importer.readers.sheet import find_header_index, read_sheet
from askwell.engine.importer.readers.table import InputTable
from askwell.engine.importer.results import ColumnSelection, ParseResult, UnreadableFileError

_SEPARATORS = "\t,;|，"
_SAMPLE_LENGTH = 200_000
_MAX_CELL_LENGTH = 1_000_000  # ignored columns, such as an answer's HTML, can be long
_MAX_LINE_LENGTH = 2 * _MAX_CELL_LENGTH
_OPEN_CELL = re.compile(r'"(?:[^"]|"")*+')
_CELL_END = re.compile(r'(?:[^"]|"")*+"')


def _load_private_csv_module() -> ModuleType:
    """Create a second instance of `_csv`. Its field size limit is module state, so the host's limit is unaffected."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_MAX_CELL_LENGTH)
    return module


_csv = _load_private_csv_module()


def read_delimited(path: Path, result: ParseResult) -> None:
    text = open_text(path, result)
    separator = _detect_separator(text.read(_SAMPLE_LENGTH), result.column_selection)
    # QnA Maker and AnyQ write tab-separated cells without quoting, even those that start with a quotation mark.
    quoting = separator != "\t" or _is_well_quoted(text) or _has_multiline_cell(text)
    rows = _iter_rows(text, separator, quoting=quoting)
    read_sheet(InputTable("", rows, separator=separator if quoting else ""), result)


def _detect_separator(sample: str, selection: ColumnSelection) -> str:
    """Return the separator that yields a known header, or else the most rows of equal width."""
    scores = {}
    for separator in _SEPARATORS:
        rows = _csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        first_rows = list(islice(iter_nonempty_rows(Row(0, cells) for cells in rows), HEADER_SEARCH_ROW_COUNT))
        if find_header_index(first_rows, selection) is not None:
            return separator
        widths = Counter(len(row.cells) for row in first_rows if len(row.cells) > 1)
        scores[separator] = max(widths.values(), default=0)
    return max(scores, key=scores.__getitem__)


def _is_well_quoted(text: io.TextIOWrapper) -> bool:
    try:
        deque(_iter_rows(text, "\t", quoting=True), maxlen=0)
    except UnreadableFileError:
        return False
    return True


def _has_multiline_cell(text: io.TextIOWrapper) -> bool:
    """Whether a line ends inside quotes and the next is not a complete row, so that the file needs quoting."""
    return any(
        _OPEN_CELL.fullmatch(row.cells[-1]) and (len(next_row.cells) == 1 or _CELL_END.fullmatch(next_row.cells[0]))
        for row, next_row in pairwise(iter_nonempty_rows(_iter_rows(text, "\t", quoting=False)))
    )


def _iter_lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(_MAX_LINE_LENGTH):
        if len(line) == _MAX_LINE_LENGTH:
            raise UnreadableFileError(f"It has a line of over {_MAX_LINE_LENGTH:,} characters, so it is not a table.")
        yield line


def _iter_rows(text: io.TextIOWrapper, separator: str, *, quoting: bool) -> Iterator[Row]:
    text.seek(0)
    number, line_number = 0, 1
    quote = '"' if quoting else None
    reader = _csv.reader(_iter_lines(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number > 1 or not "".join(cells).lower().startswith("sep="):
                yield Row(number, cells, line_number=line_number)
            line_number = reader.line_num + 1
    except _csv.Error as error:
        cause = "a cell that is too long" if "limit" in str(error) else "a quotation mark that is not closed or doubled"
        raise UnreadableFileError(
            f"Row {number + 1} has {cause}, in or after line {line_number}. "
            "Correct it, or save the file from a spreadsheet."
        ) from None
