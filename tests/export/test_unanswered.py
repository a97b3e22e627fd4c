import csv
from pathlib import Path

import openpyxl
import pytest

from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import Asker
from askwell.engine.conversations.queries import LogFilter
from askwell.engine.errors import ValidationError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import delete_entry, upsert_entry
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.repository import get_entry
from askwell.export import clustering, embedding
from askwell.export.unanswered import QuestionCluster, UnansweredQuestion, find_unused_todo_path, write_todo


def export_todo_rows(database, engine, *arguments, **options):
    write_todo(database, engine, Path("todo.csv"), *arguments, **options)
    with Path("todo.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_imported_todo_sheet_resolves_unanswered_questions(database, engine):
    service = AnswerService(lambda: engine, database)

    def ask_question(question):
        return service.answer_question(question, Asker("slack", "C1", "U1"))

    gift_cards = ["Do you sell gift cards?", "do you sell gift cards", "Do you sell any gift cards?"]
    other_questions = ["locked out of account", "谁赢了比赛", "Are you hiring?"]
    assert {ask_question(question).outcome for question in gift_cards + other_questions} == {"fallback"}

    assert write_todo(database, engine, Path("todo.xlsx")) == 4
    workbook = openpyxl.load_workbook("todo.xlsx")
    admin_answers = {gift_cards[1]: "Yes, at the till.", other_questions[0]: "#1", other_questions[1]: "忽略"}
    for question, answer, *_ in workbook.active.iter_rows(min_row=2):
        answer.value = admin_answers.get(question.value)
    workbook.save("todo.xlsx")
    import_files(database, [Path("todo.xlsx")], author="terminal")

    assert {ask_question(question).reply for question in gift_cards} == {"Yes, at the till."}
    assert ask_question(other_questions[0]).reply == "Open Settings and choose Reset."
    assert [row["question"] for row in export_todo_rows(database, engine)] == ["Are you hiring?"]

    undo_change(database, author="terminal")
    assert len(export_todo_rows(database, engine)) == 4


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("answer", ["Yes, at the till.", "#1", "ignore"])
def test_row_is_not_applied_to_different_question_with_same_log_id(database, engine, log, answer, has_checksums):
    log(database, "Do you sell gift cards?", missed_keywords=["gift", "cards"])
    [row] = export_todo_rows(database, engine)
    with database.write() as connection:  # as after a restore on another machine
        connection.exec_driver_sql("""UPDATE log SET question = 'Is it nut free?', missed_keywords = '["nut"]'""")
    with Path("todo.csv").open("w", newline="") as file:
        writer = csv.DictWriter(
            file, [name for name in row if has_checksums or name != "checksum"], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerow(row | {"answer": answer})
    report = import_files(database, [Path("todo.csv")], author="terminal")
    assert report.plan.conflicts == ["row 2: not applied to 1 question that the row does not list"]
    assert engine.ask("Is it nut free?").outcome == "fallback"
    assert [row["question"] for row in export_todo_rows(database, engine)] == ["Is it nut free?"]


def test_edited_row_resolves_questions_beyond_its_examples(database, engine, log):
    for number in range(12):
        log(database, f"do you sell gift cards or vouchers with order {1000 + number}")
    [row] = export_todo_rows(database, engine, similarity=0)
    with Path("todo.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, (row | {"question": "Vouchers", "answer": "Yes."}).values()])
    assert len(import_files(database, [Path("todo.csv")], author="terminal").plan.resolved_log_ids) == 12


def test_clusters_are_sorted_by_frequency_and_have_all_columns(database, engine, log):
    log(database, "When is the shop open on holidays?", outcome="answered", entry_id=3, vote=-1)
    log(database, "refund for a broken parcel", missed_keywords=["broken"], pressed_entry_id=2)
    log(database, "Refund for a broken parcel!", missed_keywords=["broken"], pressed_entry_id=2)
    log(database, "a refund for a broken parcel pls", missed_keywords=["pls", "parcel", "broken"])
    log(database, "already resolved", settled_by=1)
    first, second = export_todo_rows(database, engine)
    assert first.pop("checksum").startswith("crc:")
    assert first == {
        "question": "Refund for a broken parcel!",
        "answer": "",
        "times": "3",
        "examples": "a refund for a broken parcel pls",
        "unknown_keywords": "broken, parcel",
        "nearest_entry": "#2 How do I get a refund?",
        "pressed_suggestion": "#2 How do I get a refund? (pressed 2 times)",
        "log_ids": "log:3-4",
    }
    assert second["nearest_entry"] == "#3 When is the shop open? (voted down 1 time)"
    assert len(export_todo_rows(database, engine, similarity=1)) == 3
    assert export_todo_rows(database, engine, LogFilter(platforms=["slack"])) == []


def test_sheet_uses_current_entries(database, engine, log):
    log(database, "gift cards for sale", best_entry_id=2, pressed_entry_id=2)
    delete_entry(database, 2, author="terminal")
    upsert_entry(database, "Do you sell gift cards?", "Yes.", author="terminal")
    [row] = export_todo_rows(database, engine)
    assert (row["nearest_entry"], row["pressed_suggestion"]) == ("#5 Do you sell gift cards?", "")


def test_messages_without_words_are_listed(database, engine, log):
    for question in ("???", "😀", "???"):
        log(database, question)
    assert [(row["question"], row["times"]) for row in export_todo_rows(database, engine)] == [
        ("???", "2"),
        ("😀", "1"),
    ]


def test_texts_are_clustered_across_embedding_batches(database, engine, log, monkeypatch):
    monkeypatch.setattr(embedding, "EMBEDDING_BATCH_SIZE", 3)
    for text in ("gift cards", "any gift cards", "opening hours", "your opening hours"):
        log(database, text)
    assert [row["log_ids"] for row in export_todo_rows(database, engine)] == ["log:3-4", "log:1-2"]


def test_examples_include_least_central_question():
    cluster = QuestionCluster([UnansweredQuestion(str(rank), count=1) for rank in range(100)])
    assert cluster.select_examples(3) == ["1", "50", "99"]


def test_log_ids_of_largest_cluster_fit_in_excel_cell():
    assert len(f"{10**11} ") * clustering.MAX_BLOCK_SIZE < 32_767


def test_default_path_skips_existing_sheet():
    first = find_unused_todo_path()
    first.touch()
    assert find_unused_todo_path() == first.with_stem(f"{first.stem}-2")


@pytest.mark.parametrize(
    ("name", "expected_message"), [("todo.jsonl", "is a spreadsheet"), ("no/todo.csv", "No such file")]
)
def test_invalid_path_is_rejected_before_clustering(database, log, name, expected_message):
    log(database, "unanswered")
    with pytest.raises(ValidationError, match=expected_message):
        write_todo(database, None, Path(name))


@pytest.mark.parametrize("answer", ["Use the tray icon.", "#1"])
def test_follow_up_is_shown_in_context_and_only_its_rewrite_is_taught(database, engine, log, answer):
    def import_row(row):
        with Path("todo.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([row.keys(), row.values()])
        import_files(database, [Path("todo.csv")], author="terminal")

    log(database, "and on Windows?", followed_question="How do I reset my password?")
    [row] = export_todo_rows(database, engine)
    assert row["question"] == "How do I reset my password? ↳ and on Windows?"
    import_row(row | {"answer": answer})
    assert export_todo_rows(database, engine) == [row]

    import_row(row | {"question": "How do I reset it on Windows?", "answer": answer})
    assert export_todo_rows(database, engine) == []
    entry_id = engine.ask("How do I reset it on Windows?").entry_id
    with database.read() as connection:
        questions = get_entry(connection, entry_id).all_questions
    assert [question for question in questions if "Windows" in question] == ["How do I reset it on Windows?"]
