"""A different path is a different source, unless the admin names one."""

import pytest

from askwell.engine.errors import ConflictError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.repository import list_entries

SHOP = "question,answer\nWhat are your hours?,8 to 8.\nDo you deliver?,Yes.\n"
HR = "question,answer\nWhat are your hours?,9 to 5.\n"


def get_answers_by_source(database):
    with database.read() as connection:
        return [(entry.source, entry.content.answer) for entry in list_entries(connection)]


def test_files_with_one_name_are_separate_sources_and_each_updates_its_own(any_database, write_file):
    for name, content in [("shop/faq.csv", SHOP), ("hr/faq.csv", HR), ("hr/faq.csv", HR.replace("5", "6"))]:
        import_files(any_database, [write_file(name, content)], author="terminal", replace=True)
    assert get_answers_by_source(any_database) == [("faq", "8 to 8."), ("faq", "Yes."), ("hr/faq", "9 to 6.")]


def test_directories_with_one_name_are_separate_sources_within_one_import(database, tmp_path):
    for parent, content in [("desktop", SHOP), ("mobile", HR)]:
        (tmp_path / parent / "faq").mkdir(parents=True)
        (tmp_path / parent / "faq" / "page.csv").write_text(content)
    import_files(database, [tmp_path / "desktop/faq", tmp_path / "mobile/faq"], author="terminal")
    assert get_answers_by_source(database) == [("faq", "8 to 8."), ("faq", "Yes."), ("mobile/faq", "9 to 5.")]


def test_an_explicit_source_is_recorded_for_its_path(database, import_content):
    import_content(SHOP, "shop/faq.csv")
    import_content(HR, "moved/faq.csv", source="faq")
    import_content(HR.replace("5", "6"), "moved/faq.csv")
    assert get_answers_by_source(database) == [("faq", "9 to 6."), ("faq", "Yes.")]


def test_a_source_with_no_path_is_updated_only_by_a_file_that_resembles_it(database, import_content):
    import_content(SHOP, "upload/faq.csv", uploaded=True)
    with pytest.raises(ConflictError, match='--source "faq"'):
        import_content(HR, "hr/faq.csv")
    import_content(SHOP.replace("Yes.", "No."), "shop/faq.csv")
    import_content(HR, "hr/faq.csv")
    assert get_answers_by_source(database) == [("faq", "8 to 8."), ("faq", "No."), ("hr/faq", "9 to 5.")]


def test_a_file_named_taught_never_replaces_taught_entries(database, import_content):
    import_content(SHOP, "hr/taught.csv", replace=True)
    assert {source for source, _ in get_answers_by_source(database)} == {"hr/taught"}


def test_a_knowledge_export_is_not_recorded_as_the_path_of_a_source(database, import_content):
    import_content("entry_id,source,question,answer\n1,faq,What are your hours?,9 to 5.\n", "backup/faq.csv")
    import_content(HR + "Who runs payroll?,Finance.\n", "hr/faq.csv")
    assert get_answers_by_source(database) == [("faq", "9 to 5."), ("faq", "Finance.")]
