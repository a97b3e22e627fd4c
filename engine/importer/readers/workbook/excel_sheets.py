"""Excel sheets: calamine's cell values, rendered with each sheet's `SheetLayout`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from askwell.engine.importer.readers.row import Row
from askwell.engine.importer.readers.workbook.layout import CellFormats, RenderedSheet, SheetLayout
from askwell.engine.importer.readers.workbook.number_formats import CellValue, render_general, render_value


def read_excel_sheets(path: Path, read_layouts: Callable[[], Mapping[str, SheetLayout]]) -> Iterator[RenderedSheet]:
    with path.open("rb") as file:  # opened by content, since a renamed .xls is still a workbook
        workbook = CalamineWorkbook.from_filelike(file)
    layouts = read_layouts()  # after calamine, whose error messages are more specific
    for metadata in workbook.sheets_metadata:
        if metadata.visible != SheetVisibleEnum.Visible:
            yield RenderedSheet(metadata.name, is_hidden=True)
        elif metadata.typ == SheetTypeEnum.WorkSheet:
            sheet, layout = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True), layouts[metadata.name]
            yield RenderedSheet(metadata.name, False, _iter_rows(sheet, layout), sorted(layout.hidden_columns))


def _iter_rows(sheet: CalamineSheet, layout: SheetLayout) -> Iterator[Row]:
    first_row, first_column = sheet.start or (0, 0)
    grid = cast(list[list[CellValue | CellError]], sheet.to_python(skip_empty_area=True, preserve_errors=True))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        # Fill down only: a vertically merged answer applies to each row, but a horizontally merged title is one cell.
        row, column = top - first_row, left - first_column
        if 0 <= row < len(grid) and 0 <= column < len(grid[row]):
            merged_format = tuple(cell for cell in layout.formats.get(top, ()) if cell[0] == left)
            for row_index, values in enumerate(grid[row + 1 : bottom - first_row + 1], top + 1):
                values[column] = grid[row][column]
                layout.set_row_formats(row_index, layout.formats.get(row_index, ()) + merged_format)
    for row_index, values in enumerate(grid, first_row):
        if values.count("") < len(values):
            while values[-1] == "":
                values.pop()
            cells, unrendered = _render_cells([*[""] * first_column, *values], layout.formats.get(row_index, ()))
            yield Row(row_index + 1, cells, unrendered, layout.get_visibility(row_index, cells))


def _render_cells(values: Sequence[CellValue | CellError], formats: CellFormats) -> tuple[list[str], list[int]]:
    """Return the text of each cell, and the indexes of cells with an error or an unformatted value."""
    format_codes = dict(formats)
    cells, unrendered = [], []
    for index, value in enumerate(values):
        if isinstance(value, CellError):
            cells.append(value.value)
            unrendered.append(index)
        elif index not in format_codes or (isinstance(value, str) and not value.strip()):
            cells.append(render_general(value))
        elif (text := render_value(value, format_codes[index])) is not None:
            cells.append(text)
        else:
            cells.append(render_general(value))
            unrendered.append(index)
    return cells, unrendered
