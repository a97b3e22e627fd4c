import random
from pathlib import Path

import pytest
from scipy.stats import binomtest
from sqlalchemy import func, select

from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import InputFileError
from askwell.engine.knowledge.models import Entry, EntryContent, hash_question
from askwell.engine.knowledge.snapshot import get_current_revision
from askwell.engine.options import EngineOptions
from askwell.export.evaluation.holdout import build_fold, evaluate_holdout, iter_folds
from askwell.export.evaluation.labeled import evaluate_labeled_dataset, read_labeled_dataset
from askwell.export.evaluation.metrics import CaseResult, EvaluationCase, Proportion
from askwell.export.evaluation.summary import Evaluation

OPTIONS = EngineOptions(encoder="none")
TEST_FILE = """问题;答案
I forgot my password;Open Settings  and choose Reset.
怎么修改收货地址;#4
When is the shop open?;#2
who won the match;
Is it raining?;No entry says this.
"""


def format_normalized_lines(evaluation):
    return [" ".join(line.split()) for line in evaluation.format_lines()]


def build_entry(entry_id, questions):
    return Entry(entry_id, "test", EntryContent("answer", tuple(questions)))


def load_database_state(database):
    with database.read() as connection:
        return get_current_revision(connection), connection.scalar(select(func.count()).select_from(ConversationLogRow))


def test_labeled_file_is_graded_per_row_without_logging(database, engine):
    Path("test.csv").write_text(TEST_FILE, encoding="gbk")
    initial_state = load_database_state(database)
    evaluation = evaluate_labeled_dataset(read_labeled_dataset(database, Path("test.csv")), engine, OPTIONS)
    assert [row[2] for row in evaluation.build_table().rows] == ["right", "right", "wrong", "right"]
    text = "\n".join(format_normalized_lines(evaluation))
    assert text.startswith("The data is too thin to tell")
    assert "Skipped, an answer that no entry has: row 6." in text
    assert "The FAQ contains 3 test questions verbatim" in text
    assert "Wrongly, of those answered 33% 1 of 3" in text
    assert "Out of scope, fell back 100% 1 of 1" in text
    assert '"#2 How do I get a refund?" taken for "#3 When is the shop open?"' in text
    assert load_database_state(database) == initial_state


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("absent.csv", None, "There is no file"),
        ("test.pdf", "x", "must be CSV"),
        ("test.csv", "a,b,c\nd,e,f\n", "Name its columns"),
        ("test.csv", "question,answer\nIs it raining?,Yes.\n", "no question to test. Skipped, an answer"),
    ],
)
def test_invalid_file_is_rejected_with_reason(database, name, content, expected_message):
    if content:
        Path(name).write_text(content)
    with pytest.raises(InputFileError, match=expected_message):
        read_labeled_dataset(database, Path(name))


def test_threshold_sweep_counts_answered_and_wrong_replies():
    case = EvaluationCase("q", build_entry(1, ["title"]))
    outcomes = [(True, 0.9, 0.9)] * 30 + [(False, 0.5, 0.9)] * 10 + [(False, 0.9, 0.4)] * 10
    results = [
        CaseResult(case, None, "#1 title", is_correct, False, score, confidence)
        for is_correct, score, confidence in outcomes
    ]
    lines = format_normalized_lines(Evaluation(OPTIONS, {"test.csv": results}, []))
    by_score, by_confidence = (
        lines[index + 1 : index + 10] for index, line in enumerate(lines) if line.startswith("ASKWELL_")
    )
    assert by_score[4:7] == ["0.5 40 80% 10 25%", "0.6 30 60% 0 0%", "0.65 (now) 30 60% 0 0%"]
    assert by_confidence[3:5] == ["0.4 40 80% 10 25%", "0.5 30 60% 0 0%"]
    assert not any("too thin" in line for line in lines)


def test_holdout_uses_phrasings_and_confirmed_log_rows(database, faq, log):
    log(database, "when is the shop open today", outcome="answered", entry_id=3, vote=1)
    log(database, "money back", pressed_entry_id=2)
    log(database, "When is the shop open", outcome="answered", entry_id=3, vote=1)  # already in the FAQ
    log(database, "not confirmed", outcome="answered", entry_id=3)
    initial_state = load_database_state(database)
    evaluation = evaluate_holdout(database, OPTIONS)
    assert {
        name: {result.case.question for result in results} for name, results in evaluation.results_by_dataset.items()
    } == {
        "Held-out phrasings": {"I forgot my password", "I want a refund"},
        "Confirmed log rows": {"when is the shop open today", "money back"},
    }
    # A stored question would score 1.
    assert all(result.score < 1 for results in evaluation.results_by_dataset.values() for result in results)
    assert any("temporary copy" in line for line in evaluation.format_lines())
    assert load_database_state(database) == initial_state


def test_command_reports_insufficient_data(askwell):
    result = askwell("evaluate")
    assert result.returncode == 0
    assert result.stdout.startswith(b"The data is too thin to tell how good the bot is: 0 fair test questions")


@pytest.mark.parametrize("seed", range(20))
def test_fold_removes_all_variants_of_test_questions_and_retains_titles(seed):
    rng = random.Random(seed)
    variants = [variant for number in range(30) for variant in (f"question {number}", f"Question {number}?")]
    samples = [rng.sample(variants, rng.randint(1, 12)) for _ in range(6)]
    entries = [build_entry(id_, questions) for id_, questions in enumerate(samples)]
    fold = build_fold(entries, 0)
    training_hashes = {hash_question(question) for entry in fold.training_entries for question in entry.questions}
    assert fold.cases
    assert not training_hashes & {hash_question(case.question) for case in fold.cases}
    assert [entry.title for entry in fold.training_entries] == [entry.title for entry in entries]


def test_small_faq_tests_each_phrasing_once():
    entries = [build_entry(size, [f"{size} {number}" for number in range(size)]) for size in (1, 3, 10)]
    tested_questions = [case.question for fold in iter_folds(entries) for case in fold.cases]
    assert sorted(tested_questions) == sorted(question for entry in entries for question in entry.questions[1:])


@pytest.mark.parametrize(("count", "total"), [(0, 1), (1, 3), (25, 50), (999, 1000), (7, 7)])
def test_wilson_interval_matches_scipy(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert Proportion(count, total).interval == pytest.approx((expected.low, expected.high), abs=1e-4)
