import pytest
from sqlalchemy import select

from askwell.bots.formatting.edits import format_undo_result
from askwell.bots.privacy.user import erase_user
from askwell.engine.database.tables.knowledge import EntryVersionRow
from askwell.engine.errors import ConflictError, NotFoundError, ValidationError
from askwell.engine.knowledge import snapshot
from askwell.engine.knowledge.editing import add_question, delete_entry, update_answer, update_entry, upsert_entry
from askwell.engine.knowledge.history import list_recent_changes, undo_change
from askwell.engine.knowledge.repository import get_entry, list_entries, load_active_entries, search_entries

ADMIN = {"author": "telegram:42"}


def load_texts(database):
    with database.read() as connection:
        return {entry.id: (entry.answer, *entry.all_questions) for entry in load_active_entries(connection)}


def test_upsert_of_an_existing_question_replaces_its_answer(any_database):
    upsert_entry(any_database, "hours?", "9-5", **ADMIN)
    other = upsert_entry(any_database, "price?", "5", **ADMIN)
    edit = upsert_entry(any_database, "ＨＯＵＲＳ", " 9-6\n", **ADMIN)
    assert load_texts(any_database) == {1: ("9-6", "hours?"), 2: ("5", "price?")}
    with any_database.read() as connection:
        assert snapshot.find_changed_entry_ids(connection, other.change_id) == [edit.entry_id]


def test_add_question_removes_it_from_the_previous_entry(any_database):
    upsert_entry(any_database, "hours?", "9-5", asker_phrasing=("open when", "slack:U1"), **ADMIN)
    upsert_entry(any_database, "holidays?", "Closed", **ADMIN)
    add_question(any_database, 2, "Open when?", **ADMIN)
    assert load_texts(any_database) == {1: ("9-5", "hours?"), 2: ("Closed", "holidays?", "Open when?")}
    undo_change(any_database, **ADMIN)
    assert load_texts(any_database) == {1: ("9-5", "hours?", "open when"), 2: ("Closed", "holidays?")}


def test_undo_reverts_every_kind_of_edit(any_database):
    steps = [
        lambda: upsert_entry(any_database, "hours?", "9-5", **ADMIN),
        lambda: add_question(any_database, 1, "open when", asker="slack:U1", **ADMIN),
        lambda: update_answer(any_database, 1, "9-6", **ADMIN),
        lambda: update_entry(any_database, 1, title="Opening hours", remove=["hours"], **ADMIN),
        lambda: delete_entry(any_database, 1, **ADMIN),
    ]
    states = []
    for step in steps:
        states.append(load_texts(any_database))
        step()
    for expected in reversed(states):
        undo_change(any_database, **ADMIN)
        assert load_texts(any_database) == expected
    with pytest.raises(NotFoundError, match="nothing to undo"):
        undo_change(any_database, **ADMIN)
    assert upsert_entry(any_database, "price?", "5", **ADMIN).entry_id == 2


def test_undoing_an_older_change_keeps_the_later_ones_and_can_itself_be_undone(any_database):
    upsert_entry(any_database, "hours?", "9-5", **ADMIN)
    bad_edit = update_answer(any_database, 1, "never", **ADMIN)
    add_question(any_database, 1, "open when", **ADMIN)
    result = undo_change(any_database, change_id=bad_edit.change_id, **ADMIN)
    assert result.kept_entry_ids == (1,)
    assert format_undo_result(result) == f"{result.summary} (later changes to #1 were kept)"
    assert load_texts(any_database) == {1: ("9-5", "hours?", "open when")}
    with pytest.raises(ConflictError, match="already undone"):
        undo_change(any_database, change_id=bad_edit.change_id, **ADMIN)
    with any_database.read() as connection:
        changes = list_recent_changes(connection, 3)
    assert [change.undone for change in changes] == [False, False, True]
    undo_change(any_database, change_id=changes[0].id, **ADMIN)
    assert load_texts(any_database) == {1: ("never", "hours?", "open when")}


def test_an_erased_asker_is_in_no_version_and_undo_does_not_restore_them(any_database):
    upsert_entry(any_database, "hours?", "9-5", asker_phrasing=("I am Ann, open when", "slack:U1"), **ADMIN)
    add_question(any_database, 1, "till when", asker="slack:U2", **ADMIN)
    last = delete_entry(any_database, 1, **ADMIN)
    assert erase_user(any_database, "slack", "U1").rows.phrasings == 1
    with any_database.read() as connection:
        assert "Ann" not in str(connection.scalars(select(EntryVersionRow.state)).all())
        assert snapshot.find_changed_entry_ids(connection, last.change_id) == [1]
    undo_change(any_database, **ADMIN)
    assert load_texts(any_database) == {1: ("9-5", "hours?", "till when")}


def test_search_escapes_wildcards_and_skips_deleted_entries(any_database):
    upsert_entry(any_database, "Any discount?", "100% off on Monday", **ADMIN)
    upsert_entry(any_database, "怎么退货", "100 days", asker_phrasing=("secret words", "slack:U1"), **ADMIN)
    upsert_entry(any_database, "Old discount", "None", **ADMIN)
    delete_entry(any_database, 3, **ADMIN)
    with any_database.read() as connection:
        for text, ids in {"100%": [1], "DISCOUNT monday": [1], "退货": [2], "怎麼退貨？": [2], "secret": []}.items():
            assert [entry.id for entry in search_entries(connection, text, 5).entries] == ids
        assert [entry.questions for entry in list_entries(connection)] == [("Any discount?",), ("怎么退货",)]
        assert get_entry(connection, 2).asker_phrasings == (("secret words", "slack:U1"),)
        assert get_entry(connection, 3) is get_entry(connection, 10**30) is None


def test_invalid_edits_raise_typed_errors_and_change_nothing(any_database):
    upsert_entry(any_database, "hours?", "9-5", **ADMIN)
    cases = [
        (ValidationError, "empty", lambda: upsert_entry(any_database, "price?", " ", **ADMIN)),
        (ValidationError, "too long", lambda: update_answer(any_database, 1, "x" * 40_000, **ADMIN)),
        (NotFoundError, "no entry #7", lambda: delete_entry(any_database, 7, **ADMIN)),
        (ConflictError, "with no question", lambda: update_entry(any_database, 1, remove=["hours"], **ADMIN)),
        (NotFoundError, "has no question", lambda: update_entry(any_database, 1, remove=["price"], **ADMIN)),
        (NotFoundError, "no change 9", lambda: undo_change(any_database, change_id=9, **ADMIN)),
    ]
    for error_type, message, edit in cases:
        with pytest.raises(error_type, match=message):
            edit()
    with any_database.read() as connection:
        assert len(list_recent_changes(connection, 9)) == 1
