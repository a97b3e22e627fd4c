import csv
import json
import os
import random
import stat
import tempfile
import tracemalloc
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from askwell.engine.errors import StorageError, ValidationError
from askwell.engine.importer.cells import unescape_formula
from askwell.export import workbook
from askwell.export.writers import OutputTable, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1", '=HYPERLINK("http://example.com")']
EXTENSIONS = [".csv", ".xlsx", ".jsonl"]


def build_text_table(texts, **options):
    return OutputTable("Texts", ["text"], ([text] for text in texts), **options)


def read_texts(path):
    if path.suffix == ".xlsx":
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        return [text for (text,) in sheet.to_python()[1:]]
    with path.open(encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".csv":
            return [unescape_formula(row["text"]) for row in csv.DictReader(file)]
        return [json.loads(line)["text"] for line in file]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_random_text_round_trips(extension):
    fragments = [*"=+-@'\",; \t\n\r\x07\x7f\uffff<>&_", "退款", "😀", "007", "http://a.b"]
    fragments += ["<r>", "</r>", "_x000D_", "_x0041"]  # Excel's rich text and escapes
    rng = random.Random(1)
    texts = ["".join(rng.choices(fragments, k=rng.randint(1, 6))) for _ in range(500)]
    path = Path(f"texts{extension}")
    assert write_table(build_text_table(texts), path) == 500
    assert read_texts(path) == texts


def test_csv_has_byte_order_mark_and_escapes_formulas():
    write_table(build_text_table(FORMULAS), Path("out.CSV"))
    assert Path("out.CSV").read_bytes().startswith(b"\xef\xbb\xbftext")
    with Path("out.CSV").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [f"'{formula}" for formula in FORMULAS]


def test_excel_preserves_types_and_creates_no_formula_or_hyperlink():
    timestamp = datetime(2026, 3, 1, 9, 30)
    row = [*FORMULAS, "{=1+1}", "http://example.com", -1, 0.5, True, timestamp, ["a", "b"], None]
    write_table(OutputTable("Types", [f"c{index}" for index in range(len(row))], [row]), Path("out.xlsx"))
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in cells] == [*row[:-2], "a, b", None]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_excess_rows_continue_on_next_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS_PER_SHEET", 2)
    write_table(build_text_table("abcde"), Path("out.xlsx"))
    sheets = {sheet.title: [cell.value for cell in sheet["A"]] for sheet in openpyxl.load_workbook("out.xlsx")}
    assert sheets == {"Texts": ["text", "a", "b"], "Texts 2": ["text", "c", "d"], "Texts 3": ["text", "e"]}


def test_oversized_excel_cell_is_truncated_only_if_allowed():
    write_table(build_text_table(["x" * 40_000]), Path("log.xlsx"))
    assert read_texts(Path("log.xlsx")) == ["x" * 32_767]
    with pytest.raises(ValidationError, match="too long for an Excel cell"):
        write_table(build_text_table(["😀" * 20_000], allow_truncation=False), Path("faq.xlsx"))


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_failed_export_preserves_old_file_and_removes_temporary_files(tmp_path, extension):
    def iter_texts_then_fail():
        yield "first"
        raise StorageError("The database is unavailable.")

    path = tmp_path / f"out{extension}"
    path.write_text("last week")
    with pytest.raises(StorageError, match="unavailable"):
        write_table(build_text_table(iter_texts_then_fail()), path)
    assert path.read_text() == "last week"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("out.xls", "Use the extension"), ("missing/out.csv", "No such file"), ("directory.csv", "is a directory")],
)
def test_error_names_unwritable_path(name, expected_message):
    Path("directory.csv").mkdir()
    with pytest.raises(ValidationError, match=expected_message) as exception_info:
        write_table(build_text_table([]), Path(name))
    assert name in str(exception_info.value)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_rows_are_streamed(extension):
    tracemalloc.start()
    write_table(build_text_table(f"{number:>2000}" for number in range(2500)), Path(f"out{extension}"))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2_000_000  # the rows total 5 MB


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_output_has_mode_0600_with_permissive_umask(request, extension):
    previous_umask = os.umask(0)
    request.addfinalizer(lambda: os.umask(previous_umask))
    path = Path(f"out{extension}")
    for _ in ("create", "replace"):
        write_table(build_text_table(["private"]), path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        path.chmod(0o666)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_system_temporary_directory_is_not_used(monkeypatch, tmp_path, extension):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert write_table(build_text_table(["private"]), Path(f"out{extension}")) == 1
