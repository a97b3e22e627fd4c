"""Storage of jobs, tickets, uploads and locks, on SQLite and PostgreSQL."""

import json
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import text

from askwell.bots.storage import chat_migrations, jobs, tickets, uploads
from askwell.bots.storage.cleanup import delete_chat_rows_before, erase_chat_user
from askwell.bots.storage.jobs import JOBS_PER_FETCH, NewJob
from askwell.bots.storage.locks import LocksLostError, create_partition_locks
from askwell.bots.storage.serialization import ADDRESS_CODEC, EVENT_CODEC, OUTBOUND_CODEC
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.upgrade import open_database
from tests.bots.harness import REFUND_QUESTION, REFUND_REPLY, USER, Bot, ChatUser, seed_database


def test_jobs_are_deduplicated_and_fetched_in_order(any_database):
    deliveries = {str(99 - number): NewJob("in a:1", "a:1", str(number)) for number in range(JOBS_PER_FETCH + 5)}
    with any_database.write() as connection:
        jobs.insert_unseen_jobs(connection, deliveries)
        jobs.insert_unseen_jobs(connection, deliveries | {"new": NewJob("in a:2", "a:2", "")})
        assert jobs.find_waiting_partitions(connection, "in a:") == ["in a:1", "in a:2"]
        fetched = jobs.fetch_next_jobs(connection, ["in a:1"])["in a:1"]
        assert [job.payload for job in fetched] == [str(number) for number in range(JOBS_PER_FETCH)]
        assert jobs.delete_job(connection, fetched[0].id) and not jobs.delete_job(connection, fetched[0].id)
        assert jobs.mark_failed(connection, fetched[1].id, "reason")
        assert jobs.get_queue_counts(connection) == (JOBS_PER_FETCH + 4, 1)

        tomorrow = get_utc_now() + timedelta(days=1)
        assert delete_chat_rows_before(connection, tomorrow) == 1  # only the failed job, not the pending ones
        assert erase_chat_user(connection, "a", "1") == JOBS_PER_FETCH + 3


def test_tickets_uploads_and_chat_migrations_round_trip(any_database):
    with any_database.write() as connection:
        id_ = tickets.create_ticket(
            connection, log_id=5, asker="a:1", address="", conversation=None, question="Q", nearest_entry_ids=[2]
        )
        for ticket_id in (id_, id_, id_ + 1):
            tickets.add_post(connection, ticket_id, "a:9", str(ticket_id))
        first, _ = (tickets.add_reply(connection, id_, reply) for reply in ("first", "second"))
        ticket = tickets.find_ticket_by_post(connection, "a:9", str(id_))
        assert ticket == (id_, 5, "a:1", "", "Q", [2], str(id_), ticket.time, None)
        assert [tickets.get_reply_text(connection, id_, reply) for reply in (first, None)] == ["first", "second"]
        upload = uploads.Upload("faq.csv", b"\x00\xff")
        assert uploads.get_upload(connection, uploads.save_upload(connection, upload, "a:1")) == upload
        for new_chat_id in ("a:2", "a:3"):
            chat_migrations.record_chat_migration(connection, "a:1", new_chat_id)
        assert chat_migrations.load_chat_migrations(connection) == {"a:1": "a:3"}
        assert erase_chat_user(connection, "a", "1") == 2


def test_stored_payloads_round_trip():
    """An earlier release wrote the fixture. No field has its default, so a renamed JSON key changes the output."""
    payloads = (Path(__file__).parent / "fixtures" / "stored_payloads.jsonl").read_text().splitlines()
    for codec, payload in zip([*[EVENT_CODEC] * 2, *[OUTBOUND_CODEC] * 3, ADDRESS_CODEC], payloads, strict=True):
        fields_by_kind = {"message": {"is_deferred": False}, "reply": {"sign_in": None}}
        added_fields = fields_by_kind.get(json.loads(payload).get("kind"), {})
        assert json.loads(codec.dump_json(codec.validate_json(payload))) == json.loads(payload) | added_fields


def terminate_other_sessions(database):
    other_sessions = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with database.write() as connection:
        connection.execute(text(f"SELECT pg_terminate_backend(pid, 5000) {other_sessions}"))


def test_partition_lock_is_exclusive_until_release_or_disconnect(postgres_url):
    database = open_database(postgres_url)
    with (
        closing(database),
        closing(create_partition_locks(database, prefix="")) as first,
        closing(create_partition_locks(database, prefix="")) as second,
    ):
        assert first.acquire(["a", "b"]) == first.acquire(["a", "b"]) == {"a", "b"}
        assert second.acquire(["a", "c"]) == {"c"}
        first.release_except(["b"])
        assert second.acquire(["a", "b"]) == {"a"}
        terminate_other_sessions(database)
        with pytest.raises(LocksLostError):
            second.acquire([])
        assert second.acquire(["b"]) == {"b"}


async def test_bot_reconnects_to_database(postgres_url, tmp_path, monkeypatch, telegram):
    with closing(open_database(postgres_url)) as database:
        seed_database(database)
        bot, asker = Bot(database, tmp_path / "home", monkeypatch), ChatUser(telegram, USER)
        await bot.start(telegram)
        await asker.ask(REFUND_QUESTION)
        await bot.wait_until_idle()
        terminate_other_sessions(database)
        assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
        await bot.stop()
        assert len(bot.log) == len(telegram.sent_messages) == 2
