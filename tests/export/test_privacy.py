import random
import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import insert, select
from typer.testing import CliRunner

from askwell.bots.privacy import retention
from askwell.bots.privacy.retention import prune_conversations
from askwell.bots.privacy.rows import ErasedRows
from askwell.bots.privacy.user import erase_user
from askwell.bots.storage.tables import TicketRow
from askwell.cli.main import app
from askwell.engine.database import connection as database_module
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.knowledge.editing import add_question, update_answer, upsert_entry
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.options import EngineOptions
from askwell.engine.seq2seq.manager import ModelManager

SECRET = "zebracode"


def load_column(database, column=ConversationLogRow.question):
    with database.read() as connection:
        return sorted(connection.scalars(select(column)))


def insert_ticket(database, log_id, asker, question, time=None):
    row = {"log_id": log_id, "asker": asker, "address": "", "question": question, "nearest_entry_ids": []}
    with database.write() as connection:
        connection.execute(insert(TicketRow), row | {"time": time or get_utc_now()})


def find_files_containing(text, directory):
    return [file.name for file in Path(directory).rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_erasure_deletes_one_users_rows_tickets_and_phrasings(any_database, log):
    entry_id = upsert_entry(any_database, "How do I pay?", "By card.", author="terminal").entry_id
    add_question(any_database, entry_id, "mine", author="terminal", asker="telegram:42")
    add_question(any_database, entry_id, "theirs", author="terminal", asker="telegram:420")
    insert_ticket(any_database, log(any_database, "mine"), "telegram:42", "mine")
    log(any_database, "another user", user_id="420")
    log(any_database, "another platform", platform="slack")

    assert erase_user(any_database, "telegram", "42").rows == ErasedRows(1, 1, 1)
    assert load_column(any_database) == ["another platform", "another user"]
    assert load_column(any_database, TicketRow.question) == []
    with any_database.read() as connection:
        assert get_entry(connection, entry_id).asker_phrasings == (("theirs", "telegram:420"),)


def test_erased_text_is_in_no_file_of_an_open_database(database, log):
    rng = random.Random(0)
    for _ in range(150):
        user_id, word = rng.choice([("42", SECRET), ("7", "harmless")])
        log(database, f"{word} " * rng.choice([1, 30, 400]), user_id=user_id, missed_keywords=[word])
    entry_id = upsert_entry(database, "How do I pay?", "By card.", author="terminal").entry_id
    add_question(database, entry_id, SECRET, author="terminal", asker="telegram:42")
    update_answer(database, entry_id, "In cash.", author="terminal")  # its undo record quotes the phrasing
    assert find_files_containing(SECRET, "home")

    erase_user(database, "telegram", "42")
    assert find_files_containing(SECRET, "home") == []
    assert find_files_containing("harmless", "home") == ["askwell.db"]


def test_a_long_reader_is_reported_and_erasing_again_finishes(monkeypatch, tmp_path, log):
    monkeypatch.setattr(database_module, "BUSY_TIMEOUT_SECONDS", 0.05)
    database = open_database(f"sqlite:///{tmp_path / 'busy.db'}")
    log(database, SECRET)
    reader = sqlite3.connect("busy.db")
    reader.executescript("BEGIN; SELECT count(*) FROM log")
    assert erase_user(database, "telegram", "42").copies_remain
    reader.close()
    assert not erase_user(database, "telegram", "42").copies_remain
    assert find_files_containing(SECRET, tmp_path) == []
    database.close()


def test_pruning_deletes_only_what_is_older(any_database, log, monkeypatch):
    monkeypatch.setattr(retention, "PRUNE_BATCH_SIZE", 2)
    old_ids = [log(any_database, "old", days_ago=31) for _ in range(5)]
    insert_ticket(any_database, old_ids[0], "telegram:42", "old", time=get_utc_now().replace(year=2020, day=1))
    log(any_database, "recent", days_ago=29)
    assert prune_conversations(any_database, 10**12) == 0
    assert prune_conversations(any_database, 30) == 5
    assert load_column(any_database) == ["recent"]
    assert load_column(any_database, TicketRow.question) == []


def test_the_prune_command_follows_the_retention_setting(database, log, askwell):
    log(database, "old", days_ago=31)
    assert askwell("prune", ASKWELL_RETENTION_DAYS="30").stdout == b"Deleted 1 log row older than 30 days.\n"


@pytest.mark.parametrize(("arguments", "message"), [(["prune"], "how many days"), (["erase", "42"], "their platform")])
def test_incomplete_arguments_delete_nothing(database, log, askwell, arguments, message):
    log(database, "old", days_ago=9999)
    assert message in askwell(*arguments).stderr.decode()
    assert load_column(database) == ["old"]


def test_the_erase_command_removes_the_text_from_the_data_directory(database, faq, log, monkeypatch):
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    monkeypatch.setattr(ModelManager, "train", lambda *_: None)  # slow, and covered by the engine's tests
    question = f"my {SECRET} is lost"
    log(database, question)
    add_question(database, 1, question, author="terminal", asker="telegram:42")
    engine = Engine.open(database, Path("home/derived").resolve(), EngineOptions(encoder="none"))
    derived_files = [file for file in Path("home/derived").rglob("*.*") if file.is_file() and file.suffix != ".lock"]
    assert derived_files
    assert engine.ask(question).entry_id == 1

    result = CliRunner().invoke(app, ["erase", "Telegram:42"])
    assert result.stdout.startswith("Erased 1 log row, 0 chat records and 1 phrasing of Telegram:42.")
    assert result.exit_code == 0
    assert find_files_containing(SECRET, "home") == []
    assert [file for file in derived_files if file.exists()] == []
    assert engine.ask(question).outcome == "fallback"


def test_a_new_data_directory_and_an_export_have_owner_only_permissions(askwell):
    askwell("export", "--output", "log.xlsx", ASKWELL_HOME="fresh")
    assert [Path(name).stat().st_mode & 0o077 for name in ("fresh", "fresh/askwell.db", "log.xlsx")] == [0, 0, 0]
