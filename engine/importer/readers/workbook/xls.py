"""The number formats, hidden rows and columns, and filters of an .xls workbook."""

import sys
from collections.abc import Iterator
from pathlib import Path
from struct import unpack_from

import xlrd

from askwell.engine.importer.readers.workbook.layout import Filter, SheetLayout
from askwell.engine.importer.readers.workbook.number_formats import get_format_code

_END_OF_SHEET_RECORD = 0x0A
_FILTER_MODE_RECORD = 0x9B
_FILTER_RANGE_NAME = "_FilterDatabase"
_EMPTY_CELL_TYPES = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def read_xls_layouts(path: Path) -> dict[str, SheetLayout]:
    with xlrd.open_workbook(path, logfile=sys.stderr, formatting_info=True, on_demand=True, ragged_rows=True) as book:
        # `format_list` contains only the formats that the file defines, without xlrd's built-in ones.
        custom_formats = {entry.format_key: entry.format_str for entry in book.format_list}
        style_formats = [get_format_code(style.format_key, custom_formats) for style in book.xf_list]
        return {sheet.name: _read_layout(sheet, style_formats) for sheet in book}


def _read_layout(sheet: xlrd.sheet.Sheet, style_formats: list[str]) -> SheetLayout:
    layout = SheetLayout(
        hidden_rows={index for index, row in sheet.rowinfo_map.items() if row.hidden},
        hidden_columns={index for index, column in sheet.colinfo_map.items() if column.hidden or not column.width},
        filters=list(_iter_filters(sheet)),
    )
    for row_index, cells in enumerate(sheet.get_rows()):
        filled_cells = ((index, cell) for index, cell in enumerate(cells) if cell.ctype not in _EMPTY_CELL_TYPES)
        layout.set_row_formats(row_index, ((index, style_formats[cell.xf_index]) for index, cell in filled_cells))
    return layout


def _iter_filters(sheet: xlrd.sheet.Sheet) -> Iterator[Filter]:
    for name in sheet.book.name_obj_list:
        if name.name == _FILTER_RANGE_NAME and name.scope == sheet.number and _is_in_filter_mode(sheet):
            _, header_index, end_index, _, _ = name.area2d()
            yield Filter(range(header_index + 1, end_index))


def _is_in_filter_mode(sheet: xlrd.sheet.Sheet) -> bool:
    """xlrd skips the record that distinguishes an active filter from one without criteria."""
    offset: int = sheet.book._sh_abs_posn[sheet.number]
    record_type = 0
    while record_type not in (_FILTER_MODE_RECORD, _END_OF_SHEET_RECORD):
        record_type, length = unpack_from("<HH", sheet.book.mem, offset)
        offset += 4 + length
    return record_type == _FILTER_MODE_RECORD
