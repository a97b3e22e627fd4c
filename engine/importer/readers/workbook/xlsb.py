"""The number formats, hidden rows and columns, and filters of an .xlsb workbook, as [MS-XLSB] defines them."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from struct import unpack_from
from typing import IO

from askwell.engine.importer.readers.workbook.layout import Filter, SheetLayout
from askwell.engine.importer.readers.workbook.number_formats import GENERAL, get_format_code
from askwell.engine.importer.readers.workbook.package import Package

_CELL_RECORDS = range(2, 12)  # cells with a value or a formula
_STYLE_INDEX_MASK = 0xFFFFFF
_HIDDEN_ROW_FLAG = 0x1000
_HIDDEN_COLUMN_FLAG = 0x1


class _RecordType(IntEnum):
    ROW = 0
    NUMBER_FORMAT = 44
    STYLE = 47
    COLUMNS = 60
    SHEET = 156
    BEGIN_FILTER = 161
    BEGIN_FILTER_COLUMN = 163
    BEGIN_CELL_STYLES = 617


def read_xlsb_layouts(package: Package) -> dict[str, SheetLayout]:
    workbook_part = package.find_workbook_part()
    style_formats = _read_style_formats(package, package.find_related_parts(workbook_part, "styles"))
    parts = package.map_related_parts(workbook_part)
    layouts = {}
    for record_type, data in _iter_records(package, [workbook_part]):
        if record_type == _RecordType.SHEET:
            relationship_id, name_offset = _unpack_string(data, 8)
            name, _ = _unpack_string(data, name_offset)
            layouts[name] = _read_layout(package, parts[relationship_id], style_formats)
    return layouts


def _read_style_formats(package: Package, part_names: Sequence[str]) -> list[str]:
    custom_formats: dict[int, str] = {}
    style_formats: list[str] = []
    for record_type, data in _iter_records(package, part_names):
        if record_type == _RecordType.NUMBER_FORMAT:
            custom_formats[unpack_from("<H", data)[0]], _ = _unpack_string(data, 2)
        elif record_type == _RecordType.BEGIN_CELL_STYLES:
            style_formats.clear()  # the earlier ones are named styles, which cells do not refer to
        elif record_type == _RecordType.STYLE:
            style_formats.append(get_format_code(unpack_from("<H", data, 2)[0], custom_formats))
    return style_formats or [GENERAL]


def _read_layout(package: Package, part_name: str, style_formats: Sequence[str]) -> SheetLayout:
    layout, row_index, filter_rows = SheetLayout(), 0, range(0)
    formats: list[tuple[int, str]] = []
    for record_type, data in _iter_records(package, [part_name, *package.find_related_parts(part_name, "table")]):
        if record_type in _CELL_RECORDS:
            column_index, style = unpack_from("<II", data)
            formats.append((column_index, style_formats[style & _STYLE_INDEX_MASK]))
        elif record_type == _RecordType.ROW:
            layout.set_row_formats(row_index, formats)
            formats.clear()
            row_index, flags = unpack_from("<I6xH", data)
            if flags & _HIDDEN_ROW_FLAG:
                layout.hidden_rows.add(row_index)
        elif record_type == _RecordType.COLUMNS:
            first_index, last_index, flags = unpack_from("<II8xH", data)
            if flags & _HIDDEN_COLUMN_FLAG:
                layout.hide_columns(first_index, last_index)
        elif record_type == _RecordType.BEGIN_FILTER:
            header_index, last_index = unpack_from("<II", data)
            filter_rows = range(header_index + 1, last_index + 1)
        elif record_type == _RecordType.BEGIN_FILTER_COLUMN:
            layout.filters.append(Filter(filter_rows))
    layout.set_row_formats(row_index, formats)
    return layout


def _iter_records(package: Package, part_names: Sequence[str]) -> Iterator[tuple[int, bytes]]:
    for part_name in part_names:
        with package.open_part(part_name) as part:
            while (record_type := _read_varint(part)) is not None:
                yield record_type, part.read(_read_varint(part) or 0)


def _read_varint(part: IO[bytes]) -> int | None:
    """An integer of up to four bytes, with seven bits in each. None at the end of `part`."""
    value = 0
    for shift in range(0, 28, 7):
        if not (byte := part.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value


def _unpack_string(data: bytes, offset: int) -> tuple[str, int]:
    """A length-prefixed UTF-16 string, and the offset after it."""
    start = offset + 4
    end = start + 2 * unpack_from("<I", data, offset)[0]
    return data[start:end].decode("utf-16-le"), end
