"""Conversion of tables to lists. A chat has no tables, and its proportional font cannot align columns."""

from collections.abc import Iterator

from turbohtml import Element, Node

from askwell.engine.importer.documents.dom import HEADINGS, build_element, get_text, list_child_elements
from askwell.engine.importer.readers.headers import get_role
from askwell.engine.importer.readers.roles import ColumnRole
from askwell.engine.importer.results import UnreadableFileError

MAX_TABLES = 10_000
MAX_CELLS = 500_000
_MAX_COLUMN_SPAN = 100

type Row = dict[int, Element]  # cells by column index; a merged cell is in each position that it covers


def check_table_count(root: Element) -> None:
    if len(root.select("table")) > MAX_TABLES:
        raise UnreadableFileError(f"It has more than {MAX_TABLES:,} tables. Split it.")


def convert_tables(root: Element) -> None:
    """Write each row as a list item, with each value after its column's name."""
    check_table_count(root)
    for table in reversed(root.select("table")):
        rows = list(_iter_rows(table))
        captions = [build_element("p", caption.children) for caption in list_child_elements(table, "caption")]
        if len(rows) < 2 or all(len(row) < 2 for row in rows) or table.select_one(HEADINGS):  # a layout table
            cells = dict.fromkeys(cell for row in rows for cell in row.values())
            blocks = [build_element("div", cell.children) for cell in cells]
        else:
            header_count = _count_header_rows(rows)
            names = _join_column_names(rows[:header_count])
            blocks = [_build_faq(rows[header_count:], names) or _build_list(rows[header_count:], names)]
        table.replace_with(build_element("div", [*captions, *blocks]))


def _iter_rows(table: Element) -> Iterator[Row]:
    groups = [table, *list_child_elements(table, "thead", "tbody", "tfoot")]
    merged: dict[int, tuple[Element, int]] = {}  # by column index, with the index of the first row after the cell
    cell_count = 0
    for row_index, row_element in enumerate(row for group in groups for row in list_child_elements(group, "tr")):
        row = {column: cell for column, (cell, end_index) in merged.items() if row_index < end_index}
        column = 0
        for cell in list_child_elements(row_element, "th", "td"):
            for _ in range(min(_parse_span(cell, "colspan"), _MAX_COLUMN_SPAN)):
                while column in row:
                    column += 1
                row[column], merged[column] = cell, (cell, row_index + _parse_span(cell, "rowspan"))
        if (cell_count := cell_count + len(row)) > MAX_CELLS:
            raise UnreadableFileError(f"It has a table of more than {MAX_CELLS:,} cells. Split it.")
        yield dict(sorted(row.items()))


def _parse_span(cell: Element, attribute: str) -> int:
    value = cell.attr(attribute) or ""
    return max(int(value), 1) if value.isdecimal() and len(value) < 6 else 1


def _count_header_rows(rows: list[Row]) -> int:
    def is_header(cell: Element) -> bool:
        return cell.tag == "th" or get_text(cell) == " ".join(map(get_text, cell.select("b, strong")))

    return next((index for index, row in enumerate(rows) if not all(map(is_header, row.values()))), 1)


def _join_column_names(header_rows: list[Row]) -> dict[int, str]:
    columns = {column for row in header_rows for column in row}
    texts = {column: [get_text(row[column]) for row in header_rows if column in row] for column in columns}
    return {column: " ".join(dict.fromkeys(filter(None, parts))) for column, parts in texts.items()}


def _build_faq(rows: list[Row], names: dict[int, str]) -> Element | None:
    """Convert a table with only question, answer and id columns to a definition list, whose terms start sections."""
    columns = {get_role(name): column for column, name in names.items() if name}
    if columns.keys() - {ColumnRole.KEY} != {ColumnRole.QUESTION, ColumnRole.ANSWER} or len(columns) < len(names):
        return None
    faq = Element("dl")
    for row in rows:
        for tag, role in (("dt", ColumnRole.QUESTION), ("dd", ColumnRole.ANSWER)):
            cell = row.get(columns[role])
            faq.append(element := Element(tag, {"data-question": ""} if tag == "dt" else {}))
            element.set_inner_html(cell.inner_html if cell else "")
    return faq


def _build_list(rows: list[Row], names: dict[int, str]) -> Element:
    items = (_build_item(row, names) for row in rows)
    return build_element("ul", (item for item in items if item.children))


def _build_item(row: Row, names: dict[int, str]) -> Element:
    children: list[Node | str] = []
    first_columns = {cell: column for column, cell in reversed(row.items())}
    for column, cell in row.items():
        if first_columns[cell] == column and (get_text(cell) or cell.select_one("img")):
            value = Element("div" if cell.select_one("pre, ul, ol") else "span")
            value.set_inner_html(cell.inner_html.replace("</p>", "</p> ").strip())  # a merged cell is copied
            if value.tag == "span":
                value.strip_tags("p, div").set_inner_html(value.inner_html.strip())
            separator = ("; " if names else " — ") if children else ""
            children += [separator + (f"{name.rstrip(':：')}: " if (name := names.get(column)) else ""), value]
    return build_element("li", children)
