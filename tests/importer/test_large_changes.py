"""On SQLite, a large change commits in batches so that other writers can proceed, and is still atomic."""

import sqlite3
from contextlib import closing

import pytest

from askwell.engine.engine import Engine
from askwell.engine.knowledge import repository, snapshot, transactions
from askwell.engine.knowledge.history import list_recent_changes, undo_change
from askwell.engine.options import EngineOptions

ROW_COUNT = 12


def build_faq(row_count, version):
    return "question,answer\n" + "".join(f"question {index}?,{version} {index}\n" for index in range(row_count))


@pytest.fixture
def on_batch(monkeypatch):
    """Registers a function to run between every two batches, while the write lock is free."""
    monkeypatch.setattr(repository, "BATCH_SIZE", 2)
    monkeypatch.setattr("askwell.engine.database.connection.MAX_WRITE_LOCK_SECONDS", 0)
    return lambda callback: monkeypatch.setattr("askwell.engine.database.connection.sleep", lambda _: callback())


def try_write(database):
    with closing(sqlite3.connect(database.file, timeout=0)) as connection:
        connection.execute("BEGIN IMMEDIATE")
    with database.write():
        return True


def test_a_dry_run_needs_no_lock(database, import_content):
    with transactions.write_knowledge(database):
        assert len(import_content(build_faq(ROW_COUNT, "new"), dry_run=True).plan.created) == ROW_COUNT


def test_other_writers_run_during_an_import_and_an_undo(database, import_content, get_stored_entries, on_batch):
    writes = []
    on_batch(lambda: writes.append(try_write(database)))
    import_content(build_faq(ROW_COUNT, "new"))
    assert (len(writes), len(get_stored_entries())) == (ROW_COUNT // 2, ROW_COUNT)
    undo_change(database, author="terminal")
    assert (len(writes), get_stored_entries()) == (ROW_COUNT, {})


def test_no_engine_answers_from_an_unfinished_import(database, import_content, on_batch, tmp_path):
    def open_engine():
        return Engine.open(database, tmp_path / "derived", EngineOptions(encoder="none"))

    import_content(build_faq(4, "old"))
    running, seen = open_engine(), set()
    on_batch(
        lambda: seen.update((e.ask("question 0").answer, e.get_status().entry_count) for e in (running, open_engine()))
    )
    import_content(build_faq(ROW_COUNT, "new"))
    assert seen == {("old 0", 4)}
    assert (running.ask("question 0").answer, running.get_status().entry_count) == ("new 0", ROW_COUNT)


@pytest.mark.parametrize("committed_batch_count", range(8))
def test_an_import_that_is_killed_after_any_batch_is_rolled_back(
    database, import_content, get_stored_entries, on_batch, committed_batch_count, tmp_path
):
    import_content(build_faq(4, "old"))
    before, copies = get_stored_entries(), []

    def copy_database():
        """The copy is the state that SIGKILL would leave at this point."""
        copies.append(tmp_path / f"{len(copies)}.db")
        with closing(sqlite3.connect(database.file)) as source, closing(sqlite3.connect(copies[-1])) as target:
            source.backup(target)

    on_batch(copy_database)
    import_content(build_faq(ROW_COUNT + 4, "new"))
    on_batch(lambda: None)
    database.close()
    copies[committed_batch_count].replace(database.file)

    transactions.recover_knowledge(database)
    assert get_stored_entries() == before
    with database.read() as connection:
        assert snapshot.find_unfinished_change(connection) is None
        assert {change.author for change in list_recent_changes(connection, 9)[:-1]} <= {"recovery"}
    assert undo_change(database, author="terminal").summary.startswith("Undid change 1:")


def test_a_failed_import_is_rolled_back_immediately(database, import_content, get_stored_entries, on_batch):
    import_content(build_faq(4, "old"))
    before, batch_numbers = get_stored_entries(), iter(range(100))

    def interrupt_fifth_batch():
        if next(batch_numbers) == 4:
            raise KeyboardInterrupt

    on_batch(interrupt_fifth_batch)
    with pytest.raises(KeyboardInterrupt):
        import_content(build_faq(ROW_COUNT, "new"))
    assert get_stored_entries() == before


def test_recovery_does_not_roll_back_a_running_import(database, import_content, get_stored_entries, on_batch):
    on_batch(lambda: transactions.recover_knowledge(database))
    import_content(build_faq(ROW_COUNT, "new"))
    assert len(get_stored_entries()) == ROW_COUNT
