"""The number formats, hidden rows and columns, and filters of an .xlsx workbook, which calamine does not expose."""

import sys
from collections.abc import Iterator
from functools import cache
from string import ascii_letters, digits
from xml.etree.ElementTree import Element, iterparse

from askwell.engine.importer.readers.workbook.layout import Filter, SheetLayout
from askwell.engine.importer.readers.workbook.number_formats import GENERAL, UNKNOWN_FORMAT, get_format_code
from askwell.engine.importer.readers.workbook.package import Package

_TRUE_VALUES = ("1", "true")


def read_xlsx_layouts(package: Package) -> dict[str, SheetLayout]:
    workbook_part = package.find_workbook_part()
    style_formats = _read_style_formats(package, workbook_part)
    parts = package.map_related_parts(workbook_part)
    return {
        sheet.attrib["name"]: _read_layout(package, parts[relationship_id], style_formats)
        for sheet in package.parse_part(workbook_part).iterfind("{*}sheets/{*}sheet")
        for attribute, relationship_id in sheet.items()
        if attribute.endswith("}id") and sheet.get("state", "visible") == "visible"
    }


def _read_style_formats(package: Package, workbook_part: str) -> dict[str, str]:
    """Format codes by a cell's `s` attribute."""
    style_formats = {"0": GENERAL}
    for part_name in package.find_related_parts(workbook_part, "styles"):
        styles = package.parse_part(part_name)
        custom_formats = {
            int(element.attrib["numFmtId"]): element.get("formatCode") or GENERAL
            for element in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            style_formats[str(index)] = get_format_code(int(style.get("numFmtId", 0)), custom_formats)
    return style_formats


def _read_layout(package: Package, part_name: str, style_formats: dict[str, str]) -> SheetLayout:
    layout, row_index = SheetLayout(), -1
    with package.open_part(part_name) as part:
        for _, element in iterparse(part):
            tag = _get_local_name(element.tag)
            if tag == "row":
                row_index = int(element.get("r", row_index + 2)) - 1
                layout.set_row_formats(row_index, _iter_cell_formats(element, style_formats))
                if _is_hidden(element, "ht", "customHeight"):
                    layout.hidden_rows.add(row_index)
                element.clear()
            elif tag == "col" and _is_hidden(element, "width", "customWidth"):
                layout.hide_columns(int(element.attrib["min"]) - 1, int(element.attrib["max"]) - 1)
    tables = map(package.parse_part, package.find_related_parts(part_name, "table"))
    for root in (element, *tables):  # the last element to end is the root
        layout.filters += map(_parse_filter, root.iterfind("{*}autoFilter[@ref]"))
    return layout


def _iter_cell_formats(row: Element, style_formats: dict[str, str]) -> Iterator[tuple[int, str]]:
    column_index = -1
    for cell in row:
        reference = cell.get("r")
        column_index = _parse_column(reference.rstrip(digits)) if reference else column_index + 1
        if len(cell):
            yield column_index, style_formats.get(cell.get("s", "0"), UNKNOWN_FORMAT)


def _is_hidden(element: Element, size_attribute: str, custom_attribute: str) -> bool:
    has_no_size = element.get(custom_attribute) in _TRUE_VALUES and float(element.get(size_attribute, 1)) == 0
    return has_no_size or element.get("hidden") in _TRUE_VALUES


def _parse_filter(auto_filter: Element) -> Filter:
    corners = auto_filter.attrib["ref"].replace("$", "").split(":")
    first_column = _parse_column(corners[0].rstrip(digits))
    header_number, last_number = (corner.lstrip(ascii_letters) for corner in (corners[0], corners[-1]))
    row_indexes = range(int(header_number or 1), int(last_number or sys.maxsize))  # "A:C" has no row numbers
    accepted_values = {}
    for column in auto_filter.iterfind("{*}filterColumn"):
        for criterion in column:
            if _get_local_name(criterion.tag) != "filters" or any("val" not in value.attrib for value in criterion):
                return Filter(row_indexes)
            values = {value.attrib["val"].strip().casefold() for value in criterion}
            blank = {""} if criterion.get("blank") in _TRUE_VALUES else set()
            accepted_values[first_column + int(column.attrib["colId"])] = values | blank
    return Filter(row_indexes, accepted_values)


@cache
def _parse_column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


@cache
def _get_local_name(tag: str) -> str:
    return tag.rpartition("}")[2]
