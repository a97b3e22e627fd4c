"""Importing a file again: stable ids, missing entries, admins' edits, previews and undo."""

import random

import pytest
from sqlalchemy import select, update

from askwell.engine.conversations.repository import insert_log_row
from askwell.engine.database.tables.knowledge import ChangeRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.database.upgrade import open_database
from askwell.engine.errors import ValidationError
from askwell.engine.importer.cells import escape_formula, unescape_formula
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge import snapshot
from askwell.engine.knowledge.editing import add_question, delete_entry, update_answer, update_entry, upsert_entry
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.repository import list_entries, load_active_entries
from askwell.engine.results import AnswerResult
from askwell.export.knowledge import build_knowledge_table
from askwell.export.writers import detect_output_format, write_table

ADMIN = {"author": "telegram:42"}
FAQ = "question,answer\npay?,Card\nhours?,9-5\ncash?,Card\nship?,Daily\n"
STORED = {1: ("Card", "pay?", "cash?"), 2: ("9-5", "hours?"), 3: ("Daily", "ship?")}


def test_reimporting_the_same_file_creates_no_change(import_content, get_stored_entries):
    assert import_content(FAQ).change_id == 1
    assert import_content(FAQ).change_id is None
    assert get_stored_entries() == STORED


def test_one_changed_row_updates_only_its_entry(any_database, write_file):
    first = import_files(any_database, [write_file("faq.csv", FAQ)], **ADMIN)
    report = import_files(any_database, [write_file("faq.csv", FAQ.replace("9-5", "9-6"))], **ADMIN)
    assert report.format_lines()[-3:] == [
        "Changed: 1",
        '  #2 "hours?": answer',
        "Imported as change 2: 0 entries added, 1 changed, 0 removed, 2 unchanged.",
    ]
    with any_database.read() as connection:
        assert snapshot.find_changed_entry_ids(connection, first.change_id) == [2]


def test_a_dry_run_reports_the_same_and_saves_nothing(any_database, write_file):
    path = write_file("faq.csv", FAQ + "Hours,Always\n")
    preview = import_files(any_database, [path], dry_run=True, **ADMIN)
    with any_database.read() as connection:
        assert (snapshot.get_current_revision(connection).number, load_active_entries(connection)) == (0, [])
    assert preview.change_id is None
    assert preview.format_lines()[:-1] == import_files(any_database, [path], **ADMIN).format_lines()[:-1]
    assert preview.format_lines()[-3:-1] == ["Questions with more than one answer, all kept: 1", '  "hours?" in #2, #4']


def test_ids_survive_reordering_rewording_and_swapped_answers(import_content, get_stored_entries):
    import_content(FAQ)
    import_content("question,answer\nnew?,Yes\nship?,9-5\nhours?,Daily\nHow do I pay?,Card\n", replace=True)
    assert get_stored_entries() == {
        1: ("Card", "How do I pay?"),
        2: ("Daily", "hours?"),
        3: ("9-5", "ship?"),
        4: ("Yes", "new?"),
    }


def test_missing_entries_are_reported_and_removed_only_with_replace(import_content, get_stored_entries):
    import_content(FAQ)
    import_content("question,answer\nfax?,No\n", "other.csv")
    shorter = "question,answer\npay?,Card\nhours?,9-5\n"
    assert [entry.content.questions for entry in import_content(shorter).missing] == [("cash?",), ("ship?",)]
    assert get_stored_entries() == STORED | {4: ("No", "fax?")}
    assert not import_content(shorter, replace=True).missing
    assert get_stored_entries() == {1: ("Card", "pay?"), 2: ("9-5", "hours?"), 4: ("No", "fax?")}
    import_content(FAQ)
    assert get_stored_entries() == STORED | {4: ("No", "fax?")}


def test_a_question_given_another_answer_moves_and_never_keeps_the_old_one(import_content, get_stored_entries):
    import_content(FAQ)
    assert not import_content("question,answer\npay?,Card\nhours?,9-5\ncash?,No\nship?,9-5\n").missing
    assert get_stored_entries() == {1: ("Card", "pay?"), 2: ("9-5", "hours?", "ship?"), 4: ("No", "cash?")}


def test_admin_edits_take_precedence_and_conflicts_are_reported(database, import_content, get_stored_entries):
    import_content(FAQ)
    add_question(database, 1, "ways to pay?", **ADMIN)
    update_answer(database, 2, "9-6", **ADMIN)
    delete_entry(database, 3, **ADMIN)
    upsert_entry(database, "fax?", "No", **ADMIN)
    newer = FAQ.replace("Card", "Card or cash").replace("9-5", "8-4") + "Fax,Yes\n"
    for _ in range(2):
        assert import_content(newer, replace=True).plan.conflicts == [
            '"Fax" keeps the answer that an admin gave it in #4',
            '#2 "hours?" keeps its edited answer "9-6"; the file has "8-4"',
            '#3 "ship?" was deleted by an admin, and stays deleted',
        ]
        assert get_stored_entries() == {
            1: ("Card or cash", "pay?", "cash?", "ways to pay?"),
            2: ("9-6", "hours?"),
            4: ("No", "fax?"),
        }
    import_content(FAQ, overwrite=True)
    assert get_stored_entries() == STORED | {4: ("No", "fax?")}


def test_an_edit_is_cleared_once_the_file_matches_it(database, import_content, get_stored_entries):
    import_content(FAQ)
    update_answer(database, 2, "9-6", **ADMIN)
    assert not import_content(FAQ.replace("9-5", "9-6")).plan.conflicts
    import_content(FAQ.replace("9-5", "9-7"))
    assert get_stored_entries()[2] == ("9-7", "hours?")


def test_replace_keeps_an_edited_entry_and_a_moved_question_stays_moved(database, import_content, get_stored_entries):
    import_content(FAQ)
    add_question(database, 3, "cash?", **ADMIN)
    report = import_content("question,answer\npay?,Card\ncash?,Card\n", replace=True)
    assert get_stored_entries() == {1: ("Card", "pay?"), 3: ("Daily", "ship?", "cash?")}
    assert len(report.plan.conflicts) == 2


def test_any_import_can_be_undone(database, import_content, get_stored_entries):
    first = import_content(FAQ)
    second = import_content("question,answer\npay?,Cash\nnew?,Yes\n", replace=True)
    upsert_entry(database, "fax?", "No", **ADMIN)
    undo_change(database, change_id=second.change_id, **ADMIN)
    assert get_stored_entries() == STORED | {5: ("No", "fax?")}
    update_answer(database, 2, "9-6", **ADMIN)
    assert undo_change(database, change_id=first.change_id, **ADMIN).kept_entry_ids == (2,)
    assert get_stored_entries() == {2: ("9-6", "hours?"), 5: ("No", "fax?")}


def test_overlap_with_another_source_is_reported(import_content):
    import_content(FAQ)
    assert (
        import_content(FAQ, "faq (1).csv", dry_run=True)
        .format_lines()[-2]
        .startswith('The source "faq" has 4 questions')
    )
    assert import_content(FAQ, "faq (1).csv", source="faq").change_id is None


def test_changed_confirmed_answers_are_reported(database, import_content):
    import_content(FAQ)
    reactions = {
        "when open": {"entry_id": 2, "vote": 1},
        "dispatch": {"pressed_entry_id": 3},
        "cash?": {"entry_id": 1, "vote": 1},
        "visa": {"entry_id": 1, "vote": 1},
        "till when": {"entry_id": 2, "vote": -1},
    }
    with database.write() as connection:
        for text, reaction in reactions.items():
            id_ = insert_log_row(
                connection, AnswerResult(text), platform="slack", chat_id="C", user_id="U", reply="", latency_ms=1
            )
            connection.execute(update(ConversationLogRow).where(ConversationLogRow.id == id_).values(reaction))
    assert import_content(
        "question,answer\npay?,Card\nhours?,9-6\ncash?,No\n", replace=True
    ).review.changed_confirmations == [
        '"when open" now gets "9-6" from #2',
        '"dispatch" lost its answer, #3',
        '"cash?" now gets "No" from #4',
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_an_export_round_trips(database, import_content, get_stored_entries, tmp_path, name):
    def load_entries(source_database):
        with source_database.read() as connection:
            return [
                entry._replace(imported=None) for entry in list_entries(connection)
            ]  # the merge base is not exported

    import_content(FAQ)
    upsert_entry(database, "=1+1 | 2?\nreally?", '=SUM(A1)\n"quoted"\t😀 \\n _x000D_', **ADMIN)
    upsert_entry(database, "'-5", "Card", **ADMIN)
    update_entry(database, 2, answer="007", add_counter_examples=["@hours of fun"], enabled=False, **ADMIN)
    delete_entry(database, 3, **ADMIN)
    path, before = tmp_path / name, load_entries(database)
    with database.read() as connection:
        write_table(build_knowledge_table(connection, detect_output_format(path)), path)

    assert import_files(database, [path], replace=True, **ADMIN).change_id is None
    empty = open_database(f"sqlite:///{tmp_path / 'empty.db'}")
    for _ in range(2):
        import_files(empty, [path], **ADMIN)
        assert load_entries(empty) == before
    empty.close()
    import_content(FAQ)
    assert get_stored_entries()[2] == ("007", "hours?")


def test_formula_escaping_is_reversible_and_leaves_no_formula():
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices("'=+-@ \t\ra", k=generator.randrange(5)))
        assert unescape_formula(escape_formula(text)) == text
        assert not escape_formula(text).lstrip().startswith(("=", "+", "-", "@"))


def test_random_imports_converge_and_are_undone_in_reverse_order(database, import_content, get_stored_entries):
    generator, states = random.Random(0), []
    for _ in range(40):
        pairs = {
            (f"q{generator.randrange(8)}", f"a{generator.randrange(6)}"): None for _ in range(generator.randint(1, 8))
        }
        text, replace, before = (
            "q,a\n" + "\n".join(map(",".join, pairs)),
            generator.random() < 0.5,
            get_stored_entries(),
        )
        if import_content(text, replace=replace).change_id:
            states.append(before)
        stored_pairs = {
            (question, answer) for answer, *questions in get_stored_entries().values() for question in questions
        }
        assert stored_pairs == set(pairs) if replace else stored_pairs >= set(pairs)
        assert import_content(text, replace=replace).change_id is None
    for expected in reversed(states):
        undo_change(database, **ADMIN)
        assert get_stored_entries() == expected


def test_the_report_has_counts_and_warnings(database, import_content, write_file):
    import_content(FAQ + "fax?,No\n")
    path = write_file("faq.csv", "question,answer\npay?,Card\ncash?,Card\nhours?,9-6\nnew?,Yes\nwhy?,\n,So\n")
    report = import_files(database, str(path), replace=True, **ADMIN)
    assert (report.added_count, report.updated_count, report.removed_count, report.unchanged_count) == (1, 1, 2, 1)
    assert (report.change_id, report.skipped_count) == (2, 2)
    assert report.warnings == ("faq.csv: Skipped, no answer: row 6", "faq.csv: Skipped, no question: row 7")
    assert import_files(database, [str(path)], **ADMIN).change_id is None
    with pytest.raises(ValidationError, match="paths is empty"):
        import_files(database, [], **ADMIN)


def test_the_idempotency_key_is_stored_with_the_change(database, import_content):
    report = import_content(FAQ, idempotency_key="job-1")
    with database.read() as connection:
        assert connection.scalar(select(ChangeRow.id).where(ChangeRow.idempotency_key == "job-1")) == report.change_id
