import pytest
import xlsxwriter

from askwell.engine.importer.importer import import_files
from askwell.engine.importer.loader import load_files
from askwell.engine.importer.matching import group_records
from askwell.engine.importer.results import ColumnSelection
from askwell.engine.knowledge.repository import list_entries
from askwell.engine.progress import ignore_progress


@pytest.fixture
def write_file(tmp_path):
    """Write text, bytes, or a workbook given as {sheet: rows}."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, dict):
            with xlsxwriter.Workbook(path) as workbook:
                for title, rows in content.items():
                    sheet = workbook.add_worksheet(title)
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read_entries():
    """Parse a file or directory into a list of enabled (answer, question, ...) tuples, without a database."""

    def read_entries(path, **selection):
        files = load_files([path], None, None, ColumnSelection(**selection), ignore_progress)
        records = group_records(record for file in files for record in file.records)
        return [(record.content.answer, *record.content.questions) for record in records if record.content.enabled]

    return read_entries


@pytest.fixture
def import_content(database, write_file):
    def import_content(content, name="faq.csv", **options):
        return import_files(database, [write_file(name, content)], author="terminal", **options)

    return import_content


@pytest.fixture
def get_stored_entries(database):
    """Return the stored entries as {id: (answer, question, ...)}."""

    def get_stored_entries():
        with database.read() as connection:
            return {entry.id: (entry.content.answer, *entry.content.questions) for entry in list_entries(connection)}

    return get_stored_entries


@pytest.fixture
def read_warnings():
    """Return the warnings for a file or directory as {text: row or line numbers}."""

    def read_warnings(path, **selection):
        files = load_files([path], None, None, ColumnSelection(**selection), ignore_progress)
        return {text: numbers for file in files for (text, _), numbers in file.warnings.items()}

    return read_warnings
