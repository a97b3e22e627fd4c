"""A change stores its idempotency key atomically, so a retried job can tell whether its edit committed."""

import pytest

from askwell.engine.database import connection as database_module
from askwell.engine.errors import ConflictError
from askwell.engine.knowledge.changeset import Changeset
from askwell.engine.knowledge.editing import add_question, delete_entry, update_answer, update_entry, upsert_entry
from askwell.engine.knowledge.history import find_change_by_key, undo_change
from askwell.engine.knowledge.repository import require_entry
from askwell.engine.knowledge.synonyms import remove_words
from askwell.engine.knowledge.transactions import lock_knowledge, write_batched_change, write_knowledge

ADMIN = {"author": "terminal"}


def find_change(database, key):
    with database.read() as connection:
        return find_change_by_key(connection, key)


def test_every_write_stores_its_key(any_database):
    with write_knowledge(any_database) as connection:
        Changeset.begin(connection, "terminal", "Added a word").set_synonyms({"refund": None})
    writes = {
        upsert_entry: (("hours?", "9-5"), {}),
        update_answer: ((1, "9-6"), {}),
        add_question: ((1, "open when"), {}),
        update_entry: ((1,), {"enabled": False}),
        delete_entry: ((1,), {}),
        undo_change: ((), {}),
        remove_words: ((["refund"],), {}),
    }
    for write, (arguments, options) in writes.items():
        key = write.__name__
        assert find_change(any_database, key) is None
        result = write(any_database, *arguments, **options, **ADMIN, idempotency_key=key)
        change = find_change(any_database, key)
        assert (change.id, change.summary) == (result.change_id, result.summary)


def test_a_reused_key_is_refused_and_changes_nothing(any_database):
    upsert_entry(any_database, "hours?", "9-5", idempotency_key="job:1", **ADMIN)
    with pytest.raises(ConflictError, match="job:1"):
        update_answer(any_database, 1, "9-6", idempotency_key="job:1", **ADMIN)
    with pytest.raises(ConflictError, match="job:1"):
        undo_change(any_database, idempotency_key="job:1", **ADMIN)
    with any_database.read() as connection:
        assert require_entry(connection, 1).answer == "9-5"


@pytest.mark.parametrize("updates_entry", [False, True])
def test_a_rolled_back_change_loses_its_key(any_database, monkeypatch, updates_entry):
    monkeypatch.setattr(database_module, "MAX_WRITE_LOCK_SECONDS", 0)  # every checkpoint commits
    entry = upsert_entry(any_database, "hours?", "9-5", **ADMIN).entry

    def write_and_fail():
        with write_batched_change(any_database, "terminal", "Imported", idempotency_key="job:1") as changeset:
            if updates_entry:
                changeset.update_entries([(entry, entry._replace(deleted=True))])
            changeset.checkpoint()
            assert find_change(any_database, "job:1") is None
            raise InterruptedError

    with lock_knowledge(any_database), pytest.raises(InterruptedError):
        write_and_fail()
    assert find_change(any_database, "job:1") is None
    result = update_answer(any_database, 1, "9-6", idempotency_key="job:1", **ADMIN)
    assert find_change(any_database, "job:1").id == result.change_id
