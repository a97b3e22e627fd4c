"""One row of a CSV file or a sheet."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

HEADER_SEARCH_ROW_COUNT = 30  # non-empty rows


class Visibility(IntEnum):
    VISIBLE = 0
    HIDDEN = 1
    FILTERED = 2


class Row(NamedTuple):
    number: int  # 1-based, as in a spreadsheet
    cells: list[str]
    unrendered: Sequence[int] = ()  # the indexes of workbook cells whose displayed text is not known
    visibility: Visibility = Visibility.VISIBLE
    line_number: int = 0  # where the row starts in a text file


def iter_nonempty_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row.cells).strip())
