"""Migrations, and databases of other releases."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import openpyxl
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from askwell.bots.events import Address, build_conversation_key
from askwell.bots.privacy.user import erase_user
from askwell.bots.storage import tickets
from askwell.bots.storage.serialization import ADDRESS_CODEC, EVENT_CODEC, OUTBOUND_CODEC
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import Base
from askwell.engine.database.upgrade import TABLE_NAMES, inspect_schema, list_known_versions, open_database
from askwell.engine.errors import ConfigurationError, StorageError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.knowledge.history import find_change_by_key
from askwell.engine.knowledge.repository import get_entry

FIRST_FORMAT = Path(__file__).with_name("first_format.sql")


def dump_database(file):
    with closing(sqlite3.connect(file)) as connection:
        return list(connection.iterdump())


def migrate_to(connection, version):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("askwell.migrations")))
    command.upgrade(config, version)


@pytest.fixture
def old_file(tmp_path):
    """A database that lacks the later migrations, with a row in it."""
    database = Database.connect(f"sqlite:///{tmp_path / 'old.db'}")
    with database.write() as connection:
        migrate_to(connection, "0001")
        connection.exec_driver_sql("INSERT INTO terms VALUES ('moolah', 'refund')")
    database.close()
    return database.file


def test_the_migrations_create_the_declared_tables(any_database):
    for name in ("knowledge", "log", "model", "sites"):  # importing a module adds its tables to the metadata
        import_module(f"askwell.engine.database.tables.{name}")
    import_module("askwell.bots.storage.tables")
    assert set(Base.metadata.tables) == TABLE_NAMES
    with any_database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_of_the_first_release_keeps_all_rows(askwell, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "askwell.db")) as connection:
        connection.executescript(FIRST_FORMAT.read_text())
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        cursors = {name: connection.execute(f"SELECT * FROM {name}") for name in names if name != "alembic_version"}
        before = {name: ([column[0] for column in c.description], c.fetchall()) for name, c in cursors.items()}
    database = open_database(f"sqlite:///{home / 'askwell.db'}")
    with database.read() as connection:
        for name, (columns, rows) in before.items():
            assert rows, f"{name} is empty"
            column_list = ", ".join(f'"{column}"' for column in columns)
            assert connection.exec_driver_sql(f"SELECT {column_list} FROM {name}").all() == rows
        queued = connection.exec_driver_sql("SELECT payload FROM jobs ORDER BY id").scalars().all()
    assert EVENT_CODEC.validate_json(queued[0]).text == "opening hours"
    assert OUTBOUND_CODEC.validate_json(queued[1]).address.chat_id == "42"
    assert askwell("ask", "moolah policy").stdout == "Within 14 days.\n"
    assert "who won the match" in askwell("export").stdout
    askwell("undo")
    assert "9-5" in askwell("ask", "opening hours").stdout


@pytest.fixture
def released_database(home):
    """The path of a database that commit d02275e wrote."""
    home.mkdir()
    with closing(sqlite3.connect(home / "askwell.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_0003.sql").read_text(encoding="utf-8"))
    return home / "askwell.db"


def test_questions_with_signs_are_distinct_after_the_upgrade(released_database):
    database = open_database(f"sqlite:///{released_database}")
    questions = ["Can I store it at 5°C?", "can i store it at -5°C", "What does a parcel >5 kg cost", "怎麼開發票"]
    assert [upsert_entry(database, question, "New.", author="terminal").entry_id for question in questions] == [
        7,
        1,
        3,
        5,
    ]


def test_a_todo_sheet_of_the_first_release_is_fully_applied(released_database):
    workbook = openpyxl.load_workbook(Path(__file__).with_name("todo_0003.xlsx"))
    cells = {"B2": "At the till.", "B3": "ignore", "B4": "#4", "A5": "Can you wrap a present?", "B5": "For $2."}
    for address, value in cells.items():
        workbook.active[address] = value
    workbook.save("todo.xlsx")
    database = open_database(f"sqlite:///{released_database}")
    assert len(import_files(database, [Path("todo.xlsx")], author="terminal").plan.resolved_log_ids) == 5
    with database.read() as connection:
        entries = [get_entry(connection, entry_id) for entry_id in (4, 7, 8)]
    assert [[phrasing.text for phrasing in entry.asker_phrasings] for entry in entries] == [
        ["visa accepted"],
        ["do you sell gift cards"],
        ["order 9911 needs gift wrap"],
    ]


def test_a_title_saved_by_the_first_release_is_erased_from_the_upgrades_backup_too(released_database, home):
    database = open_database(f"sqlite:///{released_database}")
    with database.write() as connection:
        connection.exec_driver_sql("DELETE FROM log")  # as retention does
    result = erase_user(database, "telegram", "4242")
    assert (result.rows.retitled_entry_ids, len(result.rewritten_backups)) == ((6,), 1)
    assert not any(b"zebracode" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_first_releases_source_is_updated_and_protected(askwell, released_database, tmp_path):
    (tmp_path / "faq.csv").write_text("question,answer\nHow do I pay?,In cash.\nWhat does a parcel <5 kg cost?,$4\n")
    assert "--force" in askwell("export", "--output", "faq.csv", status=1).stderr
    assert "0 entries added, 1 changed" in askwell("import", "--no-train", "faq.csv").stdout


def test_a_read_only_directory_of_the_first_release_is_read_unchanged(released_database, home, monkeypatch):
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # permissions do not apply to root
    before = released_database.read_bytes()
    database = open_database(f"sqlite:///{released_database}")
    with database.read() as connection:
        assert (inspect_schema(connection).version, get_entry(connection, 4).answer) == (
            list_known_versions()[-1],
            "By card.",
        )
    with pytest.raises(StorageError, match="readonly"):
        upsert_entry(database, "hours", "9-5", author="terminal")
    assert (list(home.iterdir()), released_database.read_bytes()) == ([released_database], before)


def test_a_migration_is_preceded_by_a_backup(old_file):
    before = dump_database(old_file)
    with open_database(f"sqlite:///{old_file}").read() as connection:
        assert inspect_schema(connection).version == list_known_versions()[-1]
        assert connection.exec_driver_sql("SELECT * FROM terms").all() == [("moolah", "refund")]
    [backup] = old_file.parent.glob("backups/*-format-0001.db")
    assert dump_database(backup) == before


def test_a_kill_during_a_migration_leaves_the_old_format_intact(old_file):
    script = f"""
import os, sqlalchemy
from askwell.engine.database.upgrade import open_database

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def kill_process(connection, cursor, statement, *_):
    if "CREATE TABLE shared_model" in statement:
        os.kill(os.getpid(), 9)

open_database("sqlite:///{old_file}")
"""
    before = dump_database(old_file)
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert dump_database(old_file) == before
    with open_database(f"sqlite:///{old_file}").read() as connection:
        assert inspect_schema(connection).version == list_known_versions()[-1]


def test_a_database_from_a_newer_release_is_refused_and_not_modified(old_file):
    with closing(sqlite3.connect(old_file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = old_file.read_bytes()
    with pytest.raises(ConfigurationError, match="newer"):
        open_database(f"sqlite:///{old_file}")
    assert old_file.read_bytes() == before


def test_format_0009_keeps_every_row_and_counts_its_log(tmp_path):
    def read_tables(column_lists):
        with closing(sqlite3.connect("old.db")) as connection:
            return {
                name: connection.execute(f"SELECT {columns} FROM {name}").fetchall()
                for name, columns in column_lists.items()
            }

    with closing(sqlite3.connect("old.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_0009.sql").read_text(encoding="utf-8"))
        query = """SELECT tables.name, group_concat('"' || columns.name || '"')
            FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
            WHERE tables.type = 'table' AND tables.name NOT IN ('alembic_version', 'sqlite_sequence') GROUP BY 1"""
        column_lists = dict(connection.execute(query).fetchall())
    before = read_tables(column_lists)
    with closing(open_database(f"sqlite:///{tmp_path / 'old.db'}")):
        assert read_tables(column_lists) == before and len(before["log"]) == 5
    counts = read_tables({"daily_counts": "questions, answered, voted_up, voted_down, unresolved"})
    assert counts == {"daily_counts": [(3, 2, 1, 1, 2)]}


def test_format_0004_keeps_its_entries_and_backfills_the_key_of_a_committed_edit(tmp_path):
    with closing(sqlite3.connect("old.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_0004.sql").read_text(encoding="utf-8"))
    with closing(open_database(f"sqlite:///{tmp_path / 'old.db'}")) as database, database.read() as connection:
        changes = [find_change_by_key(connection, f"job:{job_id}") for job_id in (1, 2, 3, 4)]
        assert [change and change.summary for change in changes] == ['Added #3 "delivery"', None, None, None]
        assert get_entry(connection, 1).all_questions == ("hours", "open when")
        assert inspect_schema(connection) == (list_known_versions()[-1], "alembic_version", set())
        for payload in connection.exec_driver_sql("SELECT payload FROM jobs WHERE id < 4").scalars():
            assert EVENT_CODEC.validate_json(payload).text.startswith("/")


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_the_backfill_gives_concurrent_jobs_of_one_admin_distinct_finished_changes(request, tmp_path, backend):
    url = request.getfixturevalue("postgres_url") if backend == "postgres" else f"sqlite:///{tmp_path / 'old.db'}"
    with closing(Database.connect(url)) as database, database.write() as connection:
        migrate_to(connection, "0004")
        for token, progress in (("a", 0), ("b", 1), ("", 1)):  # the last change is unfinished
            connection.exec_driver_sql(
                "INSERT INTO changes (token, time, author, summary, undoable) "
                f"VALUES ('{token}', '2027-01-01', 'slack:U1', 'Edited', true)"
            )
            connection.exec_driver_sql(
                "INSERT INTO jobs (time, lane, person, payload, attempts, progress) "
                f"VALUES ('2027-01-01', 'in slack:C{token}', 'slack:U1', '', 0, {progress})"
            )
    with closing(open_database(url)) as database, database.read() as connection:
        keys = connection.exec_driver_sql("SELECT idempotency_key FROM changes ORDER BY id").scalars().all()
    assert keys == ["job:1", "job:2", None]


@pytest.mark.parametrize("name", ["first_format.sql", "format_0003.sql", "format_0004.sql"])
def test_old_tickets_become_two_way_and_unanswered_ones_stay_open(tmp_path, name):
    address = Address("slack", "C1", "1.5")
    with closing(sqlite3.connect("old.db")) as connection, connection:
        connection.executescript(Path(__file__).with_name(name).read_text(encoding="utf-8"))
        insertion = "INSERT INTO tickets VALUES (?, datetime('now'), ?, 'slack:U1', ?, 'Why?', '[]')"
        connection.execute(insertion, (91, 91, ADDRESS_CODEC.dump_json(address).decode()))
        connection.execute(insertion, (92, 92, ADDRESS_CODEC.dump_json(Address("slack", "D1")).decode()))
        connection.execute("INSERT INTO ticket_posts VALUES ('slack:C2', '2.5', 91), ('slack:C2', '3.5', 91)")
        connection.execute("INSERT INTO ticket_replies VALUES (99, 92, 'Because.')")
    with closing(open_database(f"sqlite:///{tmp_path / 'old.db'}")) as database, database.write() as connection:
        ticket = tickets.find_open_ticket(connection, build_conversation_key(address, "U1", is_direct=False))
        assert (ticket.id, ticket.card_message_id, tickets.get_ticket(connection, 92).is_open) == (91, "2.5", False)
        tickets.set_timeout(connection, 92, tickets.IDLE_TIMEOUT)  # as an admin's next reply does
        assert tickets.find_open_ticket(connection, build_conversation_key(address, "U1", is_direct=True)).id == 92
