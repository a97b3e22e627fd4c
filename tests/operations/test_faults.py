"""Each fault is reported in one line or repaired automatically, without data loss."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url

from askwell.bots.storage.locks import LocksLostError, create_partition_locks
from askwell.engine.database import connection as database_module
from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import open_database, upgrade_schema
from askwell.engine.errors import ConfigurationError, StorageError
from askwell.engine.knowledge.editing import upsert_entry


def limit_file_size(size):
    """Return a launcher under which writes beyond `size` bytes fail, as on a full disk."""
    return ("sh", "-c", f'ulimit -f {size // 512} && exec "$@"', "sh")


def test_a_full_disk_during_an_import_leaves_the_knowledge_unchanged(askwell, example_faq, tmp_path):
    before = askwell("export", "--knowledge").stdout
    (tmp_path / "big.csv").write_text("question,answer\n" + "".join(f"q {n},a {n}\n" for n in range(20_000)))
    result = askwell("import", "big.csv", status=1, launcher=limit_file_size(300_000))
    assert "space" in result.stderr.splitlines()[-1]
    assert askwell("export", "--knowledge").stdout == before


def test_a_full_disk_while_indexing_leaves_no_partial_index(askwell, example_faq, home):
    assert "askwell: " in askwell("train", status=1, launcher=limit_file_size(300_000)).stderr
    assert not list(home.glob("derived/*/"))
    assert askwell("ask", "Do you ship abroad?").stdout.startswith("Yes")


def test_a_locked_database_is_reported(database, monkeypatch):
    monkeypatch.setattr(database_module, "BUSY_TIMEOUT_SECONDS", 0.1)
    short_timeout_database = open_database(f"sqlite:///{database.file}")
    with closing(sqlite3.connect(database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match=r"locked\. Another program"):
            upsert_entry(short_timeout_database, "hours", "9-5", author="terminal")
    assert upsert_entry(short_timeout_database, "hours", "9-5", author="terminal").entry_id == 1


def test_a_read_only_database_is_reported_and_still_exports(askwell, example_faq, home, monkeypatch):
    monkeypatch.setenv("ASKWELL_DATABASE_URL", f"sqlite:///file:{home / 'askwell.db'}?mode=ro&uri=true")
    assert "readonly" in askwell("ask", "hours", status=1).stderr.splitlines()[-1]
    assert "abroad" in askwell("export", "--knowledge").stdout


@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids=["closed", "killed", "open"])
def test_a_read_only_data_directory_can_be_listed_and_backed_up(askwell, database, home, suffixes):
    upsert_entry(database, "hours", "9-5", author="terminal")
    if suffixes == [""]:
        database.close()
    home.mkdir()
    for suffix in suffixes:
        Path(shutil.copy(f"{database.file}{suffix}", home)).chmod(0o400)
    home.chmod(0o500)
    # Permissions apply to root only without these capabilities.
    launcher = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()
    assert "9-5" in askwell("list", launcher=launcher).stdout
    askwell("backup", "copy.db", launcher=launcher)
    assert b"9-5" in Path("copy.db").read_bytes()
    assert len(list(home.iterdir())) == len(suffixes)


@pytest.fixture
def postgres_admin(postgres_url):
    """A superuser's connection to the test database."""
    engine = create_engine(postgres_url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.mark.parametrize("has_tables", [False, True])
def test_a_postgresql_permission_error_names_the_grant(postgres_url, postgres_admin, has_tables):
    url = make_url(postgres_url)
    if has_tables:
        open_database(postgres_url).close()
    postgres_admin.exec_driver_sql(f"CREATE ROLE {url.database} LOGIN PASSWORD 'secret'")
    postgres_admin.exec_driver_sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = url.set(username=url.database, password="secret").render_as_string(hide_password=False)
    with closing(Database.connect(url)) as database, pytest.raises(StorageError) as error:
        upgrade_schema(database)
    postgres_admin.exec_driver_sql(f"DROP ROLE {make_url(url).username}")
    assert re.fullmatch(r".*permission denied.*GRANT ALL ON SCHEMA public TO test_.*", str(error.value))


def test_a_postgresql_database_that_is_not_utf8_is_refused(postgres_url, postgres_admin):
    name = f"{make_url(postgres_url).database}_ascii"
    postgres_admin.exec_driver_sql(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    try:
        with pytest.raises(ConfigurationError, match=r"SQL_ASCII.*ENCODING 'UTF8'"):
            open_database(make_url(postgres_url).set(database=name).render_as_string(hide_password=False))
    finally:
        postgres_admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_an_unreachable_postgresql_never_shows_its_password(askwell, monkeypatch):
    monkeypatch.setenv("ASKWELL_DATABASE_URL", "postgresql://bot:hunter2@127.0.0.1:9/askwell?password=hunter2")
    [line] = askwell("export", status=1).stderr.splitlines()
    assert "127.0.0.1" in line
    assert "hunter2" not in line


def test_doctor_and_a_lost_connection_omit_secrets_in_the_url_query(askwell, postgres_url, postgres_admin, monkeypatch):
    url = make_url(postgres_url).set(drivername="postgresql").update_query_dict({"sslpassword": "hunter2"})
    monkeypatch.setenv("ASKWELL_DATABASE_URL", url.render_as_string(hide_password=False))
    with closing(open_database(url.render_as_string(hide_password=False))) as database:
        locks = create_partition_locks(database, "in telegram:")
        locks.acquire([])
        postgres_admin.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        with pytest.raises(LocksLostError) as error:
            locks.acquire([])
    for output in (str(error.value), askwell("doctor").stdout):
        assert url.database in output
        assert "hunter2" not in output


def test_after_a_kill_during_training_the_bot_answers_and_trains_again(askwell, example_faq, home):
    with subprocess.Popen([sys.executable, "-m", "askwell", "train"], stderr=subprocess.PIPE, text=True) as training:
        next(line for line in training.stderr if line.startswith("Training"))
        training.kill()
    assert '"mean_prob": null' in askwell("ask", "--json", "track my order").stdout
    askwell("train")
    assert '"mean_prob": 0.' in askwell("ask", "--json", "track my order").stdout
    assert not list(home.glob("derived/.*"))
