"""Erasure covers all stored data, and a restore does not undo it."""

import json
from pathlib import Path

import pytest
from sqlalchemy import select

from askwell.bots.events import Address
from askwell.bots.formatting.buttons import ButtonAction, build_button
from askwell.bots.formatting.rich_text import Span
from askwell.bots.messages import FileMessage, Reply
from askwell.bots.privacy.restore import restore_backup
from askwell.bots.privacy.retention import prune_conversations
from askwell.bots.privacy.user import erase_user
from askwell.bots.storage import jobs, tickets, uploads
from askwell.bots.storage.serialization import OUTBOUND_CODEC
from askwell.bots.storage.tables import JobRow
from askwell.engine.database.backup import create_backup
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import add_question, delete_entry, update_answer, update_entry, upsert_entry
from askwell.engine.knowledge.history import list_recent_changes, undo_change
from askwell.engine.knowledge.repository import get_entry

SECRET = "zebracode"
ASKER_TEXT = f"my {SECRET} voucher was sent to the wrong address and I would like to know where it is now"
ADMIN = {"author": "terminal"}


def find_files_containing(text):
    return [path.name for path in Path("home").rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def get_logged_questions(database):
    with database.read() as connection:
        return list(connection.scalars(select(ConversationLogRow.question).order_by(ConversationLogRow.id)))


def save_as_answer(database):
    return upsert_entry(
        database, ASKER_TEXT, "Look under Account.\nThen Vouchers.", asker_phrasing=(ASKER_TEXT, "telegram:42"), **ADMIN
    )


def test_a_title_that_quotes_the_asker_is_replaced_everywhere(any_database, log):
    save_as_answer(any_database)
    update_answer(any_database, 1, "Look under Settings.", **ADMIN)
    log(any_database, "voucher", user_id="7", best_title=ASKER_TEXT)
    assert erase_user(any_database, "telegram", "42").rows.retitled_entry_ids == (1,)
    undo_change(any_database, **ADMIN)
    with any_database.read() as connection:
        assert get_entry(connection, 1).questions == ("Look under Account.",)
        assert SECRET not in str(
            [list_recent_changes(connection, 9), connection.execute(select(ConversationLogRow)).all()]
        )


@pytest.mark.parametrize(
    "edit",
    [
        lambda database: prune_conversations(database, 1),
        lambda database: delete_entry(database, 1, **ADMIN),
        lambda database: undo_change(database, **ADMIN),
        lambda database: update_entry(database, 1, title="Vouchers", remove=[ASKER_TEXT], **ADMIN),
    ],
    ids=["pruned", "deleted", "undone", "retitled"],
)
def test_a_saved_title_is_erased_from_all_files_after_any_later_edit(database, log, edit):
    log(database, ASKER_TEXT, days_ago=9)
    save_as_answer(database)
    edit(database)
    erase_user(database, "telegram", "42")
    assert find_files_containing(SECRET) == []


@pytest.mark.parametrize(("user_ids", "expected_title"), [(["42"], "Yes."), (["42", "7"], "any vouchers")])
def test_a_todo_sheets_title_is_erased_unless_others_asked_it_too(database, log, user_ids, expected_title):
    for user_id in user_ids:
        log(database, "any vouchers", user_id=user_id)
    Path("todo.csv").write_text("question,answer,log_ids\nany vouchers,Yes.,log:1\n")
    import_files(database, [Path("todo.csv")], **ADMIN)
    erase_user(database, "telegram", "42")
    with database.read() as connection:
        assert get_entry(connection, 1).title == expected_title


def test_queued_files_are_deleted_and_replies_to_other_users_are_redacted(any_database, log):
    log(any_database, ASKER_TEXT)
    save_as_answer(any_database)
    address = Address("telegram", "1")
    messages = [
        FileMessage(address, "log.csv", ASKER_TEXT.encode(), "Rows: 1"),
        Reply(
            address, (Span(ASKER_TEXT), Span("The answer")), ((build_button(ASKER_TEXT, ButtonAction.SUGGESTION, 1),),)
        ),
    ]
    with any_database.write() as connection:
        jobs.insert_jobs(
            connection,
            [jobs.NewJob("out", "telegram:1", OUTBOUND_CODEC.dump_json(message).decode()) for message in messages],
        )
        jobs.mark_failed(connection, 1, "Blocked.")
        upload_id = uploads.save_upload(connection, uploads.Upload("todo.csv", ASKER_TEXT.encode()), "telegram:1")
    erase_user(any_database, "telegram", "42")
    with any_database.read() as connection:
        [payload] = connection.scalars(select(JobRow.payload))
        assert uploads.get_upload(connection, upload_id) is None
    assert [span["text"] for span in json.loads(payload)["text"]] == ["[erased]", "The answer"]
    assert OUTBOUND_CODEC.validate_json(payload).buttons[0][0].label == "[erased]…"


def test_backups_in_the_data_directory_lose_only_that_user(database, faq, log):
    unaffected = create_backup(database)
    log(database, ASKER_TEXT)
    log(database, "harmless", user_id="7")
    add_question(database, 1, ASKER_TEXT, asker="telegram:42", **ADMIN)
    backup, unaffected_content = create_backup(database), unaffected.read_bytes()
    assert erase_user(database, "telegram", "42").rewritten_backups == [backup]
    assert find_files_containing(SECRET) == []
    assert unaffected.read_bytes() == unaffected_content
    restore_backup(database, backup)
    assert get_logged_questions(database) == ["harmless"]


def test_a_damaged_backup_with_the_users_id_is_reported(database, log):
    log(database, ASKER_TEXT, user_id="4242")
    damaged = create_backup(database)
    damaged.write_bytes(b"damaged" + damaged.read_bytes())
    assert erase_user(database, "telegram", "4242").unreadable_backups == [damaged]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_restore_applies_later_erasures_again(database, faq, log, is_damaged):
    log(database, ASKER_TEXT, user_id="424242")
    log(database, "harmless", user_id="7")
    backup = create_backup(database, Path("elsewhere.db"))
    erase_user(database, "telegram", "424242")
    if is_damaged:
        database.close()
        database.file.write_bytes(b"damaged" * 1000)
    assert restore_backup(database, backup).erased_user_count == 1
    assert get_logged_questions(database) == ["harmless"]
    assert find_files_containing(SECRET) == find_files_containing("424242") == []


def test_a_restore_keeps_what_an_erased_user_asked_afterwards(database, faq, log):
    log(database, ASKER_TEXT)
    erase_user(database, "telegram", "42")
    log(database, "I am back")
    assert restore_backup(database, create_backup(database, Path("later.db"))).erased_user_count == 0
    assert get_logged_questions(database) == ["I am back"]


def test_a_restore_never_reuses_a_log_id(database, faq, log):
    backup = create_backup(database)
    last_id = max(log(database, "unanswered") for _ in range(3))
    restore_backup(database, backup)
    assert log(database, "also unanswered") == last_id + 1


def test_erasure_deletes_unfinished_backups_but_no_other_hidden_file(database, log):
    log(database, ASKER_TEXT, user_id="4242")
    directory = create_backup(database).parent
    for name in (".backup.db.unfinished", ".backup.db.unfinished-wal", ".host-notes"):
        (directory / name).write_text("4242")
    erase_user(database, "telegram", "4242")
    assert [path.name for path in directory.glob(".*")] == [".host-notes"]


def test_a_title_that_another_users_follow_up_quotes_is_replaced(any_database, log):
    save_as_answer(any_database)
    log_id = log(any_database, "and abroad?", user_id="7", followed_question=ASKER_TEXT)
    with any_database.write() as connection:
        fields = {"asker": "telegram:7", "address": "{}", "conversation": None, "nearest_entry_ids": []}
        tickets.create_ticket(connection, log_id=log_id, question=f"{ASKER_TEXT} ↳ and abroad?", **fields)
    erase_user(any_database, "telegram", "42")
    with any_database.read() as connection:
        assert connection.scalars(select(ConversationLogRow.followed_question)).all() == ["[erased]"]
        assert tickets.get_ticket(connection, 1).question == "[erased] ↳ and abroad?"
