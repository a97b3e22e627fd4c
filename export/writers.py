"""Streaming CSV, Excel and JSON Lines writers, and atomic replacement of the output file."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TextIO

from pydantic_core import to_json

from askwell.engine.errors import ValidationError
from askwell.engine.importer.cells import escape_formula
from askwell.engine.text.formatting import escape_control_characters

type Cell = str | int | float | bool | datetime | list[str] | list[int] | None
type TextFormat = Literal["csv", "jsonl"]
type OutputFormat = TextFormat | Literal["xlsx"]

_FORMAT_BY_SUFFIX: dict[str, OutputFormat] = {".csv": "csv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_CSV_NATIVE_TYPES = (int, float, type(None))  # not escaped: a negative number is not a formula


@dataclass(frozen=True)
class OutputTable:
    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]  # iterated once, so it can be a generator
    allow_truncation: bool = True  # if False, text that exceeds an Excel cell raises ValidationError


def detect_output_format(path: Path) -> OutputFormat:
    if output_format := _FORMAT_BY_SUFFIX.get(path.suffix.lower()):
        return output_format
    raise ValidationError(f"Cannot detect the format of {path}. Use the extension .csv, .xlsx or .jsonl.")


def format_cell(cell: Cell) -> str:
    """Return `cell` as a spreadsheet displays it."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, list):
        return ", ".join(map(str, cell))
    return str(cell)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file, in a private directory beside `path`, that replaces `path` if the block succeeds."""
    target_path = path.resolve()  # preserves a symlink at `path`
    if target_path.exists() and not target_path.is_file():
        raise ValidationError(f"Cannot write {path}: it is a directory or a device. Specify a regular file.")
    try:
        with TemporaryDirectory(prefix=".askwell-", dir=target_path.parent) as directory:
            temporary_path = Path(directory) / "output"
            temporary_path.touch(mode=0o600)  # exports contain conversations, and a host's umask may be permissive
            yield temporary_path
            temporary_path.replace(target_path)
    except OSError as error:  # not a StorageError, which the job queue would retry indefinitely
        raise ValidationError(f"Cannot write {path}: {error.strerror}.") from error


def write_table(table: OutputTable, path: Path) -> int:
    """Write `table` in the format of `path`'s extension, and return the row count."""
    output_format = detect_output_format(path)
    with write_atomically(path) as temporary_path:
        if output_format == "xlsx":
            from askwell.export.workbook import write_workbook  # deferred: XlsxWriter is slow to import

            return write_workbook(table, temporary_path)
        encoding = "utf-8-sig" if output_format == "csv" else "utf-8"  # Excel needs a BOM to read CSV as UTF-8
        with temporary_path.open("w", encoding=encoding, newline="") as file:
            return stream_table(table, file, output_format)


def stream_table(table: OutputTable, stream: TextIO, text_format: TextFormat, *, escape_controls: bool = False) -> int:
    """`escape_controls` makes CSV safe for a terminal. JSON is always escaped, since its escapes are lossless."""
    return _write_csv(table, stream, escape_controls) if text_format == "csv" else _write_json_lines(table, stream)


def _write_csv(table: OutputTable, stream: TextIO, escape_controls: bool) -> int:
    def escape_cell(cell: Cell) -> str:
        text = format_cell(cell)
        if not text[:1].isalnum():  # the fast path: a formula never starts with a letter or a digit
            text = escape_formula(text)
        return escape_control_characters(text) if escape_controls and not text.isprintable() else text

    writer = csv.writer(stream)
    writer.writerow(table.columns)
    row_count = 0
    for row in table.rows:
        writer.writerow([cell if type(cell) in _CSV_NATIVE_TYPES else escape_cell(cell) for cell in row])
        row_count += 1
    return row_count


def _write_json_lines(table: OutputTable, stream: TextIO) -> int:
    row_count = 0
    for row in table.rows:
        cells = [str(cell) if type(cell) is datetime else cell for cell in row]
        line = to_json(dict(zip(table.columns, cells, strict=True))).decode()  # several times as fast as `json`
        # JSON escapes every control character below U+0020, which leaves DEL and those outside ASCII.
        stream.write((line if line.isascii() and "\x7f" not in line else escape_control_characters(line)) + "\n")
        row_count += 1
    return row_count
