"""Sheet metadata (number formats, visibility and filters), and the rendered sheet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from askwell.engine.importer.readers.row import Row, Visibility
from askwell.engine.importer.readers.workbook.number_formats import is_plain_format

MAX_COLUMN_COUNT = 16_384

type CellFormats = tuple[tuple[int, str], ...]
"""A column index and a format code for each cell of a row that has a number format."""


class RenderedSheet(NamedTuple):
    name: str
    is_hidden: bool
    rows: Iterable[Row] = ()
    hidden_columns: Sequence[int] = ()


class Filter(NamedTuple):
    """An active AutoFilter."""

    row_indexes: range
    # By column index, the case-folded values that stay visible. None if the criteria are not all lists of values.
    accepted_values: Mapping[int, set[str]] | None = None

    def excludes_row(self, row_index: int, cells: Sequence[str]) -> bool:
        if row_index not in self.row_indexes:
            return False
        return self.accepted_values is None or any(
            "".join(cells[column : column + 1]).strip().casefold() not in values
            for column, values in self.accepted_values.items()
        )


@dataclass
class SheetLayout:
    """All indexes start at 0."""

    formats: dict[int, CellFormats] = field(default_factory=dict)  # by row index
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    filters: list[Filter] = field(default_factory=list)
    _distinct_formats: dict[CellFormats, CellFormats] = field(default_factory=dict)

    def set_row_formats(self, row_index: int, formats: Iterable[tuple[int, str]]) -> None:
        if row_formats := tuple(cell for cell in formats if not is_plain_format(cell[1])):
            # Most rows have the same formats, so they share one tuple.
            self.formats[row_index] = self._distinct_formats.setdefault(row_formats, row_formats)

    def hide_columns(self, first_index: int, last_index: int) -> None:
        self.hidden_columns.update(range(first_index, min(last_index + 1, MAX_COLUMN_COUNT)))

    def get_visibility(self, row_index: int, cells: Sequence[str]) -> Visibility:
        """Excel gives filtered rows the same flag as rows that the author hid."""
        if row_index not in self.hidden_rows:
            return Visibility.VISIBLE
        is_filtered = any(row_filter.excludes_row(row_index, cells) for row_filter in self.filters)
        return Visibility.FILTERED if is_filtered else Visibility.HIDDEN
