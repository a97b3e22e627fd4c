"""Importing a filled-in to-do sheet."""

import pytest

from askwell.engine.conversations.repository import insert_log_row
from askwell.engine.importer.columns import format_log_ids, parse_log_ids
from askwell.engine.importer.queries import iter_unanswered_rows
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.results import AnswerResult

HEADER = "question,answer,times,examples,unknown_keywords,nearest_entry,pressed_suggestion,log_ids\n"
UNANSWERED_QUESTIONS = ["gift wrap?", "wrap my gift, I am Ann", "GIFT WRAP", "open when", "lol", "dogs?", "visa ok"]


@pytest.fixture(autouse=True)
def log_unanswered_questions(database, import_content):
    import_content("question,answer\npay?,Card\nhours?,9-5\n")
    with database.write() as connection:
        for text in UNANSWERED_QUESTIONS:
            insert_log_row(
                connection, AnswerResult(text), platform="slack", chat_id="C", user_id="U", reply="", latency_ms=1
            )


def list_unresolved_questions(database):
    with database.read() as connection:
        return [log_row.question for log_row in iter_unanswered_rows(connection)]


def get_asker_phrasings(database, entry_id):
    with database.read() as connection:
        return tuple(phrasing.text for phrasing in get_entry(connection, entry_id).asker_phrasings)


def test_answers_ids_and_ignores_resolve_log_rows_until_undone(database, import_content, get_stored_entries):
    sheet = HEADER + (
        'Do you wrap gifts?,\'=Yes,3,"gift wrap?\nwrap my gift, I am Ann",,,,log:1-2\n'
        "open when,#2,1,,,,,log:4\nlol,忽略,1,,,,,log:5\n"
        "dogs?,,1,,,,,log:6\nvisa ok,1,1,,,#1 pay?,,log:7\n"
    )
    import_content(sheet, "todo.csv", replace=True)
    assert get_stored_entries() == {1: ("Card", "pay?"), 2: ("9-5", "hours?"), 3: ("=Yes", "Do you wrap gifts?")}
    assert [get_asker_phrasings(database, id_) for id_ in (1, 2, 3)] == [
        ("visa ok",),
        ("open when",),
        tuple(UNANSWERED_QUESTIONS[:2]),
    ]
    assert list_unresolved_questions(database) == ["dogs?"]
    assert import_content(sheet, "todo.csv").change_id is None
    undo_change(database, author="terminal")
    assert (list_unresolved_questions(database), len(get_stored_entries()), get_asker_phrasings(database, 2)) == (
        UNANSWERED_QUESTIONS,
        2,
        (),
    )


def test_a_sheet_only_adds_and_invalid_rows_stay_unresolved(database, import_content, get_stored_entries):
    sheet = HEADER + "Hours,Always,1,,,,,log:4\nlol,#99,1,,,,,log:5\ndogs?,2,1,,,#1 pay?,,log:6\n"
    report = "\n".join(import_content(sheet, "todo.csv").format_lines())
    assert get_stored_entries() == {1: ("Card", "pay?"), 2: ("9-5", "hours?"), 3: ("2", "dogs?")}
    assert "only adds (edit that entry): row 2" in report
    assert "no enabled entry #99: row 3" in report
    assert "a bare number" in report
    assert {"open when", "lol"} < set(list_unresolved_questions(database))


def test_rows_with_the_same_answer_are_one_entry(import_content, get_stored_entries):
    import_content(HEADER + "gift wrap?,Yes,1,,,,,log:1\ndogs?,Yes,1,,,,,log:6\n", "todo.csv")
    assert get_stored_entries()[3] == ("Yes", "gift wrap?", "dogs?")


def test_askers_phrasings_survive_a_new_version_of_the_file(database, import_content):
    import_content(HEADER + "open when,#2,1,,,,,log:4\n", "todo.csv")
    assert not import_content("question,answer\nhours?,9-6\n", replace=True).plan.conflicts
    assert get_asker_phrasings(database, 2) == ("open when",)


def test_log_ids_are_written_as_ranges_and_read_back():
    assert format_log_ids([16, 3, 15, 8, 17]) == "log:3 8 15-17"
    assert [id_ for ids in parse_log_ids("log:3 8 15-17") for id_ in ids] == [3, 8, 15, 16, 17]
