"""Importing and re-importing documents, through the worker process and the database."""

from pathlib import PurePosixPath
from zipfile import ZipFile

import pytest

from askwell.engine.errors import InputFileError, ValidationError
from askwell.engine.importer.documents.models import DocumentInput
from askwell.engine.importer.documents.pages import is_supported_page, parse_page
from askwell.engine.importer.documents.worker import ConversionWorker
from askwell.engine.importer.formats import Format
from askwell.engine.importer.importer import import_files, import_pages
from askwell.engine.importer.results import ParseResult, UnreadableFileError
from askwell.engine.knowledge.editing import add_question, update_answer, update_entry
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.models import Entry
from askwell.engine.knowledge.repository import list_entries
from askwell.export.knowledge import build_knowledge_table
from askwell.export.writers import write_table
from tests.importer.test_document_formats import create_pdf

BASE_URL = "https://example.com/docs/"
BACKUP = "Copy the data directory to another disk every night, and keep at least seven of those copies."
RESTORE = "Stop the server, replace its files with the newest snapshot, and then start the server once more."


def format_page(*sections):
    return "# Guide\n" + "".join(f"## {heading}\n{text}\n" for heading, text in sections)


@pytest.fixture
def get_entries(database):
    def get_entries():
        with database.read() as connection:
            return {entry.id: entry for entry in list_entries(connection)}

    return get_entries


@pytest.fixture
def import_page(import_content):
    def import_page(*sections, **options):
        return import_content(format_page(*sections), "guide.md", **options)

    return import_page


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    "sections",
    [
        [("Snapshots", BACKUP), ("Restore", RESTORE)],
        [("Backup", "Use the new button."), ("Restore", RESTORE)],
        [("Snapshots", BACKUP.replace("seven", "ten")), ("Restore", RESTORE)],
        [("Restore", BACKUP), ("Recovery", RESTORE)],
    ],
    ids=["renamed", "rewritten", "renamed and edited", "title reused"],
)
def test_a_changed_and_moved_section_keeps_its_id_and_edits(database, import_page, get_entries, sections, replace):
    import_page(("Backup", BACKUP), ("Restore", RESTORE))
    add_question(database, 1, "how do I save my data", author="admin")
    add_question(database, 1, "lost my disk", author="admin", asker="slack:U1")
    update_answer(database, 2, "Call us.", author="admin")
    report = import_page(("Overview", "New text."), *reversed(sections), replace=replace)
    backup, restore, _ = get_entries().values()
    assert backup.all_questions == (f"Guide › {sections[0][0]}", "how do I save my data", "lost my disk")
    assert (backup.answer, backup.is_section) == (sections[0][1], True)
    assert (restore.questions, restore.answer) == ((f"Guide › {sections[1][0]}",), "Call us.")
    assert not restore.is_section
    assert (report.added_count, report.removed_count, report.missing) == (1, 0, ())


def test_a_removed_section_returns_with_its_taught_questions(database, import_page, get_entries):
    import_page(("Backup", BACKUP), ("Restore", RESTORE))
    add_question(database, 1, "how do I save my data", author="admin")
    assert len(import_page(("Restore", RESTORE)).missing) == 1
    import_page(("Restore", RESTORE), ("Prices", "Ten dollars."), replace=True)
    assert list(get_entries()) == [2, 3]
    import_page(("Backup", BACKUP), ("Restore", RESTORE))
    assert get_entries()[1].questions == ("Guide › Backup", "how do I save my data")


def test_edits_and_undo_keep_the_source_url(database, import_page, get_entries):
    import_page(("Backup", BACKUP), base_url=BASE_URL)
    original = get_entries()[1]
    assert (original.source_url, original.is_section) == (f"{BASE_URL}guide#backup", True)
    edited = update_entry(database, 1, answer="Call us.", author="admin").entry
    assert (edited.source_url, edited.is_section) == (original.source_url, False)
    undo_change(database, author="admin")
    assert get_entries()[1] == original


def test_a_markdown_faq_that_becomes_a_page_keeps_its_ids(import_content, get_entries):
    import_content("# Guide\n## Pay?\nCard\n## Fax\nNo\n", "guide.md")
    import_content("# Guide\n## Fax\nNo\n## Pay?\nCard\n", "guide.md", base_url=BASE_URL)
    assert [entry.questions for entry in get_entries().values()] == [("Guide › Pay?", "Pay?"), ("Guide › Fax",)]


def test_a_version_stored_before_format_0006_loads():
    entry = Entry.from_json('[1, "faq", ["Card", ["pay?"], [], true], [], false, ["Cash", ["pay?"], [], true]]')
    assert (entry.source_url, entry.is_section, entry.imported.answer) == (None, False, "Cash")


def test_files_with_the_same_headings_stay_separate(database, write_file, get_entries):
    directory = write_file("docs/README.md", "# About\nText").parent
    for name in ("desktop", "mobile"):
        write_file(f"docs/{name}/guide.md", format_page(("Backup", BACKUP)))
    write_file("docs/requirements.md", "Two cores.")
    write_file("docs/versions.csv", "Version,Runtime,Date\n1,2,3\n")
    report = import_files(database, directory, author="admin")
    titles = ["desktop › Guide › Backup", "mobile › Guide › Backup", "requirements"]
    assert [entry.title for entry in get_entries().values()] == titles
    assert '  Not carried over: "README.md"' in report.format_lines()
    assert import_files(database, directory, author="admin").change_id is None


def test_pages_with_the_same_heading_are_matched_by_url(database, get_entries):
    def import_site(texts, **options):
        pages = [parse_page(f"# Help\n{text}".encode(), f"{BASE_URL}{name}.md") for name, text in texts.items()]
        import_pages(database, pages, source="site", author="sync", replace=True, **options)

    import_site({"a": "One", "b": "One", "c": "Three"})
    update_answer(database, 1, "Edited", author="admin")
    import_site({"d": "Four", "b": "Two", "a": "Five"}, retained_urls=[f"{BASE_URL}c.md"])
    assert [entry.answer for entry in get_entries().values()] == ["Edited", "Two", "Three", "Four"]


@pytest.mark.parametrize("output_format", ["csv", "jsonl"])
def test_an_export_round_trips_section_fields(database, import_page, get_entries, tmp_path, output_format):
    import_page(("Backup", BACKUP), ("Tags", "Write &lt;b&gt;bold&lt;/b&gt;."), base_url=BASE_URL)
    entries, path = get_entries(), tmp_path / f"export.{output_format}"
    with database.read() as connection:
        write_table(build_knowledge_table(connection, output_format), path)
    undo_change(database, author="admin")
    assert not import_files(database, path, author="admin").warnings
    assert get_entries() == entries


def test_an_archive_of_mixed_documents(database, tmp_path, get_entries):
    with ZipFile(tmp_path / "docs.zip", "w") as archive:
        archive.writestr("docs/faq.rst", "Help\n====\n\n.. include:: parts/pay.rst\n")
        archive.writestr("docs/parts/pay.rst", "Pay?\n----\n\nCard\n")
        archive.writestr("docs/fax.html", '<meta charset="gbk"><h1>传真</h1>没有'.encode("gbk"))
        archive.writestr("docs/scan.pdf", create_pdf("0 0 612 792 re f"))
    report = import_files(database, tmp_path / "docs.zip", author="admin", base_url=BASE_URL)
    assert [(entry.title, entry.answer, entry.source_url) for entry in get_entries().values()] == [
        ("Help › Pay?", "Card", f"{BASE_URL}faq.html#pay"),
        ("传真", "没有", f"{BASE_URL}fax.html"),
    ]
    assert any("scan.pdf: refused. It is a scanned PDF" in line for line in report.format_lines())


@pytest.mark.parametrize(("name", "size"), [("b.pdf", 10), ("b.rst", 2_000_001)])
def test_one_unreadable_document_aborts_the_import(database, write_file, get_entries, name, size):
    write_file("docs/a.md", format_page(("Backup", BACKUP)))
    with pytest.raises(InputFileError, match=f"Cannot import {name}. It is (damaged|larger than 2 MB)"):
        import_files(database, write_file(f"docs/{name}", b"x" * size).parent, author="admin")
    assert get_entries() == {}


def test_the_worker_times_out():
    document = DocumentInput(b"word\n\n" * 300_000, Format.RST, PurePosixPath("a.rst"))
    with ConversionWorker(timeout_seconds=0.05) as worker, pytest.raises(UnreadableFileError, match="timed out"):
        worker.parse_document(document, ParseResult("a.rst", "docs"))


@pytest.mark.parametrize("base_url", ["example.com", "https://user:secret@example.com/", "https://example.com/?a=1"])
def test_an_invalid_base_url_is_refused_without_being_quoted(import_page, base_url):
    with pytest.raises(ValidationError, match="base_url must be") as error:
        import_page(("Backup", BACKUP), base_url=base_url)
    assert "secret" not in str(error.value)


def test_page_support_follows_the_content_type_and_then_the_extension():
    assert is_supported_page(f"{BASE_URL}a.png", "text/html; charset=utf-8")
    assert is_supported_page(f"{BASE_URL}a.pdf?download=1", "application/octet-stream")
    assert not is_supported_page(f"{BASE_URL}a.html", "image/png")
    assert not is_supported_page(f"{BASE_URL}robots.txt", "text/plain")
