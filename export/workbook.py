"""A streaming Excel writer. XlsxWriter builds the package, but its cell-by-cell API is too slow for the data rows."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from askwell.engine.errors import ValidationError
from askwell.export.writers import Cell, OutputTable, format_cell

MAX_ROWS_PER_SHEET = 1_048_575  # Excel's limit, minus the header row
MAX_CELL_LENGTH = 32_767  # in UTF-16 code units

_TEXT_COLUMNS = {"question", "answer", "reply", "best_title", "examples", "nearest_entry", "pressed_suggestion"}
_EPOCH, _DAY = datetime(1899, 12, 30), timedelta(days=1)
# XML cannot hold a control character, so Excel writes it as _x0007_, and escapes text that looks like that.
_SPECIAL_CHARACTER = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")
_XML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_DIMENSION = re.compile("<dimension [^>]*>")


class _Template(NamedTuple):
    """A workbook with only header rows, and the indices of its cell styles."""

    parts: dict[str, bytes]
    column_styles: list[int]
    date_style: int


def write_workbook(table: OutputTable, path: Path) -> int:
    """Rows beyond MAX_ROWS_PER_SHEET continue on the next sheet. Temporary files go beside `path`."""
    template, rows = _build_template(table, 1), iter(table.rows)
    sheet_path, row_counts = path.with_name(f"{path.name}.sheet"), list[int]()
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        while (first_rows := list(islice(rows, 1))) or not row_counts:
            sheet_rows = islice(chain(first_rows, rows), MAX_ROWS_PER_SHEET)
            row_counts.append(_write_sheet(sheet_path, sheet_rows, table, template, is_selected=not row_counts))
            archive.write(sheet_path, f"xl/worksheets/sheet{len(row_counts)}.xml")
            sheet_path.unlink()
        for name, content in _build_template(table, len(row_counts)).parts.items():
            if not name.startswith("xl/worksheets/"):
                archive.writestr(name, content)
    return sum(row_counts)


def _build_template(table: OutputTable, sheet_count: int) -> _Template:
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        # "@" is the Text format: Excel does not convert an answer typed as 007 or 9-5 to a number or a date.
        text_format = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        default_format = workbook.add_format({"valign": "top"})
        date_format = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss", "valign": "top"})
        header_format = workbook.add_format({"bold": True, "bottom": 1})
        column_formats = [text_format if name in _TEXT_COLUMNS else default_format for name in table.columns]
        for number in range(1, sheet_count + 1):
            sheet = workbook.add_worksheet(f"{table.name} {number}" if number > 1 else table.name)
            for index, column_format in enumerate(column_formats):
                sheet.set_column(index, index, 44 if column_format is text_format else 19, column_format)
            sheet.write_row(0, 0, table.columns, header_format)
            sheet.write_blank(1, 0, None, date_format)  # an unused format is not saved
            sheet.freeze_panes(1, 0)
    with ZipFile(buffer) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return _Template(parts, [column_format.xf_index for column_format in column_formats], date_format.xf_index)


def _write_sheet(
    path: Path, rows: Iterable[Sequence[Cell]], table: OutputTable, template: _Template, *, is_selected: bool
) -> int:
    xml = _DIMENSION.sub("", template.parts["xl/worksheets/sheet1.xml"].decode())  # optional, and not yet known
    if not is_selected:  # Excel applies an edit to every selected sheet
        xml = xml.replace(' tabSelected="1"', "")
    columns = [(xl_col_to_name(index), style) for index, style in enumerate(template.column_styles)]
    row_number = 1
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(xml[: xml.index("</row>")])
        for row_number, row in enumerate(rows, 2):
            elements = [f'</row><row r="{row_number}">']
            reference = str(row_number)
            for name, (letters, style), cell in zip(table.columns, columns, row, strict=True):
                if cell is None:
                    continue
                if type(cell) is int or (isinstance(cell, float) and math.isfinite(cell)):
                    elements.append(f'<c r="{letters}{reference}" s="{style}"><v>{cell}</v></c>')
                elif type(cell) is bool:
                    elements.append(f'<c r="{letters}{reference}" s="{style}" t="b"><v>{cell:d}</v></c>')
                elif type(cell) is datetime:
                    days = (cell - _EPOCH) / _DAY
                    elements.append(f'<c r="{letters}{reference}" s="{template.date_style}"><v>{days}</v></c>')
                elif text := format_cell(cell):  # an inline string is never a formula or a hyperlink
                    if len(text) > MAX_CELL_LENGTH // 2:
                        text = _truncate_text(text, name, table)
                    elements.append(
                        f'<c r="{letters}{reference}" s="{style}" t="inlineStr">'
                        f'<is><t xml:space="preserve">{_SPECIAL_CHARACTER.sub(_escape_character, text)}</t></is></c>'
                    )
            file.write("".join(elements))
        file.write("</row>" + xml[xml.index("</sheetData>") :])
    return row_number - 1


def _escape_character(match: re.Match[str]) -> str:
    return _XML_ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"


def _truncate_text(text: str, column: str, table: OutputTable) -> str:
    truncated = text.encode("utf-16-le")[: 2 * MAX_CELL_LENGTH].decode("utf-16-le", errors="ignore")
    if truncated != text and not table.allow_truncation:
        raise ValidationError(
            f"The {column} that starts {text[:30]!r} is too long for an Excel cell. Export to .csv or .jsonl."
        )
    return truncated
