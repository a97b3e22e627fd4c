import csv
import io
import json
from datetime import date, datetime
from pathlib import Path

import pytest

from askwell.engine.conversations.queries import LogFilter
from askwell.export.conversations import build_log_table
from askwell.export.writers import write_table


def export_rows(database, *arguments, **options):
    with database.read() as connection:
        write_table(build_log_table(connection, *arguments, **options), Path("log.jsonl"))
    return [json.loads(line) for line in Path("log.jsonl").read_text(encoding="utf-8").splitlines()]


def export_questions(database, *arguments, **options):
    return [row["question"] for row in export_rows(database, *arguments, **options)]


def test_default_export_contains_fallbacks_and_downvoted_answers(any_database, log):
    log(any_database, "fell back")
    log(any_database, "answered", outcome="answered")
    log(any_database, "voted up", outcome="answered", vote=1)
    log(any_database, "voted down", outcome="generated", vote=-1)
    log(any_database, "thanks", outcome="courtesy", vote=-1)
    log(any_database, "", outcome="refused")
    assert export_questions(any_database) == ["fell back", "voted down"]
    assert len(export_questions(any_database, include_answered=True)) == 6


def test_row_contains_vote_and_confidence_columns(any_database, log):
    time = datetime(2026, 3, 1, 9, 30, 5, 123456)
    log(any_database, "退款", time=time, outcome="answered", vote=-1, missed_keywords=["退款"], settled_by=3)
    expected = {
        "time_utc": "2026-03-01 09:30:05",
        "vote": "down",
        "missed_keywords": ["退款"],
        "soft_confidence": 0.3,
        "exact_confidence": 0.25,
        "mean_prob": None,
        "settled": True,
    }
    assert export_rows(any_database)[0].items() >= expected.items()


@pytest.mark.parametrize(
    ("log_filter", "expected"),
    [
        (LogFilter(since=date(2026, 3, 2)), ["b", "c"]),
        (LogFilter(until=date(2026, 3, 2)), ["a", "b"]),
        (LogFilter(platforms=["slack", "http"]), ["b"]),
        (LogFilter(min_confidence=0.5), ["b", "c"]),
        (LogFilter(max_confidence=0), ["a"]),
        (LogFilter(platforms=["telegram"], min_confidence=0.5), ["c"]),
    ],
)
def test_filter_bounds_are_inclusive(database, log, log_filter, expected):
    log(database, "a", time=datetime(2026, 3, 1, 23, 59, 59), keyword_confidence=0)
    log(database, "b", time=datetime(2026, 3, 2, 23, 59, 59, 5), keyword_confidence=0.5, platform="slack")
    log(database, "c", time=datetime(2026, 3, 3), keyword_confidence=0.9)
    assert export_questions(database, log_filter) == expected


def test_command_prints_utf8_csv_in_any_locale_without_loading_models(database, log, askwell):
    log(database, "怎么退款\n急")
    log(database, "other", platform="slack")
    result = askwell("export", "--platform", "Telegram", PYTHONIOENCODING="ascii", PYTHONPROFILEIMPORTTIME="1")
    rows = list(csv.DictReader(io.StringIO(result.stdout.decode(), newline="")))
    assert [(row["id"], row["question"]) for row in rows] == [("1", "怎么退款\n急")]
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "sqlalchemy" in imported_modules
    assert not imported_modules & {"numpy", "onnxruntime", "jieba", "opencc", "xlsxwriter", "alembic"}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--since", "2026-03-02", "--until", "2026-03-01"], "is after the last"),
        (["--knowledge", "--all"], "are for the log"),
        (["--json", "--output", "log.csv"], "does not match"),
    ],
)
def test_conflicting_options_print_one_error_line(askwell, arguments, expected_message):
    result = askwell("export", *arguments)
    [line] = result.stderr.decode().splitlines()
    assert (result.returncode, result.stdout) == (1, b"")
    assert expected_message in line
