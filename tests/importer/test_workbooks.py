"""Number formats, hidden rows and columns, and filters, in each workbook format.

The files in fixtures/ are the workbook of `write_sample_workbook`, saved as .xls and .ods by LibreOffice 7.4 and as
.xlsb by formulon 0.18. That library writes no filter, so the records of the one in "Filtered" were appended.
"""

import random
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
import xlsxwriter

from askwell.engine.errors import InputFileError
from askwell.engine.importer.loader import load_files
from askwell.engine.importer.readers.row import Visibility
from askwell.engine.importer.readers.workbook.child import read_sheets
from askwell.engine.importer.readers.workbook.number_formats import get_format_code, render_general, render_value
from askwell.engine.importer.results import ColumnSelection
from askwell.engine.progress import ignore_progress

FIXTURES = Path(__file__).with_name("fixtures")
FORMATTED_ANSWERS = [
    (0.15, "0%", "15%"),
    (7, "000", "007"),
    (19.9, '"$"0.00', "$19.90"),
    (20, '0" kg"', "20 kg"),
    (25 / 3, "0.00", "8.33"),
    (date(2027, 3, 1), "mmm yyyy", "Mar 2027"),
    (date(2027, 3, 2), 'yyyy"年"m"月"d"日"', "2027年3月2日"),
    (time(9, 30), "hh:mm", "09:30"),
    (1.5, "[h]:mm", "36:00"),
    (13800138000, "General", "13800138000"),
]


def write_sample_workbook(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet("Formats")
        sheet.write_row("A1", ["question", "answer", "reply"])
        sheet.set_column("C:C", options={"hidden": True})
        for index, (value, format_code, _) in enumerate(FORMATTED_ANSWERS, 1):
            sheet.write_row(index, 0, [f"value {index}?", None, "STAFF10"])
            sheet.write(index, 1, value, workbook.add_format({"num_format": format_code}))
        sheet.write_row("A12", ["staff code?", "STAFF40"])
        sheet.set_row(11, options={"hidden": True})
        sheet.write_column("A13", ["pay?", "cash?"])
        sheet.merge_range("B13:B14", "By  card.\nOr cash.")
        sheet.write_comment("A13", "STAFF20")
        sheet.autofilter("A1:B14")  # without criteria, it hides nothing

        sheet = workbook.add_worksheet("Filtered")
        sheet.write_row("A1", ["question", "answer", "topic"])
        sheet.write_row("A2", ["when?", "Daily", "Shipping"])
        sheet.write_row("A3", ["refund?", "Yes", "Billing"])
        sheet.write_row("A5", ["below the filter?", "STAFF50"])
        sheet.autofilter("A1:C3")
        sheet.filter_column_list("C", ["Shipping"])
        for index in 2, 4:
            sheet.set_row(index, options={"hidden": True})

        sheet = workbook.add_worksheet("Old")
        sheet.write_row("A1", ["question", "answer"])
        sheet.write_row("A2", ["fax?", "STAFF60"])
        sheet.hide()
    return path


def read_rows(path):
    """The rows of all sheets, without the child process."""
    return [row for sheet in read_sheets(path) for row in sheet.rows]


@pytest.fixture
def write_sheet(tmp_path):
    """Write a workbook of one sheet, which `customise(workbook, sheet)` can change."""

    def write_sheet(rows, customize, **options):
        with xlsxwriter.Workbook(tmp_path / "faq.xlsx", options) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            customize(workbook, sheet)
        return tmp_path / "faq.xlsx"

    return write_sheet


@pytest.mark.parametrize("extension", ["xlsx", "xls", "xlsb", "ods"])
def test_only_visible_workbook_content_is_enabled(tmp_path, extension):
    path = write_sample_workbook(tmp_path / "a.xlsx") if extension == "xlsx" else FIXTURES / f"sample.{extension}"
    (result,) = load_files([path], None, None, ColumnSelection(), ignore_progress)
    contents = [record.content for record in result.records]
    expected = [text for _, _, text in FORMATTED_ANSWERS] + ["By  card.\nOr cash."] * 2 + ["Daily", "Yes"]
    assert [content.answer for content in contents if content.enabled] == expected
    assert [content.answer for content in contents if not content.enabled] == ["STAFF40", "STAFF50"]
    assert contents[11].questions == ("pay?",)
    assert result.warnings == {
        ("Disabled, so stored but never sent, since the row is hidden", 'sheet "Formats", row'): [12],
        ("Enabled, since only a filter hides it", 'sheet "Filtered", row'): [3],
        ("Disabled, so stored but never sent, since the row is hidden", 'sheet "Filtered", row'): [5],
    }
    assert {'hidden column "reply"', 'hidden sheet "Old"'} <= result.ignored_counts.keys()


@pytest.mark.parametrize(
    ("value", "format_code", "expected"),
    [
        (1234.5, get_format_code(44, {}), "$1,234.50"),
        (-5, "0.00_);[Red](0.00)", "(5.00)"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (5, "[$-409]0.00", "5.00"),
        (8005551234, "[<=9999999]###-####;(###) ###-####", "(800) 555-1234"),
        (1.5, "# ?/?", "1 1/2"),
        (date(2027, 3, 1), "dd.mm.yyyy", "01.03.2027"),
        (date(2027, 3, 1), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 1, 2027"),
        (date(2027, 3, 1), get_format_code(14, {}), "2027-03-01"),
        (date(2027, 3, 1), get_format_code(31, {}), "2027年3月1日"),
        (date(2027, 3, 1), "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2027-03-01"),
        (datetime(2027, 3, 1, 23, 59, 45), "d/m h:mm", "1/3 23:59"),
        (timedelta(hours=30, seconds=50), "[h]:mm", "30:00"),
        ("12", '"No. "@', "No. 12"),
        ("on request", "[$-407]d. mmmm yyyy;@", "on request"),
        ("STAFF40", ";;;", None),
        (date(2027, 3, 1), "[$-407]d. mmmm yyyy", None),
        (date(2027, 3, 1), "[$-804]aaaa", None),
        (123, "[DBNum2]General", None),
        (12345678901, "000.000.000-00", None),
        (-3, '[=1]"day";0" days"', None),
        (-5, "yyyy", None),
        (1e10, "yyyy", None),
        (5, get_format_code(99, {}), None),
    ],
)
def test_a_value_is_rendered_as_excel_shows_it_or_not_at_all(value, format_code, expected):
    assert render_value(value, format_code) == expected


def test_random_numbers_and_dates_match_pythons_formatting():
    generator = random.Random(0)
    for _ in range(300):
        number = Decimal(generator.randrange(10**9)).scaleb(-generator.randrange(5))
        rounded = number.quantize(Decimal("0.01"), ROUND_HALF_UP)
        assert render_value(float(number), '"$"#,##0.00') == f"${rounded:,}"
        assert render_general(float(int(number))) == str(int(number))
        timestamp = datetime(1950, 1, 1) + timedelta(seconds=generator.randrange(3 * 10**9))
        assert render_value(timestamp, "d.mm.yyyy hh:mm") == f"{timestamp.day}.{timestamp:%m.%Y %H:%M}"


def test_a_row_with_an_unrendered_cell_is_disabled_if_that_cell_is_used(write_sheet, read_warnings):
    def customize(workbook, sheet):
        numerals = workbook.add_format({"num_format": "[DBNum2]General"})
        sheet.write("B2", 123, numerals)
        sheet.write("D3", 123, numerals)
        sheet.write_formula("C4", "=NA()", None, "#N/A")

    rows = [["question", "answer", "status", "views"], ["fee?"], ["pay?", "Card"], ["fax?", "No"]]
    reason = "Disabled, so stored but never sent, since {} has an error, or a format that cannot be rendered"
    assert read_warnings(write_sheet(rows, customize)) == {
        reason.format('"answer"'): [2],
        reason.format('"status"'): [4],
    }


def test_dates_of_the_1904_system(write_sheet):
    def customize(workbook, sheet):
        sheet.write("A1", date(2027, 3, 1), workbook.add_format({"num_format": "d mmm yyyy"}))

    rows = read_rows(write_sheet([], customize, date_1904=True))
    assert rows[0].cells == ["1 Mar 2027"]


def test_a_hidden_row_that_matches_the_filter_is_not_marked_filtered(write_sheet):
    def customize(_, sheet):
        sheet.autofilter("A1:A3")
        sheet.filter_column_list("A", ["Shipping"])
        sheet.set_row(1, options={"hidden": True})
        sheet.set_row(2, options={"hidden": True})

    rows = read_rows(write_sheet([["topic"], ["shipping"], ["Billing"]], customize))
    assert [row.visibility for row in rows] == [Visibility.VISIBLE, Visibility.HIDDEN, Visibility.FILTERED]


def test_an_excel_table_filter_is_detected(write_sheet, tmp_path):
    def customize(_, sheet):
        sheet.add_table("A1:A3", {"columns": [{"header": "views"}]})
        sheet.set_row(2, options={"hidden": True})

    criterion = b'><filterColumn colId="0"><top10 val="1"/></filterColumn></autoFilter>'
    path = write_sheet([["views"], [9], [1]], customize)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "filtered.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'Filter ref="A1:A3"/>', b'Filter ref="A:A"' + criterion))
    rows = read_rows(tmp_path / "filtered.xlsx")
    assert rows[2].visibility is Visibility.FILTERED


def test_a_hidden_answer_column_is_read_only_when_named(write_sheet, read_entries):
    def hide_columns(_, sheet):
        sheet.set_column("B:C", options={"hidden": True})

    path = write_sheet([["question", "answer", "enabled"], ["pay?", "Card"], ["fax?", "No", "no"]], hide_columns)
    with pytest.raises(InputFileError, match=r"is hidden.*--answer-column"):
        read_entries(path)
    assert read_entries(path, answer="answer") == [("Card", "pay?")]


@pytest.mark.parametrize(
    "rows",
    [
        [["question", "answer", "log_ids"], ["code?", "STAFF40", "log:1"], ["pay?", "Card", "log:2"]],
        [["text", "conversation"], ["code?", "a"], ["STAFF40", "a"], ["pay?", "a"], ["Card", "a"]],
    ],
    ids=["to-do sheet", "dialogue"],
)
def test_a_hidden_row_of_another_layout_is_skipped(write_sheet, rows):
    hidden_index = next(index for index, row in enumerate(rows) if "STAFF40" in row)
    path = write_sheet(rows, lambda _, sheet: sheet.set_row(hidden_index, options={"hidden": True}))
    (result,) = load_files([path], None, None, ColumnSelection(), ignore_progress)
    assert [row.answer for row in result.todo_rows or [record.content for record in result.records]] == ["Card"]
    assert result.warnings["Skipped, the row is hidden", 'sheet "Sheet1", row'] == [hidden_index + 1]


def test_ods_repeats_and_values_without_text(tmp_path):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    content = f"""<office:document-content {namespaces}><table:table table:name="FAQ">
        <table:table-row table:number-rows-repeated="1000000">
            <table:table-cell table:number-columns-repeated="16384"/></table:table-row>
        <table:table-row table:number-rows-repeated="2">
            <table:table-cell table:number-columns-repeated="2"><text:p>a<text:s text:c="2"/>b</text:p>
            </table:table-cell><table:table-cell office:value-type="percentage" office:value="0.15"/>
        </table:table-row></table:table></office:document-content>"""
    with zipfile.ZipFile(tmp_path / "faq.ods", "w") as archive:
        archive.writestr("content.xml", content)
    rows = read_rows(tmp_path / "faq.ods")
    assert [row[:3] for row in rows] == [(number, ["a  b", "a  b", "0.15"], [2]) for number in (1000001, 1000002)]
