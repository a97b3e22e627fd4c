"""`upsert_entry` changes the given question and its paraphrases, and no other question with the same answer."""

import csv

import pytest

from askwell.bots.formatting.edits import format_edit_result
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import add_question, update_answer, update_entry, upsert_entry
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.repository import load_active_entries

ADMIN = {"author": "terminal"}


@pytest.fixture
def import_rows(database, tmp_path):
    def import_rows(*rows):
        with (tmp_path / "faq.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("question", "answer", "similar questions"), *rows])
        import_files(database, [tmp_path / "faq.csv"], **ADMIN)

    return import_rows


def get_answers(database):
    with database.read() as connection:
        return {question: entry.answer for entry in load_active_entries(connection) for question in entry.all_questions}


@pytest.mark.parametrize(
    ("question", "other", "old_answer", "new_answer"),
    [
        ("Can I return sale items?", "Is the cake nut free?", "No.", "Yes."),
        ("Can I return sale items?", "Can I return items bought online?", "No.", "Within a week."),
        ("Can I change my order?", "My order is late", "Please contact support.", "Use the order page."),
        ("Do you offer gift wrap?", "Do you offer a student discount?", "We don't offer that.", "For $2."),
        ("Do you ship to Mexico?", "Do you ship to Brazil?", "We ship only within the US.", "In five days."),
        ("How long does a refund take?", "When will my parcel arrive?", "Within 14 days.", "Within 30 days."),
        ("Any student discounts?", "What is your pricing?", "See the pricing page.", "10% off."),
        ("特价商品能退吗", "蛋糕含坚果吗", "不可以。", "七天内可以退。"),
        ("深圳门店几点开门", "上海门店几点开门", "门店九点开门。", "十点开门。"),
    ],
)
def test_an_unrelated_question_keeps_a_shared_answer(database, import_rows, question, other, old_answer, new_answer):
    import_rows((other, old_answer), (question, old_answer))
    edit = upsert_entry(database, question, new_answer, **ADMIN)
    expected = {question: new_answer, other: old_answer}
    assert get_answers(database) == expected
    assert format_edit_result(edit).endswith(f'Edit it if that is also wrong for:\n  "{other}"')

    import_rows((other, old_answer), (question, old_answer))
    assert get_answers(database) == expected
    undo_change(database, change_id=edit.change_id, **ADMIN)
    assert get_answers(database) == {question: old_answer, other: old_answer}


@pytest.mark.parametrize(
    ("question", "paraphrase", "old_answer"),
    [
        ("How do I reset my password?", "I forgot my password", "Open Settings."),
        ("Can I return sale items?", "Can sale items be returned?", "No."),
        ("How long does delivery take?", "When will my order arrive?", "Delivery of an order needs 3 days."),
        ("怎么修改密码", "密码忘了怎么办", "在设置里修改密码。"),
    ],
)
def test_a_paraphrase_takes_the_new_answer_and_is_listed(database, import_rows, question, paraphrase, old_answer):
    import_rows((question, old_answer), (paraphrase, old_answer))
    edit = upsert_entry(database, question, "New.", **ADMIN)
    assert get_answers(database) == {question: "New.", paraphrase: "New."}
    assert format_edit_result(edit) == f'Changed the answer of #1 "{question}"\nIt also answers:\n  "{paraphrase}"'


def test_paraphrases_that_a_row_declares_move_together(database, import_rows):
    import_rows(("Is the cake nut free?", "No.", "allergens"), ("Can I return sale items?", "No.", "clearance refund"))
    upsert_entry(database, "can i return sale items", "Yes.", **ADMIN)
    assert get_answers(database) == {
        "Is the cake nut free?": "No.",
        "allergens": "No.",
        "can i return sale items": "Yes.",
        "clearance refund": "Yes.",
    }


def test_questions_that_an_admin_added_move_together(any_database):
    upsert_entry(any_database, "Do you deliver?", "No.", **ADMIN)
    add_question(any_database, 1, "shipping", **ADMIN)
    update_entry(any_database, 1, add_questions=["courier"], **ADMIN)
    upsert_entry(any_database, "courier", "Yes.", **ADMIN)
    assert get_answers(any_database) == dict.fromkeys(["Do you deliver?", "shipping", "courier"], "Yes.")


def test_update_answer_lists_the_questions_and_only_counts_asker_phrasings(database, import_rows):
    import_rows(("Is the cake nut free?", "No."), ("Can I return sale items?", "No."))
    add_question(database, 1, "I am Ann", asker="slack:U1", **ADMIN)
    assert format_edit_result(update_answer(database, 1, "Yes.", **ADMIN)).splitlines()[1:] == [
        "It also answers:",
        '  "Can I return sale items?"',
        "  1 asker's phrasing",
    ]
