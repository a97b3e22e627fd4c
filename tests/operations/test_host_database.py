"""Askwell in a database that also has a host application's tables."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from askwell.bots.privacy.restore import restore_backup
from askwell.bots.privacy.user import erase_user
from askwell.engine.database.backup import create_backup
from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import TABLE_NAMES, inspect_schema, list_known_versions, open_database
from askwell.engine.errors import ConfigurationError, ConflictError
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.knowledge.history import undo_change

HOST_SCHEMA = (
    "CREATE TABLE orders (item TEXT)",
    "INSERT INTO orders VALUES ('tea')",
    "CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)",
)


def execute_sql(url, *statements):
    """Return the rows of the last statement, if it has any."""
    with closing(Database.connect(url)) as database, database.write() as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def list_tables(url):
    with closing(Database.connect(url)) as database, database.read() as connection:
        return set(inspect(connection).get_table_names())


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'host.db'}"


@pytest.fixture(params=["sqlite_url", "postgres_url"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("host_version", ["3f2a9c1b7d4e", "0002", list_known_versions()[-1]])
def test_the_hosts_tables_and_version_are_not_modified(url, host_version):
    execute_sql(url, *HOST_SCHEMA, f"INSERT INTO alembic_version VALUES ('{host_version}')")
    for expected_id, question in enumerate(["hours", "price"], 1):
        with closing(open_database(url)) as database:
            assert upsert_entry(database, question, "Ask us.", author="terminal").entry_id == expected_id
    assert list_tables(url) == TABLE_NAMES | {"orders", "alembic_version", "askwell_alembic_version"}
    assert execute_sql(url, "SELECT * FROM orders, alembic_version") == [("tea", host_version)]


def test_a_host_without_alembic_can_adopt_it_later(url):
    execute_sql(url, HOST_SCHEMA[0])
    open_database(url).close()
    execute_sql(url, HOST_SCHEMA[2], "INSERT INTO alembic_version VALUES ('3f2a9c1b7d4e')")
    with closing(open_database(url)) as database, database.read() as connection:
        assert inspect_schema(connection).version == list_known_versions()[-1]


@pytest.mark.parametrize(("is_shared", "table"), [(False, "alembic_version"), (True, "askwell_alembic_version")])
def test_a_newer_format_is_refused_in_either_version_table(url, is_shared, table):
    if is_shared:
        execute_sql(url, *HOST_SCHEMA)
    open_database(url).close()
    assert execute_sql(url, f"UPDATE {table} SET version_num = '9999' RETURNING 1") == [(1,)]
    with pytest.raises(ConfigurationError, match=r"newer Askwell.*9999"):
        open_database(url)


def test_conflicting_table_names_are_refused_before_any_write(url):
    execute_sql(url, *HOST_SCHEMA, "CREATE TABLE Jobs (id INTEGER)", "CREATE VIEW log AS SELECT item FROM orders")
    tables = list_tables(url)
    with pytest.raises(ConfigurationError, match=r": jobs, log\. .*separate database.*separate schema"):
        open_database(url)
    assert list_tables(url) == tables


def test_a_separate_postgresql_schema_avoids_the_conflict(postgres_url):
    execute_sql(postgres_url, *HOST_SCHEMA, "CREATE TABLE jobs (id INTEGER)", "CREATE SCHEMA askwell")
    with closing(open_database(f"{postgres_url}?options=-csearch_path=askwell")) as database:
        assert upsert_entry(database, "hours", "9-5", author="terminal").entry_id == 1
    assert list_tables(postgres_url) == {"orders", "alembic_version", "jobs"}


def test_the_hosts_journal_mode_is_kept_through_edits_and_erasure(sqlite_url):
    execute_sql(sqlite_url, *HOST_SCHEMA)
    with closing(open_database(sqlite_url)) as database:
        upsert_entry(database, "hours", "9-5", asker_phrasing=("zebracode", "slack:U4242"), author="terminal")
        undo_change(database, author="terminal")
        backup_path = create_backup(database)
        result = erase_user(database, "slack", "U4242")
    assert (result.copies_remain, result.rewritten_backups) == (False, [backup_path])
    assert b"zebracode" not in Path("host.db").read_bytes()
    with closing(sqlite3.connect("host.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        assert connection.execute("SELECT * FROM orders").fetchall() == [("tea",)]


@pytest.mark.parametrize("creators", [["host"], ["host", "askwell"], ["askwell", "host"]], ids="-then-".join)
def test_restore_refuses_to_overwrite_a_hosts_tables(database, sqlite_url, creators):
    upsert_entry(database, "hours", "9-5", author="terminal")
    for creator in creators:
        if creator == "host":
            execute_sql(sqlite_url, HOST_SCHEMA[0])
        else:
            open_database(sqlite_url).close()
    content = Path("host.db").read_bytes()
    with closing(Database.connect(sqlite_url)) as target, pytest.raises(ConflictError, match="orders"):
        restore_backup(target, create_backup(database))
    assert Path("host.db").read_bytes() == content


def test_restore_replaces_a_newer_format_with_unknown_tables(database):
    upsert_entry(database, "hours", "9-5", author="terminal")
    backup_path, url = create_backup(database), f"sqlite:///{database.file}"
    execute_sql(url, "CREATE TABLE passages (id INTEGER)", "UPDATE alembic_version SET version_num = '9999'")
    restore_backup(database, backup_path)
    assert list_tables(url) == TABLE_NAMES | {"alembic_version"}
