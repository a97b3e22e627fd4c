from pathlib import Path

import pytest

from askwell.engine.database.upgrade import open_database
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import add_question, update_entry, upsert_entry
from askwell.engine.knowledge.repository import list_entries
from askwell.export.knowledge import build_knowledge_table
from askwell.export.writers import detect_output_format, write_table

EDGE_CASE_ENTRIES = {
    "=cmd?": '=SUM(A1)\nsay "hi",\tthen 😀',
    "'-quoted": "'=already quoted",
    "007": "007",
    "one | two ## three\nfour": "12:30",
    "Is it true?": "TRUE",
    "Same answer, own entry": "From 9 to 5.",
}


def load_entries(database):
    with database.read() as connection:
        return list(list_entries(connection))


def export_knowledge(database, path):
    with database.read() as connection:
        write_table(build_knowledge_table(connection, detect_output_format(path)), path)


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".jsonl"])
def test_export_and_import_round_trip(database, faq, tmp_path, extension):
    for question, answer in EDGE_CASE_ENTRIES.items():
        upsert_entry(database, question, answer, author="terminal")
    update_entry(database, 2, author="terminal", enabled=False, add_counter_examples=["Where is my refund?"])
    add_question(database, 1, "an asker's own words", author="terminal", asker="telegram:42")
    original_entries, path = load_entries(database), Path(f"knowledge{extension}")
    export_knowledge(database, path)

    assert import_files(database, [path], author="terminal", replace=True).change_id is None
    assert load_entries(database) == original_entries

    other_database = open_database(f"sqlite:///{tmp_path / 'other.db'}")
    import_files(other_database, [path], author="terminal")
    assert load_entries(other_database) == [
        entry._replace(asker_phrasings=(), imported=None) for entry in original_entries
    ]
    other_database.close()


def test_command_prints_one_row_per_phrasing(faq, askwell):
    assert askwell("export", "--knowledge").stdout.decode().splitlines()[:3] == [
        "entry_id,source,question,answer,enabled,counter_example",
        "1,faq,How do I reset my password?,Open Settings and choose Reset.,TRUE,FALSE",
        "1,faq,I forgot my password,Open Settings and choose Reset.,TRUE,FALSE",
    ]
