"""The rows of a CSV file or of one workbook sheet."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from askwell.engine.importer.cells import unescape_formula
from askwell.engine.importer.readers.headers import normalize_header
from askwell.engine.importer.readers.row import Row, Visibility
from askwell.engine.importer.results import SourceLocation
from askwell.engine.text.formatting import format_excerpt


@dataclass(frozen=True)
class InputTable:
    sheet_name: str  # empty for a CSV file
    rows: Iterable[Row]
    hidden_columns: Collection[int] = ()
    separator: str = ""  # set for a CSV file that was parsed with quoting
    header: Sequence[str] = ()  # set by `read_sheet`, which also removes it from `rows`

    @cached_property
    def unit(self) -> str:
        return f"sheet {format_excerpt(self.sheet_name)}, row" if self.sheet_name else "row"

    def get_location(self, row: Row) -> SourceLocation:
        return SourceLocation(self.unit, row.number)

    def has_columns(self, *names: str) -> bool:
        return set(map(normalize_header, names)) <= set(map(normalize_header, self.header))

    def iter_cells(self, *names: str) -> Iterator[tuple[Row, list[str]]]:
        """Yield each row with its cells in the columns `names`. CSV formula escapes are removed."""
        indexes_by_name = {normalize_header(name): index for index, name in reversed(list(enumerate(self.header)))}
        indexes = [indexes_by_name.get(normalize_header(name)) for name in names]
        for row in self.rows:
            cells = [row.cells[index] if index is not None and index < len(row.cells) else "" for index in indexes]
            yield row, [(cell if self.sheet_name else unescape_formula(cell)).strip() for cell in cells]

    def find_exclusion_reason(self, row: Row, used_columns: Collection[int]) -> str | None:
        """Return a reason if `row` is hidden, or has an unrendered cell in `used_columns`."""
        if row.visibility is Visibility.HIDDEN:
            return "the row is hidden"
        for index in row.unrendered:
            if index in used_columns:
                return f"{format_excerpt(self.header[index], 30)} has an error, or a format that cannot be rendered"
        return None
