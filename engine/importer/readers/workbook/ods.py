"""OpenDocument spreadsheets. Their cells store the displayed text, so no number format is applied here."""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from askwell.engine.importer.readers.row import Row, Visibility
from askwell.engine.importer.readers.workbook.layout import MAX_COLUMN_COUNT, RenderedSheet

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_LIBREOFFICE_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_VALUE_ATTRIBUTES = [f"{_OFFICE}{prefix}value" for prefix in ("", "date-", "time-", "boolean-", "string-")]
_SHEET_NAME = re.compile(r"\$?(?:'(?P<quoted>(?:[^']|'')+)'|(?P<bare>[^.']+))\.")
_VISIBILITIES = {"collapse": Visibility.HIDDEN, "filter": Visibility.FILTERED}
_WHITESPACE_ELEMENTS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


class _Cell(NamedTuple):
    text: str
    is_rendered: bool


def read_ods_sheets(content: IO[bytes]) -> Iterator[RenderedSheet]:
    sheets = []
    hidden_styles: set[str] = set()
    builder = _SheetBuilder()
    for _, element in iterparse(content):
        if element.tag == f"{_TABLE}table-row":
            builder.add_row(element)
            element.clear()
        elif element.tag == f"{_TABLE}table-column":
            builder.add_column(element)
        elif element.tag == f"{_STYLE}style" and element.find(f"*[@{_TABLE}display='false']") is not None:
            hidden_styles.add(element.attrib[f"{_STYLE}name"])
        elif element.tag == f"{_TABLE}table":
            is_hidden = element.get(f"{_TABLE}style-name") in hidden_styles
            name = element.get(f"{_TABLE}name", "Sheet")
            sheets.append(RenderedSheet(name, is_hidden, builder.rows, builder.hidden_columns))
            builder = _SheetBuilder()
    unfiltered_names = _find_sheets_without_criteria(element)  # the last element to end is the root
    return (_hide_filtered_rows(sheet) if sheet.name in unfiltered_names else sheet for sheet in sheets)


def _find_sheets_without_criteria(root: Element) -> set[str]:
    """The sheets that have filter ranges, none of them active."""
    active_names, names = set(), set()
    for filter_range in root.iter(f"{_TABLE}database-range"):
        if address := _SHEET_NAME.match(filter_range.get(f"{_TABLE}target-range-address", "")):
            name = address["bare"] or address["quoted"].replace("''", "'")
            names.add(name)
            if filter_range.find(f"{_TABLE}filter") is not None:
                active_names.add(name)
    return names - active_names


def _hide_filtered_rows(sheet: RenderedSheet) -> RenderedSheet:
    """LibreOffice marks each hidden row of an .xlsx filter range as filtered, even if the filter has no criteria."""
    hidden, filtered = Visibility.HIDDEN, Visibility.FILTERED
    rows = [row._replace(visibility=hidden) if row.visibility is filtered else row for row in sheet.rows]
    return sheet._replace(rows=rows)


class _SheetBuilder:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.hidden_columns: list[int] = []
        self._row_count = 0
        self._column_count = 0
        self._merged_cells: dict[int, tuple[int, _Cell]] = {}  # by column index: the last row number, and the cell

    def add_column(self, column: Element) -> None:
        start = self._column_count
        self._column_count = min(start + _get_count(column, "columns-repeated"), MAX_COLUMN_COUNT)
        if column.get(f"{_TABLE}visibility") in _VISIBILITIES:
            self.hidden_columns += range(start, self._column_count)

    def add_row(self, row: Element) -> None:
        first_number = self._row_count + 1
        self._row_count += _get_count(row, "rows-repeated")
        cells = dict(self._iter_cells(row, first_number))
        if cells:
            texts = [cells[index].text if index in cells else "" for index in range(max(cells) + 1)]
            unrendered = [index for index, cell in cells.items() if not cell.is_rendered]
            visibility = _VISIBILITIES.get(row.get(f"{_TABLE}visibility", ""), Visibility.VISIBLE)
            numbers = range(first_number, self._row_count + 1)
            self.rows += (Row(number, texts, unrendered, visibility) for number in numbers)

    def _iter_cells(self, row: Element, row_number: int) -> Iterator[tuple[int, _Cell]]:
        """Yield the non-empty cells with their column indexes, repeating vertically merged cells in each row."""
        self._merged_cells = {index: span for index, span in self._merged_cells.items() if span[0] >= row_number}
        yield from [(index, cell) for index, (_, cell) in self._merged_cells.items()]
        end = 0
        for element in row:
            start, end = end, min(end + _get_count(element, "columns-repeated"), MAX_COLUMN_COUNT)
            if element.tag == f"{_TABLE}table-cell" and (cell := _parse_cell(element)).text:
                if (row_span := _get_count(element, "rows-spanned")) > 1:
                    self._merged_cells[start] = row_number + row_span - 1, cell
                yield from ((index, cell) for index in range(start, end))


def _get_count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))


def _parse_cell(cell: Element) -> _Cell:
    if text := "\n".join("".join(_iter_text(child)) for child in cell if child.tag.startswith(_TEXT)):
        return _Cell(text, cell.get(_LIBREOFFICE_VALUE_TYPE) != "error")
    value = next(filter(None, map(cell.get, _VALUE_ATTRIBUTES)), "")
    return _Cell(value, cell.get(f"{_OFFICE}value-type") == "string" and f"{_TABLE}style-name" not in cell.attrib)


def _iter_text(element: Element) -> Iterator[str]:
    """Elements of other namespaces, such as comments and drawings, are not part of the cell's text."""
    yield _WHITESPACE_ELEMENTS.get(element.tag, "") * int(element.get(f"{_TEXT}c", 1))
    yield element.text or ""
    for child in element:
        if child.tag.startswith(_TEXT):
            yield from _iter_text(child)
        yield child.tail or ""
